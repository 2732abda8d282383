#include "instruments/trace/narrator.h"

#include "code/binary/cubin.h"
#include "instruments/perf/metrics.h"
#include "instruments/trace/pushbuffer_text.h"

namespace wg::trace {

// The model follows the first warp's first load from global memory. This keeps that load's lanes.
class FirstLoad final : public hooks::ClusterWatcher {
 public:
  void before(const hooks::Dispatch& dispatch) override {
    if (lanes != 0 || dispatch.rank() != 0 || !bit(dispatch.warps(), 0)) return;
    const std::vector<hooks::Effects::Access>& accesses = dispatch.effects().accesses;
    const u32 executing = dispatch.executing_lanes(0);
    if (accesses.empty() || accesses.back().kind != hooks::AccessKind::kLoad || executing == 0) return;

    dispatch.addresses(0, accesses.size() - 1, addresses);
    hooks::Space space = accesses.back().space;
    if (space == hooks::Space::kGeneric) space = dispatch.space_of(addresses[lowest_bit(executing)]);
    if (space != hooks::Space::kGlobal) return;
    lanes = executing;
    pc = dispatch.pc();
    bytes = accesses.back().bytes;
  }

  u32 lanes = 0, pc = 0, bytes = 0;
  perf::LaneAddresses addresses{};
};

Story::Story(records::Sink& sink, records::LaunchStory beginning, u64 number, u32 device)
    : sink_(sink),
      story_(std::move(beginning)),
      number_(number),
      device_(device),
      first_load_(std::make_shared<FirstLoad>()) {}

void Story::start(const hooks::LaunchInfo& launch, const hooks::Entry& entry) {
  story_.constants.assign(launch.constants.begin(), launch.constants.end());
  story_.channel = launch.channel;
  story_.entry_index = entry.index;
  story_.entry = entry.raw;
  story_.pushbuffer = address_of(entry.words.data());
  story_.pushbuffer_words = low_word(entry.words.size());
  story_.submitted = entry.submitted;
  decode_pushbuffer(entry.words, story_);
}

std::shared_ptr<hooks::ClusterWatcher> Story::first_load() const { return first_load_; }

void Story::predicted(const perf::TimedLaunch& timed) {
  records::LaunchProfile& profile = story_.profile;
  profile = perf::profile_of(timed.machine(), timed.model(), timed.prediction());
  profile.number = number_;
  profile.device = device_;
  profile.cubin = sink_.keep(timed.model().launch().cubin);
  perf::add_instructions(timed.model(), timed.prediction(), profile);
  for (const perf::Placement& placement : timed.prediction().replay.placements)
    story_.placements.push_back({placement.block, placement.sm, placement.start, placement.end});
  story_.load_bytes = first_load_->bytes;
  if (timed.model().stage() != nullptr) follow_load(timed.model());
}

void Story::follow_load(const perf::LaunchModel& model) {
  const auto& load = model.stage()->first_load;
  for (u32 pc = model.program().first(); pc < load.pc; ++pc)
    story_.load_instruction += model.program().knows(pc) ? 1 : 0;
  story_.load_cycle = low_word(load.issued);

  const u32 lanes = first_load_->pc == load.pc ? first_load_->lanes : 0;
  const perf::LaneAddresses& addresses = first_load_->addresses;
  for (const unsigned lane : SetBits(lanes)) story_.load_addresses.push_back(addresses[lane]);
  for (const auto& [request, missed_l1, answer] : load.lines) {
    records::LineJourney line{.address = request.line * u64{perf::kLineBytes},
                              .sectors = static_cast<u8>(request.sectors),
                              .missed_l1 = missed_l1,
                              .missed_l2 = answer.missed,
                              .is_far = answer.is_far,
                              .slice = answer.slice,
                              .cycles = low_word(answer.done - model.stage()->start - load.issued)};
    for (const unsigned lane : SetBits(lanes))
      line.lanes |= u32{addresses[lane] / perf::kLineBytes == request.line} << lane;
    story_.load_lines.push_back(line);
  }
}

// The story is written here too, as a launch that faults releases nothing. The later copy replaces this one.
void Story::booked(const hooks::Booking& booking) {
  story_.start = booking.start;
  story_.end = booking.end;
  sink_.put(story_);
}

void Story::released(u64 semaphore, u64 value) {
  story_.semaphore = semaphore;
  story_.semaphore_value = value;
  sink_.put(story_);
}

void Narrator::note_origin(std::span<const binary::Image> images, const binary::Image& chosen, std::string_view file,
                           std::string_view cubin) {
  Origin origin{.file = std::string(file)};
  for (const binary::Image& image : images) {
    const bool is_ptx = image.kind == binary::ImageKind::kPtx;
    const bool is_compressed = image.compression != binary::Compression::kNone;
    origin.images.push_back({.name = image.name(),
                             .is_ptx = is_ptx,
                             .is_compressed = is_compressed,
                             .chosen = &image == &chosen,
                             .stored_bytes = image.stored.size(),
                             .bytes = is_compressed ? image.unpacked_size : image.stored.size()});
    origin.targets.push_back({.kind = image.kind, .target = image.target, .toolkit = image.toolkit});
    if (is_ptx && (origin.ptx.empty() || &image == &chosen)) origin.ptx = sink_.keep(image.unpack());
  }
  origins_[std::hash<std::string_view>{}(cubin)] = std::move(origin);
}

std::unique_ptr<Story> Narrator::choose(const hooks::LaunchFacts& facts, u32 sm, u32 context, u32 device) {
  const std::optional<u64> number = selector_.next(facts.kernel.name);
  if (!number || has_chosen_) return nullptr;
  has_chosen_ = true;

  records::LaunchStory story{.sm = sm, .context = context};
  if (const auto stub = stubs_.find(std::string(facts.kernel.name)); stub != stubs_.end()) story.stub = stub->second;
  const auto known = origins_.find(std::hash<std::string_view>{}(facts.module.cubin));
  if (known != origins_.end()) {
    const Origin& origin = known->second;
    story.origin = origin.file;
    story.images = origin.images;
    story.ptx = origin.ptx;
    for (size_t i = 0; i < story.images.size(); ++i) story.images[i].runs = origin.targets[i].runs_on(sm);
  }
  return std::make_unique<Story>(sink_, std::move(story), *number, device);
}

}  // namespace wg::trace
