// Follows one stand-in for a library's routine: its bounds, what it reads undefined, and the bytes that it touches.
#pragma once

#include "instruments/check/process/process.h"
#include "machine/hooks/operation_watcher.h"
#include "machine/hooks/stand_in.h"

namespace wg::check {

class StandInCheck final : public hooks::TransferWatcher {
 public:
  StandInCheck(Process& process, std::shared_ptr<QueuedWork> work) : process_(process), work_(std::move(work)) {}

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }
  void fetched(const hooks::Entry& entry) override;
  void stand_in_reached(const hooks::Lines& lines) override;
  void stand_in_booked(bool is_complete, const hooks::Booking& booking) override;

 private:
  struct Touched {
    std::vector<Run> runs;
    size_t tidy_runs = 0;
  };

  // What it has read and written of each allocation that is still live.
  std::vector<std::pair<std::shared_ptr<Allocation>, Footprint>> footprints();
  static Runs tidied(std::vector<Run>& runs);
  void note(const std::shared_ptr<Allocation>& allocation, bool written, Run run);
  void insist_on_defined(const Allocation& allocation, const hooks::Lines& lines, Run run);
  Party party_of(const hooks::Lines& lines) const;
  void report(records::Finding finding, const hooks::Lines& lines);

  Process& process_;
  std::shared_ptr<QueuedWork> work_;
  std::map<u64, std::pair<std::shared_ptr<Allocation>, std::array<Touched, 2>>> touched_;  // Reads, then writes.
};

}  // namespace wg::check
