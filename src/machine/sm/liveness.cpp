#include "machine/sm/liveness.h"

#include <algorithm>
#include <vector>

#include "machine/sm/code.h"

namespace wg::sm {
namespace {

// A bit for each of R0 to R255.
using Registers = std::array<u64, 4>;
constexpr Registers kAll{~u64{0}, ~u64{0}, ~u64{0}, ~u64{0}};

void add(Registers& set, u32 index) { set[index / 64 % set.size()] |= u64{1} << index % 64; }
void add(Registers& set, const std::vector<hooks::RegisterRange>& ranges) {
  for (const hooks::RegisterRange& range : ranges) {
    for (u32 i = 0; !range.uniform && i < range.count; ++i) add(set, range.first + i);
  }
}

// An atomic may decline, and a texture or a product may keep part of a register.
bool is_sure_to_write(const hooks::Effects& effects) {
  using enum hooks::MemoryUse::Kind;
  const hooks::MemoryUse::Kind memory = effects.memory.kind;
  const bool loads = memory == kConstant || (memory == kDirect && !effects.accesses.empty() &&
                                             effects.accesses.front().kind == hooks::AccessKind::kLoad);
  return !effects.is_conditional && effects.dataflow != hooks::Dataflow::kMatrix && (memory == kNone || loads);
}

struct Step {
  explicit Step(const Op& op) {
    using enum hooks::Control;
    const hooks::Effects& effects = op.detail->effects;
    add(reads, effects.reads);
    for (const Source& source : op.in) {
      if (source.row >= kRegisterRow) add(reads, source.row - kRegisterRow);
    }
    if (is_sure_to_write(effects)) add(writes, effects.writes);
    const hooks::Control control = effects.control;
    if (control == kBranch || control == kDivergenceTest || control == kCall) {
      target = effects.target;
      if (!target) reads = kAll;
    }
    if (control == kFarCall || control == kReturn) reads = kAll;
    goes_on = effects.is_conditional || (control != kBranch && control != kExit);
  }

  Registers reads{}, writes{}, live{};
  std::optional<u32> target;
  bool goes_on = true;
};

// Goes backwards once, and returns whether anything changed.
bool spread(std::vector<Step>& steps, u32 first_pc) {
  const auto live_at = [&](size_t index) -> const Registers& {
    return index < steps.size() ? steps[index].live : kAll;
  };
  bool has_changed = false;
  for (size_t index = steps.size(); index-- > 0;) {
    Step& step = steps[index];
    for (size_t word = 0; word < kAll.size(); ++word) {
      const u64 later =
          (step.goes_on ? live_at(index + 1)[word] : 0) | (step.target ? live_at(*step.target - first_pc)[word] : 0);
      const u64 live = step.reads[word] | (later & ~step.writes[word]);
      has_changed |= std::exchange(step.live[word], live) != live;
    }
  }
  return has_changed;
}

}  // namespace

void mark_live_registers(std::span<Op> function) {
  // In a collective region, lanes run another place's copy of the code.
  const auto is_collective = [](const Op& op) {
    return op.detail->effects.sync.kind == hooks::Sync::Kind::kCollective;
  };
  if (function.empty() || std::ranges::any_of(function, is_collective)) return;

  std::vector<Step> steps(function.begin(), function.end());
  // It takes a pass for each level of loops, unless the code was made to take more.
  constexpr int kMostPasses = 16;
  for (int pass = 0; spread(steps, function.front().pc); ++pass) {
    if (pass == kMostPasses) return;
  }
  for (size_t index = 0; index < function.size(); ++index) {
    const auto& [a, b, c, d] = steps[index].live;
    function[index].live = a | b | c | d;
  }
}

}  // namespace wg::sm
