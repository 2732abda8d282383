// Watches all the work of one device, chosen or not, for what it leaves where the host can read it.
#pragma once

#include <set>

#include "instruments/capture/footprint.h"
#include "instruments/capture/journal.h"
#include "instruments/capture/print_log.h"
#include "machine/hooks/stand_in.h"

namespace wg::capture {

// Each call may throw Stop.
class ResultCapture {
 public:
  void launch_started(const hooks::LaunchInfo& launch);
  void before(const hooks::Dispatch& dispatch);
  void reached(const hooks::LaunchInfo& launch, hooks::AccessKind kind, u64 address, u32 bytes);
  // `record` is null for a launch that was not chosen.
  void launch_finished(const hooks::LaunchInfo& launch, const records::CapturedLaunch* record);

  // One line of a copy, or of a fill if `from` is 0.
  void copied(u32 channel, u64 to, u64 from, u64 bytes);
  void copy_finished(u32 channel);
  void stand_in_reached(u32 channel, const hooks::Lines& lines);
  void stand_in_finished(u32 channel, std::string_view routine);
  // Comes before the value is stored.
  void released(u32 channel, u64 semaphore, u64 value);

 private:
  // A channel does one piece at a time.
  struct Work {
    explicit Work(const Queued& queued);

    void write(u64 address, u64 bytes);

    records::Request request;
    Submission submission;
    Footprint in_place;
    Extent latest;        // The allocation that it last wrote.
    std::set<u64> begun;  // The ids of those on the host that it has written.
    std::optional<records::Fetch> fetch;
    records::Delivery fetched;
    std::vector<hooks::Lines> operands;  // That a stand-in writes.
    PrintLog log;
  };

  Work& work_of(u32 channel);
  void finish(u32 channel);

  Journal& journal_ = Journal::of_process();
  std::map<u32, Work> by_channel_;
  std::pair<u32, Work*> latest_{};
};

// A stand-in has given the host a value through a pointer. Throws Stop.
void note_returned(const Queued& work, std::string_view routine, std::string_view type, u64 address, u64 bytes);

}  // namespace wg::capture
