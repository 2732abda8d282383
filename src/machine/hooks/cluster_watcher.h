// Watches the blocks of one cluster, which is a single block in most launches.
#pragma once

#include <memory>

#include "machine/hooks/dispatch.h"
#include "machine/hooks/tensor_work.h"

namespace wg::hooks {

// Memory that no address operand names: a texel, or a range of a bulk copy.
struct Reach {
  Space space = Space::kGlobal;
  AccessKind kind = AccessKind::kLoad;
  unsigned thread = 0;
  u64 address = 0;  // A shared one has the rank of its block above its low 24 bits.
  u32 bytes = 0;
};

// An arrival or a delivery of bytes may complete a phase. A test passes if the phase is not the one that it names.
enum class MbarrierEvent : u8 { kChanged, kCompleted, kPassed, kFailed };

// Bytes that a bulk copy has moved. Each end has been told as a Reach, and has an address of that form.
struct Moved {
  Space to_space = Space::kShared, from_space = Space::kGlobal;
  u64 to = 0, from = 0;
  u32 bytes = 0;
};

// A cluster runs on one thread at a time, so these calls never overlap and need no lock. Each warp's instructions
// arrive in program order. A watcher changes no result.
class ClusterWatcher {
 public:
  virtual ~ClusterWatcher() = default;

  // Called first, so that a checker can describe an access that is about to fault.
  virtual void before(const Dispatch& /*dispatch*/) {}
  virtual void after(const Dispatch& /*dispatch*/) {}

  // These come while the instruction runs. `address` is a shared one, as in Reach.
  virtual void reached(const Dispatch& /*dispatch*/, const Reach& /*reach*/) {}
  virtual void moved(const Dispatch& /*dispatch*/, const Moved& /*moved*/) {}
  virtual void mbarrier_used(const Dispatch& /*dispatch*/, unsigned /*warp*/, u32 /*address*/,
                             MbarrierEvent /*event*/) {}
  virtual void tensor_work(const Dispatch& /*dispatch*/, unsigned /*warp*/, const TensorWork& /*work*/) {}
  virtual void printing(const Dispatch& /*dispatch*/, unsigned /*thread*/, std::string_view /*message*/) {}
  // A thread's malloc or new took these bytes of the heap, which another may have used before.
  virtual void allocated(u64 /*address*/, u64 /*bytes*/) {}
  virtual void freed(u64 /*address*/) {}
  virtual void barrier_released(u32 /*rank*/, u32 /*barrier*/, u32 /*warps*/) {}
  virtual void cluster_barrier_released() {}

  // In a deadlock, before the fault: one thread for each place where threads wait, and what they wait for.
  virtual void stuck(u32 /*rank*/, unsigned /*thread*/, u32 /*pc*/, std::string_view /*wait*/) {}

  // The last call. Those for the clusters of one launch never overlap, so this is where to merge. A cluster is not
  // complete if its launch was cut short.
  virtual void finish(bool /*is_complete*/) {}
};

// A watcher that keeps nothing for each cluster may serve all those of its launch.
using ClusterWatchers = std::vector<std::shared_ptr<ClusterWatcher>>;

}  // namespace wg::hooks
