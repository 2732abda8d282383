#include "instruments/perf/replay.h"

#include "support/diagnostic.h"

namespace wg::perf {
namespace {

// SMs run apart for so long. It is well under the time in which one can affect another.
constexpr Cycle kWindow = 128;
// A launch's fixed cost is that of one block. Each further GPC that it uses must be set up and heard from.
constexpr double kCyclesForEachGpc = 30;
constexpr size_t kPlacementsKept = 4096;
constexpr u32 kFewestShared = 4;  // SMs in a window that is worth a crew's while.

// Shared memory is carved out of L1 in steps.
u64 l1_bytes_beside(const TimedGpu& machine, u64 shared_bytes) {
  u64 carved = machine.gpu.shared_per_sm();
  for (const u64 kib : {196, 164, 132, 100, 64, 32, 16, 8}) {
    if (kib * kKiB >= shared_bytes && (machine.gpu.sm >= 80 || kib >= 32)) carved = std::min(carved, kib * kKiB);
  }
  const u64 total = whole_cycles(machine.figures.l1_kib) * kKiB;
  return std::max(total, carved + 16 * kKiB) - carved;
}

// Code and constants have no real addresses here. A kernel's are the same at each launch, so L2 can keep them.
CodeLayout layout_of(const hooks::LaunchInfo& launch) {
  constexpr u64 kCodeLines = u64{0xe0} << 32, kConstantLines = u64{0xd0} << 32, kPlaces = 1 << 24;
  u64 place = 0;
  for (const char letter : launch.kernel) place = scramble(place + static_cast<u8>(letter));
  return {launch.entry, line_number(kCodeLines + place % kPlaces), line_number(kConstantLines + place % kPlaces)};
}

}  // namespace

double ReplayResult::busiest_share(const TimedGpu& machine) const {
  const u32 count = machine.gpu.sm_count;
  const double slots = static_cast<double>(sms.issued) / (count * gpus::kSchedulersPerSm);
  const double busiest = std::max({slots, memory.dram_cycles, memory.slice_cycles, sms.l1.pipeline_cycles / count});
  return busiest / static_cast<double>(std::max<Cycle>(cycles, 1));
}

Chip::Chip(const TimedGpu& of, double gpc_slowdown) : machine(of), memory(of), plan(of), sms(of.gpu.sm_count) {
  for (u32 gpc = 0; gpc < plan.gpcs(); ++gpc) gpcs.emplace_back(machine, memory, gpc % 2, gpc_slowdown);
}

Multiprocessor& Chip::sm(u32 index) {
  if (sms[index] == nullptr) sms[index] = std::make_unique<Multiprocessor>(machine, gpcs[plan.gpc_of(index)], index);
  return *sms[index];
}

Replay::Replay(Chip& chip, const hooks::LaunchInfo& launch, u32 blocks_per_sm, ExecutedCode& program, Done done)
    : chip_(chip),
      stage_(program),
      done_(std::move(done)),
      warps_per_block_(low_word(divide_up(launch.block.count(), gpus::kWarpSize))),
      cluster_size_(low_word(launch.cluster.count())),
      local_bytes_(launch.local_bytes),
      first_wave_(chip.plan.first_wave(launch.grid.count(), blocks_per_sm, cluster_size_)),
      l1_bytes_(l1_bytes_beside(chip.machine, u64{launch.shared_bytes} * blocks_per_sm)),
      layout_(layout_of(launch)),
      turnaround_(whole_cycles(chip.machine.figures.block_turnaround_cycles)) {
  stage_.start = end_ = chip_.now;
  if (first_wave_.empty()) throw not_modelled("the timing of a cluster that is larger than a GPC");
  if (program.uses_tensor_cores) clock_share_ = chip.machine.figures.tensor_clock_share;
  layout_.sms_per_gpc = low_word(divide_up(std::min(first_wave_.size(), chip.sms.size()), chip.gpcs.size()));
  chip_.memory.set_clock_share(clock_share_);
  chip_.memory.start_launch(chip_.now);
  for (Gpc& gpc : chip_.gpcs) gpc.start_launch();
}

// After the first wave, a block goes wherever one has left.
Replay::Vacancy Replay::take_vacancy() {
  if (dealt_ < first_wave_.size()) {
    const u32 sm = first_wave_[dealt_];
    if (std::ranges::count(used_sms_, &chip_.sm(sm)) == 0) {
      used_sms_.push_back(&chip_.sm(sm));
      used_sms_.back()->start_launch(stage_, layout_, l1_bytes_, local_bytes_);
    }
    return {stage_.start, dealt_++, sm};
  }
  while (vacancies_.empty() || vacancies_.top().cycle > chip_.now + kWindow) run_window();
  const Vacancy vacancy = vacancies_.top();
  vacancies_.pop();
  last_refill_ = {chip_.now, issued_};
  if (const u64 wave = dealt_ / first_wave_.size(); dealt_++ % first_wave_.size() == 0 && wave <= waves_.size())
    waves_[wave - 1] = last_refill_;
  return vacancy;
}

void Replay::add(const ClusterRecording& recording) {
  std::array<Vacancy, 16> places{};
  Cycle start = 0;
  for (u32 rank = 0; rank < cluster_size_; ++rank) {
    places[rank] = take_vacancy();
    start = std::max(start, distributor_.book(places[rank].cycle, chip_.machine.figures.block_dispatch_cycles));
  }
  ResidentCluster& cluster =
      resident_.emplace_back(ResidentCluster{&recording, std::vector<Gate>(recording.gates), cluster_size_});
  cluster.place = std::prev(resident_.end());
  for (u32 rank = 0; rank < cluster_size_; ++rank)
    chip_.sm(places[rank].sm).admit(cluster, rank, warps_per_block_, start);
}

void Replay::share_with(Crew& crew, u32 members) {
  crew_ = &crew;
  stage_.program.add_threads(members);
}

bool Replay::may_run_apart() const {
  const ExecutedCode& program = stage_.program;
  const u32 first_line = layout_.entry / FrontEnd::kInstructionsPerLine;
  const bool is_prefetched =
      program.first() >= layout_.entry &&
      (program.end() - 1) / FrontEnd::kInstructionsPerLine - first_line < FrontEnd::kPrefetchedLines;
  return program.keeps_to_itself && cluster_size_ == 1 && is_prefetched;
}

void Replay::run_sms() {
  const Cycle end = chip_.now;
  const bool is_apart = may_run_apart();
  // A backlog at L2 that holds up an SM's port must do so at once. One that is only about to may do so a window late.
  has_backlog_ = is_apart && chip_.memory.write_backlog() > LoadStoreUnit::kCrossbarSlack;
  // No SM is always first in the queues. In turn, an earlier one may wake one that has nothing to do yet.
  const auto first = used_sms_.begin() + static_cast<i64>(scramble(end - stage_.start) % used_sms_.size());
  turns_.clear();
  std::ranges::rotate_copy(used_sms_, first, std::back_inserter(turns_));
  if (is_apart) std::erase_if(turns_, [&](const Multiprocessor* sm) { return sm->next() >= end; });

  const u32 count = low_word(turns_.size());
  if (is_apart && crew_ != nullptr && count >= kFewestShared) {
    const auto run_apart = [this](u32 turn, u32 member) {
      turns_[turn]->expect_schedulers();
      turns_[turn]->expect_warps(chip_.now);
      turns_[turn]->expect_words(chip_.now);
      turns_[turn]->run_apart(chip_.now, member, has_backlog_);
    };
    return crew_->lead({count, [this](u32 turn) { return turns_[turn]->thread(); }, run_apart,
                        [this](u32 turn) { turns_[turn]->send_requests(chip_.now); },
                        [this](u32 turn) { turns_[turn]->take_answers(); }});
  }
  for (u32 turn = 0; turn < count; ++turn) {
    if (turn + 3 < count) turns_[turn + 3]->expect_schedulers();
    if (turn + 2 < count) turns_[turn + 2]->expect_warps(end);
    if (turn + 1 < count) turns_[turn + 1]->expect_words(end);
    Multiprocessor& sm = *turns_[turn];
    if (is_apart) {
      sm.run_apart(end, 0, has_backlog_);
      sm.send_requests(end);
      sm.take_answers();
    } else {
      sm.run_in_turn(end);
    }
  }
}

void Replay::run_window() {
  Cycle soonest = vacancies_.empty() || vacancies_.top().cycle <= chip_.now + kWindow ? kNever : vacancies_.top().cycle;
  for (const Multiprocessor* sm : used_sms_) soonest = std::min(soonest, sm->next());
  if (soonest == kNever) return open_every_gate();
  chip_.now = std::max(chip_.now, soonest);
  chip_.memory.start_window(chip_.now);
  chip_.now += kWindow;
  run_sms();
  issued_ = 0;
  for (const Multiprocessor* sm : used_sms_) issued_ += sm->issued();
  for (Multiprocessor* sm : turns_) sm->report_departures(departures_);

  if (progress_.empty() || issued_ > progress_.back().issued + progress_.back().issued / 16)
    progress_.push_back({chip_.now, issued_});
  for (const Departure& departure : departures_) {
    vacancies_.push({departure.left + turnaround_, departed_++, departure.sm});
    end_ = std::max(end_, departure.end);
    if (departure.block < kPlacementsKept)
      placements_.push_back(
          {departure.block, departure.sm, departure.start - stage_.start, departure.end - stage_.start});
    if (--departure.cluster->blocks_left != 0) continue;
    if (done_) done_(*departure.cluster->recording);
    resident_.erase(departure.cluster->place);
  }
  departures_.clear();
}

// Every warp waits for an arrival that was not recorded, or whose block has no place yet.
void Replay::open_every_gate() {
  const auto open = [&](Gate& gate) { gate.open_to_all(chip_.now); };
  std::ranges::for_each(stage_.global_gates, open);
  for (ResidentCluster& cluster : resident_) std::ranges::for_each(cluster.gates, open);
}

// Any use of the tensor cores lowers the clock, and it sags further with the share of them that is busy.
double Replay::clock_share(const ReplayResult& result) const {
  const double slots = static_cast<double>(result.cycles * chip_.machine.gpu.sm_count * gpus::kSchedulersPerSm);
  const double busy = std::min(result.sms.tensor_cycles / std::max(slots, 1.0), 1.0);
  return clock_share_ * (1 - chip_.machine.figures.tensor_clock_droop * busy);
}

// The first wave starts in step and with cold caches. So the steady state is taken to start after it, and after the
// second too if there are more.
double Replay::pace(const ReplayResult& result) const {
  const auto between = [](const Mark& from, const Mark& to) {
    return static_cast<double>(to.cycle - from.cycle) / static_cast<double>(to.issued - from.issued);
  };
  const u64 later_waves = (dealt_ - 1) / first_wave_.size();
  if (later_waves >= 2) {
    const Mark& first = waves_[later_waves >= 3 ? 1 : 0];
    if (last_refill_.issued > first.issued) return between(first, last_refill_);
  }
  const Mark start{stage_.start, 0}, end{stage_.start + result.cycles, std::max<u64>(result.sms.issued, 1)};
  const auto warm = std::ranges::lower_bound(progress_, result.sms.issued / 4, {}, &Mark::issued);
  const bool is_inside = warm != progress_.end() && 2 * warm->issued < end.issued && warm->cycle < end.cycle;
  return between(is_inside ? *warm : start, end);
}

ReplayResult Replay::finish() {
  while (!resident_.empty()) run_window();
  ReplayResult result{
      .contention = stage_.contention, .memory = chip_.memory.take_counters(), .placements = std::move(placements_)};
  for (Multiprocessor* sm : used_sms_) {
    const SmCounters counters = sm->take_counters();
    result.sms.add(counters);
    result.busiest_sm_cycles = std::max(result.busiest_sm_cycles, counters.active_cycles);
  }
  for (Gpc& gpc : chip_.gpcs) result.gpc_cycles = std::max(result.gpc_cycles, gpc.take_busy());

  // The fence that ends a launch is part of its fixed cost, and covers one trip to L2.
  const gpus::TimingFigures& figures = chip_.machine.figures;
  const Cycle trip = whole_cycles(figures.l2_latency_cycles + figures.l2_far_cycles);
  end_ = std::max(end_, std::max(result.sms.last_write, trip) - trip);
  const double further_gpcs = static_cast<double>(std::min<size_t>(used_sms_.size(), chip_.gpcs.size()) - 1);
  end_ += whole_cycles(further_gpcs * kCyclesForEachGpc);
  result.cycles = end_ - stage_.start;
  result.clock_share = clock_share(result);
  result.pace = pace(result);

  // Whatever is still in flight ends in the gap before the next launch.
  constexpr Cycle kGap = 1 << 14;
  chip_.now = std::max({chip_.now, end_, chip_.memory.idle_at()}) + kGap;
  return result;
}

}  // namespace wg::perf
