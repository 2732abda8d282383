// Dynamic parallelism: the races among a launch of the host's and all that descends from it.
//
// To other streams and to the host, a family is one piece of work. Within it, each member's footprints are compared
// with two things. One is the shadows of its ancestors, where a stamp is ordered if the launching warp knew of it. The
// other is the footprints of the rest, which are ordered if two siblings above them are.
#pragma once

#include <deque>

#include "instruments/check/kernel/launch_state.h"
#include "machine/hooks/parent_watcher.h"
#include "support/range_map.h"

namespace wg::check {

struct Relative {
  // What a parent did, once its own blocks have exited.
  struct Past {
    std::shared_ptr<QueuedWork> work;
    Dim3 grid, block;
    Causality causality;
    std::vector<Site*> sites;  // By their numbers in stamps.
    std::map<const Allocation*, UsedAllocation> used;
  };
  // A descendant's, which came while those blocks were running.
  struct Held {
    Relative* child;
    std::shared_ptr<Allocation> allocation;
    Footprint footprint;
  };

  Relative* parent = nullptr;
  Relative* overlapping = nullptr;  // The nearest, from itself upwards, that may run beside its own parent.
  u64 depth = 0, number = 0, stream = 0;
  bool is_tail = false;
  std::map<u64, u64> waited;  // The last sibling of each other stream that it comes after.

  NodeId launched = 0;  // In its parent's graph.
  std::unique_ptr<Knowledge> knowledge;

  std::vector<Relative*> children;  // By number.
  std::unique_ptr<Past> past;
  std::vector<Held> held;
};

// The process must be locked for all of it.
class Family {
 public:
  explicit Family(Process& process) : process_(process) {}

  Relative& root() { return members_.front(); }
  // `launched` covers the past of the warp that queues it.
  Relative& add_child(Relative& parent, const hooks::Child& child, NodeId launched, Causality& causality);

  // As a member's own work ends.
  void add(Relative& member, const std::shared_ptr<Allocation>& allocation, const Footprint& footprint);
  void keep(Relative& parent, std::unique_ptr<Relative::Past> past);
  // Nothing more can run beside it.
  void end(Relative& member);
  // These bytes of the heap have a new owner.
  void forget(const Allocation& heap, Run bytes);

 private:
  struct Toucher {
    const Relative* member = nullptr;
    std::shared_ptr<const Footprint> footprint;  // Without its runs.

    bool operator==(const Toucher&) const = default;
  };
  // As a shadow's cell does, it keeps the latest, and one that is not ordered before it.
  using Touchers = std::array<RangeMap<Toucher>, 2>;

  void compare_with_others(const Toucher& own, const Allocation& allocation, Use use, Run run);
  void compare_with_parent(Relative& child, const Allocation& allocation, const Footprint& footprint);
  void report(const Allocation& allocation, const Footprint& one, const Footprint& other, u64 address, bool is_parent);

  Process& process_;
  std::deque<Relative> members_{1};
  std::array<Touchers, kUses> touchers_;
  std::set<Relative*> holders_;  // Those that have a past, or hold footprints.
};

}  // namespace wg::check
