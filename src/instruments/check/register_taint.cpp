#include "instruments/check/register_taint.h"

#include "code/sass/queries.h"

namespace wg::check {
namespace {

using Kind = sass::Operand::Kind;
using hooks::Dataflow;

constexpr u32 kEveryLane = 0xffff'ffff;

u32 number_of(const sass::Operand& predicate) {
  return predicate.index + (predicate.kind == Kind::kUniformPredicate ? 8 : 0);
}

u32 true_lanes(const hooks::Dispatch& dispatch, const sass::Operand& predicate, unsigned warp) {
  const u32 lanes =
      predicate.index == sass::kTruePredicate ? kEveryLane : dispatch.read_predicate(warp, number_of(predicate));
  return predicate.inverted ? ~lanes : lanes;
}

// These mix lanes or bits that matter with others that do not, so their results count as defined.
bool mixes(Dataflow dataflow) {
  return dataflow == Dataflow::kMatrix || dataflow == Dataflow::kVotes || dataflow == Dataflow::kMatches ||
         dataflow == Dataflow::kPacks;
}

u32 look_up(u32 table, const std::array<u32, 3>& inputs) {
  u32 result = 0;
  for (const unsigned row : SetBits(table & 0xff))
    result |= (bit(row, 2) ? inputs[0] : ~inputs[0]) & (bit(row, 1) ? inputs[1] : ~inputs[1]) &
              (bit(row, 0) ? inputs[2] : ~inputs[2]);
  return result;
}

}  // namespace

Tainted RegisterTaint::of(const sass::Operand& operand) const {
  if (is_predicate(operand)) return slots_[kPredicate + number_of(operand)];
  if (operand.kind == Kind::kUniformRegister && operand.index != sass::kZeroRegister)
    return slots_[kUniform + operand.index];
  return operand.kind == Kind::kRegister ? of_register(operand.index) : Tainted{};
}

Tainted RegisterTaint::of_address(const sass::Operand& operand) const {
  Tainted all = of_register(operand.index);
  if (operand.uniform_index != sass::kZeroRegister) all.add(slots_[kUniform + operand.uniform_index]);
  return all;
}

Tainted RegisterTaint::of_predicates(const hooks::Effects& effects) const {
  Tainted all;
  for (const unsigned index : SetBits(effects.predicates_read)) all.add(slots_[kPredicate + index]);
  return all;
}

Tainted RegisterTaint::of_sources(const hooks::Effects& effects) const {
  Tainted all;
  for (const auto [uniform, first, count] : effects.reads) {
    for (u32 index = first; index < u32{first} + count; ++index) all.add(slots_[(uniform ? kUniform : 0) + index]);
  }
  return all;
}

void RegisterTaint::set(u32 slot, u32 lanes, Tainted value) {
  Tainted& own = slots_[slot];
  tainted_slots_ -= own.lanes != 0 ? 1 : 0;
  own.lanes &= ~lanes;
  own.add(value.within(lanes));
  tainted_slots_ += own.lanes != 0 ? 1 : 0;
}

void RegisterTaint::set_results(const hooks::Effects& effects, u32 lanes, Tainted value) {
  const Tainted for_all{value.within(lanes).lanes != 0 ? kEveryLane : 0, value.taint};
  for (const auto [uniform, first, count] : effects.writes) {
    for (u32 index = first; index < u32{first} + count; ++index)
      uniform ? set(kUniform + index, kEveryLane, for_all) : set(index, lanes, value);
  }
  for (const unsigned index : SetBits(effects.predicates_written))
    index >= 8 ? set(kPredicate + index, kEveryLane, for_all) : set(kPredicate + index, lanes, value);
}

// PLOP3: undefined only where some values of the undefined inputs would change the result.
Tainted RegisterTaint::of_table(const hooks::Dispatch& dispatch, unsigned warp) const {
  const std::vector<sass::Operand>& operands = dispatch.instruction().operands;
  Tainted all = of_sources(dispatch.effects());
  all.add(of_predicates(dispatch.effects()));
  if (operands.size() != 7 || !std::all_of(&operands[2], &operands[5], sass::is_predicate)) return all;
  const auto result_with = [&](u32 flipped) {
    std::array<u32, 3> inputs{};
    for (unsigned i = 0; i < 3; ++i)
      inputs[i] = true_lanes(dispatch, operands[2 + i], warp) ^ (bit(flipped, i) ? of(operands[2 + i]).lanes : 0);
    return look_up(static_cast<u32>(operands[5].value), inputs);
  };
  u32 sensitive = 0;
  for (u32 flipped = 1; flipped < 8; ++flipped) sensitive |= result_with(flipped) ^ result_with(0);
  return all.within(sensitive);
}

void RegisterTaint::compute(const hooks::Dispatch& dispatch, unsigned warp, u32 lanes) {
  const hooks::Effects& effects = dispatch.effects();
  const Dataflow dataflow = effects.dataflow;
  const std::vector<sass::Operand>& operands = dispatch.instruction().operands;
  Tainted value = of_sources(effects);
  const Tainted predicates = of_predicates(effects).computed(), guard = of(dispatch.instruction().guard).computed();
  if ((value.lanes | predicates.lanes) == 0 || mixes(dataflow)) return set_results(effects, lanes, {});

  if (dataflow == Dataflow::kSelects && operands.size() == 4) {
    const u32 first = true_lanes(dispatch, operands[3], warp);
    value = of(operands[1]).within(first);
    value.add(of(operands[2]).within(~first));
  } else if (dataflow != Dataflow::kMoves) {
    value = value.computed();
  }
  value.add(predicates);
  if (dataflow == Dataflow::kTable) value = of_table(dispatch, warp).computed();
  if (dataflow == Dataflow::kReduces && value.within(lanes).lanes != 0) value.lanes = lanes;
  if (dataflow == Dataflow::kComparesAnd || dataflow == Dataflow::kComparesOr) {
    // A defined `i < n` settles `i < n && x > 0`, whatever x is. The predicate follows the two that are compared.
    const auto other = std::find_if(operands.begin() + 3, operands.end(), sass::is_predicate);
    if (other != operands.end()) {
      const u32 holds = true_lanes(dispatch, *other, warp);
      value.lanes &= (dataflow == Dataflow::kComparesAnd ? holds : ~holds) | of(*other).lanes;
    }
  }
  // An undefined guard also makes undefined what it leaves unwritten.
  const u32 in_doubt = guard.lanes & dispatch.active_lanes(warp);
  value.add(guard);
  set_results(effects, lanes | in_doubt, value);
}

}  // namespace wg::check
