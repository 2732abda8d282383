// Which launches the card refuses, and why.
#pragma once

#include "machine/driver/commands.h"
#include "machine/driver/module.h"
#include "machine/gpus/occupancy.h"

namespace wg::driver {

struct LaunchFault {
  // The rule completes "was refused, as ...". It holds no figures, so that a loop of bad launches can be told of once.
  std::string rule;
  std::string cause, remedy;
  Status status = cudaErrorInvalidValue;
};

// Its explanation names the kernel and the rule in `what`, and has the figures in `cause`.
class RefusedLaunch : public Error {
 public:
  // The symbol is empty if the launch names no kernel.
  RefusedLaunch(std::string_view symbol, const LaunchFault& fault);
  RefusedLaunch(const Kernel& kernel, const LaunchFault& fault) : RefusedLaunch(kernel.info.name, fault) {}
};

// From the kernel's attributes as they are now.
LaunchShape shape_of(const KernelLaunch& launch);

// Whether any kernel could have this shape.
bool is_launchable(Dim3 grid, Dim3 block);
u32 largest_cluster(const KernelLaunch& launch);
u64 most_dynamic_shared_bytes(const KernelLaunch& launch);
// The share of an SM's largest shared memory that the program prefers, in percent; -1 for none.
int preferred_carveout(const Kernel& kernel);
gpus::Occupancy occupancy_of(const KernelLaunch& launch, u32 threads);

// The card checks these at different calls, for a graph's node and for a question about occupancy. Each throws
// RefusedLaunch.
void check_required_cluster(const KernelLaunch& launch);
void check_has_blocks(const KernelLaunch& launch);
void check_has_threads(const KernelLaunch& launch);
void check_extents(const KernelLaunch& launch);
void check_cluster_has_blocks(const KernelLaunch& launch);
void check_whole_clusters(const KernelLaunch& launch);
void check_shared_memory(const KernelLaunch& launch);
// Those and the rules for clusters and cooperative grids, in the card's order.
void check_configuration(const KernelLaunch& launch);
// In a graph, a kernel that must be given a cluster runs without one.
void check_has_cluster(const KernelLaunch& launch);
// Whether the GPU has room for it. In a graph, this waits for the instance.
void check_resources(const KernelLaunch& launch);

}  // namespace wg::driver
