// Which bits of a result are undefined is not derived from a rule for each opcode. The instruction is tried with other
// values in the undefined bits of its sources, and the bits that differ are the answer. That can miss one, but never
// invents one. Floats and comparisons of wholly undefined values need no trial.
#include "instruments/check/kernel/register_taint.h"

#include "code/sass/queries.h"

namespace wg::check {
namespace {

using Kind = sass::Operand::Kind;
using Computation = hooks::Arithmetic::Kind;
using hooks::Dataflow;
using hooks::Value;

constexpr u32 kEveryBit = Tainted::kEveryBit;
// Chance would never make two values equal, so a comparison has two more trials, with the bits of each source.
constexpr u32 kTrials = 4;

u32 number_of(const sass::Operand& predicate) {
  return predicate.index + (predicate.kind == Kind::kUniformPredicate ? 8 : 0);
}

u32 true_lanes(const hooks::Dispatch& dispatch, const sass::Operand& predicate, unsigned warp) {
  const u32 lanes =
      predicate.index == sass::kTruePredicate ? kEveryLane : dispatch.read_predicate(warp, number_of(predicate));
  return predicate.inverted ? ~lanes : lanes;
}

bool compares(Dataflow dataflow) {
  return dataflow == Dataflow::kCompares || dataflow == Dataflow::kComparesAnd || dataflow == Dataflow::kComparesOr;
}

bool needs_trial(const hooks::Dispatch& dispatch, bool has_partial_source) {
  const hooks::Effects& effects = dispatch.effects();
  const hooks::Arithmetic& arithmetic = effects.arithmetic;
  if (effects.dataflow == Dataflow::kMatrix) return true;
  if (effects.memory.kind != hooks::MemoryUse::Kind::kNone || effects.sync.kind != hooks::Sync::Kind::kNone)
    return false;
  switch (effects.dataflow) {
    case Dataflow::kSelects:
    case Dataflow::kReduces: return false;
    case Dataflow::kCompares:
    case Dataflow::kComparesAnd:
    case Dataflow::kComparesOr: return has_partial_source;
    case Dataflow::kMoves: return has_partial_source || dispatch.instruction().operands.size() > 2;
    case Dataflow::kComputes:
      return has_partial_source || !is_float(arithmetic.in) || arithmetic.kind == Computation::kPack ||
             arithmetic.kind == Computation::kConvert;
    default: return true;
  }
}

Value value_at(u32 slot) {
  if (slot >= kPredicateSlots) return {Value::Kind::kPredicate, slot - kPredicateSlots};
  return slot >= kUniformSlots ? Value{Value::Kind::kUniform, slot - kUniformSlots}
                               : Value{Value::Kind::kRegister, slot};
}

// Zeros, then ones, which are NaN in every format of floats, and then a hash of `seed`.
u32 pattern(u32 trial, u64 seed) {
  if (trial < 2) return trial == 0 ? 0 : kEveryBit;
  return low_word(scramble(scramble(seed) + trial));
}

// A few trials leave gaps, but a float is undefined as a whole, and so is an integer whose gaps are mere chance.
u32 widened(u32 bits, const hooks::Effects& effects) {
  constexpr int kNearlyAll = 26;
  const hooks::Arithmetic& arithmetic = effects.arithmetic;
  if (bits == 0 || effects.dataflow == Dataflow::kMoves || effects.dataflow == Dataflow::kPacks ||
      effects.dataflow == Dataflow::kVotes || arithmetic.kind == Computation::kLogic)
    return bits;
  if (is_half(arithmetic.out)) return ((bits & 0xffff) != 0 ? 0xffff : 0) | (bits >> 16 != 0 ? 0xffff'0000 : 0);
  const bool spans_word = 32 - std::countl_zero(bits) - std::countr_zero(bits) >= kNearlyAll;
  return arithmetic.out >= hooks::Number::kTf32 || spans_word ? kEveryBit : bits;
}

}  // namespace

Tainted Tainted::whole(u32 lanes, Taint taint) {
  Tainted made{lanes, taint};
  for (const unsigned lane : SetBits(lanes)) made.bits[lane] = kEveryBit;
  return made;
}

void Tainted::add(unsigned lane, u32 more, Taint origin) {
  if (more == 0 || origin <= kNeverWritten) return;
  if (lanes == 0 || !is_computed(taint)) taint = origin;
  lanes |= 1U << lane;
  bits[lane] |= more;
}

void Tainted::add(const Tainted& other, u32 chosen) {
  for (const unsigned lane : SetBits(other.lanes & chosen)) add(lane, other.bits[lane], other.taint);
}

bool Tainted::has_partial_lane() const {
  return lanes != 0 && std::ranges::any_of(bits, [](u32 own) { return own != 0 && own != kEveryBit; });
}

const Tainted& RegisterTaint::of(const sass::Operand& operand) const {
  if (is_predicate(operand)) return slots_[kPredicateSlots + number_of(operand)];
  if (operand.kind == Kind::kUniformRegister && operand.index != sass::kZeroRegister)
    return slots_[kUniformSlots + operand.index];
  return of_register(operand.kind == Kind::kRegister ? operand.index : sass::kZeroRegister);
}

Tainted RegisterTaint::of_address(const sass::Operand& operand) const {
  Tainted all = of_register(operand.index);
  if (operand.uniform_index != sass::kZeroRegister) all.add(slots_[kUniformSlots + operand.uniform_index]);
  return all;
}

Tainted RegisterTaint::of_predicates(const hooks::Effects& effects) const {
  Tainted all;
  for (const unsigned index : SetBits(effects.predicates_read)) all.add(slots_[kPredicateSlots + index]);
  return all;
}

void RegisterTaint::set(u32 slot, u32 lanes, const Tainted& value) {
  Tainted& own = slots_[slot];
  const u32 tainted = value.lanes & lanes;
  if ((own.lanes | tainted) == 0 || lanes == 0) return;
  tainted_slots_ -= own.lanes != 0 ? 1 : 0;
  own.clear(is_uniform(slot) ? kEveryLane : lanes);
  for (const unsigned lane : SetBits(is_uniform(slot) && tainted != 0 ? kEveryLane : tainted)) {
    const u32 bits = value.bits[is_uniform(slot) ? lowest_bit(tainted) : lane];
    own.add(lane, slot >= kPredicateSlots ? kEveryBit : bits, value.taint);
  }
  tainted_slots_ += own.lanes != 0 ? 1 : 0;
}

void RegisterTaint::set_results(const hooks::Effects& effects, u32 lanes, const Tainted& value) {
  for_each_slot(effects.writes, effects.predicates_written, [&](u32 slot) { set(slot, lanes, value); });
}

Tainted RegisterTaint::settled_roughly(const hooks::Dispatch& dispatch, unsigned warp, u32 lanes,
                                       const Tainted& sources) const {
  const Dataflow dataflow = dispatch.effects().dataflow;
  const std::vector<sass::Operand>& operands = dispatch.instruction().operands;
  if (dataflow == Dataflow::kMoves) return sources;
  if (dataflow == Dataflow::kSelects && operands.size() == 4) {
    const u32 first = true_lanes(dispatch, operands[3], warp);
    Tainted chosen = Tainted::whole(of(operands[3]).lanes, computed(of(operands[3]).taint));
    chosen.add(of(operands[1]), first);
    chosen.add(of(operands[2]), ~first);
    return chosen;
  }
  u32 tainted = dataflow == Dataflow::kReduces && (sources.lanes & lanes) != 0 ? lanes : sources.lanes;
  if (dataflow == Dataflow::kComparesAnd || dataflow == Dataflow::kComparesOr) {
    // A defined `i < n` settles `i < n && x > 0`, whatever x is. The predicate follows the two that are compared.
    const auto other = std::find_if(operands.begin() + 3, operands.end(), sass::is_predicate);
    if (other != operands.end()) {
      const u32 holds = true_lanes(dispatch, *other, warp);
      tainted &= (dataflow == Dataflow::kComparesAnd ? holds : ~holds) | of(*other).lanes;
    }
  }
  return Tainted::whole(tainted, computed(sources.taint));
}

// Registers that hold one value get one pattern, as they are most likely copies: a compare-and-swap loop compares two.
// Only logic, in which equal patterns would cancel, tells them apart.
hooks::Supposition RegisterTaint::other_inputs(const hooks::Dispatch& dispatch, unsigned warp, u32 trial,
                                               const TaintedBytes& shared) const {
  const hooks::Effects& effects = dispatch.effects();
  hooks::Supposition inputs;
  Slots taken;
  for_each_slot(effects.reads, effects.predicates_read, [&](u32 slot) {
    const Tainted& tainted = slots_[slot];
    if (tainted.lanes == 0 || taken[slot]) return;
    taken.set(slot);
    Value& value = inputs.values.emplace_back(value_at(slot));
    if (slot >= kPredicateSlots) {
      const bool holds = trial < 2 ? trial == 1 : (inputs.values.size() + trial) % 2 == 0;
      value.words[0] = (dispatch.read_predicate(warp, value.index) & ~tainted.lanes) | (holds ? tainted.lanes : 0);
      return;
    }
    const std::span<const u32, 32> actual = dispatch.read_register(warp, is_uniform(slot), value.index);
    const u32 salt = effects.arithmetic.kind == Computation::kLogic ? slot : 0;
    for (unsigned lane = 0; lane < 32; ++lane) {
      const u32 bits = tainted.bits[lane];
      const u32 other = trial < kTrials ? pattern(trial, join(actual[lane], salt))
                                        : dispatch.source(trial - kTrials, warp * 32 + lane);
      value.words[lane] = (actual[lane] & ~bits) | (other & bits);
    }
  });
  const u8* memory = dispatch.shared_memory(dispatch.rank());
  for (const auto [offset, bits] : shared.bytes)
    inputs.shared.push_back({offset, static_cast<u8>((memory[offset] & ~bits) | (pattern(trial, offset) & bits))});
  return inputs;
}

void RegisterTaint::settle_by_trial(const hooks::Dispatch& dispatch, unsigned warp, u32 lanes, const Tainted& sources,
                                    const TaintedBytes& shared) {
  const hooks::Effects& effects = dispatch.effects();
  std::vector<u32> slots;
  for_each_slot(effects.writes, effects.predicates_written, [&](u32 slot) { slots.push_back(slot); });
  if (slots.empty()) return;
  std::vector<Value> first(slots.size());
  std::ranges::transform(slots, first.begin(), value_at);
  std::vector<Value> later = first, differences = first;
  dispatch.suppose(warp, other_inputs(dispatch, warp, 0, shared), first);
  const u32 trials = effects.dataflow == Dataflow::kMatrix ? 2 : kTrials + (compares(effects.dataflow) ? 2 : 0);
  for (u32 trial = 1; trial < trials; ++trial) {
    dispatch.suppose(warp, other_inputs(dispatch, warp, trial, shared), later);
    for (size_t i = 0; i < slots.size(); ++i) {
      for (size_t word = 0; word < 32; ++word)
        differences[i].words[word] |= first[i].words[word] ^ later[i].words[word];
    }
  }

  const Taint origin = shared.bytes.empty() ? sources.taint : shared.taint;
  for (size_t i = 0; i < slots.size(); ++i) {
    const std::array<u32, 32>& differing = differences[i].words;
    Tainted result = Tainted::whole(slots[i] >= kPredicateSlots ? differing[0] : 0, computed(origin));
    for (const unsigned lane : SetBits(slots[i] < kPredicateSlots ? lanes : 0)) {
      // Setting one bit-field only carries the undefined rest of the word along.
      const u32 bits = differing[lane];
      const bool is_logic = effects.arithmetic.kind == Computation::kLogic;
      const bool stays_in_place = is_logic ? (bits & ~sources.bits[lane]) == 0 : bits == sources.bits[lane];
      const bool is_carried = stays_in_place && bits != kEveryBit && !is_float(effects.arithmetic.out);
      const bool is_copy = effects.dataflow == Dataflow::kMoves || is_carried;
      result.add(lane, is_copy ? bits : widened(bits, effects), is_copy ? origin : computed(origin));
    }
    set(slots[i], lanes, result);
  }
}

void RegisterTaint::compute(const hooks::Dispatch& dispatch, unsigned warp, u32 lanes, const TaintedBytes& shared) {
  const hooks::Effects& effects = dispatch.effects();
  bool is_tainted = !shared.bytes.empty();
  for_each_slot(effects.reads, effects.predicates_read, [&](u32 slot) { is_tainted |= slots_[slot].lanes != 0; });
  if (!is_tainted) return clear_results(effects, lanes);

  Tainted sources;
  bool has_partial_source = false;
  for_each_slot(effects.reads, effects.predicates_read, [&](u32 slot) {
    sources.add(slots_[slot]);
    has_partial_source = has_partial_source || slots_[slot].has_partial_lane();
  });
  const Tainted& guard = of(dispatch.instruction().guard);
  const Tainted unsure = Tainted::whole(guard.lanes & dispatch.active_lanes(warp), computed(guard.taint));
  if (lanes != 0 && needs_trial(dispatch, has_partial_source)) {
    settle_by_trial(dispatch, warp, lanes, sources, shared);
  } else {
    set_results(effects, lanes, settled_roughly(dispatch, warp, lanes, sources));
  }
  // An undefined guard also makes undefined what it leaves unwritten.
  set_results(effects, unsure.lanes, unsure);
}

u32 RegisterTaint::lanes_in_doubt() const {
  u32 lanes = 0;
  for (const Doubt& doubt : doubts_) lanes |= doubt.lanes;
  return lanes;
}

void RegisterTaint::arrive_at(u32 pc, u32 lanes) {
  for (Doubt& doubt : doubts_) {
    if (doubt.region.end != pc) continue;
    const Tainted value = Tainted::whole(doubt.lanes & lanes, computed(doubt.taint));
    for (u32 slot = 0; slot < kSlotCount; ++slot) {
      if (doubt.region.written[slot]) set(slot, value.lanes, value);
    }
    doubt.lanes &= ~lanes;
  }
  std::erase_if(doubts_, [](const Doubt& doubt) { return doubt.lanes == 0; });
}

}  // namespace wg::check
