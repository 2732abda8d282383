// How the proxy's thread looks out for waits that cannot end.
#include "in_program/collectives/proxy.h"
#include "in_program/collectives/trouble.h"
#include "machine/driver/foreign_file.h"
#include "records/packing.h"

namespace wg::collectives {
namespace {

using namespace std::chrono_literals;
using records::Record;

// How long a mismatch waits for the lines of ranks that are still on their way.
constexpr Clock::duration kForLatecomers = 400ms;
// Several ranks see the same trouble. One reports it, and the others do so only if they are still there after this.
constexpr Clock::duration kForReporter = 400ms;
// How long a program has to see ncclRemoteError and abort, as one that survives a lost rank does.
constexpr Clock::duration kForRecovery = 1500ms;
// A process tells where it stands once it has been blocked for the first, and that holds for the second.
constexpr Clock::duration kBlocked = 200ms, kStandingHolds = 1s;
constexpr Clock::duration kLongHeld = 10s;

const Process& sender_of(const Key& key, const Need& need) { return need.team->members[key.route.from].process; }

}  // namespace

bool Proxy::has_lasted(const Key& trouble, Clock::duration patience) {
  return Clock::now() - troubled_since_.try_emplace(trouble, Clock::now()).first->second >= patience;
}

std::optional<Record> Proxy::find_mismatch(const Need& need) {
  if (!has_mismatch(need)) return std::nullopt;
  std::map<u32, Caller> callers{{need.team->rank, *need.caller}};
  size_t missing = 0;
  for (const Key& key : need.keys) {
    const auto message = inbox_.find(key);
    if (message == inbox_.end()) {
      ++missing;
    } else if (key.route.from != need.team->rank) {
      callers[key.route.from] = message->second.caller;
    }
  }
  // Of a send and its receive, the receiver always learns of the other.
  const Call& call = need.caller->call;
  const bool is_reporter =
      call.is_between_two() ? call.kind == Call::Kind::kReceive : callers.begin()->first == need.team->rank;
  const Clock::duration patience = (missing != 0 ? kForLatecomers : 0ms) + (is_reporter ? 0ms : kForReporter);
  if (!has_lasted(need.keys.front(), patience)) return std::nullopt;
  return mismatch_report(need, callers);
}

// What a rank sent before it went may still be in the mailbox, so it is missed only from the second look on.
std::optional<Record> Proxy::find_loss(const Need& need) {
  for (const Key& key : need.keys) {
    if (inbox_.contains(key)) continue;
    const bool has_left = departed_.contains({key.route.team, key.route.from});
    const Process& sender = sender_of(key, need);
    if (!has_left && (sender == self_ || driver::is_running(static_cast<i32>(sender.id)))) continue;
    if (!has_lasted(key, kBlocked)) continue;

    Record report = loss_report(need, key.route.from, has_left ? "has left its communicator" : "has ended");
    if (has_lasted(key, kForRecovery)) return report;
    report.kind = Record::Kind::kNotice;
    if (!need.team->has_lost_rank) records::append(std::move(report));
    need.team->has_lost_rank = true;
  }
  return std::nullopt;
}

Standing Proxy::standing(HostState host) {
  Standing own{self_, host};
  for (const std::shared_ptr<Wait>& wait : open_waits()) {
    std::vector<Standing::Missing>& missing = own.waits.emplace_back();
    for (const Need& need : wait->needs) {
      for (const Key& key : need.keys) {
        if (!inbox_.contains(key)) missing.push_back({key, sender_of(key, need), *need.caller});
      }
    }
  }
  for (const auto& [route, counts] : outgoing_) own.counts.push_back(counts);
  return own;
}

void Proxy::look_for_deadlock() {
  Lock lock(mutex_);
  const u64 changes_before = changes_;
  lock.unlock();
  std::optional<HostState> host = probe_();
  lock.lock();
  const Clock::time_point now = Clock::now();
  if (!host || changes_ != changes_before || changes_ != changes_when_blocked_ || !blocked_since_) {
    changes_when_blocked_ = changes_;
    blocked_since_ = now;
    return;
  }
  const Clock::duration blocked = now - *blocked_since_;
  if (blocked < kBlocked) return;
  if (host == HostState::kLongHeld && blocked < kLongHeld) host = HostState::kFree;

  std::map<Process, Standing> all{{self_, standing(*host)}};
  for (const auto& [process, told] : standings_) {
    if (now - told.second < kStandingHolds) all[process] = told.first;
  }
  const std::set<Process> peers = peers_;
  lock.unlock();

  records::Packer packer;
  packer(all.at(self_));
  const Message message{.topic = Message::Topic::kStanding,
                        .payload = std::make_shared<const Payload>(as_bytes(packer.bytes()))};
  for (const Process& peer : peers) send(message, peer);

  const std::map<Process, Standing> ring = deadlocked(std::move(all));
  if (!ring.contains(self_)) return;
  if (ring.begin()->first == self_ || has_lasted({.number = changes_before}, kForReporter))
    stop_all(deadlock_report(ring));
}

// Only this thread uses `troubled_since_`.
void Proxy::watch() {
  Lock lock(mutex_);
  const std::vector<std::shared_ptr<Wait>> waits = open_waits();
  std::optional<Record> mismatch, loss;
  for (const std::shared_ptr<Wait>& wait : waits) {
    for (const Need& need : wait->needs) {
      if (need.team->is_aborted) continue;
      if (!mismatch) mismatch = find_mismatch(need);
      if (!loss && !has_mismatch(need)) loss = find_loss(need);
    }
  }
  lock.unlock();
  if (mismatch) stop_all(*mismatch);
  if (loss) stop_all(*loss);
  if (waits.empty()) return troubled_since_.clear();
  look_for_deadlock();
}

}  // namespace wg::collectives
