// Follows a launch turn by turn, and learns all that each turn takes from outside its cluster, so that it can be run
// again. Unlike a watcher it costs almost nothing: it sees ranges and not lanes, and only the instructions that it
// wants.
#pragma once

#include <optional>

#include "machine/hooks/cluster_watcher.h"

namespace wg::sm {

class Cluster;
struct Fault;

// The launch runs on one thread at a time. Of a watcher's calls it gets `before` and `after`, which come after the
// watchers' own, `reached` and `allocated`.
class Follower : public hooks::ClusterWatcher {
 public:
  // `fault` is null unless one has ended the turn.
  virtual void begin_turn(const Cluster& /*cluster*/) {}
  virtual void end_turn(const Cluster& /*cluster*/, bool /*has_finished*/, const Fault* /*fault*/) {}

  // Some of this global memory, which the host has at `data`, is about to be read or written.
  virtual void reaching(hooks::AccessKind /*kind*/, u64 /*address*/, u64 /*bytes*/, const u8* /*data*/) {}
  // What cluster launch control has answered.
  virtual void cancelled(std::optional<u64> /*cluster*/) {}
  // Whether the threads that are at a trap go on, as they do on a card that has a trap handler.
  virtual bool handles_trap() { return false; }

  // A byte for each instruction of the module. Only where it is 0 are `before` and `after` called.
  const u8* passed_over = nullptr;
};

}  // namespace wg::sm
