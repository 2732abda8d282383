// How an SM hands its warps' accesses to its caches.
#include "instruments/perf/multiprocessor.h"

namespace wg::perf {
namespace {

// A shared swap serves one lane in each bank. The others fail, and take so long to come round their loop again.
constexpr Cycle kSwapRetryCycles = 110;
// A cp.async to a place that another is still on its way to takes a cycle of the pipeline this often, until that lands.
constexpr Cycle kOverwriteRetryCycles = 25;
constexpr u64 kLocalMemoryLines = u64{0xf0} << 32;  // Where the local memory of all SMs lies.

}  // namespace

// In straight code, a warp goes on reading the line that it has just been given, ahead of those that wait.
void Multiprocessor::read_uniform_constant(ReplayedWarp& warp, u32 line, Cycle now) {
  if (warp.constant.line == line && warp.constant.run == warp.run && now < warp.constant.lost) return;
  const u64 lines_read = warp.constant.lines_read | u64{1} << line % 64;
  const FrontEnd::Reader reader{.lines_read = static_cast<u32>(std::popcount(lines_read)),
                                .warps = schedulers_[warp.scheduler].count,
                                .straight_instructions = warp.run->length};
  const FrontEnd::Lease lease = front_end_.uniform_constant(warp.scheduler, line, reader, now);
  warp.reads_uniform_constants = true;
  warp.constant = {line, warp.run, lease.lost, lines_read};
  stage_->contention.uniform_constant_cycles += lease.ready - now;
  warp.hold(lease.ready, records::Stall::kImcMiss);
}

LoadStoreUnit::Passage Multiprocessor::access_memory(ReplayedWarp& warp, const MicroOp& uop, Entry entry,
                                                     std::span<const u64> lines, Cycle now) {
  const bool loads = entry.kind == hooks::AccessKind::kLoad;
  if (warp.block_number == 0 && warp.number == 0 && loads && entry.route == Route::kGlobal &&
      stage_->first_load.lines.empty()) {
    stage_->first_load = {warp.pc, now - stage_->start};
    load_store_.follow(stage_->first_load.lines);
  }
  const u64 local_base =
      kLocalMemoryLines + (index_ * warps_.size() + static_cast<u64>(&warp - warps_.data())) * local_lines_;
  if (entry.overwrites != 0) {
    const Cycle left = std::max(warp.landings[(warp.copies - entry.overwrites) % kRecentCopies], now) - now;
    const Cycle retries = std::min(left, memory_.round_trip()) / kOverwriteRetryCycles;
    entry.cycles = low_word(std::max<Cycle>(entry.cycles, retries));
    stage_->contention.racing_copy_cycles += retries;
  }
  const u32 posted_before = load_store_.posted();
  LoadStoreUnit::Passage passage = load_store_.access(uop, entry, lines, local_base, now);
  if (load_store_.posted() != posted_before) {
    posted_.push_back({&warp, load_store_.posted(), uop.control.write_scoreboard, !loads});
    warp.unanswered |= static_cast<u8>(1U << uop.control.write_scoreboard);
  }
  if (uop.action == Action::kAsyncCopy) {
    warp.landings[warp.copies++ % kRecentCopies] = passage.done;
    if (!uop.bypasses_l1) stage_->contention.narrow_copy_cycles += entry.cycles;
  }
  if (entry.route == Route::kRemoteShared) stage_->contention.remote_shared_cycles += passage.done - now;
  if (uop.swaps && uop.is_retried && entry.route == Route::kShared) {
    const Cycle retries = (entry.cycles - 1) * kSwapRetryCycles;
    passage.done += retries;
    stage_->contention.swap_cycles += retries;
  }
  if (!stage_->locks.empty()) passage.done += delay_by_contenders(lines);
  warp.drained = std::max(warp.drained, passage.started);
  if (uop.action == Action::kAsyncCopy || uop.action == Action::kBulkCopy)
    warp.copies_done = std::max(warp.copies_done, passage.done);
  if (!loads && !lines.empty()) note_write(warp, passage.done);
  return passage;
}

void Multiprocessor::note_write(ReplayedWarp& warp, Cycle done) {
  for (Cycle* latest : {&warp.writes_done, &blocks_[warp.block].writes_done, &counters_.last_write})
    *latest = std::max(*latest, done);
}

// A warp or a block that has ended keeps its storage until the next is admitted, which is after this.
void Multiprocessor::take_answers() {
  u32 first = 0;
  for (const Posted& access : posted_) {
    ReplayedWarp& warp = *access.warp;
    const Cycle done = load_store_.take_answers(std::exchange(first, access.end), access.end);
    if (access.writes) note_write(warp, done);
    if (done > warp.scoreboard[access.scoreboard]) {
      warp.scoreboard[access.scoreboard] = done;
      warp.scoreboard_stall[access.scoreboard] = records::Stall::kLongScoreboard;
    }
    warp.unanswered = 0;
  }
  posted_.clear();
  for (const Stalled& stalled : stalled_) resume(stalled);
  stalled_.clear();
}

}  // namespace wg::perf
