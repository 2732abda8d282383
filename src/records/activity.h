// What each process's device is doing now, in a shared page that outlives the process.
// The command reads it to show progress, and to say what an interrupt cut short.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "support/files.h"

namespace wg::records {

struct Activity {
  std::string kernel, instruction;
  u64 launch = 0;  // Tells launches of one kernel apart.
  u64 blocks_done = 0, blocks = 0;
  Dim3 block;
  u64 offset = 0;  // Of the instruction in its function.
};

// The work of all devices so far.
struct Pace {
  u64 operations = 0;  // That have ended.
  std::string latest;  // What a busy device last began; empty if all rest.
};

struct ActivityPage;

class ActivityWriter {
 public:
  // With no spool folder, nothing is written.
  ActivityWriter();
  ActivityWriter(const ActivityWriter&) = delete;
  ActivityWriter& operator=(const ActivityWriter&) = delete;
  ~ActivityWriter();

  void publish(const Activity& activity);
  // Takes back what was published about one launch.
  void finish(u64 launch);

  // For the pace. Calls of these three must not overlap. `what` is a kernel's symbol, or a few words.
  void begin(std::string_view what);
  void count_operation();
  void rest() { begin(""); }

 private:
  std::mutex mutex_;
  ActivityPage* page_ = nullptr;
};

// The kernels that are running, or were when their process ended.
std::vector<Activity> read_activities(const Path& spool_folder);
Pace read_pace(const Path& spool_folder);

}  // namespace wg::records
