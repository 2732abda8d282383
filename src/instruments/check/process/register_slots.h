// One numbering for a warp's registers, uniform registers and predicates.
#pragma once

#include <bitset>

#include "code/sass/instruction.h"
#include "machine/hooks/effects.h"

namespace wg::check {

constexpr u32 kEveryLane = 0xffff'ffff;
constexpr u32 kUniformSlots = 256, kPredicateSlots = 384, kUniformPredicateSlots = kPredicateSlots + 8;
constexpr u32 kSlotCount = kUniformPredicateSlots + 8;

using Slots = std::bitset<kSlotCount>;

constexpr bool is_uniform(u32 slot) {
  return slot >= kUniformSlots && (slot < kPredicateSlots || slot >= kUniformPredicateSlots);
}

void for_each_slot(const std::vector<hooks::RegisterRange>& ranges, u32 predicates, const auto& visit) {
  constexpr u32 kAlwaysTrue = 0x0101U << sass::kTruePredicate;
  for (const auto [uniform, first, count] : ranges) {
    for (u32 index = first; index < u32{first} + count && index != sass::kZeroRegister; ++index)
      visit((uniform ? kUniformSlots : 0) + index);
  }
  for (const unsigned index : SetBits(predicates & ~kAlwaysTrue)) visit(kPredicateSlots + index);
}

inline Slots slots_in(const std::vector<hooks::RegisterRange>& ranges, u32 predicates = 0) {
  Slots slots;
  for_each_slot(ranges, predicates, [&](u32 slot) { slots.set(slot); });
  return slots;
}

inline Slots read_by(const hooks::Effects& effects) { return slots_in(effects.reads, effects.predicates_read); }
inline Slots written_by(const hooks::Effects& effects) { return slots_in(effects.writes, effects.predicates_written); }

// Of an address in memory or in a constant bank. Only the low word of a pair is among them.
inline Slots slots_of_address(const sass::Operand& operand) {
  Slots slots;
  if (operand.index != sass::kZeroRegister) slots.set(operand.index);
  if (operand.uniform_index != sass::kZeroRegister) slots.set(kUniformSlots + operand.uniform_index);
  return slots;
}

}  // namespace wg::check
