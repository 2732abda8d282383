#include "instruments/perf/replay.h"

#include "support/diagnostic.h"

namespace wg::perf {
namespace {

// SMs run apart for so long. It is well under the time in which one can affect another.
constexpr Cycle kWindow = 128;
constexpr size_t kPlacementsKept = 4096;

// Shared memory is carved out of L1 in steps.
u64 l1_bytes_beside(const TimedGpu& machine, u64 shared_bytes) {
  u64 carved = machine.gpu.shared_per_sm();
  for (const u64 kib : {196, 164, 132, 100, 64, 32, 16, 8}) {
    if (kib * kKiB >= shared_bytes && (machine.gpu.sm >= 80 || kib >= 32)) carved = std::min(carved, kib * kKiB);
  }
  const u64 total = whole_cycles(machine.figures.l1_kib) * kKiB;
  return std::max(total, carved + 16 * kKiB) - carved;
}

}  // namespace

Replay::Replay(Chip& chip, const hooks::LaunchInfo& launch, u32 blocks_per_sm, ExecutedCode& program, Recycle recycle)
    : chip_(chip),
      stage_(program),
      recycle_(std::move(recycle)),
      warps_per_block_(low_word(divide_up(launch.block.count(), gpus::kWarpSize))),
      cluster_size_(low_word(launch.cluster.count())),
      local_bytes_(launch.local_bytes),
      slots_(u64{blocks_per_sm} * chip.machine.gpu.sm_count),
      l1_bytes_(l1_bytes_beside(chip.machine, u64{launch.shared_bytes} * blocks_per_sm)),
      turnaround_(whole_cycles(chip.machine.figures.block_turnaround_cycles)) {
  stage_.start = end_ = chip_.now;
  if (slots_ < cluster_size_) throw not_modelled("the timing of a cluster that is larger than the GPU");
  // The clock drops when most of the GPU's tensor cores are in use.
  if (program.uses_tensor_cores && 2 * launch.grid.count() > chip.machine.gpu.sm_count)
    clock_share_ = chip.machine.figures.tensor_clock_share;
  chip_.memory.set_clock_share(clock_share_);
}

// The first wave goes round the SMs. After that, a block goes wherever one has left.
Replay::Vacancy Replay::take_vacancy() {
  if (dealt_ < slots_) {
    const u32 sm = low_word(dealt_ % chip_.machine.gpu.sm_count);
    if (sm == used_sms_) {
      if (sm == chip_.sms.size()) chip_.sms.emplace_back(chip_.machine, chip_.memory, sm);
      chip_.sms[used_sms_++].start_launch(stage_, l1_bytes_, local_bytes_);
    }
    return {stage_.start, dealt_++, sm};
  }
  while (vacancies_.empty() || vacancies_.top().cycle > chip_.now + kWindow) run_window();
  const Vacancy vacancy = vacancies_.top();
  vacancies_.pop();
  last_refill_ = {chip_.now, stage_.issued};
  // The first wave starts in step and with cold caches, so the steady state is taken to start after the second.
  if (dealt_++ == 2 * slots_) first_refill_ = last_refill_;
  return vacancy;
}

void Replay::add(std::unique_ptr<ClusterRecording> recording) {
  std::array<Vacancy, 16> places{};
  Cycle start = 0;
  for (u32 rank = 0; rank < cluster_size_; ++rank) {
    places[rank] = take_vacancy();
    start = std::max(start, distributor_.book(places[rank].cycle, chip_.machine.figures.block_dispatch_cycles));
  }
  const u32 gates = recording->gates;
  ResidentCluster& cluster =
      resident_.emplace_back(ResidentCluster{std::move(recording), std::vector<Gate>(gates), cluster_size_});
  cluster.place = std::prev(resident_.end());
  for (u32 rank = 0; rank < cluster_size_; ++rank)
    chip_.sms[places[rank].sm].admit(cluster, rank, warps_per_block_, start);
}

void Replay::run_window() {
  Cycle soonest = vacancies_.empty() || vacancies_.top().cycle <= chip_.now + kWindow ? kNever : vacancies_.top().cycle;
  for (u32 sm = 0; sm < used_sms_; ++sm) soonest = std::min(soonest, chip_.sms[sm].next());
  if (soonest == kNever) return open_every_gate();
  chip_.now = std::max(chip_.now, soonest);
  chip_.memory.start_window(chip_.now);
  chip_.now += kWindow;
  // No SM is always first in the queues.
  const u32 first = low_word(scramble(chip_.now - stage_.start) % used_sms_);
  for (u32 sm = first; sm < first + used_sms_; ++sm)
    chip_.sms[sm < used_sms_ ? sm : sm - used_sms_].run_until(chip_.now);

  for (const Stage::Departure& departure : stage_.departures) {
    vacancies_.push({departure.end + turnaround_, departed_++, departure.sm});
    end_ = std::max(end_, departure.end);
    if (departure.block < kPlacementsKept)
      placements_.push_back(
          {departure.block, departure.sm, departure.start - stage_.start, departure.end - stage_.start});
    if (--departure.cluster->blocks_left != 0) continue;
    recycle_(std::move(departure.cluster->recording));
    resident_.erase(departure.cluster->place);
  }
  stage_.departures.clear();
}

// Every warp waits for an arrival that was not recorded, or whose block has no place yet.
void Replay::open_every_gate() {
  const auto open = [&](Gate& gate) {
    gate.latest = std::max(gate.latest, chip_.now);
    Multiprocessor::open(gate, ~0U);
  };
  std::ranges::for_each(stage_.global_gates, open);
  for (ResidentCluster& cluster : resident_) std::ranges::for_each(cluster.gates, open);
}

ReplayResult Replay::finish() {
  while (!resident_.empty()) run_window();
  // The fence that ends a launch is part of its fixed cost, and covers one trip to L2.
  const gpus::TimingFigures& figures = chip_.machine.figures;
  end_ = std::max(end_, stage_.last_write - std::min(stage_.last_write,
                                                     whole_cycles(figures.l2_latency_cycles + figures.l2_far_cycles)));
  ReplayResult result{.cycles = end_ - stage_.start,
                      .issued = stage_.issued,
                      .warp_cycles = stage_.warp_cycles,
                      .longest_cut_warp = stage_.longest_cut_warp,
                      .clock_share = clock_share_,
                      .memory = chip_.memory.take_counters(),
                      .placements = std::move(placements_)};
  if (first_refill_.issued != 0 && last_refill_.issued > first_refill_.issued) {
    result.steady_cycles_per_instruction = static_cast<double>(last_refill_.cycle - first_refill_.cycle) /
                                           static_cast<double>(last_refill_.issued - first_refill_.issued);
  }
  for (u32 sm = 0; sm < used_sms_; ++sm) {
    const SmCounters counters = chip_.sms[sm].take_counters();
    result.sms.add(counters);
    result.busiest_sm_cycles = std::max(result.busiest_sm_cycles, counters.active_cycles);
  }
  // Whatever is still in flight ends in the gap before the next launch.
  constexpr Cycle kGap = 1 << 14;
  chip_.now = std::max({chip_.now, end_, chip_.memory.idle_at()}) + kGap;
  return result;
}

}  // namespace wg::perf
