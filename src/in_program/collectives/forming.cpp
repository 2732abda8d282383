#include "in_program/collectives/forming.h"

#include "machine/driver/foreign_file.h"
#include "records/packing.h"

namespace wg::collectives {
namespace {

using namespace std::chrono_literals;

template <class T>
std::string packed(const T& value) {
  records::Packer packer;
  packer(value);
  return packer.bytes();
}

template <class T>
std::shared_ptr<Payload> payload_of(const T& value) {
  return std::make_shared<Payload>(as_bytes(packed(value)));
}

template <class T>
T content_of(const Message& message) {
  return records::Unpacker(as_text(message.payload->bytes())).next<T>();
}

Stop cannot_form(std::string cause) {
  return Stop({"an NCCL communicator can never form", std::move(cause),
               "have each rank from 0 to nranks - 1 call ncclCommInitRank once, with the same id and nranks"});
}

struct Arrival {
  u32 ranks = 0, rank = 0;
  Member member;
};

// A unique id may be used again, so the team gets another.
struct Roster {
  void fields(auto& visit) { visit(id, members); }

  u64 id = 0;
  std::vector<Member> members;
};

class Joining final : public Forming {
 public:
  Joining(Proxy& proxy, const UniqueId& id, const Arrival& own) : proxy_(proxy), id_(id), own_(own) {
    if (own.rank != 0) return;
    meeting_place_ = Mailbox::open(id.name);
    if (!meeting_place_) throw cannot_form("two callers say that they are rank 0");
    arrived_[0] = own.member;
  }

  bool advance() override {
    if (meeting_place_) {
      gather(*meeting_place_);
    } else if (!has_announced_) {
      announce();
    }
    // Rank 0 closes its mailbox before it sends the rosters, so this one may still be on its way.
    const std::optional<Message> roster = proxy_.take(roster_key(own_.rank));
    if (!roster) {
      if (!has_announced_ || Mailbox::exists(id_.name)) last_sign_of_life_ = Clock::now();
      if (Clock::now() - last_sign_of_life_ > 1s) throw cannot_form("rank 0 has ended");
      tell_of_long_wait();
      return false;
    }
    team = std::make_shared<Team>();
    const auto [id, members] = content_of<Roster>(*roster);
    team->id = id;
    team->rank = own_.rank;
    team->members = members;
    return true;
  }

 private:
  Key roster_key(u32 rank) const { return {{id_.name, 0, rank, Lane::kRoster}}; }

  void announce() {
    has_announced_ = proxy_.mailbox().send(id_.name, {packed(own_)}, false);
    if (!has_announced_ && id_.maker != 0 && !driver::is_running(static_cast<i32>(id_.maker)))
      throw cannot_form("the process that made its id has ended");
  }

  void gather(const Mailbox& mailbox) {
    while (const std::optional<Datagram> datagram = mailbox.receive(0)) {
      const auto arrival = records::Unpacker(datagram->content).next<Arrival>();
      if (arrival.ranks != own_.ranks)
        throw cannot_form(
            text("rank 0 says that it has {} ranks, and rank {} says {}", own_.ranks, arrival.rank, arrival.ranks));
      if (!arrived_.emplace(arrival.rank, arrival.member).second)
        throw cannot_form(text("two callers say that they are rank {}", arrival.rank));
    }
    std::vector<Member> members;
    for (const auto& [rank, member] : arrived_) {
      if (!driver::is_running(static_cast<i32>(member.process.id))) throw cannot_form(text("rank {} has ended", rank));
      members.push_back(member);
    }
    if (members.size() < own_.ranks) return;
    const std::shared_ptr<Payload> roster = payload_of(Roster{random_name(), members});
    // A rank that has its roster may announce itself again at once, for another communicator with the same id.
    meeting_place_.reset();
    for (const auto& [rank, member] : arrived_)
      proxy_.send({.key = roster_key(rank), .payload = roster}, member.process);
  }

  // A rank that has not been heard from may be slow or dead, and nothing tells which.
  void tell_of_long_wait() {
    if (has_told_ || Clock::now() - start_ < 60s || (own_.rank != 0 && has_announced_)) return;
    has_told_ = true;
    u32 absent = 0;
    while (arrived_.contains(absent)) ++absent;
    const Diagnostic notice{
        text("rank {} has waited a minute for rank {} to join an NCCL communicator", own_.rank, absent),
        "that rank has not called ncclCommInitRank", "if it has ended, interrupt the run"};
    std::ignore = write_all(STDERR_FILENO, render(notice));
  }

  Proxy& proxy_;
  UniqueId id_;
  Arrival own_;
  Clock::time_point start_ = Clock::now(), last_sign_of_life_ = start_;
  bool has_announced_ = false, has_told_ = false;
  // Of rank 0.
  std::optional<Mailbox> meeting_place_;
  std::map<u32, Member> arrived_;
};

struct Choice {
  i32 colour = 0, key = 0;
};

class Splitting final : public Forming {
 public:
  Splitting(Proxy& proxy, const std::shared_ptr<Team>& parent, Choice own, std::shared_ptr<const Caller> caller)
      : proxy_(proxy), own_(own) {
    Need& need = wait_->needs.emplace_back(Need{parent, std::move(caller)});
    const std::shared_ptr<Payload> choice = payload_of(own);
    for (u32 peer = 0; peer < parent->size(); ++peer) {
      need.keys.push_back(proxy.expect({parent->id, peer, parent->rank, Lane::kHost}));
      const Key key = proxy.promise({parent->id, parent->rank, peer, Lane::kHost});
      proxy.send({.key = key, .caller = *need.caller, .payload = choice}, parent->members[peer].process);
    }
    choice->close_file();
    proxy.start(wait_);
  }

  bool advance() override {
    if (!wait_->is_over) return false;
    const Need& need = wait_->needs.front();
    std::multimap<i32, u32> by_key;
    for (const Key& key : need.keys) {
      const std::optional<Message> message = proxy_.take(key);
      if (!message) return true;  // The parent has been aborted.
      const auto choice = content_of<Choice>(*message);
      if (choice.colour == own_.colour) by_key.emplace(choice.key, key.route.from);
    }
    std::vector<u32> ranks;
    for (const auto& [key, rank] : by_key) ranks.push_back(rank);
    if (own_.colour >= 0)
      team = part_of(*need.team, ranks, join(static_cast<u32>(own_.colour), low_word(need.keys.front().number)));
    return true;
  }

 private:
  Proxy& proxy_;
  Choice own_;
  std::shared_ptr<Wait> wait_ = std::make_shared<Wait>();
};

}  // namespace

std::unique_ptr<Forming> start_joining(Proxy& proxy, const UniqueId& id, u32 ranks, u32 rank, u32 slot) {
  return std::make_unique<Joining>(proxy, id, Arrival{ranks, rank, {proxy.self(), slot}});
}

std::unique_ptr<Forming> start_splitting(Proxy& proxy, const std::shared_ptr<Team>& parent, i32 colour, i32 key,
                                         std::shared_ptr<const Caller> caller) {
  return std::make_unique<Splitting>(proxy, parent, Choice{colour, key}, std::move(caller));
}

std::shared_ptr<Team> part_of(const Team& parent, const std::vector<u32>& ranks, u64 salt) {
  const auto team = std::make_shared<Team>();
  team->id = scramble(parent.id + scramble(salt + 1));
  for (const u32 rank : ranks) {
    if (rank == parent.rank) team->rank = team->size();
    team->members.push_back(parent.members[rank]);
  }
  return team;
}

}  // namespace wg::collectives
