// Which clusters try_cancel gives out in a launch that is timed. On a card the resident clusters run side by side, so
// each gets about as many as the others. Here they run in turn, and the first would take them all.
#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "machine/sm/cluster.h"

namespace wg::device {

class Shares {
 public:
  Shares(u64 clusters, u64 resident) : clusters_(clusters), resident_(resident) {}

  void start(const sm::Cluster& cluster, u64 turn) { latest_[&cluster] = turn; }
  void resume(const sm::Cluster& cluster) { running_ = &cluster; }
  bool is_taken(u64 turn) const { return taken_.contains(turn); }

  // The next turn that would have had the running cluster's place. Those before `admitted` have started.
  std::optional<u64> take(u64 admitted) {
    u64& turn = latest_[running_];
    for (turn += resident_; turn < clusters_; turn += resident_) {
      if (turn >= admitted && taken_.insert(turn).second) return turn;
    }
    return std::nullopt;
  }

 private:
  u64 clusters_, resident_;
  const sm::Cluster* running_ = nullptr;
  std::unordered_map<const sm::Cluster*, u64> latest_;
  std::unordered_set<u64> taken_;
};

}  // namespace wg::device
