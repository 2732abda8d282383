// The two units in which the checker takes a kernel's work.
#pragma once

#include "instruments/check/kernel/launch_state.h"
#include "machine/sm/access.h"
#include "support/quantities.h"
#include "support/text.h"

namespace wg::check {

// One warp at one instruction.
struct Step {
  const hooks::Dispatch& dispatch;
  Site& site;
  BlockState& block;
  unsigned warp;
  u32 lanes;

  u32 source(size_t index, unsigned lane) const { return dispatch.source(index, warp * 32 + lane); }
  u32 first_thread() const { return warp * 32 + lowest_bit(lanes); }
  WarpState& state() const { return block.warps[warp]; }
  // Null while every register of the warp is defined.
  RegisterTaint* registers() const { return bit(block.tainted_warps, warp) ? state().registers.get() : nullptr; }
  RegisterTaint& registers_to_taint() const {
    if (state().registers == nullptr) state().registers = std::make_unique<RegisterTaint>();
    block.tainted_warps |= 1U << warp;
    return *state().registers;
  }
};

// Lanes of one warp, at one instruction, within one allocation or one block's shared memory.
struct Access {
  enum class Manner : u8 {
    kDirect,
    kInFlight,  // It is part of the flight that its warp has begun last.
    kOnMbarrier,
  };

  const hooks::Dispatch& dispatch;
  Site& site;
  BlockState& block;
  unsigned warp;
  u32 lanes;
  const Addresses& addresses;
  Shape shape;
  u32 bytes;
  bool writes;
  Manner manner = Manner::kDirect;
  // If it has one, this lane does it all, and `lanes` only numbers the pieces of a range.
  std::optional<unsigned> actor;
  // One of these two; neither for global memory in an attempt.
  UsedAllocation* used = nullptr;
  BlockState* owner = nullptr;

  u32 thread(unsigned lane) const { return warp * 32 + actor.value_or(lane); }
  WarpState& state() const { return block.warps[warp]; }
  u64 offset(unsigned lane) const {
    return used != nullptr ? addresses[lane] - used->base() : addresses[lane] & sm::kSharedOffsetMask;
  }
  // In shared memory: offsets that hold those of every lane. Empty if the lanes are in several blocks, or wrap round.
  std::optional<Run> extent() const {
    const u64 first = shape.lowest & sm::kSharedOffsetMask;
    if (shape.spread > sm::kSharedOffsetMask - first) return std::nullopt;
    return Run{first, first + shape.spread + bytes};
  }
  // `visit` gets the first and the last lane of each row whose bytes have no gap.
  void for_each_run(auto visit) const {
    const u32 following = (shape.steps | shape.repeats) & lanes & lanes << 1;
    u32 lasts = lanes & ~(following >> 1);
    for (const unsigned first : SetBits(lanes & ~following)) {
      visit(first, lowest_bit(lasts));
      lasts &= lasts - 1;
    }
  }
  Shadow& shadow() const { return used != nullptr ? used->shadow : owner->shared_shadow; }
  // "reads 4 bytes".
  std::string action() const { return text("{} {}", site.verb(writes), counted(bytes, "byte")); }
};

}  // namespace wg::check
