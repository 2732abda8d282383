// Which numbers an instruction on floats reads and writes, and where they lie.
#pragma once

#include "instruments/nan/origin.h"
#include "machine/hooks/dispatch.h"

namespace wg::nan {

// Registers, and then uniform ones.
using Slot = u16;
constexpr Slot kUniformSlots = 256, kSlots = 512, kNoSlot = kSlots;

Slot slot_of(const sass::Operand& operand);
std::vector<Slot> slots_of(const std::vector<hooks::RegisterRange>& ranges);

// The high word of a double.
constexpr Format kFp64High{11, 20};

// A number in a register, or in a source that is none. A double starts in the low one of its two.
struct Field {
  Slot top_slot() const { return slot != kNoSlot && format.width() == 64 ? slot + 1 : slot; }
  // The bits of its highest word that are all set unless it is a finite number.
  u32 special_bits() const {
    const u64 ones = format.specials == Format::Specials::kIeee ? format.infinity() : format.nan();
    return format.width() == 64 ? high_word(ones) : low_word(ones) << shift;
  }
  unsigned top_byte() const { return (shift + format.width() - 1) / 8 % 4; }

  Slot slot = kNoSlot;
  Format format;
  u8 shift = 0;
  u8 source = 0;  // As Dispatch::source counts.
  bool is_negated = false, is_absolute = false;
};

struct Element {
  Field result;
  std::vector<Field> operands;
};

struct Form {
  std::vector<Element> elements;
  std::string pattern;  // Empty if it only passes on what it is given.
};

// Empty unless it computes floats, lane by lane.
Form form_of(const sass::Instruction& instruction, const hooks::Effects& effects);
// The operands of a comparison of floats, or their low halves.
std::vector<Field> compared_fields(const sass::Instruction& instruction, Format format);

// A float of eight bits is taken as E4M3, whose NaN is one in E5M2 too.
Format format_of(hooks::Number number, const sass::Instruction& instruction);

}  // namespace wg::nan
