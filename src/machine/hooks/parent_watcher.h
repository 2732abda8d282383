// Dynamic parallelism: watches what a grid asks of the device runtime.
#pragma once

#include "machine/hooks/operation.h"
#include "machine/hooks/operation_watcher.h"

namespace wg::hooks {

// A launch, copy or fill that a thread has queued.
struct Child {
  Operation operation;  // Only its kind and its bytes.
  u32 thread = 0;       // In the block that is running.

  // These count among the children of one grid. A child comes after those that it names, with all their descendants.
  u64 number = 0, stream = 0;
  std::vector<u64> after;
  // It comes after its parent, and after all its siblings but later tails.
  bool is_tail = false;
};

// The calls come while the thread's instruction runs, and never overlap each other. A child's watcher may ask for no
// closer sight than its parent's. It is `fetched` as it starts, and `ended` once its own children have, but for tails.
class ParentWatcher {
 public:
  virtual std::unique_ptr<LaunchWatcher> watch_child(const Child& child, const LaunchFacts& facts) = 0;
  virtual std::unique_ptr<TransferWatcher> watch_child_transfer(const Child& /*child*/) { return nullptr; }

  // The runtime has given a thread its result, and has stored through one of its pointers.
  virtual void answered(u32 /*thread*/) {}
  virtual void stored(const Reach& /*reach*/) {}
  // These bytes have become a buffer for a launch's arguments, and another thread may have used them before.
  virtual void lent(u64 /*address*/, u64 /*bytes*/) {}

 protected:
  ~ParentWatcher() = default;
};

}  // namespace wg::hooks
