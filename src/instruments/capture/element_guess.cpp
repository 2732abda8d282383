#include "instruments/capture/element_guess.h"

#include <algorithm>

#include "instruments/capture/numbers.h"

namespace wg::capture {
using hooks::Dataflow;
using records::Element;
using enum records::Element;
using sass::Operand;

Element ElementGuess::result_of(const sass::Instruction& instruction, const hooks::Effects& effects) const {
  Element source = kUnknown;
  bool reads_registers = false;
  for (const Operand& operand : std::span(instruction.operands).subspan(1)) {
    if (operand.kind != Operand::Kind::kRegister || operand.index == sass::kZeroRegister) continue;
    reads_registers = true;
    if (!records::is_float(source) && registers_[operand.index] != kUnknown) source = registers_[operand.index];
  }
  const Element declared = element_of(effects.arithmetic.out);
  const Dataflow dataflow = effects.dataflow;
  // A choice between floats also moves the halves of doubles.
  if (dataflow == Dataflow::kSelects && declared == kF32) return source == kF64 ? kF64 : kF32;
  if (dataflow == Dataflow::kMoves || dataflow == Dataflow::kSelects || dataflow == Dataflow::kShuffles) return source;
  // Arithmetic on halves that reads no register is how the compiler loads any literal.
  if (is_half(effects.arithmetic.in) && !reads_registers) return kUnknown;
  if (effects.arithmetic.kind == hooks::Arithmetic::Kind::kLogic && records::is_float(source))
    return source;  // As in copysign.
  return declared;
}

BufferUses::Hint ElementGuess::learn(const sass::Instruction& instruction, const hooks::Effects& effects) {
  BufferUses::Hint hint;
  for (const hooks::Effects::Access& access : effects.accesses) {
    if (access.kind == hooks::AccessKind::kAtomic) {
      hint.is_float_atomic = is_float(effects.memory.number);
      const Element integer = access.bytes == 8 ? kI64 : kI32;
      hint.element = hint.is_float_atomic ? element_of(effects.memory.number) : integer;
    } else if (access.kind == hooks::AccessKind::kStore &&
               instruction.operands.back().kind == Operand::Kind::kRegister) {
      // Of a pair, the second register shows whether a carry reached it.
      const u32 index = std::min(instruction.operands.back().index + (access.bytes >= 8 ? 1 : 0), sass::kZeroRegister);
      hint.element = registers_[index];
      if (records::size_of(hint.element) > access.bytes)
        hint.element = access.bytes == 1 ? kU8 : access.bytes == 2 ? kU16 : kI32;
    }
  }
  for (const hooks::RegisterRange& range : effects.writes) {
    if (range.uniform) continue;
    const Element result = result_of(instruction, effects);
    for (u32 index = range.first; index < std::min<u32>(range.first + range.count, sass::kZeroRegister); ++index)
      registers_[index] = result;
  }
  return hint;
}

}  // namespace wg::capture
