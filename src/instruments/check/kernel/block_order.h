// Which earlier accesses are ordered before a thread of one block, by the synchronisation that it has been through.
//
// Lanes are told apart within a warp. Beyond it, a warp releases and acquires as one.
#pragma once

#include <memory>

#include "instruments/check/kernel/causality.h"
#include "instruments/check/process/sites.h"

namespace wg::check {

class BlockOrder {
 public:
  BlockOrder(Causality& causality, u32 block, u32 warps) : causality_(causality), block_(block), warps_(warps) {}

  Tick latest() const { return latest_; }
  // Everything that the block did before this is ordered before everything that it does now.
  Tick floor() const { return floor_; }
  // For stamping an access of the warp.
  Tick stamp(unsigned warp) {
    warps_[warp].has_accessed = true;
    return warps_[warp].now;
  }
  // A tick that no warp has, to name a flight.
  Tick new_flight() { return ++latest_; }

  // By barriers of the block and of the warp alone.
  bool has_met(unsigned warp, unsigned lane, u32 other_thread, Tick tick) const;
  // By what the warp has acquired.
  bool has_learnt(unsigned warp, const Event& event);
  bool anyone_has_learnt(const Event& event);
  bool has_acquired(unsigned warp) const { return (warps_[warp].view | view_) != 0; }
  // By what had been acquired when the block's L1 was last invalidated.
  bool has_refreshed(const Event& event) { return refreshed_ != nullptr && refreshed_->covers(causality_, event); }

  void synchronise_block();
  void synchronise_lanes(unsigned warp, u32 lanes, bool are_all);
  // A node that covers the warp's past, with all that it has acquired.
  NodeId release(unsigned warp) { return release(block_, warp); }
  NodeId release_unfenced(unsigned warp) { return release(unfenced(block_), warp); }
  void acquire(unsigned warp, NodeId node);

  void invalidate(unsigned warp);

  void fence(unsigned warp, Scope scope);
  // What a strong write of the warp passes on to a thread of its own block, or of any.
  std::array<NodeId, 2> fenced(unsigned warp, bool for_any_block) const {
    return {warps_[warp].fenced[for_any_block], fenced_[for_any_block]};
  }

  bool has_fenced(unsigned warp, bool for_any_block) const {
    return fenced(warp, for_any_block) != std::array<NodeId, 2>{};
  }

  void fence_proxy(unsigned warp) { warps_[warp].proxy_fence = advance(warp); }
  bool has_fenced_proxy(unsigned warp, Tick since) const { return warps_[warp].proxy_fence > since; }

 private:
  using LaneTicks = std::array<std::array<Tick, 32>, 32>;

  struct Warp {
    Tick now = 0, floor = 0, proxy_fence = 0;
    bool has_accessed = false;
    std::unique_ptr<LaneTicks> lane_floors;  // What each lane has met of each other, if only some have synchronised.
    NodeId view = 0, last_acquired = 0;      // Since the last barrier of the block.
    std::unique_ptr<Knowledge> knowledge;
    std::array<NodeId, 2> fenced{};
  };

  NodeId release(Agent agent, unsigned warp);
  Tick advance(unsigned warp) { return warps_[warp].now = ++latest_; }

  Causality& causality_;
  u32 block_;
  std::vector<Warp> warps_;
  Tick latest_ = 0, floor_ = 0;
  NodeId view_ = 0;
  std::unique_ptr<Knowledge> knowledge_, refreshed_;
  std::array<NodeId, 2> fenced_{};
};

}  // namespace wg::check
