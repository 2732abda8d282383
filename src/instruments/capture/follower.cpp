#include "instruments/capture/follower.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "instruments/capture/accesses.h"
#include "instruments/capture/numbers.h"
#include "support/text.h"

namespace wg::capture {
namespace {

using records::Element;
using records::Flop;
using sass::Operand;
using enum records::Element;
using enum Flop::Kind;

constexpr size_t kMostOperations = 2 << 20;

bool has_suffix(const Operand& operand, std::string_view suffix) {
  return std::ranges::count(operand.suffixes, suffix) != 0;
}

u32 half_of(const Operand& operand, u32 half) {
  if (has_suffix(operand, "H0_H0")) return 0;
  return has_suffix(operand, "H1_H1") || has_suffix(operand, "H1") ? 1 : half;
}

// The compiler writes some multiplies as a * b + 0, and some additions as a * 1 + c.
Flop unfused(Flop operation) {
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
  if (block) writers_.assign(round_up(launch.block.count(), 32) * 256 * 2, Flop::kNone);
}

std::optional<Follower::Form> Follower::form_of(const hooks::Effects& effects) {
  using Computation = hooks::Arithmetic::Kind;
  if (effects.pipe == hooks::Pipe::kUniform) return std::nullopt;
  const hooks::Arithmetic& arithmetic = effects.arithmetic;
  const Element in = element_of(arithmetic.in), out = element_of(arithmetic.out);
  const u32 halves = is_half(arithmetic.in) ? 2 : 1;
  const auto basic = [&](Flop::Kind kind, u32 inputs) {
    return Form{.kind = arithmetic.is_plain ? kind : kOther, .in = in, .out = out, .inputs = inputs, .halves = halves};
  };

  switch (arithmetic.kind) {
    case Computation::kAdd:
      // The compiler widens a half by adding it to -0.
      if (in != out) return Form{.kind = kConvert, .in = in, .out = out, .first_input = 2, .inputs = 1};
      return basic(kAdd, 2);
    case Computation::kMultiply: return basic(kMultiply, 2);
    case Computation::kFused: return basic(kFused, 3);
    case Computation::kCompare:
      if (halves == 2) return std::nullopt;
      // Two predicates come before the inputs, or else one register.
      return Form{.kind = kCompare, .in = in, .out = in, .first_input = effects.writes.empty() ? 2U : 1U, .inputs = 2};
    case Computation::kReciprocal:
    case Computation::kFunction:
      if (in != kF32) return std::nullopt;
      return Form{.kind = arithmetic.kind == Computation::kReciprocal ? kReciprocal : kFunction, .inputs = 1};
    case Computation::kConvert: return Form{.kind = kConvert, .in = in, .out = out, .inputs = 1};
    case Computation::kPack: return Form{.kind = kConvert, .out = out, .inputs = 1, .halves = 2, .packs = true};
    case Computation::kToInteger: return Form{.kind = kToInteger, .in = in, .out = kI32, .inputs = 1};
    default: return std::nullopt;
  }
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
  Flop operation{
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
  const std::vector<hooks::Effects::Access>& accesses = dispatch.effects().accesses;
  const bool loads = accesses.size() == 1 && accesses[0].space == hooks::Space::kGlobal &&
                     accesses[0].kind == hooks::AccessKind::kLoad;
  const u32 writer = loads ? Flop::kLoaded : Flop::kNone;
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
      reached(dispatch, {hooks::Space::kGlobal, access.kind, thread, address, access.bytes});
    });
  }
  is_full_ = trail_.operations.size() >= kMostOperations;
  if (!block_ || is_full_) return;

  const auto [entry, is_new] = forms_.try_emplace(dispatch.pc());
  std::optional<Form>& form = entry->second;
  if (is_new) form = form_of(dispatch.effects());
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
    Flop& operation = trail_.operations[at];
    const u32 half = low_word(at - pending_) % form->halves;
    operation.out = read(dispatch, result, form->out, operation.thread, half);
    if (result.kind == Operand::Kind::kRegister) writer_of(operation.thread, result.index, half) = low_word(at);
  }
}

void Follower::reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) {
  const bool writes = reach.space == hooks::Space::kGlobal && reach.kind != hooks::AccessKind::kLoad;
  if (!writes || address_ - reach.address >= reach.bytes) return;
  trail_.block = number_of(dispatch.block());
  trail_.thread = reach.thread;
  trail_.truncated = is_full_;
  operations_at_write_ = trail_.operations.size();
}

std::optional<records::Trail> Follower::take_trail() {
  if (!operations_at_write_) return std::nullopt;
  trail_.operations.resize(*operations_at_write_);
  return std::move(trail_);
}

}  // namespace wg::capture
