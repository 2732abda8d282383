#include "instruments/debug/flow.h"

#include "code/toolkit/disassembler.h"

namespace wg::debug {
namespace {

using hooks::Control;
using hooks::Effects;

bool ends_function(const Effects& effects) {
  return (effects.control == Control::kReturn || effects.control == Control::kExit) && !effects.is_conditional;
}

}  // namespace

bool is_barrier(const Effects& effects) {
  return effects.sync.kind == hooks::Sync::Kind::kBarrier || effects.sync.kind == hooks::Sync::Kind::kClusterWait;
}

Flow::Flow(const sm::Code& code, u32 pc) : code_(code) {
  const sm::Function& function = code.function_at(pc);
  first_ = low_word(function.offset / toolkit::kInstructionBytes);
  count_ = low_word(function.size / toolkit::kInstructionBytes);
  starts_ = {first_};
  for (u32 at = first_; at < first_ + count_; ++at) {
    const Effects& effects = effects_at(at);
    if (is_barrier(effects)) starts_.push_back(at + 1);
    has_computed_branch_ = has_computed_branch_ || (effects.control == Control::kBranch && !effects.target);
  }
}

void Flow::add_successors(u32 pc, bool enters_calls, std::vector<u32>& pending) const {
  const Effects& effects = effects_at(pc);
  const bool always_jumps = effects.control == Control::kBranch && !effects.is_conditional;
  if (!always_jumps && !ends_function(effects)) pending.push_back(pc + 1);
  if (effects.target && effects.control != Control::kNone && (enters_calls || effects.control != Control::kCall))
    pending.push_back(*effects.target);
}

template <class IsFound, class IsClosed>
bool Flow::finds(std::vector<u32> pending, bool enters_calls, IsFound is_found, IsClosed is_closed) const {
  std::vector<bool> is_seen(count_);
  while (!pending.empty()) {
    const u32 pc = pending.back();
    pending.pop_back();
    if (pc - first_ >= count_ || is_seen[pc - first_]) continue;
    if (is_found(pc)) return true;
    is_seen[pc - first_] = true;
    if (!is_closed(pc)) add_successors(pc, enters_calls, pending);
  }
  return false;
}

// A stop at a guarded instruction lets pass the lanes whose guard is false.
bool Flow::is_missed(u32 goal, const std::set<u32>& stops, const std::vector<u32>& own) const {
  const auto catches_all = [&](u32 pc) {
    return stops.contains(pc) && (!effects_at(pc).is_conditional || effects_at(pc).control != Control::kNone);
  };
  std::vector<u32> starts = starts_;
  std::erase_if(starts, [&](u32 start) { return start != first_ && std::ranges::binary_search(own, start - 1); });
  add_successors(goal, true, starts);
  return has_computed_branch_ || finds(
                                     std::move(starts), true, [&](u32 pc) { return pc == goal; }, catches_all);
}

bool Flow::decides(u32 branch, u32 pc) const {
  return finds(
      {branch}, false, [&](u32 at) { return ends_function(effects_at(at)); }, [&](u32 at) { return at == pc; });
}

}  // namespace wg::debug
