#include "in_program/collectives/proxy.h"

#include <pthread.h>

#include "records/packing.h"
#include "support/own_thread.h"

namespace wg::collectives {
namespace {

using Topic = Message::Topic;

constexpr std::chrono::milliseconds kWatchEvery{50};

Mailbox open_own(u64 name) {
  std::optional<Mailbox> opened = Mailbox::open(name);
  if (opened) return std::move(*opened);
  throw Stop({"NCCL's stand-in cannot open its socket", "another process has the same name", "run the program again"});
}

Datagram datagram_of(const Message& message) {
  records::Packer packer;
  packer(message);
  return {packer.bytes(), message.payload};
}

[[noreturn]] void end_process() {
  records::flush_standard_output();
  _exit(Stop::kExitStatus);
}

}  // namespace

Proxy::Proxy(Probe probe)
    : probe_(std::move(probe)), self_{random_name(), getpid()}, mailbox_(open_own(self_.mailbox)) {
  // A forked child would keep the mailbox open after this process has ended, and senders would wait for room in it.
  static Mailbox* const inherited = &mailbox_;
  pthread_atfork(nullptr, nullptr, [] { inherited->close(); });
  start_own_thread([this] {
    try {
      serve();
    } catch (const Failure& failure) {
      records::stop_process(failure.diagnostic());
    }
  });
}

void Proxy::serve() {
  for (Clock::time_point next_watch = Clock::now();;) {
    if (const std::optional<Datagram> datagram = mailbox_.receive(kWatchEvery.count())) {
      auto message = records::Unpacker(datagram->content).next<Message>();
      message.payload = datagram->payload;
      deliver(std::move(message));
    }
    if (Clock::now() < next_watch) continue;
    watch();
    next_watch = Clock::now() + kWatchEvery;
  }
}

void Proxy::deliver(Message message) {
  const Lock lock(mutex_);
  const Key key = message.key;
  switch (message.topic) {
    case Topic::kCall:
      if (!departed_.contains({key.route.team, key.route.to})) inbox_[key] = std::move(message);
      return end_waits();
    case Topic::kLeaving: departed_.emplace(key.route.team, key.route.from); return;
    case Topic::kStanding: {
      auto told = records::Unpacker(as_text(message.payload->bytes())).next<Standing>();
      const Process process = told.process;
      standings_[process] = {std::move(told), Clock::now()};
      return;
    }
    case Topic::kStop: end_process();
  }
}

void Proxy::join(const Team& team) {
  const Lock lock(mutex_);
  for (const Member& member : team.members) {
    if (member.process != self_) peers_.insert(member.process);
  }
}

void Proxy::leave(const Team& team) {
  for (const Member& member : team.members) send({Topic::kLeaving, {{team.id, team.rank}}}, member.process);
  const Lock lock(mutex_);
  std::erase_if(inbox_, [&](const auto& entry) {
    return entry.first.route.team == team.id && entry.first.route.to == team.rank;
  });
}

void Proxy::abort(Team& team) {
  const Lock lock(mutex_);
  team.is_aborted = true;
  end_waits();
}

Key Proxy::promise(const Route& route) {
  const Lock lock(mutex_);
  RouteCounts& counts = outgoing_.try_emplace(route, RouteCounts{route}).first->second;
  return {route, counts.queued++};
}

Key Proxy::expect(const Route& route) {
  const Lock lock(mutex_);
  return {route, expected_[route]++};
}

// It counts as sent before it goes, so that no standing ever says that what has come is yet to be sent. A process that
// is gone is missed only by those that wait for it.
void Proxy::send(const Message& message, const Process& to) {
  if (message.topic == Topic::kCall) {
    const Lock lock(mutex_);
    if (const auto counts = outgoing_.find(message.key.route); counts != outgoing_.end()) ++counts->second.sent;
    ++changes_;
  }
  if (to == self_) return deliver(message);
  // The proxies' own threads never wait for each other.
  const bool may_wait = message.topic == Topic::kCall || message.topic == Topic::kLeaving;
  mailbox_.send(to.mailbox, datagram_of(message), may_wait);
}

void Proxy::start(const std::shared_ptr<Wait>& wait) {
  const Lock lock(mutex_);
  waits_.push_back(wait);
  ++changes_;
  end_waits();
}

std::optional<Message> Proxy::take(const Key& key) {
  const Lock lock(mutex_);
  auto entry = inbox_.extract(key);
  return entry.empty() ? std::nullopt : std::optional(std::move(entry.mapped()));
}

bool Proxy::has_mismatch(const Need& need) const {
  return std::ranges::any_of(need.keys, [&](const Key& key) {
    const auto message = inbox_.find(key);
    return message != inbox_.end() && !need.caller->call.matches(message->second.caller.call);
  });
}

bool Proxy::is_met(const Need& need) const {
  if (need.team->is_aborted) return true;
  return std::ranges::all_of(need.keys, [&](const Key& key) { return inbox_.contains(key); }) && !has_mismatch(need);
}

std::vector<std::shared_ptr<Wait>> Proxy::open_waits() {
  std::vector<std::shared_ptr<Wait>> open;
  std::erase_if(waits_, [&](const std::weak_ptr<Wait>& each) {
    std::shared_ptr<Wait> wait = each.lock();
    if (wait == nullptr || wait->is_over) return true;
    open.push_back(std::move(wait));
    return false;
  });
  return open;
}

void Proxy::end_waits() {
  for (const std::shared_ptr<Wait>& wait : open_waits()) {
    if (!std::ranges::all_of(wait->needs, [&](const Need& need) { return is_met(need); })) continue;
    wait->is_over = true;
    ++changes_;
  }
}

// The report is written first, as a launcher kills every process once it sees one end.
void Proxy::stop_all(records::Record report) {
  records::append(std::move(report));
  Lock lock(mutex_);
  const std::set<Process> peers = peers_;
  lock.unlock();
  for (const Process& peer : peers) send({Topic::kStop}, peer);
  end_process();
}

}  // namespace wg::collectives
