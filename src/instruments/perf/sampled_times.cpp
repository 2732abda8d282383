#include "instruments/perf/sampled_times.h"

#include "instruments/perf/caveats.h"
#include "instruments/perf/miniature.h"
#include "instruments/perf/recorder.h"
#include "records/spool.h"
#include "support/names.h"
#include "support/real.h"

namespace wg::perf {
namespace {

// In warp instructions. A sample takes whole clusters until it has the first, but always enough to fill an SM. The
// warps of that SM together are cut at the second.
constexpr u64 kSampleBudget = 1 << 20, kSmBudget = 2 << 20;
// Arguments such as a step's number make every launch distinct. Beyond so many of one shape, samples may hold only a
// share of all the instructions that have run.
constexpr size_t kFreeSamples = 12, kMostSamples = 4096;
constexpr u64 kInstructionsForEachSampled = 128;

}  // namespace

class SampledTimes::Sampler final : public hooks::Sampler {
 public:
  Sampler(SampledTimes& times, const hooks::LaunchInfo& launch)
      : times_(times),
        launch_(launch),
        waves_(times.machine_.gpu, launch),
        least_(divide_up(std::min(waves_.size, waves_.clusters) * launch.cluster.count(), times.machine_.gpu.sm_count)),
        sample_{.blocks_per_sm = waves_.occupancy.blocks_per_sm()},
        recorder_{times.machine_, launch_, sample_.program,
                  kSmBudget / (least_ * divide_up(launch.block.count(), gpus::kWarpSize))} {}

  u32 quantum() const override { return low_word(recorder_.warp_budget); }

  std::shared_ptr<hooks::ClusterWatcher> watch() override {
    if (is_full()) return nullptr;
    if (!running_.empty() && running_.back()->has_finished()) running_.pop_back();
    const auto keep = [this](std::unique_ptr<ClusterRecording> recording, u64 /*instructions*/) {
      sample_.clusters.push_back(std::move(*recording));
    };
    running_.push_back(
        std::make_shared<ClusterRecorder>(recorder_, started_++, std::make_unique<ClusterRecording>(), keep));
    return running_.back();
  }

  // A cluster that is left after its turn is long, and is cut there, or else it waits for others, and has a few more.
  bool has_enough() override {
    constexpr u64 kRounds = 3;
    if (!is_full()) return false;
    std::erase_if(running_, [](const auto& recorder) { return recorder->has_finished(); });
    const auto is_long = [&](const auto& recorder) {
      return recorder->instructions() >= std::min(quantum(), kLongTurn);
    };
    if (!std::ranges::all_of(running_, is_long) && ++waited_ < kRounds * waves_.size) return false;
    is_cut_ = is_cut_ || !running_.empty();
    for (const std::shared_ptr<ClusterRecorder>& recorder : running_) recorder->finish(true);
    running_.clear();
    return true;
  }

  void finish(const hooks::Work& work) override {
    std::ranges::sort(sample_.clusters, {}, &ClusterRecording::first_block);
    // A warp that was still waiting for its first turn has nothing to replay.
    std::erase_if(sample_.clusters, [](const ClusterRecording& cluster) {
      return std::ranges::any_of(cluster.warps, [](const WarpRecording& warp) { return warp.runs.empty(); });
    });
    if (sample_.clusters.empty()) return;

    // Counts of instructions include the rounds of spins, which say nothing of the card's time.
    Time time{.instructions = work.warp_instructions, .scales = !sample_.program.polls, .pages = sample_.pages()};
    const double work_of_cluster =
        real(work.warp_instructions) / real(waves_.clusters) / (real(recorder_.instructions) / real(started_));
    const bool is_whole = started_ == waves_.clusters && !is_cut_;
    const Extrapolation result = extrapolate(times_.machine_, launch_, std::move(sample_),
                                             time.scales || is_cut_ ? work_of_cluster : 1, times_.recent_);
    const double longest_block = real(work.longest_block_cycles) / times_.machine_.cycles_per_ns();
    time.running_ns = std::max(result.nanoseconds, time.scales && !is_whole ? longest_block : 0);
    time.share = result.busiest_share;
    time.footprint_bytes = result.footprint_bytes;

    Shape& shape = times_.shapes_[shape_of(launch_)];
    shape.latest = &(shape.times[times_.key_of(launch_, time.pages)] = time);
    times_.sampled_instructions_ += recorder_.instructions;
    for (const std::string& caveat : caveats_of(result.replay)) times_.say_once(launch_.kernel, caveat);
  }

 private:
  static constexpr u32 kLongTurn = 1 << 15;

  bool is_full() const {
    return started_ == waves_.clusters || (started_ >= least_ && recorder_.instructions >= kSampleBudget);
  }

  SampledTimes& times_;
  hooks::LaunchInfo launch_;
  Waves waves_;
  u64 least_;  // The blocks that an SM holds at once.
  Sample sample_;
  LaunchRecorder recorder_;
  std::vector<std::shared_ptr<ClusterRecorder>> running_;
  u64 started_ = 0, waited_ = 0;  // Clusters, and turns since the last of them started.
  bool is_cut_ = false;
};

u64 SampledTimes::shape_of(const hooks::LaunchInfo& launch) {
  u64 hash = 0;
  for (const Dim3& size : {launch.grid, launch.block, launch.cluster})
    hash = scramble(scramble(hash + join(size.x, size.y)) + size.z);
  for (const u64 part : {u64{launch.shared_bytes}, u64{launch.entry}, address_of(launch.cubin.data())})
    hash = scramble(hash + part);
  return hash;
}

SampledTimes::Key SampledTimes::key_of(const hooks::LaunchInfo& launch, const std::vector<u32>& pages) const {
  const auto held = static_cast<size_t>(std::ranges::count_if(pages, [&](u32 page) { return recent_.holds(page); }));
  return {launch.timed_arguments.value_or(0), 3 * held / std::max<size_t>(pages.size(), 1), recent_.is_clean()};
}

std::unique_ptr<hooks::Sampler> SampledTimes::sample(const hooks::LaunchInfo& launch) {
  if (cold_) recent_.clear();
  if (const auto shape = shapes_.find(shape_of(launch)); shape != shapes_.end()) {
    const auto& times = shape->second.times;
    const bool is_spent =
        times.size() >= kMostSamples ||
        (times.size() >= kFreeSamples && sampled_instructions_ * kInstructionsForEachSampled > instructions_);
    if (is_spent || times.contains(key_of(launch, shape->second.latest->pages))) return nullptr;
  }
  return std::make_unique<Sampler>(*this, launch);
}

void SampledTimes::say_once(std::string_view kernel, const std::string& caveat) {
  if (!said_.insert(std::string(kernel) + caveat).second) return;
  records::append(records::Record::Kind::kNotice,
                  {text("the time that events give for {} is rough", name_in_message(kernel)), caveat,
                   "measure it on a card before you rely on it"});
}

std::optional<hooks::Demand> SampledTimes::demand_of(const hooks::LaunchInfo& launch, const hooks::Work& work) {
  instructions_ += work.warp_instructions;
  const auto shape = shapes_.find(shape_of(launch));
  if (shape == shapes_.end()) return std::nullopt;
  const auto known = shape->second.times.find(key_of(launch, shape->second.latest->pages));
  const Time& time = known != shape->second.times.end() ? known->second : *shape->second.latest;
  const double scale = time.scales ? real(work.warp_instructions) / real(std::max<u64>(time.instructions, 1)) : 1;
  recent_.note(time.pages, whole_cycles(time.footprint_bytes * scale));
  return hooks::Demand{whole_cycles(machine_.figures.launch_ns + time.running_ns * scale), time.share};
}

}  // namespace wg::perf
