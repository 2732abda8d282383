// Follows undefined values through the registers of one warp, bit by bit.
#pragma once

#include <array>

#include "instruments/check/process/definedness.h"
#include "instruments/check/process/value_flow.h"

namespace wg::check {

// The undefined bits of a register in each lane. They share one taint, which is the worst of theirs.
struct Tainted {
  static constexpr u32 kEveryBit = 0xffff'ffff;

  u32 lanes = 0;  // Those that have any.
  Taint taint = kDefined;
  std::array<u32, 32> bits{};

  static Tainted whole(u32 lanes, Taint taint);

  void add(unsigned lane, u32 more, Taint origin);
  void add(const Tainted& other, u32 chosen = kEveryLane);
  void clear(u32 chosen) {
    for (const unsigned lane : SetBits(lanes & chosen)) bits[lane] = 0;
    lanes &= ~chosen;
  }
  bool has_partial_lane() const;
};

// Undefined bytes of shared memory that an instruction reads.
struct TaintedBytes {
  struct Byte {
    u32 offset;
    u8 bits;
  };

  std::vector<Byte> bytes;  // No two have one offset.
  Taint taint = kDefined;
};

class RegisterTaint {
 public:
  bool is_clean() const { return tainted_slots_ == 0 && doubts_.empty(); }

  const Tainted& of(const sass::Operand& operand) const;
  const Tainted& of_register(u32 index) const { return slots_[std::min<u32>(index, sass::kZeroRegister)]; }
  Tainted of_predicates(const hooks::Effects& effects) const;
  Tainted of_address(const sass::Operand& operand) const;
  void set(u32 slot, u32 lanes, const Tainted& value);
  // Every result of an instruction gets one value.
  void set_results(const hooks::Effects& effects, u32 lanes, const Tainted& value);
  void clear_results(const hooks::Effects& effects, u32 lanes) { set_results(effects, lanes, of_register(~0U)); }

  // For an instruction whose results depend only on its operands. Call it before the instruction runs.
  void compute(const hooks::Dispatch& dispatch, unsigned warp, u32 lanes, const TaintedBytes& shared = {});

  // Lanes have branched on an undefined value. What either path could write is undefined where the paths meet.
  void doubt(const PureRegion& region, u32 lanes, Taint taint) { doubts_.push_back({region, lanes, taint}); }
  u32 lanes_in_doubt() const;
  void arrive_at(u32 pc, u32 lanes);

 private:
  struct Doubt {
    PureRegion region;
    u32 lanes;
    Taint taint;
  };

  Tainted settled_roughly(const hooks::Dispatch& dispatch, unsigned warp, u32 lanes, const Tainted& sources) const;
  hooks::Supposition other_inputs(const hooks::Dispatch& dispatch, unsigned warp, u32 trial,
                                  const TaintedBytes& shared) const;
  void settle_by_trial(const hooks::Dispatch& dispatch, unsigned warp, u32 lanes, const Tainted& sources,
                       const TaintedBytes& shared);

  std::array<Tainted, kSlotCount> slots_{};  // That of the zero register stays defined.
  u32 tainted_slots_ = 0;
  std::vector<Doubt> doubts_;
};

// A word of local memory, in each lane of a warp.
struct LocalWord {
  u32 written = 0;
  std::unique_ptr<Tainted> tainted;
};

}  // namespace wg::check
