#include "instruments/perf/miniature.h"

#include "support/real.h"

namespace wg::perf {
namespace {

constexpr u64 kSteadyWaves = 3;  // From so many, a replay shows the pace at which blocks replace each other.

// Each partition of L2 must have as many SMs as the other, or it is the limit too soon. So GPCs come in equal pairs.
u64 sms_per_gpc_among(const TimedGpu& machine, u64 sms, u64 cluster) {
  const u64 pairs = divide_up(sms, 2 * whole_cycles(machine.figures.sms_per_gpc));
  return round_down(sms / (2 * pairs), std::max<u64>(cluster, 2));
}

// With no `sms_per_gpc`, it is too small for two GPCs.
TimedGpu miniature_of(const TimedGpu& machine, u32 sms, u64 sms_per_gpc, double atomic_spread) {
  TimedGpu small = machine;
  if (sms == machine.gpu.sm_count) return small;
  const double share = real(sms) / machine.gpu.sm_count;
  small.gpu.sm_count = sms;
  small.gpu.l2_kib = low_word(whole_cycles(machine.gpu.l2_kib * share));
  small.gpu.memory_clock_mhz = low_word(std::max<u64>(whole_cycles(machine.gpu.memory_clock_mhz * share), 1));

  gpus::TimingFigures& figures = small.figures;
  if (sms_per_gpc != 0) figures.sms_per_gpc = real(sms_per_gpc);
  figures.block_dispatch_cycles /= share;
  // Too few slices would make queues where the card has none, so there are more and slower ones.
  constexpr double kFewestSlices = 16;
  figures.l2_slices =
      2 * std::ceil(std::max(figures.l2_slices * share, std::min(figures.l2_slices, kFewestSlices)) / 2);
  const double slowdown = figures.l2_slices / (machine.figures.l2_slices * share);
  figures.l2_read_cycles *= slowdown;
  figures.l2_write_cycles *= slowdown;
  // Atomics that all blocks aim at the same few slices take no less on a larger GPU.
  const double atomic_slowdown =
      std::min(atomic_spread, figures.l2_slices) / (std::min(atomic_spread, machine.figures.l2_slices) * share);
  for (double* cycles : {&figures.atomic_cycles, &figures.atomic_float_cycles, &figures.atomic_forward_cycles})
    *cycles *= atomic_slowdown;
  return small;
}

u64 with_cut_instructions(const Sample& sample) {
  u64 count = 0;
  for (const ClusterRecording& cluster : sample.clusters) {
    for (const WarpRecording& warp : cluster.warps) count += warp.kept + warp.cut;
  }
  return count;
}

}  // namespace

Extrapolation extrapolate(const TimedGpu& machine, const hooks::LaunchInfo& launch, Sample sample, double work,
                          const RecentPages& recent) {
  const u64 grid = launch.grid.count(), cluster = launch.cluster.count(), all_sms = machine.gpu.sm_count;
  const u64 blocks = sample.clusters.size() * cluster;
  const u64 blocks_on_sm = divide_up(grid, all_sms);  // Of the busiest, which decides when the launch ends.

  // Blocks that wait for each other take turns at a pace that no size of GPU changes.
  u64 sms = all_sms, sms_per_gpc = 0;
  if (blocks < grid && !sample.program.polls_memory) {
    const u64 wave = std::min<u64>(sample.blocks_per_sm, blocks_on_sm);
    const u64 waves = std::min<u64>(kSteadyWaves * sample.blocks_per_sm, blocks_on_sm);
    const u64 depth = blocks / waves >= whole_cycles(machine.figures.sms_per_gpc) / 2 ? waves : wave;
    sms = std::clamp(round_down(blocks / depth, cluster), cluster, std::max(all_sms, cluster));
    if (sms < all_sms) {
      sms_per_gpc = sms_per_gpc_among(machine, sms, cluster);
      if (sms_per_gpc != 0) sms = round_down(sms, 2 * sms_per_gpc);
      sample.clusters.resize(std::clamp<u64>(sms * depth / cluster, 1, sample.clusters.size()));
    }
  }

  const auto kept = real(sample.instructions()), replayed_blocks = real(sample.clusters.size() * cluster);
  const double for_each_block = real(with_cut_instructions(sample)) / replayed_blocks * work;
  const double scale = for_each_block * real(grid) / kept;
  const Sample::Footprint footprint = sample.footprint(scale);
  const double capacity = real(MemorySystem::capacity_in_lines(machine));
  const bool fits = footprint.lines <= capacity;
  TimedGpu small = miniature_of(machine, low_word(sms), sms_per_gpc, sample.atomic_spread());
  // A few blocks need more than their share of L2 and DRAM for data that they have in common with the rest.
  if (fits) small.gpu.l2_kib = machine.gpu.l2_kib;
  const double sharing = std::max(footprint.sample_lines * scale / std::max(footprint.lines, 1.0), 1.0);
  small.gpu.memory_clock_mhz =
      low_word(whole_cycles(std::min<double>(small.gpu.memory_clock_mhz * sharing, machine.gpu.memory_clock_mhz)));
  Chip chip(small, real(all_sms * FloorPlan(small).gpcs()) / real(sms * FloorPlan(machine).gpcs()));
  const Caches caches = fits ? Caches::kWarm : blocks < grid ? Caches::kFull : Caches::kEmpty;
  // Data that many blocks share is in L2 for all but the first of them.
  const ReplayResult replay = sample.replay(chip, launch, caches,
                                            {.recent = sharing < 2 ? &recent : nullptr,
                                             .written_back = recent.is_clean() ? 1 - capacity / footprint.lines : 1});

  const bool is_whole = blocks == grid || sample.program.polls_memory;
  const double wanted = for_each_block * real(is_whole ? grid : blocks_on_sm * sms);
  const double cycles =
      wanted >= kept ? real(replay.cycles) + replay.pace * (wanted - kept) : real(replay.cycles) * wanted / kept;
  return {cycles / (machine.cycles_per_ns() * replay.clock_share), footprint.lines * kLineBytes, replay,
          replay.busiest_share(small)};
}

}  // namespace wg::perf
