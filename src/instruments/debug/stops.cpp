// The optimiser scatters a line: it hoists parts of it, unrolls its loop, and keeps several versions. A breakpoint must
// meet every pass through the line, but only once, and not at a part that was hoisted out of the way.
#include "instruments/debug/stops.h"

#include "instruments/debug/flow.h"

namespace wg::debug {
namespace {

using hooks::Control;
using hooks::Effects;

const Effects& effects_at(const sm::Code& code, u32 pc) { return code.ops()[pc].detail->effects; }

// Addresses, parameters and moves are what gets hoisted.
bool is_telling(const Effects& effects) {
  const bool reaches_memory =
      effects.memory.kind != hooks::MemoryUse::Kind::kNone && effects.memory.kind != hooks::MemoryUse::Kind::kConstant;
  const bool compares = effects.dataflow >= hooks::Dataflow::kCompares && effects.dataflow != hooks::Dataflow::kPacks;
  const bool computes = effects.arithmetic.kind >= hooks::Arithmetic::Kind::kProduct && !effects.reads.empty();
  return reaches_memory || compares || computes || is_barrier(effects) || effects.control != Control::kNone;
}

// Whether two instructions run for the same lanes, with no jump between them.
bool share_guard(const sm::Code& code, u32 first, u32 second) {
  const sm::Predicate guard = code.ops()[first].guard, other = code.ops()[second].guard;
  if (guard.always() || guard.index != other.index || guard.negated != other.negated) return false;
  for (u32 pc = first; pc < second; ++pc) {
    const Effects& effects = effects_at(code, pc);
    if (effects.control != Control::kNone || bit(effects.predicates_written, guard.index)) return false;
  }
  return true;
}

// The ranges are of one function, and in order.
std::set<u32> choose(const std::vector<wire::Range>& ranges, const sm::Code& code) {
  std::vector<u32> all, telling;
  for (const wire::Range& range : ranges) {
    for (u32 pc = range.first; pc < range.end; ++pc) {
      all.push_back(pc);
      if (is_telling(effects_at(code, pc))) telling.push_back(pc);
    }
  }
  const Flow flow(code, all.front());
  std::set<u32> stops;
  for (const u32 pc : telling.empty() ? all : telling) {
    const bool is_covered = !stops.empty() && share_guard(code, *stops.rbegin(), pc);
    if (!is_covered && flow.is_missed(pc, stops, all)) stops.insert(pc);
  }
  return stops;
}

}  // namespace

Stops::Stops(wire::Plan for_kernel, sm::Code& code) : plan(std::move(for_kernel)) {
  for (const wire::Site& site : plan.sites) {
    if (site.is_scattered && code.enter(code.address_of(site.ranges.front().first))) {
      for (const u32 pc : choose(site.ranges, code)) by_pc[pc].push_back(&site);
    } else {
      for (const wire::Range& range : site.ranges) by_pc[range.first].push_back(&site);
    }
  }
}

}  // namespace wg::debug
