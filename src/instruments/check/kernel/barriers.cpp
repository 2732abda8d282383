#include "instruments/check/kernel/barriers.h"

namespace wg::check {
namespace {

// Where ptxas knows that a warp is together, the barrier that warps may reach from anywhere looks like __syncthreads.
// Kernels whose warps have roles use it so, and they are known by their mbarriers.
bool has_warps_with_roles(const Step& step) {
  const hooks::Dispatch& dispatch = step.dispatch;
  if (step.lanes != dispatch.living_lanes(step.warp)) return false;
  for (u32 pc = dispatch.pc() - low_word(dispatch.place().offset / 16); dispatch.effects_at(pc) != nullptr; ++pc) {
    if (dispatch.effects_at(pc)->sync.kind == hooks::Sync::Kind::kMbarrierInit) return true;
  }
  return false;
}

}  // namespace

void Barriers::report_partial_warp(const Step& step) {
  if (!launch_.process().findings.is_new(FindingKind::kBarrierDivergence, address_of(&step.site))) return;
  const u32 thread = step.warp * 32 + lowest_bit(step.lanes);
  launch_.process().findings.report(
      {FindingKind::kBarrierDivergence,
       "part of a warp executes a matrix instruction, which then does nothing",
       "launch whole warps, and let all 32 lanes reach it, with zeros if they have no data",
       {launch_.party(text("executes it; only lanes {:#010x} are there", step.lanes), step.site, step.block, thread)}});
}

// Where ptxas knows that the lanes are together, __syncwarp is a NOP. Otherwise each lane waits for those of its mask.
void Barriers::synchronise_warp(const Step& step) {
  const hooks::Sync::Kind kind = step.dispatch.effects().sync.kind;
  const u32 living = step.dispatch.living_lanes(step.warp);
  if (kind == hooks::Sync::Kind::kCollective) step.state().divergence_tested_at = step.dispatch.pc();
  for (u32 rest = step.lanes; rest != 0;) {
    const unsigned lane = lowest_bit(rest);
    const bool has_mask = kind == hooks::Sync::Kind::kWarp || kind == hooks::Sync::Kind::kCollective;
    const u32 mask = has_mask ? step.source(0, lane) : step.lanes;
    if (!bit(mask, lane) &&
        launch_.process().findings.is_new(FindingKind::kBarrierDivergence, address_of(&step.site))) {
      launch_.process().findings.report(
          {FindingKind::kBarrierDivergence,
           text("lane {} gives the mask {:#010x}, which leaves itself out", lane, mask),
           "give every lane that takes part the same mask, which names them all",
           {launch_.party("synchronises its warp", step.site, step.block, step.warp * 32 + lane)}});
    }
    step.block.order.synchronise_lanes(step.warp, mask & living, (living & ~mask) == 0);
    rest &= ~(mask | 1U << lane);
  }
}

void Barriers::report_divergence(const Site& site, const BlockState& block, u32 thread, const Site& other,
                                 u32 other_thread) {
  if (!launch_.process().findings.is_new(FindingKind::kBarrierDivergence, address_of(&site), address_of(&other)))
    return;
  const bool is_skipped = &site == &other;
  launch_.process().findings.report(
      {FindingKind::kBarrierDivergence,
       is_skipped ? "some threads of a warp wait at a barrier, and others pass it by and go on working"
                  : "threads of one block wait at different barriers",
       "move __syncthreads() to where every thread of the block reaches it, the same number of times",
       {launch_.party("waits here", site, block.index, thread),
        launch_.party(is_skipped ? "does not wait here" : "waits here", other, block.index, other_thread)}});
}

void Barriers::arrive(const Step& step) {
  const hooks::Sync& sync = step.dispatch.effects().sync;
  const unsigned lane = lowest_bit(step.lanes);
  const u32 thread = step.warp * 32 + lane;
  const u32 id = field(step.source(0, lane), 3, 0);
  const bool has_count = field(step.source(1, lane) >> sync.count_shift, 11, 0) != 0;
  BarrierState& barrier = step.block.barriers[id];
  WarpState& warp = step.state();
  if (has_count) {
    barrier.has_count = true;
    barrier.arriving = launch_.causality.join(barrier.arriving, step.block.order.release(step.warp));
  }
  if (!sync.waits) {
    barrier.has_leavers = true;
    return;
  }
  barrier.waiting_warps |= 1U << step.warp;

  // __syncthreads is barrier 0 with no count. The form that threads may reach from anywhere tests for divergence first.
  constexpr u32 kNearby = 16;
  const bool has_fixed_number = step.dispatch.instruction().operands.front().kind == sass::Operand::Kind::kNumber;
  const bool may_diverge = step.dispatch.pc() - warp.divergence_tested_at <= kNearby || !has_fixed_number;
  if (id != 0 || has_count || may_diverge) return;
  if (barrier.first == nullptr) std::tie(barrier.first, barrier.first_thread) = std::tuple(&step.site, thread);
  if (barrier.first != &step.site && !has_warps_with_roles(step))
    report_divergence(*barrier.first, step.block, barrier.first_thread, step.site, thread);
  warp.waits_at = &step.site;
  warp.waiting_lanes |= step.lanes;
}

void Barriers::open(BlockState& block, u32 id, u32 warps) {
  if (id >= block.barriers.size()) return;
  const BarrierState barrier = std::exchange(block.barriers[id], {});
  for (const unsigned number : SetBits(barrier.waiting_warps)) {
    WarpState& warp = block.warps[number];
    if (const u32 skipped = warp.stray_lanes & ~warp.waiting_lanes; skipped != 0 && warp.waits_at != nullptr)
      report_divergence(*warp.waits_at, block, number * 32 + lowest_bit(warp.waiting_lanes), *warp.waits_at,
                        number * 32 + lowest_bit(skipped));
    warp.waits_at = nullptr;
    warp.waiting_lanes = warp.stray_lanes = 0;
    warp.has_just_fenced = false;
    block.order.acquire(number, barrier.arriving);
  }
  if (!barrier.has_leavers && (!barrier.has_count || count_bits(warps) == block.warps.size()))
    block.order.synchronise_block();
}

}  // namespace wg::check
