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

using NodeId = u32;  // 0 for nothing. A node is younger than its parents.
// Each block counts its synchronisations. An access is stamped with its warp's latest count.
using Tick = u32;

// Whatever has a past to learn of. A block is the agent of its own number, and has three more.
using Agent = u32;
// A signal with no fence tells that a block has got so far: its loads are done, but its stores may not show.
constexpr Agent unfenced(u32 block) { return block | 1U << 31; }
// The cp.async of its warps, which an mbarrier can wait for.
constexpr Agent copies_of(u32 block) { return block | 1U << 30; }
// Their products and copies of tcgen05, likewise.
constexpr Agent tensor_work_of(u32 block) { return block | 1U << 29; }

struct Event {
  Agent agent = 0;
  u32 warp = 0;
  Tick tick = 0;
  NodeId since = 0;  // No older node can cover it.
};

class Causality {
 public:
  struct Node {
    Agent agent = 0;
    u32 warp = 0;
    Tick floor = 0, tick = 0;  // Covers all that the agent did before `floor`, and the warp before `tick`.
    std::array<NodeId, 2> parents{};
  };

  NodeId add(const Node& node) {
    if (is_full()) return 0;
    nodes_.push_back(node);
    return next_++;
  }
  NodeId join(NodeId first, NodeId second) {
    return first == 0 || first == second ? second : second == 0 ? first : add({.parents = {first, second}});
  }
  NodeId next() const { return next_; }
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  bool is_full() const { return next_ >= kMostNodes; }

  // One that is no block, such as an mbarrier, whose ticks are its phases.
  Agent new_agent() { return next_agent_++; }

 private:
  static constexpr size_t kMostNodes = size_t{1} << 25;

  std::deque<Node> nodes_{1};
  NodeId next_ = 1;
  Agent next_agent_ = 1 << 24;
};

// What some nodes cover, worked out only as far as questions need. The newest usually hold the answer.
class Knowledge {
 public:
  void learn(NodeId node) {
    if (node != 0 && seen_.insert(node).second) unread_.push(node);
  }
  // `asked` has been asked first, and always will be, so its nodes are not read again.
  bool covers(const Causality& causality, const Event& event, const Knowledge* asked = nullptr);

 private:
  struct Past {
    Tick floor = 0;
    std::array<Tick, 32> ticks{};

    bool covers(const Event& event) const { return event.tick < std::max(floor, ticks[event.warp]); }
  };

  std::priority_queue<NodeId> unread_;
  std::unordered_set<NodeId> seen_;
  std::unordered_map<Agent, Past> agents_;
};

inline bool Knowledge::covers(const Causality& causality, const Event& event, const Knowledge* asked) {
  if (const auto known = agents_.find(event.agent); known != agents_.end() && known->second.covers(event)) return true;
  while (!unread_.empty() && unread_.top() >= event.since) {
    const NodeId id = unread_.top();
    unread_.pop();
    if (asked != nullptr && asked->seen_.contains(id)) continue;
    const Causality::Node& node = causality[id];
    for (const NodeId parent : node.parents) learn(parent);
    if (node.tick == 0) continue;
    Past& past = agents_[node.agent];
    past.floor = std::max(past.floor, node.floor);
    past.ticks[node.warp] = std::max(past.ticks[node.warp], node.tick);
    if (node.agent == event.agent && past.covers(event)) return true;
  }
  return false;
}

}  // namespace wg::check
