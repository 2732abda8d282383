// A piece of queued work, and the bytes of an allocation that it read or wrote.
#pragma once

#include "instruments/check/host/host_threads.h"
#include "instruments/check/process/sites.h"
#include "machine/hooks/driver_watcher.h"
#include "support/runs.h"

namespace wg::check {

// What is ordered before some work. Pieces of work are numbered as they are queued.
struct Clock {
  u64 host = 0;                 // All that the host knew to be done when it queued the work of this number.
  std::map<u32, u64> channels;  // And each channel's pieces of work up to a number.

  void join(const Clock& other) {
    host = std::max(host, other.host);
    for (const auto& [channel, work] : other.channels) channels[channel] = std::max(channels[channel], work);
  }
};

struct QueuedWork : hooks::Operation {
  u64 id = 0;
  StackId stack = 0;
  HostMoment queued;
  Clock clock;
  std::string kernel_name;
  bool is_due = false;  // Its channel has got to it.

  // Of a dependent launch, the earliest kernel of its channel that may still be running as it starts. Otherwise 0.
  u64 overlaps_from = 0;
  bool waits_before_trigger = false, fences_before_trigger = false;

  bool has_fenced_for_host = false;
  bool talks_to_host = false;  // By a flag, so the host may know more of its progress than the driver has told.

  // The first GPU is named only if that is asked for.
  std::string stream_name(bool with_gpu = false) const;
  // The work as one side of a finding, at one of its instructions if it is a kernel.
  Party party(const Findings& findings, std::string action, const Site* site = nullptr) const;
};

struct Footprint {
  std::shared_ptr<QueuedWork> work;
  const Site* site = nullptr;  // Null unless the work is a kernel.
  bool writes = false, is_strong = false;
  Runs runs;
  // One thread that had a part in it, and where.
  u64 witness_address = 0;
  Dim3 witness_block, witness_thread;
  bool is_hidden_from_host = false;  // Its race with the host has been reported.
};

}  // namespace wg::check
