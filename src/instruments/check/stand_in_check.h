// Follows one stand-in for a library's routine: its bounds, what it reads undefined, and the bytes that it touches.
#pragma once

#include "instruments/check/launch_state.h"
#include "machine/hooks/stand_in.h"

namespace wg::check {

class StandInCheck {
 public:
  StandInCheck(Process& process, std::shared_ptr<Task> task) : process_(process), task_(std::move(task)) {}

  const Task& task() const { return *task_; }
  void reached(const hooks::Lines& lines);
  // What it has read and written of each allocation that is still live.
  std::vector<std::pair<std::shared_ptr<Allocation>, Footprint>> footprints();

 private:
  struct Touched {
    std::vector<Run> runs;
    size_t tidy_runs = 0;
  };

  static Runs tidied(std::vector<Run>& runs);
  void note(const std::shared_ptr<Allocation>& allocation, bool written, Run run);
  void insist_on_defined(const Allocation& allocation, const hooks::Lines& lines, Run run);
  Party party_of(const hooks::Lines& lines) const;
  void report(records::Finding finding, const hooks::Lines& lines);

  Process& process_;
  std::shared_ptr<Task> task_;
  std::map<u64, std::pair<std::shared_ptr<Allocation>, std::array<Touched, 2>>> touched_;  // Reads, then writes.
};

}  // namespace wg::check
