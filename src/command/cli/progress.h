// Long work shows its progress on a terminal: the program's while one runs, and otherwise the command's own.
#pragma once

#include <chrono>

#include "command/cli/terminal.h"
#include "support/files.h"

namespace wg::cli {

// Shows a kernel once it has run for a second, and shorter operations once they have kept coming for two.
class ProgramProgress {
 public:
  explicit ProgramProgress(Path spool) : spool_(std::move(spool)) {}

  void update();
  void clear() { line_.clear(); }

 private:
  using Moment = std::chrono::steady_clock::time_point;

  Path spool_;
  PassingLine line_{PassingLine::Place::kLastRow};
  u64 launch_ = 0, operations_ = 0;
  Moment launch_since_, busy_since_, last_busy_;
};

// While it lives, a thread shows `current_work` whenever the command has written nothing for a second. There is one.
class OwnProgress {
 public:
  OwnProgress();
  OwnProgress(const OwnProgress&) = delete;
  OwnProgress& operator=(const OwnProgress&) = delete;
  ~OwnProgress();

  // The line is gone while one of these lives, and so is the thread. Hold one to write, to fork or to wait for the
  // user.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();
  };
};

}  // namespace wg::cli
