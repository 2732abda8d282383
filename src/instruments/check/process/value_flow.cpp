#include "instruments/check/process/value_flow.h"

#include <algorithm>
#include <map>
#include <set>

namespace wg::check {
namespace {

using hooks::Control;
using hooks::Dataflow;
using hooks::Effects;
using MemoryKind = hooks::MemoryUse::Kind;
using SyncKind = hooks::Sync::Kind;

constexpr u32 kLongestRegion = 4096, kMostSteps = 100'000;

bool crosses_lanes(const Effects& effects) {
  constexpr std::array kCrossing{Dataflow::kShuffles, Dataflow::kVotes, Dataflow::kMatches, Dataflow::kReduces,
                                 Dataflow::kMatrix};
  return std::ranges::count(kCrossing, effects.dataflow) != 0;
}

bool only_computes(const Effects& effects) {
  const SyncKind sync = effects.sync.kind;
  return (effects.memory.kind == MemoryKind::kNone || effects.memory.kind == MemoryKind::kConstant) &&
         (sync == SyncKind::kNone || sync == SyncKind::kReconverge || sync == SyncKind::kConverged);
}

bool is_plain_load(const Effects& effects) {
  return effects.memory.kind == MemoryKind::kDirect && effects.memory.strength != hooks::Strength::kStrong &&
         !effects.accesses.empty() && effects.accesses.front().kind == hooks::AccessKind::kLoad;
}

bool is_pure(const Effects& effects) {
  return (only_computes(effects) || is_plain_load(effects)) && !crosses_lanes(effects);
}

// What a subroutine writes, such as the slow path of a division, if it is pure and calls no other.
std::optional<Slots> written_by_subroutine(const hooks::Dispatch& dispatch, const Effects& call) {
  if (!call.target) return std::nullopt;
  const u32 start = *call.target;
  Slots written;
  for (u32 pc = start, furthest = start; pc - start < kLongestRegion; ++pc) {
    const Effects* effects = dispatch.effects_at(pc);
    if (effects == nullptr || !is_pure(*effects)) break;
    written |= written_by(*effects);
    if (effects->control == Control::kReturn && !effects->is_conditional && pc >= furthest) return written;
    if (effects->control == Control::kBranch && effects->target >= start) {
      furthest = std::max(furthest, effects->target.value_or(0));
    } else if (effects->control != Control::kNone && effects->control != Control::kReturn &&
               effects->control != Control::kBreak) {
      break;
    }
  }
  return std::nullopt;
}

// Spreads the registers that hold the value over the control flow graph, until nothing changes.
class ForwardFlow {
 public:
  explicit ForwardFlow(const hooks::Dispatch& dispatch) : dispatch_(dispatch) {}

  std::optional<ValueFlow> from(u32 load) {
    const Effects* first = dispatch_.effects_at(load);
    if (first == nullptr) return std::nullopt;
    reach(load + 1, written_by(*first));
    for (u32 steps = 0; !due_.empty(); ++steps) {
      const u32 pc = due_.extract(due_.begin()).value();
      const Effects* effects = dispatch_.effects_at(pc);
      if (effects == nullptr || steps == kMostSteps) return std::nullopt;
      const Slots holders = holders_[pc];
      if (!(effects->control == Control::kNone ? pass(pc, *effects, holders) : jump(pc, *effects, holders)))
        return std::nullopt;
    }
    return ValueFlow{{sinks_.begin(), sinks_.end()}, leaves_lane_at_};
  }

 private:
  void reach(u32 pc, const Slots& holders) {
    Slots& known = holders_[pc];
    if ((holders & ~known).none()) return;
    known |= holders;
    due_.insert(pc);
  }

  // These two return false where the value may escape.
  bool pass(u32 pc, const Effects& effects, const Slots& holders) {
    const Slots used = holders & read_by(effects), written = written_by(effects);
    if (used.none()) {
      reach(pc + 1, effects.is_conditional ? holders : holders & ~written);
      return true;
    }
    if (!only_computes(effects)) {
      const bool is_access = (effects.memory.kind == MemoryKind::kDirect || effects.memory.matrices != 0) &&
                             !effects.accesses.empty() && effects.accesses.front().space != hooks::Space::kLocal;
      // An access that the value has switched off leaves no trace of having depended on it.
      if (!is_access || (used >> kPredicateSlots).any()) return false;
      sinks_.insert(pc);
    }
    if (crosses_lanes(effects) || std::ranges::any_of(effects.writes, &hooks::RegisterRange::uniform))
      leaves_lane_at_ = std::min(leaves_lane_at_.value_or(pc), pc);
    reach(pc + 1, holders | written);
    return true;
  }

  bool jump(u32 pc, const Effects& effects, const Slots& holders) {
    if (effects.control == Control::kCall) {
      const std::optional<Slots> written = written_by_subroutine(dispatch_, effects);
      if (written) reach(pc + 1, holders | *written);
      return written.has_value();
    }
    if ((holders & read_by(effects)).any()) {
      const std::optional<PureRegion> region = pure_region_after(dispatch_, pc);
      if (region) reach(region->end, holders | region->written);
      return region.has_value();
    }
    const bool branches = effects.control == Control::kBranch || effects.control == Control::kDivergenceTest;
    if (effects.control == Control::kFarCall || effects.control == Control::kReturn) return false;
    if (branches && !effects.target) return false;
    if (branches) reach(effects.target.value_or(0), holders);
    if (effects.is_conditional || effects.control == Control::kDivergenceTest || effects.control == Control::kBreak)
      reach(pc + 1, holders);
    return true;
  }

  const hooks::Dispatch& dispatch_;
  std::map<u32, Slots> holders_;  // Before each instruction.
  std::set<u32> due_, sinks_;
  std::optional<u32> leaves_lane_at_;
};

}  // namespace

std::optional<PureRegion> pure_region_after(const hooks::Dispatch& dispatch, u32 branch) {
  const Effects* first = dispatch.effects_at(branch);
  if (first == nullptr || first->control != Control::kBranch || first->target <= branch) return std::nullopt;
  PureRegion region{.end = first->target.value_or(0)};
  for (u32 pc = branch + 1; pc < region.end; ++pc) {
    const Effects* effects = dispatch.effects_at(pc);
    if (effects == nullptr || !is_pure(*effects) || pc - branch > kLongestRegion) return std::nullopt;
    region.written |= written_by(*effects);
    if (effects->control == Control::kBranch && effects->target > branch) {
      region.end = std::max(region.end, effects->target.value_or(0));
    } else if (effects->control == Control::kCall) {
      const std::optional<Slots> written = written_by_subroutine(dispatch, *effects);
      if (!written) return std::nullopt;
      region.written |= *written;
    } else if (effects->control != Control::kNone && effects->control != Control::kBreak) {
      return std::nullopt;
    }
  }
  return region;
}

std::optional<ValueFlow> flow_from(const hooks::Dispatch& dispatch, u32 load) {
  return ForwardFlow(dispatch).from(load);
}

bool holds_butterfly_sum(const hooks::Dispatch& dispatch, u32 index) {
  using Computation = hooks::Arithmetic::Kind;
  Slots wanted;
  wanted.set(index);
  bool has_added = false;
  for (u32 pc = dispatch.pc() - 1; const Effects* effects = dispatch.effects_at(pc); --pc) {
    const Slots written = slots_in(effects->writes);
    if ((wanted & written).none()) continue;
    if (effects->dataflow == Dataflow::kShuffles) return has_added && effects->shuffle == hooks::Shuffle::kButterfly;
    has_added |= effects->arithmetic.kind == Computation::kAdd || effects->arithmetic.kind == Computation::kFused;
    wanted &= ~written;
    if (effects->accesses.empty()) wanted |= slots_in(effects->reads);
  }
  return false;
}

// It reads back through the instructions that the address depends on. A choice shows as a selection, a guard of its
// own, a branch round one of them, or a load from a table that could hold pointers.
bool has_one_origin(const hooks::Dispatch& dispatch) {
  Slots wanted;
  for (const sass::Operand& operand : dispatch.instruction().operands) {
    if (operand.kind == sass::Operand::Kind::kAddress || operand.kind == sass::Operand::Kind::kConstant)
      wanted |= slots_of_address(operand);
  }
  const u32 access = dispatch.pc();
  u32 earliest = access;
  for (u32 pc = access - 1; const Effects* effects = dispatch.effects_at(pc); --pc) {
    const bool skips_one = effects->target > earliest && effects->target <= access;
    if (effects->control == Control::kBranch && skips_one) return false;
    const Slots written = slots_in(effects->writes);
    if ((wanted & written).none()) continue;
    earliest = pc;
    const bool has_own_guard = effects->is_conditional &&
                               (effects->predicates_read & dispatch.effects().predicates_read) == 0 &&
                               (written & slots_in(effects->reads)).none();
    if (effects->dataflow == Dataflow::kSelects || has_own_guard) return false;
    wanted &= ~written;
    if (effects->accesses.empty() || effects->reads.empty()) {
      wanted |= slots_in(effects->reads);
    } else if (effects->accesses.front().space != hooks::Space::kGlobal) {
      return false;
    }
  }
  return true;
}

}  // namespace wg::check
