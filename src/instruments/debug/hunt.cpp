#include "instruments/debug/hunt.h"

#include "instruments/debug/evaluation.h"

namespace wg::debug {
namespace {

using hooks::AccessKind;
using Reason = wire::Halt::Reason;

std::vector<u8> bytes_of(const Scene& scene, const wire::Watchpoint& watchpoint, const wire::Thread& thread) {
  std::vector<u8> bytes(watchpoint.cell.bytes);
  try {
    scene.read(thread, watchpoint.cell, bytes);
  } catch (const Refusal&) {
    bytes.clear();  // It has been freed, so the access is about to fault.
  }
  return bytes;
}

bool overlap(const wire::Cell& one, const wire::Cell& other) {
  return one.kind == other.kind && one.address < other.address + other.bytes && other.address < one.address + one.bytes;
}

bool is_own(const Scene& scene, const wire::Watchpoint& watchpoint, const wire::Thread& thread) {
  if (watchpoint.cell.kind == wire::Cell::Kind::kGlobal) return true;
  if (watchpoint.launch != scene.launch->facts.number) return false;
  if (watchpoint.cell.kind == wire::Cell::Kind::kLocal) return watchpoint.thread == thread;
  return scene.launch->cluster_of(watchpoint.thread.block) == scene.cluster->number();
}

Hunt::Verdict verdict_for(Reason reason, std::vector<wire::Hit> hits) {
  if (hits.empty()) return std::nullopt;
  std::ranges::stable_sort(hits, {}, [](const wire::Hit& hit) { return hit.thread.index; });
  const wire::Thread first = hits.front().thread;
  return wire::Halt{.reason = reason, .thread = first, .hits = std::move(hits)};
}

}  // namespace

bool Hunt::holds_target(const Scene& scene) const {
  const wire::Target& target = order_.target;
  return order_.has_target && target.launch == scene.launch->facts.number &&
         scene.launch->cluster_of(target.thread.block) == scene.cluster->number();
}

Hunt::Interest Hunt::begin_turn(const Scene& scene, const Stops& stops) {
  stops_ = &stops;
  touches_.clear();
  if (order_.has_target) return holds_target(scene) ? Interest::kAll : Interest::kNone;
  if (!order_.minds_points) return Interest::kNone;
  if (!order_.watchpoints.empty()) return Interest::kSome;
  for (const wire::Site& site : stops.plan.sites) {
    for (u32 rank = 0; rank < scene.cluster->size(); ++rank) {
      if (may_hold_in(site.condition, scene.cluster->block(rank).index, scene)) return Interest::kSome;
    }
  }
  return Interest::kNone;
}

bool Hunt::concerns(const hooks::Dispatch& dispatch) const {
  const bool reaches_memory = dispatch.effects().memory.kind != hooks::MemoryUse::Kind::kNone;
  return stops_->by_pc.contains(dispatch.pc()) || (reaches_memory && !order_.watchpoints.empty());
}

u32 Hunt::minded_lanes(const Scene& scene, unsigned warp) const {
  if (!order_.minds_points) return 0;
  if (!order_.has_target) return sm::kAllLanes;
  const wire::Thread& thread = order_.target.thread;
  const bool is_its_warp =
      holds_target(scene) && scene.launch->rank_of(thread.block) == scene.rank && thread.warp() == warp;
  return is_its_warp ? 1U << thread.lane() : 0;
}

// A line that is all under one guard is not run by the lanes whose guard is false.
Hunt::Verdict Hunt::at_breakpoint(const Scene& scene, const hooks::Dispatch& dispatch) const {
  const auto sites = stops_->by_pc.find(scene.pc);
  if (sites == stops_->by_pc.end()) return std::nullopt;
  const bool is_control = dispatch.effects().control != hooks::Control::kNone;
  const auto first_hit = [&](const wire::Site& site) -> std::optional<wire::Hit> {
    for (const unsigned warp : SetBits(scene.warps)) {
      const u32 lanes = site.is_scattered && !is_control ? dispatch.executing_lanes(warp) : dispatch.active_lanes(warp);
      for (const unsigned lane : SetBits(lanes & minded_lanes(scene, warp))) {
        const wire::Thread thread = scene.thread_at(warp, 1U << lane);
        try {
          if (evaluate(site.condition, thread, scene, scene) != 0) return wire::Hit{site.point, thread};
        } catch (const Refusal& refusal) {
          return wire::Hit{site.point, thread, refusal.what()};
        }
      }
    }
    return std::nullopt;
  };
  std::vector<wire::Hit> hits;
  for (const wire::Site* site : sites->second) {
    if (std::optional<wire::Hit> hit = first_hit(*site)) hits.push_back(std::move(*hit));
  }
  return verdict_for(Reason::kBreakpoint, std::move(hits));
}

bool Hunt::is_at_target(const Scene& scene, const hooks::Dispatch& dispatch) {
  wire::Target& target = order_.target;
  const wire::Thread& thread = target.thread;
  if (!holds_target(scene) || dispatch.block() != thread.block || !bit(scene.warps, thread.warp()) ||
      !bit(dispatch.active_lanes(thread.warp()), thread.lane()) || scene.pc != target.pc.value_or(scene.pc))
    return false;
  const u32 depth = scene.calls->depth(scene.rank, thread.index);
  const auto holds_pc = [&](const wire::Range& range) { return range.holds(scene.pc); };
  if (depth > target.deepest || (depth == target.depth && std::ranges::any_of(target.skipped, holds_pc))) return false;
  if (target.passes == 0) return true;
  --target.passes;
  return false;
}

Hunt::Verdict Hunt::before(const Scene& scene, const hooks::Dispatch& dispatch) {
  for (const unsigned warp : SetBits(dispatch.effects().control == hooks::Control::kTrap ? scene.warps : 0)) {
    if (const u32 lanes = dispatch.executing_lanes(warp); lanes != 0)
      return wire::Halt{.reason = Reason::kTrap, .thread = scene.thread_at(warp, lanes)};
  }
  if (Verdict verdict = at_breakpoint(scene, dispatch)) return verdict;
  if (is_at_target(scene, dispatch)) return wire::Halt{.reason = Reason::kArrived, .thread = order_.target.thread};
  return std::nullopt;
}

void Hunt::touch(const Scene& scene, const wire::Thread& thread, const wire::Cell& cell, AccessKind kind) {
  for (const wire::Watchpoint& watchpoint : order_.watchpoints) {
    const bool is_minded =
        (kind != AccessKind::kLoad && watchpoint.on_write) || (kind != AccessKind::kStore && watchpoint.on_read);
    if (!is_minded || !overlap(cell, watchpoint.cell) || !is_own(scene, watchpoint, thread)) continue;
    auto touch = std::ranges::find(touches_, &watchpoint, &Touch::watchpoint);
    if (touch == touches_.end()) touch = touches_.insert(touch, {&watchpoint, bytes_of(scene, watchpoint, thread)});
    touch->accesses.emplace_back(thread, cell);
  }
}

void Hunt::arm(const Scene& scene, const hooks::Dispatch& dispatch) {
  touches_.clear();
  if (order_.watchpoints.empty()) return;
  const hooks::Effects& effects = dispatch.effects();
  const u32 naming_lanes =
      effects.memory.matrices != 0 ? low_word(low_mask(8 * effects.memory.matrices)) : sm::kAllLanes;
  std::array<u64, sm::kLanes> addresses{};
  for (size_t index = 0; index < effects.accesses.size(); ++index) {
    const auto [space, kind, bytes] = effects.accesses[index];
    for (const unsigned warp : SetBits(space == hooks::Space::kConstant ? 0 : scene.warps)) {
      const u32 lanes = dispatch.executing_lanes(warp) & naming_lanes & minded_lanes(scene, warp);
      if (lanes != 0) dispatch.addresses(warp, index, addresses);
      for (const unsigned lane : SetBits(lanes))
        touch(scene, scene.thread_at(warp, 1U << lane), cell_of(dispatch, space, addresses[lane], bytes), kind);
    }
  }
}

void Hunt::reached(const Scene& scene, const hooks::Dispatch& dispatch, const hooks::Reach& reach) {
  if (order_.watchpoints.empty() || !bit(minded_lanes(scene, reach.thread / sm::kLanes), reach.thread % sm::kLanes))
    return;
  touch(scene, {dispatch.block(), reach.thread}, cell_of(dispatch, reach.space, reach.address, reach.bytes),
        reach.kind);
}

Hunt::Verdict Hunt::after(const Scene& scene, const hooks::Dispatch& dispatch) {
  std::vector<wire::Hit> hits;
  for (Touch& touch : std::exchange(touches_, {})) {
    const wire::Watchpoint& watchpoint = *touch.watchpoint;
    std::vector<u8> new_bytes = bytes_of(scene, watchpoint, touch.accesses.front().first);
    const auto change = std::ranges::mismatch(new_bytes, touch.old_bytes);
    if (new_bytes == touch.old_bytes && !watchpoint.on_read) continue;
    // Of several threads that reach a watched array, the one that changed it is named.
    const u64 changed = watchpoint.cell.address + static_cast<u64>(change.in1 - new_bytes.begin());
    auto access = std::ranges::find_if(
        touch.accesses, [&](const auto& each) { return changed - each.second.address < each.second.bytes; });
    if (access == touch.accesses.end()) access = touch.accesses.begin();
    hits.push_back({watchpoint.point, access->first, "", std::move(touch.old_bytes), std::move(new_bytes)});
  }
  if (!hits.empty()) return verdict_for(Reason::kWatchpoint, std::move(hits));
  const wire::Thread& thread = order_.target.thread;
  const bool has_exited = dispatch.effects().control == hooks::Control::kExit && holds_target(scene) &&
                          dispatch.block() == thread.block && !bit(dispatch.living_lanes(thread.warp()), thread.lane());
  if (has_exited) return wire::Halt{.reason = Reason::kExited, .thread = thread};
  return std::nullopt;
}

}  // namespace wg::debug
