#include "instruments/perf/launch_model.h"

namespace wg::perf {
namespace {

// Waves that are always replayed: enough at the start to reach a steady state and measure it, and the tail.
constexpr u64 kFirstWaves = 4, kLastWaves = 1;
// A sampled launch runs only what is replayed. That is two waves, more while they are short, a few spread over the
// rest, and the last.
constexpr u64 kFirstSampledWaves = 2, kSpreadWaves = 8;

}  // namespace

LaunchModel::LaunchModel(const TimedGpu& machine, const hooks::LaunchInfo& launch, std::function<Chip&()> chip,
                         const Budget& budget, u32 threads)
    : machine_(machine),
      launch_(launch),
      chip_(std::move(chip)),
      budget_(budget),
      threads_(threads),
      waves_(machine.gpu, launch),
      recorder_{machine, launch_, program_, std::max<u64>(budget.resident / waves_.warps, 1)},
      sample_{.blocks_per_sm = waves_.occupancy.blocks_per_sm()} {
  recorder_.before_learning = [this] {
    if (replay_) replay_->drain();
  };
}

// Whole waves are skipped, so that blocks keep their neighbours and the last wave keeps its size.
bool LaunchModel::wants(u64 wave) {
  if (wave == decided_wave_) return wave == wanted_wave_;
  decided_wave_ = wave;
  const u64 count = divide_up(waves_.clusters, waves_.size);
  bool is_wanted = false;
  if (launch_.is_sampled) {
    const bool is_spread = wave - wanted_wave_ >= divide_up(count, kSpreadWaves);
    is_wanted = wave < kFirstSampledWaves || wave + 1 == count || program_.polls_memory ||
                replayed_instructions_ < budget_.in_full / (is_spread ? 1 : 2);
  } else {
    is_wanted = wave < kFirstWaves || wave + kLastWaves >= waves_.clusters / waves_.size ||
                replayed_instructions_ < budget_.in_full + skipped_instructions_ / budget_.wave_stride;
  }
  if (is_wanted) wanted_wave_ = wave;
  return is_wanted;
}

std::shared_ptr<hooks::ClusterWatcher> LaunchModel::watch(u64 cluster) {
  const u64 wave = cluster / waves_.size;
  const bool is_wanted = wants(wave);
  if (launch_.is_sampled && !is_wanted) return nullptr;
  const auto finished = [this, wave](std::unique_ptr<ClusterRecording> recording, u64 instructions) {
    cluster_finished(wave, std::move(recording), instructions);
  };
  std::unique_ptr<ClusterRecording> recording;
  if (is_wanted) recording = replay_ ? replay_->spare() : std::make_unique<ClusterRecording>();
  return std::make_shared<ClusterRecorder>(recorder_, cluster, std::move(recording), finished);
}

void LaunchModel::cluster_finished(u64 wave, std::unique_ptr<ClusterRecording> recording, u64 instructions) {
  if (launch_.is_sampled) work_[wave] = {work_[wave].clusters + 1, work_[wave].instructions + instructions};
  const bool fills_sample = sample_.clusters.size() % waves_.size != 0 || sample_weight_ < budget_.sample;
  (recording == nullptr ? skipped_instructions_ : replayed_instructions_) += instructions;
  if (recording == nullptr) return;
  sample_weight_ += instructions;
  for (const WarpRecording& warp : recording->warps) sample_weight_ += warp.words.size();
  if (fills_sample) sample_.add(*recording, program_, std::max<u64>(budget_.sample / waves_.warps, 1));

  if (!replay_) replay_.emplace(chip_(), launch_, waves_.occupancy.blocks_per_sm(), program_, threads_);
  replay_->add(std::move(recording));
}

// The clusters of the waves between two that ran are taken to be half-way between theirs.
u64 LaunchModel::instructions_left_out() const {
  const auto each = [](const WaveWork& work) {
    return static_cast<double>(work.instructions) / static_cast<double>(work.clusters);
  };
  double instructions = 0;
  for (auto before = work_.begin(); before != work_.end() && std::next(before) != work_.end(); ++before) {
    const auto after = std::next(before);
    const auto clusters = static_cast<double>((after->first - before->first - 1) * waves_.size);
    instructions += clusters * (each(before->second) + each(after->second)) / 2;
  }
  return whole_cycles(instructions);
}

void LaunchModel::extend_counts(double scale) {
  const auto extend = [&](auto&... counts) { ((counts = whole_cycles(static_cast<double>(counts) * scale)), ...); };
  for (u32 pc = program_.first(); pc < program_.end(); ++pc) {
    records::InstructionCounts& at = program_.line(pc).counts;
    extend(at.executed, at.threads, at.threads_predicated_on, at.requests, at.sectors, at.ideal_sectors, at.wavefronts,
           at.ideal_wavefronts);
  }
  for (auto& by_kind : recorder_.traffic.totals) {
    for (Traffic::Totals& totals : by_kind) extend(totals.requests, totals.units, totals.ideal_units);
  }
  extend(recorder_.traffic.bulk_bytes_read, recorder_.traffic.bulk_bytes_written);
}

// Skipped waves run at the steady pace of those that were replayed. Where warps were cut, the replay is a miniature of
// the launch, except that no launch ends before its longest warp.
Prediction LaunchModel::finish(bool is_complete) {
  is_complete_ = is_complete;
  Prediction prediction{.nanoseconds = machine_.figures.launch_ns};
  if (!replay_) return prediction;
  const ReplayResult& replay = prediction.replay = replay_->finish();
  const auto issued = static_cast<double>(replay.sms.issued), replayed = static_cast<double>(replayed_instructions_);
  const auto skipped = static_cast<double>(launch_.is_sampled ? instructions_left_out() : skipped_instructions_);
  if (launch_.is_sampled && skipped != 0) extend_counts(1 + skipped / replayed);
  prediction.scale = (replayed + skipped) / issued;
  prediction.cycles = std::max(static_cast<double>(replay.cycles) * replayed / issued + replay.pace * skipped,
                               static_cast<double>(replay.sms.longest_cut_warp));
  prediction.nanoseconds += prediction.cycles / (machine_.cycles_per_ns() * replay.clock_share);
  return prediction;
}

}  // namespace wg::perf
