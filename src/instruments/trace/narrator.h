// Tells the story of one launch, for `warpglass explain`.
#pragma once

#include "code/binary/image.h"
#include "instruments/perf/cycle_model.h"
#include "machine/hooks/operation.h"
#include "records/selection.h"
#include "records/sink.h"
#include "records/story.h"

namespace wg::trace {

class FirstLoad;

// It is given each stage of its launch in turn.
class Story {
 public:
  Story(records::Sink& sink, records::LaunchStory beginning, u64 number, u32 device);

  void start(const hooks::LaunchInfo& launch, const hooks::Entry& entry);
  // For the first cluster.
  std::shared_ptr<hooks::ClusterWatcher> first_load() const;
  void predicted(const perf::TimedLaunch& timed);
  void booked(const hooks::Booking& booking);
  void released(u64 semaphore, u64 value);

 private:
  void follow_load(const perf::LaunchModel& model);

  records::Sink& sink_;
  records::LaunchStory story_;
  u64 number_;
  u32 device_;
  std::shared_ptr<FirstLoad> first_load_;
};

// Remembers where the process's kernels came from, and chooses the launch. Its calls need the driver's lock.
class Narrator {
 public:
  Narrator(const records::Selection& selection, records::Sink& sink) : selector_(selection), sink_(sink) {}

  void note_stub(std::string_view kernel, u64 stub) { stubs_.try_emplace(std::string(kernel), stub); }
  void note_origin(std::span<const binary::Image> images, const binary::Image& chosen, std::string_view file,
                   std::string_view cubin);

  // For each launch, as it is queued. Null unless it is the one.
  std::unique_ptr<Story> choose(const hooks::LaunchFacts& facts, u32 sm, u32 context, u32 device);
  bool has_chosen() const { return has_chosen_; }

 private:
  struct Origin {
    std::string file, ptx;
    std::vector<records::ImageNote> images;
    std::vector<binary::Image> targets;  // Without their bytes.
  };

  records::Selector selector_;
  records::Sink& sink_;
  bool has_chosen_ = false;
  std::map<std::string, u64> stubs_;
  std::map<size_t, Origin> origins_;  // By the hash of the cubin.
};

}  // namespace wg::trace
