// What the threads of one launch know of each other's past through fences, atomics and mbarriers.
//
// A vector clock over a whole grid would be too large to copy. So a release is a node that points at what its warp had
// acquired, and the graph is searched only when two accesses conflict.
#pragma once

#include <array>
#include <deque>
#include <queue>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "support/bits.h"

namespace wg::check {

using NodeId = u32;  // 0 for nothing.
// Each block counts its synchronisations. An access is stamped with its warp's latest count.
using Tick = u32;
// Stands in for a warp, for the copy engine that works for a block.
constexpr u32 kAsynchronousAgent = 32;

class Causality {
 public:
  struct Node {
    u32 block = 0, warp = 0;
    Tick floor = 0, tick = 0;  // Covers all that the block did before `floor`, and the warp before `tick`.
    std::array<NodeId, 2> parents{};
  };

  NodeId add(const Node& node) {
    if (is_full()) return 0;
    nodes_.push_back(node);
    return low_word(nodes_.size() - 1);
  }
  NodeId join(NodeId first, NodeId second) {
    return first == 0 || first == second ? second : second == 0 ? first : add({.parents = {first, second}});
  }
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  bool is_full() const { return nodes_.size() >= kMostNodes; }

 private:
  static constexpr size_t kMostNodes = size_t{1} << 25;

  std::deque<Node> nodes_{1};
};

// What some nodes cover, worked out only as far as questions need. The newest usually hold the answer.
class Knowledge {
 public:
  void learn(NodeId node) {
    if (node != 0 && seen_.insert(node).second) unread_.push(node);
  }
  bool covers(const Causality& causality, u32 block, u32 warp, Tick tick);

 private:
  struct Past {
    Tick floor = 0;
    std::array<Tick, kAsynchronousAgent + 1> ticks{};

    bool covers(u32 warp, Tick tick) const {
      return tick < ticks[warp] || (warp != kAsynchronousAgent && tick < floor);
    }
  };

  std::priority_queue<NodeId> unread_;
  std::unordered_set<NodeId> seen_;
  std::unordered_map<u32, Past> blocks_;
};

inline bool Knowledge::covers(const Causality& causality, u32 block, u32 warp, Tick tick) {
  if (const auto known = blocks_.find(block); known != blocks_.end() && known->second.covers(warp, tick)) return true;
  while (!unread_.empty()) {
    const Causality::Node& node = causality[unread_.top()];
    unread_.pop();
    for (const NodeId parent : node.parents) learn(parent);
    if (node.tick == 0) continue;
    Past& past = blocks_[node.block];
    past.floor = std::max(past.floor, node.floor);
    past.ticks[node.warp] = std::max(past.ticks[node.warp], node.tick);
    if (node.block == block && past.covers(warp, tick)) return true;
  }
  return false;
}

}  // namespace wg::check
