// Follows undefined values through the registers and local memory of one warp.
#pragma once

#include <array>

#include "instruments/check/definedness.h"
#include "instruments/check/sites.h"

namespace wg::check {

// The lanes in which a register is undefined. They share one taint, which is the worst of theirs.
struct Tainted {
  u32 lanes = 0;
  Taint taint = kDefined;

  void add(Tainted other) {
    if (other.lanes == 0) return;
    if (lanes == 0 || !is_computed(taint)) taint = other.taint;
    lanes |= other.lanes;
  }
  Tainted within(u32 chosen) const { return {lanes & chosen, taint}; }
  Tainted computed() const { return {lanes, static_cast<Taint>(taint | kComputed)}; }
};

class RegisterTaint {
 public:
  bool is_clean() const { return tainted_slots_ == 0; }

  Tainted of(const sass::Operand& operand) const;
  Tainted of_register(u32 index) const { return index < sass::kZeroRegister ? slots_[index] : Tainted{}; }
  Tainted of_predicates(const hooks::Effects& effects) const;
  Tainted of_address(const sass::Operand& operand) const;
  void set_register(u32 index, u32 lanes, Tainted value) { set(index, lanes, value); }
  // Every result of an instruction gets one value.
  void set_results(const hooks::Effects& effects, u32 lanes, Tainted value);

  // For an instruction whose results depend only on its operands. Call it before the instruction runs.
  void compute(const hooks::Dispatch& dispatch, unsigned warp, u32 lanes);

 private:
  static constexpr u32 kUniform = 256, kPredicate = 384, kSlots = kPredicate + 16;

  void set(u32 slot, u32 lanes, Tainted value);
  Tainted of_sources(const hooks::Effects& effects) const;
  Tainted of_table(const hooks::Dispatch& dispatch, unsigned warp) const;

  std::array<Tainted, kSlots> slots_{};
  u32 tainted_slots_ = 0;
};

// A word of local memory, in each lane of a warp.
struct LocalWord {
  u32 written = 0;
  Tainted tainted;
};

}  // namespace wg::check
