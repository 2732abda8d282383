// Watches one launch for its inputs and outputs.
#pragma once

#include <set>

#include "instruments/capture/element_guess.h"

namespace wg::capture {

// One launch's share of an observer's calls.
class LaunchWatcher {
 public:
  virtual ~LaunchWatcher() = default;

  virtual void before(const hooks::Dispatch& dispatch) = 0;
  virtual void after(const hooks::Dispatch& /*dispatch*/) {}
  virtual void reached(Dim3 block, unsigned thread, hooks::AccessKind kind, u64 address, u32 bytes) = 0;
  // Writes what it found to the spool. `record` has what is known from elsewhere.
  virtual void finish(records::CapturedLaunch& record) = 0;
};

class LaunchCapture final : public LaunchWatcher {
 public:
  LaunchCapture(const hooks::LaunchInfo& launch, Submission submission);

  void before(const hooks::Dispatch& dispatch) override;
  void reached(Dim3 block, unsigned thread, hooks::AccessKind kind, u64 address, u32 bytes) override;
  void finish(records::CapturedLaunch& record) override;

 private:
  struct Line {
    u64 executed = 0;
    Footprint::Hint hint;
    bool reaches_memory = false;
  };

  void learn(const hooks::Dispatch& dispatch, Line& line);

  Submission submission_;
  Footprint footprint_;
  ElementGuess guess_;
  u32 entry_;
  std::vector<Line> lines_;            // From the kernel's entry on.
  std::map<u32, Line> earlier_lines_;  // Of functions that stand before it.
  u32 kernel_lines_ = 0;
  std::set<u32> used_words_;  // Offsets into the parameters.
  bool reached_shared_ = false;
};

}  // namespace wg::capture
