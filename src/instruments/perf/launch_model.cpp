#include "instruments/perf/launch_model.h"

namespace wg::perf {
namespace {

// Waves that are always replayed: enough at the start to reach a steady state and measure it, and the tail.
constexpr u64 kFirstWaves = 4, kLastWaves = 1;

gpus::Occupancy occupancy_of(const gpus::Gpu& gpu, const hooks::LaunchInfo& launch) {
  const u32 shared = launch.shared_bytes - std::min(launch.shared_bytes, gpu.reserved_shared_per_block());
  return gpus::occupancy(gpu, {low_word(launch.block.count()), launch.registers, shared, launch.barriers});
}

}  // namespace

LaunchModel::LaunchModel(const Machine& machine, const hooks::LaunchInfo& launch, std::function<Chip&()> chip,
                         const Budget& budget)
    : machine_(machine),
      launch_(launch),
      chip_(std::move(chip)),
      budget_(budget),
      occupancy_(occupancy_of(machine.gpu, launch)),
      clusters_(launch.grid.count() / launch.cluster.count()),
      wave_(std::max<u64>(u64{occupancy_.blocks_per_sm()} * machine.gpu.sm_count / launch.cluster.count(), 1)),
      recorder_(machine, launch, program_,
                std::max<u64>(budget.resident / (std::min(wave_, clusters_) * launch.cluster.count() *
                                                 divide_up(launch.block.count(), gpus::kWarpSize)),
                              1),
                [this](u64 cluster) { return wants(cluster); }) {}

// Whole waves are skipped, so that blocks keep their neighbours and the last wave keeps its size.
bool LaunchModel::wants(u64 cluster) {
  const u64 wave = cluster / wave_;
  if (wave < kFirstWaves || wave + kLastWaves >= clusters_ / wave_) return true;
  if (std::exchange(decided_wave_, wave) != wave)
    wave_is_wanted_ = sampled_instructions_ < budget_.in_full + skipped_instructions_ / budget_.wave_stride;
  return wave_is_wanted_;
}

void LaunchModel::cluster_finished(Dim3 first_block) {
  Recorder::Finished finished = recorder_.finish_cluster(first_block);
  ++finished_;
  (finished.recording == nullptr ? skipped_instructions_ : sampled_instructions_) += finished.instructions;
  if (finished.recording == nullptr) return;
  if (!replay_) {
    replay_.emplace(chip_(), launch_, occupancy_.blocks_per_sm(), program_,
                    [this](std::unique_ptr<ClusterRecording> used) { recorder_.recycle(std::move(used)); });
  }
  replay_->add(std::move(finished.recording));
}

// Skipped waves run at the steady pace of those that were replayed. Where warps were cut, the replay is a miniature of
// the launch, except that no launch ends before its longest warp.
Prediction LaunchModel::finish() {
  Prediction prediction{.nanoseconds = machine_.figures.launch_ns};
  if (!replay_) return prediction;
  const ReplayResult& replay = prediction.replay = replay_->finish();
  const auto issued = static_cast<double>(replay.issued), cycles = static_cast<double>(replay.cycles);
  const double pace =
      replay.steady_cycles_per_instruction != 0 ? replay.steady_cycles_per_instruction : cycles / issued;
  prediction.scale = static_cast<double>(sampled_instructions_ + skipped_instructions_) / issued;
  prediction.cycles = std::max(
      cycles * static_cast<double>(sampled_instructions_) / issued + pace * static_cast<double>(skipped_instructions_),
      static_cast<double>(replay.longest_cut_warp));
  prediction.nanoseconds += prediction.cycles / (machine_.cycles_per_ns() * replay.clock_share);
  return prediction;
}

}  // namespace wg::perf
