#include "instruments/capture/element_guess.h"

#include <algorithm>

#include "code/sass/queries.h"

namespace wg::capture {
namespace {

using records::Element;
using enum records::Element;
using sass::Operand;

// The first modifier that names a floating-point format. In a conversion that is the result's.
Element named_format(const sass::Instruction& instruction, Element otherwise) {
  for (const std::string& modifier : instruction.modifiers) {
    if (modifier.starts_with("BF16")) return kBF16;
    if (modifier.starts_with("F16")) return kF16;
    if (modifier.starts_with("F32")) return kF32;
    if (modifier.starts_with("F64")) return kF64;
  }
  return otherwise;
}

bool is_among(std::string_view opcode, std::initializer_list<std::string_view> opcodes) {
  return std::ranges::find(opcodes, opcode) != opcodes.end();
}

}  // namespace

Element ElementGuess::result_of(const sass::Instruction& instruction) const {
  const std::string& opcode = instruction.opcode;
  Element source = kUnknown;
  bool reads_registers = false;
  for (const Operand& operand : std::span(instruction.operands).subspan(1)) {
    if (operand.kind != Operand::Kind::kRegister || operand.index == sass::kZeroRegister) continue;
    reads_registers = true;
    if (!records::is_float(source) && registers_[operand.index] != kUnknown) source = registers_[operand.index];
  }
  // FSEL also moves the halves of doubles, and HFMA2 of no register loads any literal.
  if (is_among(opcode, {"MOV", "SEL", "SHFL", "PRMT"}) || has_modifier(instruction, "MOV")) return source;
  if (opcode == "FSEL") return source == kF64 ? kF64 : kF32;
  if (is_among(opcode, {"HADD2", "HMUL2", "HFMA2", "HMNMX2", "VHMNMX"}))
    return reads_registers ? named_format(instruction, kF16) : kUnknown;
  if (is_among(opcode, {"FADD", "FMUL", "FFMA", "FMNMX", "FMNMX3", "MUFU", "FRND", "F2F", "F2FP", "I2F", "I2FP", "HMMA",
                        "HGMMA"}))
    return named_format(instruction, kF32);
  if (is_among(opcode, {"DADD", "DMUL", "DFMA", "DMMA"})) return kF64;
  if (opcode == "LOP3" && records::is_float(source)) return source;  // As in copysign.
  if (has_modifier(instruction, "WIDE") || has_modifier(instruction, "X")) return kI64;
  if (is_among(opcode, {"LOP3", "SHF", "BREV"})) return kU32;
  const bool is_integer =
      opcode.starts_with('I') || opcode.starts_with("VI") || is_among(opcode, {"F2I", "POPC", "LEA"});
  return is_integer ? kI32 : kUnknown;
}

Footprint::Hint ElementGuess::learn(const sass::Instruction& instruction, const hooks::Effects& effects) {
  Footprint::Hint hint;
  for (const hooks::Effects::Access& access : effects.accesses) {
    if (access.kind == hooks::AccessKind::kAtomic) {
      hint.element = named_format(instruction, access.bytes == 8 ? kI64 : kI32);
      hint.is_float_atomic = records::is_float(hint.element);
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
    const Element result = result_of(instruction);
    for (u32 index = range.first; index < std::min<u32>(range.first + range.count, sass::kZeroRegister); ++index)
      registers_[index] = result;
  }
  return hint;
}

}  // namespace wg::capture
