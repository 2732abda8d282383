// Times one launch: it decides which clusters are replayed, and extends the replay's result to the rest.
#pragma once

#include <optional>

#include "instruments/perf/recorder.h"
#include "instruments/perf/replay.h"
#include "machine/gpus/occupancy.h"

namespace wg::perf {

// In warp instructions.
struct Budget {
  u64 in_full = 16 << 20;  // Beyond this, one wave in `wave_stride` is replayed.
  u64 wave_stride = 16;
  u64 resident = 48 << 20;  // For all warps that are resident at once, counting their addresses too.
};

struct Prediction {
  ReplayResult replay;
  double cycles = 0;  // Of the whole launch, without its fixed overhead.
  double nanoseconds = 0;
  double scale = 1;  // From what was replayed to the whole launch.
};

class LaunchModel {
 public:
  // `chip` is called when the first cluster has finished, and what it gives must be this model's until `finish`.
  LaunchModel(const TimedGpu& machine, const hooks::LaunchInfo& launch, std::function<Chip&()> chip,
              const Budget& budget = {});

  std::shared_ptr<hooks::ClusterWatcher> watch(u64 cluster);
  Prediction finish();

  const Traffic& traffic() const { return recorder_.traffic; }

  const hooks::LaunchInfo& launch() const { return launch_; }
  const ExecutedCode& program() const { return program_; }
  const gpus::Occupancy& occupancy() const { return occupancy_; }
  const Stage* stage() const { return replay_ ? &replay_->stage() : nullptr; }
  bool is_complete() const { return finished_ == clusters_; }

 private:
  bool wants(u64 cluster);
  std::unique_ptr<ClusterRecording> fresh_recording();
  void cluster_finished(std::unique_ptr<ClusterRecording> recording, u64 instructions);

  const TimedGpu& machine_;
  hooks::LaunchInfo launch_;
  std::function<Chip&()> chip_;
  Budget budget_;
  gpus::Occupancy occupancy_;
  u64 clusters_, wave_;  // In clusters.
  ExecutedCode program_;
  LaunchRecorder recorder_;
  std::vector<std::unique_ptr<ClusterRecording>> spare_;  // Those that have been replayed.

  std::optional<Replay> replay_;

  u64 finished_ = 0;
  u64 sampled_instructions_ = 0, skipped_instructions_ = 0;  // The first includes what was cut.
  u64 decided_wave_ = 0;
  bool wave_is_wanted_ = true;
};

}  // namespace wg::perf
