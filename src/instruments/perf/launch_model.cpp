#include "instruments/perf/launch_model.h"

namespace wg::perf {
namespace {

// Waves that are always replayed: enough at the start to reach a steady state and measure it, and the tail.
constexpr u64 kFirstWaves = 4, kLastWaves = 1;

gpus::Occupancy occupancy_of(const gpus::Gpu& gpu, const hooks::LaunchInfo& launch) {
  const u32 shared = launch.shared_bytes - std::min(launch.shared_bytes, gpu.reserved_shared_per_block());
  return gpus::occupancy(gpu, {low_word(launch.block.count()), launch.registers, shared, launch.barriers});
}

u64 budget_of_warp(const Budget& budget, const hooks::LaunchInfo& launch, u64 resident_clusters) {
  const u64 warps = resident_clusters * launch.cluster.count() * divide_up(launch.block.count(), gpus::kWarpSize);
  return std::max<u64>(budget.resident / warps, 1);
}

}  // namespace

LaunchModel::LaunchModel(const TimedGpu& machine, const hooks::LaunchInfo& launch, std::function<Chip&()> chip,
                         const Budget& budget)
    : machine_(machine),
      launch_(launch),
      chip_(std::move(chip)),
      budget_(budget),
      occupancy_(occupancy_of(machine.gpu, launch)),
      clusters_(launch.grid.count() / launch.cluster.count()),
      wave_(std::max<u64>(u64{occupancy_.blocks_per_sm()} * machine.gpu.sm_count / launch.cluster.count(), 1)),
      recorder_{machine, launch_, program_, budget_of_warp(budget, launch, std::min(wave_, clusters_))} {}

// Whole waves are skipped, so that blocks keep their neighbours and the last wave keeps its size.
bool LaunchModel::wants(u64 cluster) {
  const u64 wave = cluster / wave_;
  if (wave < kFirstWaves || wave + kLastWaves >= clusters_ / wave_) return true;
  if (wave != decided_wave_) {
    decided_wave_ = wave;
    wave_is_wanted_ = sampled_instructions_ < budget_.in_full + skipped_instructions_ / budget_.wave_stride;
  }
  return wave_is_wanted_;
}

std::unique_ptr<ClusterRecording> LaunchModel::fresh_recording() {
  if (spare_.empty()) return std::make_unique<ClusterRecording>();
  std::unique_ptr<ClusterRecording> last = std::move(spare_.back());
  spare_.pop_back();
  return last;
}

std::shared_ptr<hooks::ClusterWatcher> LaunchModel::watch(u64 cluster) {
  const auto finished = [this](std::unique_ptr<ClusterRecording> recording, u64 instructions) {
    cluster_finished(std::move(recording), instructions);
  };
  return std::make_shared<ClusterRecorder>(recorder_, cluster, wants(cluster) ? fresh_recording() : nullptr, finished);
}

void LaunchModel::cluster_finished(std::unique_ptr<ClusterRecording> recording, u64 instructions) {
  ++finished_;
  (recording == nullptr ? skipped_instructions_ : sampled_instructions_) += instructions;
  if (recording == nullptr) return;
  if (!replay_) {
    replay_.emplace(chip_(), launch_, occupancy_.blocks_per_sm(), program_,
                    [this](std::unique_ptr<ClusterRecording> used) { spare_.push_back(std::move(used)); });
  }
  replay_->add(std::move(recording));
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
