#include "machine/sm/decoder.h"

#include <algorithm>

#include "code/toolkit/unknown_instruction.h"
#include "machine/sm/absent_opcodes.h"
#include "machine/sm/group.h"
#include "machine/sm/isa/shortcuts.h"
#include "machine/sm/table.h"
#include "support/text.h"

namespace wg::sm {
namespace {

using sass::Operand;

// The reason may quote any bytes of a listing, so it cannot pass through what().
struct Refusal : std::exception {
  explicit Refusal(std::string why) : reason(std::move(why)) {}
  std::string reason;
};

void stop_not_modelled(const Op& op, Group& /*group*/) { throw Fault(Fault::Kind::kNotModelled, op.detail->refusal); }

[[noreturn]] void refuse_opcode(std::string_view opcode) {
  if (opcode == toolkit::kUnknownInstruction) {
    Decoder::refuse(
        "this nvdisasm does not know it; upgrade the package nvidia-cuda-nvdisasm, or set WARPGLASS_NVDISASM to a "
        "newer one");
  }
  const std::string_view reason = why_absent(opcode);
  if (reason.empty()) Decoder::refuse(text("the opcode {} has no row in the instruction table", opcode));
  Decoder::refuse(text("the opcode {} has no row in the instruction table: it {}", opcode, reason));
}

bool is_wide(Type type) {
  return type == Type::kBits64 || type == Type::kInt64 || type == Type::kF64 || type == Type::kF32x2;
}
bool is_integer(Type type) { return type == Type::kInt || type == Type::kInt64; }
bool is_bitwise(Type type) { return type == Type::kBits || type == Type::kBits64; }

u32 sign_bits(Type type, unsigned word) {
  switch (type) {
    case Type::kF16:
    case Type::kF16x2: return 0x8000'8000;
    case Type::kF64: return word == 1 ? 0x8000'0000 : 0;
    default: return 0x8000'0000;
  }
}

}  // namespace

Op decode(OpDetail& detail, const Position& position) {
  const sass::Instruction& instruction = detail.instruction;
  try {
    Decoder decoder(detail, position);
    const InstructionRow* row = find_row(instruction.opcode);
    const bool writes_uniform =
        decoder.next_is(Operand::Kind::kUniformRegister) || decoder.next_is(Operand::Kind::kUniformPredicate);
    // UIADD3 is IADD3 on the uniform datapath, and so on.
    if (row == nullptr && instruction.opcode.starts_with('U') && writes_uniform) {
      row = find_row(std::string_view(instruction.opcode).substr(1));
      decoder.make_uniform();
    }
    if (row == nullptr) refuse_opcode(instruction.opcode);
    static_cast<hooks::Meaning&>(detail.effects) = row->meaning;
    row->decode(decoder);
    if (row->opcode != instruction.opcode) detail.effects.pipe = Pipe::kUniform;
    return decoder.finish(row->lane_wise);
  } catch (const Refusal& refusal) {
    detail.refusal = refusal.reason;
    detail.effects = {};
    Op op;
    op.run = op.shortcut = stop_not_modelled;
    op.detail = &detail;
    return op;
  }
}

Op end_of_function() {
  static const auto* const detail = new OpDetail{.instruction = sass::parse("(end of function)")};
  Op op;
  op.run = op.shortcut = [](const Op&, Group&) {
    throw Fault(Fault::Kind::kInvalidPc, "it ran past the end of a function");
  };
  op.detail = detail;
  return op;
}

Decoder::Decoder(OpDetail& detail, const Position& position)
    : detail_(detail), position_(position), modifiers_(instruction().modifiers.begin(), instruction().modifiers.end()) {
  op_.detail = &detail;
}

void Decoder::refuse(const std::string& reason) { throw Refusal(reason); }

Op Decoder::finish(bool lane_wise) {
  if (!modifiers_.empty()) refuse(text("its row does not know the modifier .{}", modifiers_.front()));
  refuse_leftover_suffix();
  if (operands_left() != 0) refuse("it has more operands than its row knows");
  // A row that says "none" and then takes an address has not said what it does there.
  if (effects().memory.kind == MemoryUse::Kind::kNone && !effects().accesses.empty()) effects().memory = {};

  op_.guard = predicate_of(instruction().guard);
  const bool has_condition = effects().control != Control::kNone && !op_.in_predicate[0].always();
  effects().is_conditional = !op_.guard.always() || has_condition;
  using enum Op::Lanes;
  op_.lanes = op_.guard.always() ? (uniform_ ? kUniform : kActive) : uniform_ ? kGuardedUniform : kGuarded;
  // Liveness does not cover a lane's copies of the convergence barriers. Floats stay out too, or idle lanes would go
  // on to NaNs, which are slow.
  const bool writes_barrier = op_.out[0] >= kConvergenceRow && op_.out[0] < kRegisterRow;
  if (op_.lanes == kActive && (lane_wise || may_run_in_idle_lanes_) && !writes_barrier) op_.lanes = kActiveOrAll;
  for (const hooks::RegisterRange& range : effects().writes)
    op_.written |= std::rotl(low_mask(std::min<u32>(range.count, 64)), range.first);
  const bool has_results = outs_ == 1 ? op_.out_words <= 2 : outs_ == 0 && out_predicates_ != 0;
  if (op_.shortcut == nullptr && lane_wise && has_results && !reads_rows_) shortcut(shortcuts().once);
  if (op_.shortcut == nullptr) shortcut(op_.run);
  for (size_t i = 0; shortcut_takes_formulas_ && i < op_.shortcut_rows.size(); ++i)
    op_.shortcut_rows[i] = op_.in[i].row;
  return op_;
}

std::optional<std::string_view> Decoder::take(Words& words, Names names) {
  const auto found = std::ranges::find_first_of(words, names);
  if (found == words.end()) return std::nullopt;
  const std::string_view word = *found;
  words.erase(found);
  return word;
}

void Decoder::hints(Names names) {
  while (take(modifiers_, names)) {
  }
}

std::optional<std::string_view> Decoder::flag_starting(std::string_view prefix) {
  const auto found = std::ranges::find_if(modifiers_, [&](std::string_view word) { return word.starts_with(prefix); });
  if (found == modifiers_.end()) return std::nullopt;
  return take(modifiers_, {*found})->substr(prefix.size());
}

void Decoder::refuse_leftover_suffix() const {
  if (!suffixes_.empty()) refuse(text("its row does not know the operand modifier .{}", suffixes_.front()));
}

const Operand& Decoder::peek() const {
  if (operands_left() == 0) refuse("it has fewer operands than its row expects");
  return instruction().operands[next_];
}

const Operand& Decoder::take_operand() {
  refuse_leftover_suffix();
  const Operand& operand = peek();
  ++next_;
  suffixes_.assign(operand.suffixes.begin(), operand.suffixes.end());
  return operand;
}

const Operand& Decoder::take_plain_operand() {
  const Operand& operand = take_operand();
  if (operand.negated || operand.inverted || operand.absolute) refuse(text("operand {} may not have a sign", next_));
  return operand;
}

Row Decoder::register_row(bool uniform, u32 index, unsigned words, bool written) {
  if (index == sass::kZeroRegister) {
    if (written && words > kConvergenceRow - kSinkRow) refuse("it discards a result wider than four registers");
    return written ? kSinkRow : kZeroRow;
  }
  const u32 first = (uniform ? kUniformRow : kRegisterRow) + index;
  if (first + words > (uniform ? kRegisterRow : kRows)) refuse("it names a register that does not exist");
  (written ? effects().writes : effects().reads).push_back({uniform, static_cast<u8>(index), static_cast<u8>(words)});
  return static_cast<Row>(first);
}

Row Decoder::register_row(const Operand& operand, unsigned words, bool written) {
  const bool uniform = operand.kind == Kind::kUniformRegister;
  if (!uniform && operand.kind != Kind::kRegister) refuse(text("its row expects a register as operand {}", next_));
  return register_row(uniform, operand.index, words, written);
}

Predicate Decoder::predicate_of(const Operand& operand) {
  const bool uniform = operand.kind == Kind::kUniformPredicate;
  if (!uniform && operand.kind != Kind::kPredicate) refuse(text("its row expects a predicate as operand {}", next_));
  if (operand.index == sass::kTruePredicate) return {kTruePredicate, operand.inverted};
  const auto index = static_cast<u8>(operand.index + (uniform ? kUniformPredicate : 0));
  effects().predicates_read |= static_cast<u16>(1U << index);
  return {index, operand.inverted};
}

Row Decoder::out(unsigned words) {
  if (outs_ == 0) op_.out_words = static_cast<u8>(words);
  return op_.out.at(outs_++) = register_row(take_plain_operand(), words, true);
}

void Decoder::out_predicate() {
  const u16 read = effects().predicates_read;
  const u8 index = predicate_of(take_plain_operand()).index;
  effects().predicates_read = read;
  if (index != kTruePredicate) effects().predicates_written |= static_cast<u16>(1U << index);
  op_.out_predicate.at(out_predicates_++) = index == kTruePredicate ? kSinkPredicate : index;
}

void Decoder::out_predicates_if_present() {
  while (next_is_predicate() && out_predicates_ < op_.out_predicate.size()) out_predicate();
}

Predicate Decoder::in_predicate() { return op_.in_predicate.at(in_predicates_++) = predicate_of(take_operand()); }

Source Decoder::source_word(const Operand& operand, Type type, unsigned word) {
  Source source;
  if (operand.kind == Kind::kNumber) {
    // Text would lose a NaN's payload, so floats come from the encoding. A double's immediate is its high word.
    source.kind = Source::Kind::kImmediate;
    const bool is_whole = is_integer(type) || is_bitwise(type);
    if (is_whole && operand.is_float) refuse("its row expects a whole number");
    source.value = is_whole                          ? low_word(static_cast<u64>(operand.value) >> (32 * word))
                   : type == Type::kF64 && word == 0 ? 0
                                                     : instruction().encoding.immediate();
  } else if (operand.kind == Kind::kConstant) {
    const bool indexed = operand.index != sass::kZeroRegister || operand.uniform_index != sass::kZeroRegister;
    if (indexed || operand.bank >= kConstantBanks) refuse("this form of constant operand has no row");
    source.kind = Source::Kind::kConstant;
    source.bank = static_cast<u8>(operand.bank);
    source.value = (static_cast<u32>(operand.value) & 0xffff) + 4 * word;
    effects().constants.push_back({source.bank, source.value, 4});
  } else {
    const u32 index = operand.index == sass::kZeroRegister ? operand.index : operand.index + word;
    if (operand.kind != Kind::kRegister && operand.kind != Kind::kUniformRegister) register_row(operand, 1, false);
    source.row = register_row(operand.kind == Kind::kUniformRegister, index, 1, false);
  }

  if (is_integer(type) || is_bitwise(type)) {
    if (operand.absolute || (operand.negated && is_bitwise(type)))
      refuse(text("operand {} may not have a sign", next_));
    source.flip = operand.negated || operand.inverted ? 0xffff'ffff : 0;
  } else {
    if (operand.inverted) refuse(text("operand {} may not be inverted", next_));
    source.keep = operand.absolute ? ~sign_bits(type, word) : source.keep;
    source.flip = operand.negated ? sign_bits(type, word) : 0;
  }
  return source;
}

bool Decoder::in(Type type) {
  const Operand& operand = take_operand();
  implied(source_word(operand, type, 0));
  if (is_wide(type)) implied(source_word(operand, type, 1));
  if (type == Type::kF16x2 && operand.kind == Kind::kNumber) take_operand();  // Each half is printed on its own.
  return operand.negated && is_integer(type);
}

Row Decoder::in_registers(unsigned words, bool may_be_negated) {
  reads_rows_ = true;
  const bool only_negated = may_be_negated && !peek().absolute && !peek().inverted;
  return register_row(only_negated ? take_operand() : take_plain_operand(), words, false);
}

void Decoder::address(bool wide, hooks::Effects::Access access) {
  const Operand& operand = take_plain_operand();
  if (operand.kind != Kind::kAddress) refuse(text("its row expects an address as operand {}", next_));
  const bool wide_register = suffix("64") || (!suffix("U32") && wide);
  Address& parts = op_.address.at(addresses_++);
  parts.low = register_row(false, operand.index, wide_register ? 2 : 1, false);
  if (wide_register) parts.high = parts.low + 1;
  parts.uniform_low = register_row(true, operand.uniform_index, wide ? 2 : 1, false);
  if (wide) parts.uniform_high = parts.uniform_low + 1;
  parts.shift = suffix_choice<u32>({{"X4", 2}, {"X8", 3}, {"X16", 4}}).value_or(0);
  parts.offset = static_cast<i32>(operand.value);
  effects().accesses.push_back(access);
}

Decoder::Bracketed Decoder::in_bracketed_with_offset(unsigned words) {
  const Operand& operand = take_plain_operand();
  const bool bracketed =
      operand.kind == Kind::kAddress || operand.kind == Kind::kDescriptor || operand.kind == Kind::kTensorAddress;
  const bool uniform = operand.index == sass::kZeroRegister;
  if (!bracketed || (!uniform && operand.uniform_index != sass::kZeroRegister))
    refuse(text("its row expects one register in brackets as operand {}", next_));
  return {register_row(uniform, uniform ? operand.uniform_index : operand.index, words, false),
          static_cast<u32>(operand.value)};
}

Row Decoder::in_bracketed(unsigned words) {
  const Bracketed operand = in_bracketed_with_offset(words);
  if (operand.offset != 0) refuse(text("its row expects no offset in operand {}", next_));
  return operand.row;
}

u8 Decoder::constant_address(u32 bytes) {
  const Operand& operand = take_plain_operand();
  if (operand.kind != Kind::kConstant || operand.bank >= kConstantBanks) refuse("its row expects a constant");
  Address& parts = op_.address.at(addresses_++);
  parts.low = register_row(false, operand.index, 1, false);
  parts.uniform_low = register_row(true, operand.uniform_index, 1, false);
  parts.offset = static_cast<i32>(operand.value);
  effects().accesses.push_back({hooks::Space::kConstant, hooks::AccessKind::kLoad, bytes});
  effects().constants.push_back({static_cast<u8>(operand.bank), static_cast<u16>(operand.value), bytes});
  return static_cast<u8>(operand.bank);
}

i64 Decoder::number() {
  const Operand& operand = take_plain_operand();
  if (operand.kind != Kind::kNumber || operand.is_float) refuse(text("its row expects a number as operand {}", next_));
  return operand.value;
}

std::string_view Decoder::name() {
  const Operand& operand = take_plain_operand();
  if (operand.kind != Kind::kName) refuse(text("its row expects a name as operand {}", next_));
  return operand.name;
}

u32 Decoder::target() {
  const u64 offset = static_cast<u64>(number()) - position_.printed_start;
  if (offset % 16 != 0 || offset / 16 > position_.end - position_.first) refuse("it branches out of its function");
  return effects().target.emplace(position_.first + low_word(offset / 16));
}

}  // namespace wg::sm
