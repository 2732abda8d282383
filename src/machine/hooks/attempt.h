// A launch that is watched in turn may first be attempted on all of the device's threads. If its watcher cannot vouch
// for the result, the launch is undone and runs in turn after all.
//
// An attempt is made on one thread too, and the device runs nothing beside it. So which of the two ways a launch takes
// need not depend on the number of threads.
#pragma once

#include "machine/hooks/cluster_watcher.h"

namespace wg::hooks {

class Attempt {
 public:
  // A cluster's watcher throws this, before the instruction has done anything that `end` could not undo.
  struct GiveUp {};

  virtual ~Attempt() = default;

  // In place of LaunchWatcher::watch, on any thread. The calls of `finish` to these watchers may overlap, and may give
  // up if their cluster is complete.
  virtual std::shared_ptr<ClusterWatcher> watch(Dim3 first_block) = 0;
  // The last call, once every cluster has been finished. Returns whether the launch stands. If it does not, global
  // memory is as it was before.
  virtual bool end(bool is_complete) = 0;
};

}  // namespace wg::hooks
