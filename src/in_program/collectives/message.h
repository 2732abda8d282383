// What ranks tell each other.
//
// A rank numbers what it sends to each peer, in each lane, as its host queues the work. The peer numbers what it
// expects in the same way. So the n-th call of one meets the n-th of the other, whenever each is run.
#pragma once

#include <atomic>
#include <vector>

#include "in_program/collectives/call.h"
#include "in_program/collectives/mailbox.h"
#include "records/host_stack.h"

namespace wg::collectives {

struct Process {
  u64 mailbox = 0;
  i64 id = 0;

  auto operator<=>(const Process&) const = default;
};

struct Member {
  Process process;
  u64 slot = 0;  // Of its card.
};

// One rank's view of a communicator.
struct Team {
  u32 size() const { return static_cast<u32>(members.size()); }

  u64 id = 0;  // The same for all its ranks.
  u32 rank = 0;
  std::vector<Member> members;
  std::atomic<bool> is_aborted = false;     // This rank's calls end at once, with no result.
  std::atomic<bool> has_lost_rank = false;  // One of its calls waits for a rank that is gone.
};

enum class Lane : u32 {
  kCollective,
  kData,   // From a send.
  kReady,  // From a receive, to a send that is too large to be buffered.
  kHost,   // For splits.
  kRoster,
};

struct Route {
  u64 team = 0;
  u32 from = 0, to = 0;
  Lane lane = Lane::kCollective;

  auto operator<=>(const Route&) const = default;
};

struct Key {
  Route route;
  u64 number = 0;

  auto operator<=>(const Key&) const = default;
};

// A call, and where the program made it.
struct Caller {
  void fields(auto& visit) { visit(call, stack); }

  Call call;
  std::vector<records::HostFrame> stack;
};

struct Message {
  enum class Topic : u8 {
    kCall,
    kLeaving,   // The sender's rank will make no more calls on the route's team.
    kStanding,  // The payload is a Standing.
    kStop,      // The sender has reported why the run cannot go on.
  };

  void fields(auto& visit) { visit(topic, key, caller, ready); }

  Topic topic = Topic::kCall;
  Key key;
  Caller caller;
  u64 ready = 0;  // The simulated time at which the sender got there.
  std::shared_ptr<const Payload> payload;
};

// What one call cannot end without.
struct Need {
  std::shared_ptr<Team> team;
  std::shared_ptr<const Caller> caller;
  std::vector<Key> keys;
};

}  // namespace wg::collectives
