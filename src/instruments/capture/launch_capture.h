// Watches one launch for its inputs and outputs.
#pragma once

#include <set>

#include "instruments/capture/element_guess.h"
#include "machine/hooks/cluster_watcher.h"

namespace wg::capture {

// It serves all the clusters of its launch.
class LaunchCapture final : public hooks::ClusterWatcher {
 public:
  LaunchCapture(const hooks::LaunchInfo& launch, Submission submission);

  void before(const hooks::Dispatch& dispatch) override;
  void reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) override;

  // Adds what it has found to what is known from elsewhere. Throws Stop.
  void complete(records::CapturedLaunch& record, const std::optional<Path>& store);

 private:
  struct Line {
    u64 executed = 0;
    BufferUses::Hint hint;
    bool reaches_memory = false;
  };

  void learn(const hooks::Dispatch& dispatch, Line& line);

  Submission submission_;
  BufferUses uses_;
  ElementGuess guess_;
  u32 entry_;
  std::vector<Line> lines_;            // From the kernel's entry on.
  std::map<u32, Line> earlier_lines_;  // Of functions that stand before it.
  u32 kernel_lines_ = 0;
  std::set<u32> used_words_;  // Offsets into the parameters.
  bool reached_shared_ = false;
};

}  // namespace wg::capture
