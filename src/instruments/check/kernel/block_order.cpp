#include "instruments/check/kernel/block_order.h"

namespace wg::check {
namespace {

void learn(std::unique_ptr<Knowledge>& knowledge, NodeId node) {
  if (knowledge == nullptr) knowledge = std::make_unique<Knowledge>();
  knowledge->learn(node);
}

}  // namespace

bool BlockOrder::has_met(unsigned warp, unsigned lane, u32 other_thread, Tick tick) const {
  if (tick < floor_) return true;
  if (other_thread / 32 != warp) return false;
  const Warp& own = warps_[warp];
  return other_thread % 32 == lane || tick < own.floor ||
         (own.lane_floors != nullptr && tick < (*own.lane_floors)[lane][other_thread % 32]);
}

bool BlockOrder::has_learnt(unsigned warp, const Event& event) {
  if (knowledge_ != nullptr && knowledge_->covers(causality_, event)) return true;
  Knowledge* own = warps_[warp].knowledge.get();
  return own != nullptr && own->covers(causality_, event, knowledge_.get());
}

bool BlockOrder::anyone_has_learnt(const Event& event) {
  for (unsigned warp = 0; warp < warps_.size(); ++warp) {
    if (has_learnt(warp, event)) return true;
  }
  return false;
}

void BlockOrder::invalidate(unsigned warp) {
  if (!has_acquired(warp)) return;
  learn(refreshed_, warps_[warp].view);
  learn(refreshed_, view_);
}

// A fence before the barrier counts for a strong write after it by another warp. PTX asks for the fence in the thread
// that writes, but this is how programs tell that a whole block is done.
void BlockOrder::synchronise_block() {
  floor_ = ++latest_;
  const NodeId earlier_view = view_;
  for (Warp& warp : warps_) {
    view_ = causality_.join(view_, warp.view);
    for (const size_t scope : {0, 1}) fenced_[scope] = causality_.join(fenced_[scope], warp.fenced[scope]);
    warp = {.now = floor_, .proxy_fence = warp.proxy_fence};
  }
  if (view_ != earlier_view) learn(knowledge_, view_);
}

void BlockOrder::synchronise_lanes(unsigned warp, u32 lanes, bool are_all) {
  Warp& own = warps_[warp];
  if (are_all) {
    if (own.has_accessed) own.floor = advance(warp);
    own.has_accessed = false;
    return;
  }
  if (!own.has_accessed) return;
  if (own.lane_floors == nullptr) own.lane_floors = std::make_unique<LaneTicks>();
  std::array<Tick, 32> pooled{};
  for (const unsigned lane : SetBits(lanes))
    std::ranges::transform(pooled, (*own.lane_floors)[lane], pooled.begin(), std::ranges::max);
  advance(warp);
  for (const unsigned lane : SetBits(lanes)) pooled[lane] = own.now;
  for (const unsigned lane : SetBits(lanes)) (*own.lane_floors)[lane] = pooled;
}

NodeId BlockOrder::release(Agent agent, unsigned warp) {
  return causality_.add({agent, warp, floor_, advance(warp), {warps_[warp].view, view_}});
}

void BlockOrder::acquire(unsigned warp, NodeId node) {
  Warp& own = warps_[warp];
  if (node == 0 || node == own.last_acquired) return;
  own.last_acquired = node;
  own.view = causality_.join(own.view, node);
  learn(own.knowledge, node);
}

void BlockOrder::fence(unsigned warp, Scope scope) {
  std::array<NodeId, 2>& own = warps_[warp].fenced;
  own[0] = release(warp);
  if (scope > Scope::kBlock) own[1] = own[0];
}

}  // namespace wg::check
