#include "instruments/debug/calls.h"

namespace wg::debug {
namespace {

bool is_call(const hooks::Effects* effects) {
  return effects != nullptr &&
         (effects->control == hooks::Control::kCall || effects->control == hooks::Control::kFarCall);
}

}  // namespace

bool Calls::concern(const hooks::Dispatch& dispatch) {
  return is_call(&dispatch.effects()) || is_call(dispatch.effects_at(dispatch.pc() - 1));
}

void Calls::leave(const hooks::Dispatch& dispatch) {
  if (calls_.empty() || !is_call(dispatch.effects_at(dispatch.pc() - 1))) return;
  std::array<u32, sm::kMaxWarps> returned{};
  for (Call& call : calls_) {
    if (call.rank != dispatch.rank() || !bit(dispatch.warps(), call.warp)) continue;
    if (call.pc + 1 == dispatch.pc()) {
      const std::span now = dispatch.read_register(call.warp, false, kStackPointer);
      for (const unsigned lane : SetBits(call.lanes & dispatch.active_lanes(call.warp)))
        returned[call.warp] |= u32{now[lane] == call.stack_pointers[lane]} << lane;
    }
    call.lanes &= ~returned[call.warp];
  }
  std::erase_if(calls_, [](const Call& call) { return call.lanes == 0; });
}

void Calls::enter(const hooks::Dispatch& dispatch, const RecordedLaunch& launch, const wire::Moment& moment) {
  const hooks::Effects& effects = dispatch.effects();
  if (!is_call(&effects) || (effects.target && !launch.module->starts_function(launch.code(), *effects.target))) return;
  for (const unsigned warp : SetBits(dispatch.warps())) {
    const u32 lanes = dispatch.executing_lanes(warp) & dispatch.source_predicate(0, warp);
    if (lanes == 0) continue;
    Call& call = calls_.emplace_back(Call{dispatch.rank(), warp, lanes, dispatch.pc(), moment});
    std::ranges::copy(dispatch.read_register(warp, false, kStackPointer), call.stack_pointers.begin());
  }
}

std::vector<const Calls::Call*> Calls::of(u32 rank, u32 thread) const {
  std::vector<const Call*> own;
  for (auto call = calls_.rbegin(); call != calls_.rend(); ++call) {
    if (holds(*call, rank, thread)) own.push_back(&*call);
  }
  return own;
}

u32 Calls::depth(u32 rank, u32 thread) const {
  return static_cast<u32>(std::ranges::count_if(calls_, [&](const Call& call) { return holds(call, rank, thread); }));
}

}  // namespace wg::debug
