// Times one launch: it decides which clusters are replayed, and extends the replay's result to the rest.
#pragma once

#include <map>
#include <optional>

#include "instruments/perf/recorder.h"
#include "instruments/perf/replay_queue.h"
#include "instruments/perf/sample.h"

namespace wg::perf {

// In warp instructions.
struct Budget {
  u64 in_full = 16 << 20;  // Beyond this, one wave in `wave_stride` is replayed.
  u64 wave_stride = 16;
  u64 resident = 48 << 20;  // For all warps that are resident at once, counting their addresses too.
  u64 sample = 0;           // So much of its start is kept, to be replayed again.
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
              const Budget& budget = {}, u32 threads = 1);

  // Null only in a sampled launch, for a cluster that need not run.
  std::shared_ptr<hooks::ClusterWatcher> watch(u64 cluster);
  Prediction finish(bool is_complete);

  // If clusters did not run, these counts are extended to them.
  const Traffic& traffic() const { return recorder_.traffic; }
  const ExecutedCode& program() const { return program_; }

  const hooks::LaunchInfo& launch() const { return launch_; }
  const gpus::Occupancy& occupancy() const { return waves_.occupancy; }
  const Stage* stage() const { return replay_ ? &replay_->stage() : nullptr; }
  // Empty unless the budget asked for it.
  Sample sample() const { return {program_, sample_.blocks_per_sm, sample_.clusters}; }
  bool is_complete() const { return is_complete_; }

 private:
  struct WaveWork {
    u64 clusters = 0, instructions = 0;
  };

  bool wants(u64 wave);
  void cluster_finished(u64 wave, std::unique_ptr<ClusterRecording> recording, u64 instructions);
  u64 instructions_left_out() const;
  void extend_counts(double scale);

  const TimedGpu& machine_;
  hooks::LaunchInfo launch_;
  std::function<Chip&()> chip_;
  Budget budget_;
  u32 threads_;
  Waves waves_;
  alignas(64) ExecutedCode program_;  // The replay's thread reads it too.
  alignas(64) LaunchRecorder recorder_;

  std::optional<ReplayQueue> replay_;
  Sample sample_;  // Without its program.

  bool is_complete_ = false;
  u64 replayed_instructions_ = 0, skipped_instructions_ = 0;  // The first includes what was cut.
  u64 sample_weight_ = 0;                                     // The first of those, and their words.
  u64 decided_wave_ = 0, wanted_wave_ = 0;                    // The latest of each.
  std::map<u64, WaveWork> work_;                              // Of each wave that ran, in a sampled launch.
};

}  // namespace wg::perf
