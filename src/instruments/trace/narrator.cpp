#include "instruments/trace/narrator.h"

#include "instruments/perf/metrics.h"
#include "instruments/trace/host_tracer.h"
#include "instruments/trace/pushbuffer_text.h"
#include "instruments/trace/tracer.h"
#include "records/packing.h"

namespace wg::trace {
namespace {

using hooks::Nanoseconds;

class Narrator final : public Tracer {
 public:
  using Tracer::Tracer;

 private:
  struct Submission {
    u32 index = 0;
    u64 entry = 0;
    std::span<const u32> words;  // The driver keeps them until the launch has ended.
    Nanoseconds time = 0;
  };

  void fetched(u32 channel, u32 index, u64 entry, std::span<const u32> words, Nanoseconds time) override {
    latest_[channel] = {index, entry, words, time};
    Tracer::fetched(channel, index, entry, words, time);
  }

  // Every launch is timed until the story is told, so that it finds the caches as they would be.
  bool selects(const hooks::LaunchInfo& launch) override {
    const std::optional<u64> number = perf::select_launch(launch.kernel);
    if (!number) return !is_told_;
    const Submission& submission = latest_[launch.channel];
    launch_ = launch.id;
    number_ = *number;
    story_ = {.sm = machine().gpu.sm,
              .constants = {launch.constants.begin(), launch.constants.end()},
              .channel = launch.channel,
              .entry_index = submission.index,
              .entry = submission.entry,
              .pushbuffer = address_of(submission.words.data()),
              .pushbuffer_words = low_word(submission.words.size()),
              .context = context(),
              .submitted = submission.time};
    tell_origin(launch.kernel, launch.cubin, *story_);
    decode_pushbuffer(submission.words, *story_);
    return true;
  }

  // The model follows the first warp's first load from global memory. This keeps that load's lanes.
  void before(const hooks::Dispatch& dispatch) override {
    Tracer::before(dispatch);
    if (dispatch.launch().id != launch_ || load_lanes_ != 0 || !bit(dispatch.warps(), 0) ||
        dispatch.block() != Dim3{0, 0, 0})
      return;
    const std::vector<hooks::Effects::Access>& accesses = dispatch.effects().accesses;
    const u32 lanes = dispatch.executing_lanes(0);
    if (accesses.empty() || accesses.back().kind != hooks::AccessKind::kLoad || lanes == 0) return;
    dispatch.addresses(0, accesses.size() - 1, load_addresses_);
    const hooks::Space space = accesses.back().space;
    if ((space == hooks::Space::kGeneric ? dispatch.space_of(load_addresses_[lowest_bit(lanes)]) : space) !=
        hooks::Space::kGlobal)
      return;
    load_lanes_ = lanes;
    load_pc_ = dispatch.pc();
    story_->load_bytes = accesses.back().bytes;
  }

  void predicted(const perf::LaunchModel& model, const perf::Prediction& prediction) override {
    if (model.launch().id != launch_) return;
    records::LaunchProfile& profile = story_->profile = perf::profile_of(machine(), model, prediction);
    profile.number = number_;
    profile.device = ordinal();
    profile.cubin = records::keep_blob(model.launch().cubin);
    perf::add_instructions(model, prediction, profile);
    for (const perf::Placement& placement : prediction.replay.placements)
      story_->placements.push_back({placement.block, placement.sm, placement.start, placement.end});
    if (model.stage() != nullptr) follow_load(model);
  }

  void follow_load(const perf::LaunchModel& model) {
    const auto& load = model.stage()->first_load;
    for (u32 pc = model.program().first(); pc < load.pc; ++pc)
      story_->load_instruction += model.program().knows(pc) ? 1 : 0;
    story_->load_cycle = low_word(load.issued);
    const u32 lanes = load_pc_ == load.pc ? load_lanes_ : 0;
    for (const unsigned lane : SetBits(lanes)) story_->load_addresses.push_back(load_addresses_[lane]);
    for (const auto& [request, missed_l1, answer] : load.lines) {
      records::LineJourney line{request.line * u64{perf::kLineBytes},
                                0,
                                static_cast<u8>(request.sectors),
                                missed_l1,
                                answer.missed,
                                answer.is_far,
                                answer.slice,
                                low_word(answer.done - model.stage()->start - load.issued)};
      for (const unsigned lane : SetBits(lanes))
        line.lanes |= u32{load_addresses_[lane] / perf::kLineBytes == request.line} << lane;
      story_->load_lines.push_back(line);
    }
  }

  // The story is written here too, as a launch that faults releases nothing. The later copy replaces this one.
  void kernel_booked(Nanoseconds ready, const hooks::KernelRun& run, const perf::Booking& booking) override {
    Tracer::kernel_booked(ready, run, booking);
    if (run.launch != launch_) return;
    story_->start = booking.start;
    story_->end = booking.end;
    is_told_ = true;
    records::append_packed(records::Topic::kLaunchStory, *story_);
  }

  void released(u32 channel, u64 semaphore, u64 value, Nanoseconds time) override {
    Tracer::released(channel, semaphore, value, time);
    if (!is_told_ || !story_ || channel != story_->channel) return;
    story_->semaphore = semaphore;
    story_->semaphore_value = value;
    records::append_packed(records::Topic::kLaunchStory, *std::exchange(story_, std::nullopt));
  }

  std::map<u32, Submission> latest_;
  std::optional<records::LaunchStory> story_;
  u64 launch_ = 0, number_ = 0;
  bool is_told_ = false;
  u32 load_lanes_ = 0, load_pc_ = 0;
  perf::LaneAddresses load_addresses_{};
};

}  // namespace

std::unique_ptr<device::Instrument> make_narrator(const gpus::Gpu& gpu, u32 ordinal) {
  return std::make_unique<Narrator>(gpu, ordinal);
}

}  // namespace wg::trace
