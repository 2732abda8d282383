#include "instruments/capture/follower.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "instruments/capture/accesses.h"
#include "records/packing.h"
#include "support/text.h"

namespace wg::capture {
namespace {

using records::Element;
using records::Operation;
using sass::Operand;
using enum records::Element;
using enum Operation::Kind;

constexpr size_t kMostOperations = 2 << 20;

bool has_suffix(const Operand& operand, std::string_view suffix) {
  return std::ranges::count(operand.suffixes, suffix) != 0;
}

u32 half_of(const Operand& operand, u32 half) {
  if (has_suffix(operand, "H0_H0")) return 0;
  return has_suffix(operand, "H1_H1") || has_suffix(operand, "H1") ? 1 : half;
}

std::vector<Element> formats_of(const sass::Instruction& instruction) {
  std::vector<Element> formats;
  for (const std::string& modifier : instruction.modifiers) {
    const std::optional<Element> format = records::element_named(lower_case(modifier.substr(0, modifier.find('_'))));
    if (format && records::is_float(*format)) formats.push_back(*format);
  }
  return formats;
}

// The compiler writes some multiplies as a * b + 0, and some additions as a * 1 + c.
Operation unfused(Operation operation) {
  const auto is_literal = [&](u32 input, double value) {
    return bit(operation.literals, input) && operation.in[input] == value;
  };
  if (operation.kind != kFused || !(is_literal(2, 0) || is_literal(1, 1))) return operation;
  operation.kind = is_literal(2, 0) ? kMultiply : kAdd;
  operation.inputs = 2;
  if (operation.kind == kAdd) {
    operation.in[1] = std::exchange(operation.in[2], 0);
    operation.writers[1] = operation.writers[2];
    operation.literals = static_cast<u8>((operation.literals & 1) | (operation.literals >> 1 & 2));
  }
  return operation;
}

}  // namespace

Follower::Follower(const hooks::LaunchInfo& launch, Submission submission, u64 address, std::optional<u64> block)
    : submission_(std::move(submission)), grid_(launch.grid), address_(address), block_(block) {
  if (block) writers_.assign(round_up(launch.block.count(), 32) * 256 * 2, Operation::kNone);
}

std::optional<Follower::Form> Follower::form_of(const sass::Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  const std::vector<Element> formats = formats_of(instruction);
  const auto has = [&](std::string_view prefix) {
    return std::ranges::any_of(instruction.modifiers,
                               [&](const std::string& each) { return each.starts_with(prefix); });
  };
  if (opcode == "MUFU") {
    if (!formats.empty() || has("RCP64H") || has("RSQ64H")) return std::nullopt;
    return Form{.kind = has("RCP") ? kReciprocal : kFunction, .inputs = 1};
  }
  if (opcode == "F2F" && formats.size() == 2) return Form{kConvert, formats[1], formats[0], 1, 1};
  if (opcode == "F2FP" && has("PACK_AB") && instruction.operands.size() == 3 && !has("E") && !has("TF32")) {
    const Element out = has("BF16") ? kBF16 : kF16;
    return Form{.kind = kConvert, .out = out, .inputs = 1, .halves = 2, .packs = true};
  }
  if (opcode == "F2I") return Form{kToInteger, formats.empty() ? kF32 : formats[0], kI32, 1, 1};
  if (opcode == "HADD2" && has("F32")) return Form{kConvert, kF16, kF32, 2, 1};

  const bool is_half = opcode.starts_with('H');
  if (!is_half && !opcode.starts_with('F') && !opcode.starts_with('D')) return std::nullopt;
  const Element type = is_half ? (has("BF16") ? kBF16 : kF16) : opcode.starts_with('D') ? kF64 : kF32;
  const std::string_view name = std::string_view(opcode).substr(1, 3);
  if (name == "SET" && !is_half) return Form{kCompare, type, type, opcode.ends_with('P') ? 2U : 1U, 2};
  if (name != "ADD" && name != "MUL" && name != "FMA") return std::nullopt;
  const bool is_plain =
      !has("SAT") && !has("RELU") && !has("D2") && !has("D4") && !has("D8") && !has("M2") && !has("M4") && !has("M8");
  const Operation::Kind kind = !is_plain ? kOther : name == "ADD" ? kAdd : name == "MUL" ? kMultiply : kFused;
  return Form{kind, type, type, 1, name == "FMA" ? 3U : 2U, is_half ? 2U : 1U};
}

u32 Follower::word_of(const hooks::Dispatch& dispatch, const Operand& operand, unsigned thread, u32 word) const {
  if (operand.kind == Operand::Kind::kConstant) {
    const u64 offset = static_cast<u16>(operand.value) + 4 * word;
    const Extent& bank = submission_.banks.at(operand.bank);
    const Bytes bytes = operand.bank == 0 ? dispatch.launch().constants
                                          : Bytes(submission_.memory->translate(bank.address, bank.size), bank.size);
    return offset + 4 <= bytes.size() ? load<u32>(&bytes[offset]) : 0;
  }
  if (operand.index == sass::kZeroRegister) return 0;
  const bool is_uniform = operand.kind == Operand::Kind::kUniformRegister;
  return dispatch.read_register(thread / 32, is_uniform, operand.index + word)[thread % 32];
}

double Follower::read(const hooks::Dispatch& dispatch, const Operand& operand, Element type, unsigned thread,
                      u32 half) const {
  const bool is_number = operand.kind == Operand::Kind::kNumber;
  u64 bits = is_number ? dispatch.instruction().encoding.immediate() : word_of(dispatch, operand, thread, 0);
  // A double's immediate is its high word.
  if (type == kF64) bits = is_number ? bits << 32 : join(low_word(bits), word_of(dispatch, operand, thread, 1));
  if (records::size_of(type) == 2) bits >>= 16 * half_of(operand, half);
  const auto value = static_cast<double>(records::value_of(type, bits));
  if (is_number) return value;
  const double size = operand.absolute ? std::abs(value) : value;
  return operand.negated ? -size : size;
}

void Follower::note(const hooks::Dispatch& dispatch, const Form& form, unsigned thread, u32 half) {
  const std::vector<Operand>& operands = dispatch.instruction().operands;
  Operation operation{
      .kind = form.kind, .type = form.kind == kToInteger ? form.in : form.out, .thread = thread, .site = form.site};
  const bool has_halves = records::size_of(form.in) == 2;
  for (size_t at = form.packs ? 2 - half : form.first_input; operation.inputs < form.inputs && at < operands.size();
       ++at) {
    const Operand& operand = operands[at];
    const u8 input = operation.inputs++;
    operation.in[input] = read(dispatch, operand, form.in, thread, half);
    if (operand.kind == Operand::Kind::kRegister && operand.index != sass::kZeroRegister) {
      operation.writers[input] = writer_of(thread, operand.index, has_halves ? half_of(operand, half) : 0);
    } else {
      operation.literals |= 1U << input;
    }
    if (has_halves && operand.kind == Operand::Kind::kNumber) ++at;  // Each half is printed on its own.
  }
  trail_.operations.push_back(unfused(operation));
}

void Follower::forget_writers(const hooks::Dispatch& dispatch) {
  const u32 writer = dispatch.instruction().opcode == "LDG" ? Operation::kLoaded : Operation::kNone;
  for (const hooks::RegisterRange& range : dispatch.effects().writes) {
    for (const unsigned warp : SetBits(range.uniform ? 0 : dispatch.warps())) {
      for (const unsigned lane : SetBits(dispatch.executing_lanes(warp)))
        std::fill_n(&writer_of(32 * warp + lane, range.first, 0), 2 * range.count, writer);
    }
  }
}

void Follower::before(const hooks::Dispatch& dispatch) {
  if (block_ && number_of(dispatch.block()) != *block_) return;
  const std::vector<hooks::Effects::Access>& accesses = dispatch.effects().accesses;
  if (std::ranges::any_of(accesses, [](const auto& access) { return access.kind != hooks::AccessKind::kLoad; })) {
    for_global_accesses(dispatch, [&](unsigned thread, const hooks::Effects::Access& access, u64 address) {
      reached(dispatch.block(), thread, access.kind, address, access.bytes);
    });
  }
  is_full_ = trail_.operations.size() >= kMostOperations;
  if (!block_ || is_full_) return;

  const auto [entry, is_new] = forms_.try_emplace(dispatch.pc());
  std::optional<Form>& form = entry->second;
  if (is_new) form = form_of(dispatch.instruction());
  if (!form) return forget_writers(dispatch);
  if (is_new) {
    form->site = low_word(trail_.sites.size());
    const hooks::CodePlace place = dispatch.place();
    trail_.sites.push_back({std::string(place.function), dispatch.instruction().text, place.offset});
  }
  pending_form_ = &*form;
  pending_ = trail_.operations.size();
  for (const unsigned warp : SetBits(dispatch.warps())) {
    for (const unsigned lane : SetBits(dispatch.executing_lanes(warp))) {
      for (u32 half = 0; half < form->halves; ++half) note(dispatch, *form, 32 * warp + lane, half);
    }
  }
}

void Follower::after(const hooks::Dispatch& dispatch) {
  const Form* form = std::exchange(pending_form_, nullptr);
  if (form == nullptr || form->kind == kCompare) return;
  const Operand& result = dispatch.instruction().operands.front();
  for (size_t at = pending_; at < trail_.operations.size(); ++at) {
    Operation& operation = trail_.operations[at];
    const u32 half = low_word(at - pending_) % form->halves;
    operation.out = read(dispatch, result, form->out, operation.thread, half);
    if (result.kind == Operand::Kind::kRegister) writer_of(operation.thread, result.index, half) = low_word(at);
  }
}

void Follower::reached(Dim3 block, unsigned thread, hooks::AccessKind kind, u64 address, u32 bytes) {
  if (kind == hooks::AccessKind::kLoad || address_ - address >= bytes) return;
  trail_.block = number_of(block);
  trail_.thread = thread;
  trail_.truncated = is_full_;
  operations_at_write_ = trail_.operations.size();
}

void Follower::finish(records::CapturedLaunch& /*record*/) {
  if (!operations_at_write_) return;
  trail_.operations.resize(*operations_at_write_);
  records::append_packed(records::Topic::kTrail, trail_);
}

}  // namespace wg::capture
