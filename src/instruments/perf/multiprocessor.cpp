#include "instruments/perf/multiprocessor.h"

namespace wg::perf {

using records::Stall;

namespace {

constexpr size_t kScheduleKept = 600;
// A warp that reads uniform constants and must wait for longer loses its place in the scheduler's order. So such warps
// keep together, as benchmarks/accuracy/probes/constants.cu shows. Others keep theirs: the youngest are left till last.
constexpr Cycle kPatience = 8;
constexpr Cycle kOperandReadLatency = 10, kGlobalReadLatency = 30, kTakenBranchCycles = 6;
constexpr double kWarpLaunchCycles = 2;

}  // namespace

// The first of the warps that can issue soonest.
void Multiprocessor::Scheduler::plan() {
  Cycle best = kNever << 4;
  for (u32 slot = 0; slot < count; ++slot) {
    const Cycle soonest = std::max(ready[slot], free(needs[slot]));
    if (soonest <= floor) {
      best = floor << 4 | slot;
      break;
    }
    best = std::min(best, soonest << 4 | slot);
  }
  next = best >> 4;
  chosen = best & 15;
}

void Multiprocessor::Scheduler::send_to_back(u32 slot) {
  const auto rotate = [&](auto& by_warp) { std::rotate(&by_warp[slot], &by_warp[slot] + 1, by_warp.data() + count); };
  rotate(ready);
  rotate(needs);
  rotate(is_own);
  rotate(warps);
}

Multiprocessor::Multiprocessor(const TimedGpu& machine, Gpc& gpc, u32 index)
    : machine_(machine),
      memory_(gpc.memory()),
      index_(index),
      barrier_cycles_(whole_cycles(machine.figures.barrier_cycles)),
      front_end_(machine, gpc),
      load_store_(machine, gpc),
      warps_(memory_.arena().make<ReplayedWarp>(kWarpsPerScheduler * gpus::kSchedulersPerSm)) {}

Multiprocessor::~Multiprocessor() = default;

void Multiprocessor::start_launch(Stage& stage, const CodeLayout& layout, u64 l1_bytes, u32 local_bytes) {
  stage_ = &stage;
  program_ = &stage.program;
  thread_ = 0;
  stalls_ = &program_->stalls_of(0);
  local_lines_ = local_bytes / 4;
  front_end_.start_launch(layout);
  load_store_.start_launch(l1_bytes);
  next_scheduler_ = 0;
  free_warps_.clear();
  for (auto warp = static_cast<u32>(warps_.size()); warp-- > 0;) free_warps_.push_back(warp);
}

void Multiprocessor::admit(ResidentCluster& cluster, u32 rank, u32 warps, Cycle start) {
  Block* const block = std::ranges::find(blocks_, 0, &Block::warps_left);
  *block = {&cluster, cluster.recording->first_block + rank, warps, start, start};
  if (resident_blocks_++ == 0) active_since_ = std::max(start, active_until_);
  for (u32 number = 0; number < warps; ++number) {
    while (schedulers_[next_scheduler_].count == kWarpsPerScheduler)
      next_scheduler_ = (next_scheduler_ + 1) % schedulers_.size();
    const u32 owner = std::exchange(next_scheduler_, (next_scheduler_ + 1) % schedulers_.size());
    const WarpRecording& recording = cluster.recording->warps[rank * warps + number];
    ReplayedWarp& warp = warps_[free_warps_.back()];
    free_warps_.pop_back();
    new (&warp) ReplayedWarp{.run = recording.runs.data(),
                             .last_run = &recording.runs.back(),
                             .word = recording.words.data(),
                             .pc = recording.runs.front().pc,
                             .left = recording.runs.front().length,
                             .scheduler = owner,
                             .block = static_cast<u32>(block - blocks_.data()),
                             .number = number,
                             .block_number = block->number,
                             .start = start + whole_cycles(number * kWarpLaunchCycles),
                             .cut_recording = recording.cut != 0 ? &recording : nullptr,
                             .sm = this};
    Scheduler& scheduler = schedulers_[owner];
    scheduler.warps[scheduler.count] = &warp;
    warp.issued = warp.start - 1;
    prepare(scheduler, scheduler.count++, warp, warp.start, FrontEnd::kNoInstruction);
  }
  for (Scheduler& scheduler : schedulers_) scheduler.plan();
}

void Multiprocessor::expect_schedulers() const {
  for (const Scheduler& scheduler : schedulers_) {
    if (scheduler.next != kNever) prefetch(scheduler, offsetof(Scheduler, queues));
  }
}

void Multiprocessor::for_each_ready_warp(Cycle end, auto visit) const {
  for (const Scheduler& scheduler : schedulers_) {
    if (scheduler.next >= end) continue;
    u32 ready = 0;
    for (u32 slot = 0; slot < scheduler.count; ++slot) ready |= u32{scheduler.ready[slot] < end} << slot;
    for (const unsigned slot : SetBits(ready)) visit(*scheduler.warps[slot]);
  }
}

void Multiprocessor::expect_warps(Cycle end) const {
  for_each_ready_warp(end, [](const ReplayedWarp& warp) { prefetch(warp, offsetof(ReplayedWarp, sm)); });
}

void Multiprocessor::expect_words(Cycle end) const {
  for_each_ready_warp(end, [](const ReplayedWarp& warp) {
    __builtin_prefetch(warp.word);
    prefetch(*warp.run);
  });
}

void Multiprocessor::run_in_turn(Cycle end) {
  load_store_.set_posting(false);
  run_until(end, false);
}

void Multiprocessor::run_apart(Cycle end, u32 thread, bool stops_at_write) {
  thread_ = thread;
  stalls_ = &program_->stalls_of(thread);
  load_store_.set_posting(true);
  run_until(end, stops_at_write);
}

void Multiprocessor::send_requests(Cycle end) {
  load_store_.send_posted();
  if (next() >= end) return;
  stalls_ = &program_->stalls_of(0);
  take_answers();
  run_in_turn(end);
}

void Multiprocessor::resume(const Stalled& stalled) {
  ReplayedWarp& warp = *stalled.warp;
  Scheduler& scheduler = schedulers_[warp.scheduler];
  const auto slot = static_cast<u32>(std::ranges::find(scheduler.warps, &warp) - scheduler.warps.begin());
  prepare(scheduler, slot, warp, warp.issued + program_->uop(stalled.previous).control.stall, stalled.previous);
  if (scheduler.ready[slot] <= scheduler.next) scheduler.plan();
}

bool Multiprocessor::is_about_to_write(const Scheduler& scheduler) const {
  return scheduler.needs[scheduler.chosen] == Unit::kGlobalQueue &&
         program_->uop(scheduler.warps[scheduler.chosen]->pc).access.kind != hooks::AccessKind::kLoad;
}

void Multiprocessor::run_until(Cycle end, bool stops_at_write) {
  for (Cycle now = next(); now < end; now = next()) {
    // A warp that one of them wakes cannot issue in the same cycle.
    u32 due = 0;
#pragma GCC unroll 4
    for (u32 index = 0; index < gpus::kSchedulersPerSm; ++index) due |= u32{schedulers_[index].next == now} << index;
    for (const unsigned index : SetBits(due)) {
      Scheduler& scheduler = schedulers_[index];
      if (stops_at_write && is_about_to_write(scheduler)) return;
      if (!scheduler.may_run_ahead()) issue<false>(scheduler);
      if (scheduler.next < end && scheduler.may_run_ahead()) run_ahead(scheduler, end);
    }
  }
}

// Arithmetic on code that is already in the cache touches nothing that the other schedulers use.
[[gnu::always_inline]] inline bool Multiprocessor::is_own_affair(const ReplayedWarp& warp, const MicroOp& uop) const {
  if (uop.action != Action::kFixed || warp.is_at_end() || warp.test_scoreboard != sass::Control::kNoScoreboard)
    return false;
  const u32 next_pc = warp.next_pc();
  const MicroOp& next = program_->uop(next_pc);
  if (next.constant_line != 0 && next.action != Action::kFixedConstant) return false;
  return (next_pc ^ warp.pc) < FrontEnd::kInstructionsPerLine ||
         front_end_.keeps(next_pc, program_->end() - program_->first());
}

// While nobody can wake a warp of its own, a scheduler need not keep step with the others. That is much quicker.
void Multiprocessor::run_ahead(Scheduler& scheduler, Cycle end) {
  do {
    issue<true>(scheduler);
  } while (scheduler.next < end && scheduler.is_own[scheduler.chosen]);
}

template <bool kIsOwnAffair>
[[gnu::always_inline]] inline void Multiprocessor::issue(Scheduler& scheduler) {
  const Cycle now = scheduler.next;
  const u32 slot = scheduler.chosen;
  ReplayedWarp& warp = *scheduler.warps[slot];
  const MicroOp& uop = program_->uop(warp.pc);
  ++counters_.issued;
  if (now != scheduler.ready[slot]) account_for_contention(scheduler, warp, uop, now);
  if (index_ == 0 && &scheduler == schedulers_.data() && stage_->schedule.size() < kScheduleKept) [[unlikely]] {
    stage_->schedule.push_back({low_word(now - stage_->start), warp.pc, low_word(warp.block_number),
                                static_cast<u8>(warp.number), warp.longest_stall});
  }
  warp.issued = now;
  warp.held_until = now + uop.control.stall;
  warp.held_for = Stall::kWait;
  scheduler.floor = now + uop.dispatch;

  LoadStoreUnit::Passage passage{now, now + uop.latency};
  if (kIsOwnAffair || uop.action == Action::kFixed) {
    occupy(scheduler, warp, uop, now);
    if (uop.unit == Unit::kTensor) counters_.tensor_cycles += uop.interval;
  } else {
    passage = execute(scheduler, warp, uop, now);
    if (uop.unit == Unit::kUniform) occupy(scheduler, warp, uop, now);
  }
  scheduler.latest = &warp;
  const u8 read = uop.control.read_scoreboard, written = uop.control.write_scoreboard;
  if ((read & written) != sass::Control::kNoScoreboard) {
    const Stall stall = uop.unit == Unit::kGlobalQueue || uop.action == Action::kCommit ? Stall::kLongScoreboard
                        : uop.action == Action::kWarpgroupProduct                       ? Stall::kGmma
                                                                                        : Stall::kShortScoreboard;
    const Cycle freed = passage.started + (uop.unit == Unit::kGlobalQueue ? kGlobalReadLatency : kOperandReadLatency);
    for (const auto& [index, done] : {std::pair(read, freed), {written, passage.done}}) {
      if (done <= warp.scoreboard[index]) continue;
      warp.scoreboard[index] = done;
      warp.scoreboard_stall[index] = stall;
    }
    if (bit(program_->counted_scoreboards, written))
      warp.counted[warp.counted_total++ % warp.counted.size()] = {warp.scoreboard[written] & low_mask(56), written};
  }

  if (!kIsOwnAffair && warp.test_scoreboard != sass::Control::kNoScoreboard) await_test_if_needed(warp);
  if (!kIsOwnAffair && warp.is_at_gate) {
    ++scheduler.warps_at_gates;
    scheduler.ready[slot] = kNever;
    return scheduler.plan();
  }
  if (!move_on(scheduler, slot, warp, uop)) return scheduler.plan();
  if (scheduler.ready[slot] > now + kPatience && warp.reads_uniform_constants) {
    scheduler.send_to_back(slot);
    return scheduler.plan();
  }

  // A scheduler stays with a warp for as long as it can issue in every cycle.
  if (std::max(scheduler.ready[slot], scheduler.free(scheduler.needs[slot])) > scheduler.floor) return scheduler.plan();
  scheduler.next = scheduler.floor;
  scheduler.chosen = slot;
}

// While a pipe was the limit, it could take an instruction in one cycle of each interval, and took another warp's.
[[gnu::always_inline]] inline void Multiprocessor::account_for_contention(Scheduler& scheduler, ReplayedWarp& warp,
                                                                          const MicroOp& uop, Cycle now) {
  const Cycle ready = scheduler.ready[scheduler.chosen], waited = now - ready;
  Cycle throttled = std::max(scheduler.free(uop.unit), ready) - ready;
  const bool is_queue = uop.unit >= Unit::kSpecial;
  if (uop.unit == Unit::kFma) throttled = 0;
  if (!is_queue && throttled != 0) throttled -= low_word(throttled) / std::max<u32>(uop.whole_interval, 1);
  const Stall throttle = !is_queue                        ? Stall::kMathPipeThrottle
                         : uop.unit == Unit::kGlobalQueue ? Stall::kLgThrottle
                                                          : Stall::kMioThrottle;
  records::Stalls& stalls = stalls_at(warp.pc);
  stalls.of(throttle) += throttled;
  stalls.of(Stall::kNotSelected) += waited - throttled;
  if (waited > ready - warp.issued - 1) warp.longest_stall = 2 * throttled >= waited ? throttle : Stall::kNotSelected;
}

// Each bank gives one register a cycle. The reads of an instruction may trail its issue a little; beyond that the
// scheduler waits. A warpgroup's product has its sums in registers too, and leaves the pipes half of their rate.
[[gnu::always_inline]] inline void Multiprocessor::occupy(Scheduler& scheduler, const ReplayedWarp& warp,
                                                          const MicroOp& uop, Cycle now) {
  if (uop.whole_interval == 0) return;
  const Unit unit = uop.unit != Unit::kFma                  ? uop.unit
                    : scheduler.free(Unit::kFmaLite) <= now ? Unit::kFmaLite
                                                            : Unit::kFmaHeavy;
  const std::array<u8, 2>& reads = scheduler.latest == &warp ? uop.bank_reads_after_reuse : uop.bank_reads;
  const auto take = [&](Cycle slowdown) __attribute__((always_inline)) {
    scheduler.free(unit) = now + uop.whole_interval * slowdown;
    scheduler.free(Unit::kFma) = std::min(scheduler.free(Unit::kFmaLite), scheduler.free(Unit::kFmaHeavy));
    for (size_t bank = 0; bank < 2; ++bank)
      scheduler.bank_free[bank] = std::max(scheduler.bank_free[bank], now) + reads[bank] * slowdown;
    constexpr Cycle kReadSlack = 1;
    scheduler.floor =
        std::max({scheduler.floor + kReadSlack, scheduler.bank_free[0], scheduler.bank_free[1]}) - kReadSlack;
  };
  if (!scheduler.is_multiplying(now) || unit == Unit::kUniform) return take(1);
  take(2);
  scheduler.floor = std::max(scheduler.floor, now + uop.dispatch_beside_product);
  scheduler.products_until += uop.delays_product;
}

// The scheduler may be in the middle of issuing another warp, so no slot may move.
void Multiprocessor::wake(ReplayedWarp& warp, Cycle opened) {
  Scheduler& scheduler = schedulers_[warp.scheduler];
  warp.is_at_gate = false;
  --scheduler.warps_at_gates;
  warp.hold(opened + warp.gate_latency, warp.gate_stall);
  const auto slot = static_cast<u32>(std::ranges::find(scheduler.warps, &warp) - scheduler.warps.begin());
  move_on(scheduler, slot, warp, program_->uop(warp.pc));
  const Cycle ready = std::max({scheduler.ready[slot], scheduler.free(scheduler.needs[slot]), scheduler.floor});
  if (ready >= scheduler.next) return;
  scheduler.next = ready;
  scheduler.chosen = slot;
}

[[gnu::always_inline]] inline bool Multiprocessor::move_on(Scheduler& scheduler, u32 slot, ReplayedWarp& warp,
                                                           const MicroOp& issued) {
  const Cycle stalled = warp.issued + issued.control.stall;
  const u32 previous = warp.pc;
  if (--warp.left != 0) {
    ++warp.pc;
  } else if (warp.run++ == warp.last_run) {
    retire(scheduler, slot);
    return false;
  } else {
    warp.pc = warp.run->pc;
    warp.left = warp.run->length;
    warp.hold(stalled + kTakenBranchCycles, Stall::kBranchResolving);
  }
  prepare(scheduler, slot, warp, stalled, previous);
  return true;
}

// Works out when the warp's instruction is ready, and charges it with each cycle until then.
[[gnu::always_inline]] inline void Multiprocessor::prepare(Scheduler& scheduler, u32 slot, ReplayedWarp& warp,
                                                           Cycle earliest, u32 previous) {
  const MicroOp& uop = program_->uop(warp.pc);
  const bool fetches = (warp.pc ^ previous) >= FrontEnd::kInstructionsPerLine;
  const bool reads_constant = uop.constant_line != 0 && uop.action != Action::kFixedConstant;
  if ((uop.control.wait_mask & warp.unanswered) != 0) {
    // The caches must see it now, in order with the other warps. It finds its lines there when it resumes.
    if (fetches) front_end_.fetch(warp.pc, previous, warp.issued);
    if (reads_constant) front_end_.constant(uop.constant_line, warp.issued);
    stalled_.push_back({&warp, previous});
    scheduler.ready[slot] = kNever;
    return;
  }
  records::Stalls& stalls = stalls_at(warp.pc);
  Cycle ready = earliest, longest = earliest - warp.issued - 1;
  stalls.of(Stall::kWait) += longest;
  warp.longest_stall = Stall::kWait;
  const auto wait_until = [&](Cycle cycle, Stall reason) __attribute__((always_inline)) {
    if (cycle <= ready) return;
    stalls.of(reason) += cycle - ready;
    if (cycle - ready > longest) warp.longest_stall = reason;
    longest = std::max(longest, cycle - ready);
    ready = cycle;
  };
  wait_until(warp.held_until, warp.held_for);
  if (fetches) wait_until(front_end_.fetch(warp.pc, previous, warp.issued), Stall::kNoInstruction);
  for (const unsigned index : SetBits(uop.control.wait_mask))
    wait_until(warp.scoreboard[index], warp.scoreboard_stall[index]);
  if (reads_constant) wait_until(front_end_.constant(uop.constant_line, warp.issued), Stall::kImcMiss);
  scheduler.ready[slot] = ready;
  scheduler.needs[slot] = uop.unit;
  scheduler.is_own[slot] = is_own_affair(warp, uop);
  if (uop.unit == Unit::kGlobalQueue && uop.is_recorded()) {
    const Execution execution = Execution::at(warp.word);
    for (size_t line = 8; line < execution.words() && line <= gpus::kWarpSize; line += 8)
      __builtin_prefetch(warp.word + line);
    if (execution.entry.route == Route::kGlobal && !execution.lines.empty())
      load_store_.expect(execution.entry, execution.lines.front());
  }
}

// A warp keeps its place until its memory instructions have left the queue.
void Multiprocessor::retire(Scheduler& scheduler, u32 slot) {
  const ReplayedWarp& warp = *scheduler.warps[slot];
  const Cycle end = std::max(warp.issued + 1, warp.drained);
  stalls_at(warp.pc).of(Stall::kDrain) += end - warp.issued - 1;
  counters_.warp_cycles += end - warp.start;
  if (warp.cut_recording != nullptr) {
    const WarpRecording& recording = *warp.cut_recording;
    const double stretch = static_cast<double>(recording.kept + recording.cut) / static_cast<double>(recording.kept);
    counters_.longest_cut_warp =
        std::max(counters_.longest_cut_warp, whole_cycles(static_cast<double>(end - warp.start) * stretch));
  }
  scheduler.send_to_back(slot);
  --scheduler.count;

  free_warps_.push_back(static_cast<u32>(&warp - warps_.data()));

  Block& block = blocks_[warp.block];
  block.end = std::max(block.end, end);
  if (--block.warps_left != 0) return;
  ended_.push_back(&block);
  active_until_ = std::max(active_until_, block.end);
  if (--resident_blocks_ == 0) counters_.active_cycles += active_until_ - std::min(active_since_, active_until_);
}

void Multiprocessor::report_departures(std::vector<Departure>& departures) {
  for (const Block* block : ended_) {
    // Writes that are held up in a queue keep its place taken.
    const Cycle left = std::max(block->end + memory_.round_trip(), block->writes_done) - memory_.round_trip();
    departures.push_back({block->cluster, block->number, index_, block->start, block->end, left});
  }
  ended_.clear();
}

SmCounters Multiprocessor::take_counters() {
  counters_.l1 = load_store_.take_counters();
  counters_.constant_cycles = constant_unit_.take_busy();
  return std::exchange(counters_, {});
}

}  // namespace wg::perf
