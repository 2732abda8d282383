// Watches one operation of a stream. It is made as the operation is queued, and travels with it to the device.
#pragma once

#include <optional>
#include <string>

#include "machine/hooks/cluster_watcher.h"
#include "machine/hooks/timing.h"

namespace wg::sm {
class Code;
class Follower;
struct Launch;
}  // namespace wg::sm

namespace wg::hooks {

class Attempt;
struct Lines;
class ParentWatcher;

// How closely an operation is watched. The closest that any of its watchers asks for holds.
enum class Sight : u8 {
  kEnds,      // Only its start and its end are told, and it runs at full speed.
  kParallel,  // All is told, on as many threads as the device has.
  kInTurn,    // All is told, on one thread at a time, and the device runs nothing beside it.
};

// A GPFIFO entry, as a channel takes it.
struct Entry {
  u32 index = 0;
  u64 raw = 0;
  std::span<const u32> words;  // The driver keeps them until their work has ended.
  Nanoseconds submitted = 0;
};

// But for those that kParallel allows, no two calls to the watchers of one device overlap.
class OperationWatcher {
 public:
  virtual ~OperationWatcher() = default;

  virtual Sight sight() const = 0;

  // An operation may take several entries. Each ends by releasing a semaphore, and this comes before the store.
  virtual void fetched(const Entry& /*entry*/) {}
  virtual void released(u64 /*semaphore*/, u64 /*value*/) {}
  // After the work of its last entry, and before another channel or the host can learn of that.
  virtual void ended() {}
};

struct LaunchEnding {
  bool is_complete = true;
  bool was_sampled = false;  // Some of its work was left out, so it has no results.
  std::string hang;          // Why it was given up, if it used its budget or could never end.
};

enum class Sampling : u8 {
  kNeedsAll,
  kAllows,
  // These two say what becomes of memory, if any of the launch's work was left out.
  kAndRestore,  // All is as it was before.
  kAndSpoil,    // So are flags and counters. What else it stored has all bits set: NaN, or -1.
};

class LaunchWatcher : public OperationWatcher {
 public:
  // A launch that takes more warp instructions, or deadlocks, is given up, and its stream goes on.
  virtual std::optional<u64> budget() const { return std::nullopt; }

  // Whether `finish` will return a Demand.
  virtual bool gives_time() const { return false; }
  // A launch is sampled if some watcher asks for that, and no other that sees more than its ends needs it whole.
  virtual Sampling sampling() const { return Sampling::kNeedsAll; }

  // Before `start`: how many threads the device has. One that watches in turn may keep so many busy for itself.
  virtual void allow_threads(u32 /*count*/) {}
  // `launch` lasts until `booked` returns.
  virtual void start(const LaunchInfo& /*launch*/) {}
  // After `start`, where the device would make one. It must last until its `end`.
  virtual Attempt* attempt() { return nullptr; }
  // Asked after `start`, for a launch that is not sampled. The first follower is used.
  virtual sm::Follower* follow(const sm::Launch& /*launch*/, const std::shared_ptr<sm::Code>& /*code*/) {
    return nullptr;
  }
  // Adds any number of watchers for a cluster that is about to run. `cluster` counts in the grid's order.
  virtual void watch(u64 /*cluster*/, Dim3 /*first_block*/, ClusterWatchers& /*watchers*/) {}
  // A watcher that has timed the launch returns what it asks of the GPU.
  virtual std::optional<Demand> finish(const LaunchEnding& /*ending*/) { return std::nullopt; }
  virtual void booked(const Booking& /*booking*/) {}

  // With null, the run stops if the kernel launches another.
  virtual ParentWatcher* as_parent() { return nullptr; }
};

// For every operation but a kernel.
class TransferWatcher : public OperationWatcher {
 public:
  // One line of a copy, or of a fill if `from` is 0.
  virtual void copied(u64 /*to*/, u64 /*from*/, u64 /*bytes*/) {}
  // Once for each entry.
  virtual void copy_booked(const CopyRun& /*copy*/, const Booking& /*booking*/) {}

  // A stand-in is about to read or write these.
  virtual void stand_in_reached(const Lines& /*lines*/) {}
  virtual void stand_in_booked(bool /*is_complete*/, const Booking& /*booking*/) {}
};

}  // namespace wg::hooks
