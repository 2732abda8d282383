#include "machine/driver/launch_rules.h"

#include "machine/driver/context.h"
#include "support/names.h"

namespace wg::driver {
namespace {

constexpr u32 kPortableCluster = 8, kLargestCluster = 16;
// Of a thread's 512 KiB of local memory, the system keeps the rest.
constexpr u32 kFrameBound = 511 * kKiB;
constexpr Dim3 kNoCluster{0, 0, 0}, kOne{1, 1, 1};

const gpus::Gpu& gpu_of(const KernelLaunch& launch) { return launch.kernel->module.context().gpu(); }

[[noreturn]] void refuse(const KernelLaunch& launch, const LaunchFault& fault) {
  throw RefusedLaunch(*launch.kernel, fault);
}

bool is_empty(Dim3 extents) { return extents.x == 0 || extents.y == 0 || extents.z == 0; }
bool fits(Dim3 extents, Dim3 limit) { return extents.x <= limit.x && extents.y <= limit.y && extents.z <= limit.z; }
bool divides(Dim3 part, Dim3 whole) {
  return !is_empty(part) && whole.x % part.x == 0 && whole.y % part.y == 0 && whole.z % part.z == 0;
}
// It saturates, so that a grid which is too large stays so.
u32 scaled(u32 extent, u32 factor) { return low_word(std::min(u64{extent} * factor, low_mask(32))); }

Diagnostic explanation_of(std::string_view symbol, const LaunchFault& fault) {
  const std::string subject = symbol.empty() ? "a launch" : text("a launch of {}", name_in_message(symbol));
  return {text("{} was refused, as {}", subject, fault.rule), fault.cause, fault.remedy};
}

void check_block(const KernelLaunch& launch) {
  const binary::KernelInfo& info = launch.kernel->info;
  const Dim3 block = shape_of(launch).block;
  if (!fits(block, gpus::kMaxBlock) || block.count() > gpus::kMaxThreadsPerBlock) {
    refuse(launch, {"its block is too large",
                    text("the block is {}, and the limits are {} and {} threads in all", to_string(block),
                         to_string(gpus::kMaxBlock), gpus::kMaxThreadsPerBlock),
                    "use smaller blocks and more of them; the grid comes first in a launch, and the block second"});
  }
  if (info.required_block && block != *info.required_block) {
    refuse(launch,
           {"its block is not the one that it was compiled for",
            text("the block is {}, and the kernel requires {}", to_string(block), to_string(*info.required_block)),
            "launch it with that block, or with (1, 1, 1), which stands for it"});
  }
  if (info.max_block && block.count() > info.max_block->count()) {
    refuse(launch, {"its block is over its launch bounds",
                    text("the block has {} threads, and the kernel was compiled for at most {}", block.count(),
                         info.max_block->count()),
                    "use a smaller block, or raise the kernel's __launch_bounds__"});
  }
}

std::string remedy_for_cluster(const KernelLaunch& launch, u64 blocks) {
  const u32 bounds = launch.kernel->info.max_cluster_blocks;
  if (bounds != 0 && blocks > bounds) return "use a smaller cluster, or raise the kernel's __launch_bounds__";
  if (blocks > kLargestCluster || launch.cluster_mode == Portability::kRequired) return "use a smaller cluster";
  return "use a smaller cluster, or set the kernel's cudaFuncAttributeNonPortableClusterSizeAllowed";
}

void check_cluster_size(const KernelLaunch& launch) {
  const std::optional<Dim3> cluster = shape_of(launch).cluster;
  if (!cluster) return;
  const u32 most = largest_cluster(launch);
  if (fits(*cluster, {most, most, most}) && cluster->count() <= most) return;
  if (!gpu_of(launch).has_clusters()) {
    refuse(launch, {"the GPU has no clusters",
                    text("the cluster is {}, and clusters need compute capability 9.0, while {} has {}.{}",
                         to_string(*cluster), gpu_of(launch).name, gpu_of(launch).major(), gpu_of(launch).minor()),
                    "launch it without a cluster, or choose another --gpu", cudaErrorInvalidClusterSize});
  }
  refuse(launch, {"its cluster is too large",
                  text("the cluster is {}, and may have at most {} blocks", to_string(*cluster), most),
                  remedy_for_cluster(launch, cluster->count()), cudaErrorInvalidClusterSize});
}

void check_preferred_cluster(const KernelLaunch& launch) {
  if (!launch.preferred_cluster) return;
  const auto [grid, block, cluster] = shape_of(launch);
  const Dim3 preferred = *launch.preferred_cluster;
  if (cluster && divides(*cluster, preferred) && divides(preferred, grid)) return;
  refuse(launch, {"its preferred cluster does not fit its shape",
                  text("the preferred cluster is {}, the cluster is {}, and the grid is {}", to_string(preferred),
                       cluster ? to_string(*cluster) : "not set", to_string(grid)),
                  "prefer a multiple of the cluster that divides the grid", cudaErrorInvalidClusterSize});
}

void check_cooperative_grid(const KernelLaunch& launch) {
  const gpus::Gpu& gpu = gpu_of(launch);
  const auto [grid, block, cluster] = shape_of(launch);
  const u32 blocks_per_sm = occupancy_of(launch, low_word(block.count())).blocks_per_sm();
  u64 room = u64{blocks_per_sm} * gpu.sm_count;
  std::string sum = text("{} on each of {} SMs", blocks_per_sm, gpu.sm_count);
  std::string call = "cudaOccupancyMaxActiveBlocksPerMultiprocessor";
  if (cluster && gpu.has_clusters()) {
    const u64 clusters = gpus::active_clusters(gpu, blocks_per_sm, low_word(cluster->count()));
    room = clusters * cluster->count();
    sum = text("{} clusters of {}", clusters, cluster->count());
    call = "cudaOccupancyMaxActiveClusters";
  }
  if (grid.count() <= room) return;
  refuse(launch, {"its cooperative grid does not fit on the GPU at once",
                  text("the grid has {} blocks, and {} holds {}: {}", grid.count(), gpu.name, room, sum),
                  text("size the grid with {}", call), cudaErrorCooperativeLaunchTooLarge});
}

bool may_have_large_cluster(const KernelLaunch& launch) {
  if (launch.cluster_mode == Portability::kUnset) return launch.kernel->allows_large_clusters;
  return launch.cluster_mode == Portability::kWaived;
}

Portability shared_mode_of(const KernelLaunch& launch) {
  return launch.shared_mode != Portability::kUnset ? launch.shared_mode : portability_of(launch.kernel->shared_mode);
}

}  // namespace

RefusedLaunch::RefusedLaunch(std::string_view symbol, const LaunchFault& fault)
    : Error(fault.status, explanation_of(symbol, fault)) {}

LaunchShape shape_of(const KernelLaunch& launch) {
  const Kernel& kernel = *launch.kernel;
  LaunchShape shape{launch.grid, launch.block, launch.cluster};
  if (!shape.cluster && kernel.cluster != kNoCluster) shape.cluster = kernel.cluster;
  if (shape.block == kOne) shape.block = kernel.info.required_block.value_or(kOne);
  if (kernel.info.blocks_are_clusters && shape.cluster) {
    const Dim3 clusters = launch.grid, size = *shape.cluster;
    shape.grid = {scaled(clusters.x, size.x), scaled(clusters.y, size.y), scaled(clusters.z, size.z)};
  }
  return shape;
}

bool is_launchable(Dim3 grid, Dim3 block) {
  if (is_empty(grid) || is_empty(block)) return false;
  return fits(grid, gpus::kMaxGrid) && fits(block, gpus::kMaxBlock) && block.count() <= gpus::kMaxThreadsPerBlock;
}

u32 largest_cluster(const KernelLaunch& launch) {
  const Kernel& kernel = *launch.kernel;
  if (!gpu_of(launch).has_clusters()) return 1;
  const u32 largest = may_have_large_cluster(launch) ? kLargestCluster : kPortableCluster;
  return kernel.info.max_cluster_blocks != 0 ? std::min(kernel.info.max_cluster_blocks, largest) : largest;
}

u64 most_dynamic_shared_bytes(const KernelLaunch& launch) {
  const Portability mode = shared_mode_of(launch);
  if (mode == Portability::kUnset) return launch.kernel->max_dynamic_shared_bytes;
  const u32 in_all =
      mode == Portability::kRequired ? gpus::kDefaultSharedPerBlock : gpu_of(launch).max_shared_per_block();
  return in_all - std::min(in_all, launch.kernel->static_shared_bytes);
}

// A carve-out wins over a cache preference, and the kernel's over the context's. The card leaves a launch's own
// carve-out out of these sums.
int preferred_carveout(const Kernel& kernel) {
  if (kernel.carveout_percent >= 0) return kernel.carveout_percent;
  const bool has_own = kernel.cache_preference != cudaFuncCachePreferNone;
  switch (has_own ? kernel.cache_preference : kernel.module.context().cache_preference) {
    case cudaFuncCachePreferL1: return 0;
    case cudaFuncCachePreferEqual: return 50;
    default: return -1;
  }
}

gpus::Occupancy occupancy_of(const KernelLaunch& launch, u32 threads) {
  const Kernel& kernel = *launch.kernel;
  if (launch.dynamic_shared_bytes > most_dynamic_shared_bytes(launch)) return {};
  return gpus::occupancy(gpu_of(launch),
                         {threads, kernel.info.registers, kernel.static_shared_bytes + launch.dynamic_shared_bytes,
                          kernel.info.barriers, preferred_carveout(kernel)});
}

void check_required_cluster(const KernelLaunch& launch) {
  const Kernel& kernel = *launch.kernel;
  if (kernel.cluster != kNoCluster && launch.cluster && *launch.cluster != kernel.cluster) {
    refuse(launch, {"its cluster is not the one that it requires",
                    text("the launch gives {}, and the kernel requires {}", to_string(*launch.cluster),
                         to_string(kernel.cluster)),
                    "leave the cluster out of the launch, or give the kernel's", cudaErrorInvalidClusterSize});
  }
}

void check_has_cluster(const KernelLaunch& launch) {
  if (launch.kernel->info.needs_cluster && !shape_of(launch).cluster) {
    refuse(launch, {"it has no cluster", "the kernel was compiled for clusters, and leaves their size to the launch",
                    "launch it with cudaLaunchAttributeClusterDimension", cudaErrorInvalidClusterSize});
  }
}

void check_has_blocks(const KernelLaunch& launch) {
  if (is_empty(launch.grid)) {
    refuse(launch, {"its grid is empty", text("the grid is {}, and no extent may be 0", to_string(launch.grid)),
                    "round the number of blocks up, and skip the launch when there is no work"});
  }
}

void check_has_threads(const KernelLaunch& launch) {
  if (is_empty(launch.block)) {
    refuse(launch, {"its block is empty", text("the block is {}, and no extent may be 0", to_string(launch.block)),
                    "give 1 for an extent that is not used, and skip the launch when there is no work"});
  }
}

void check_extents(const KernelLaunch& launch) {
  check_has_blocks(launch);
  check_has_threads(launch);
  if (const Dim3 grid = shape_of(launch).grid; !fits(grid, gpus::kMaxGrid)) {
    refuse(launch, {"its grid is too large",
                    text("the grid is {} blocks, and the limits are {}", to_string(grid), to_string(gpus::kMaxGrid)),
                    "put the long extent in x, or give each block more of the work"});
  }
  check_block(launch);
}

void check_cluster_has_blocks(const KernelLaunch& launch) {
  const std::optional<Dim3> cluster = shape_of(launch).cluster;
  if (cluster && is_empty(*cluster)) {
    refuse(launch, {"its cluster is empty", text("the cluster is {}, and no extent may be 0", to_string(*cluster)),
                    "give 1 for an extent that is not used", cudaErrorInvalidClusterSize});
  }
}

void check_whole_clusters(const KernelLaunch& launch) {
  check_cluster_has_blocks(launch);
  const auto [grid, block, cluster] = shape_of(launch);
  if (cluster && !divides(*cluster, grid)) {
    refuse(launch, {"its grid is no whole number of clusters",
                    text("the grid is {} blocks, and the cluster is {}", to_string(grid), to_string(*cluster)),
                    "round each extent of the grid up to a multiple of the cluster's", cudaErrorInvalidClusterSize});
  }
}

void check_shared_memory(const KernelLaunch& launch) {
  const u64 wanted = launch.dynamic_shared_bytes, allowed = most_dynamic_shared_bytes(launch);
  if (wanted <= allowed) return;
  const gpus::Gpu& gpu = gpu_of(launch);
  const u32 fixed = launch.kernel->static_shared_bytes;
  const std::string asked =
      text("it asks for {} dynamic bytes{}", wanted, fixed == 0 ? "" : text(" beside {} static ones", fixed));
  if (wanted > gpu.max_shared_per_block() - std::min(fixed, gpu.max_shared_per_block())) {
    refuse(launch, {"it needs more shared memory than the GPU has",
                    text("{}, and a block on {} can have {} in all", asked, gpu.name, gpu.max_shared_per_block()),
                    "use less shared memory on this GPU; cudaDevAttrMaxSharedMemoryPerBlockOptin gives the limit"});
  }
  const bool has_mode = shared_mode_of(launch) != Portability::kUnset;
  refuse(launch, {"it has not opted in to that much shared memory",
                  text("{}, and the kernel's limit is {} dynamic bytes", asked, allowed),
                  has_mode ? "use the shared memory mode cudaSharedMemoryModeAllowNonPortable"
                           : text("first set the kernel's cudaFuncAttributeMaxDynamicSharedMemorySize to {}", wanted)});
}

void check_configuration(const KernelLaunch& launch) {
  check_has_blocks(launch);
  check_required_cluster(launch);
  check_extents(launch);
  check_whole_clusters(launch);
  if (!may_have_large_cluster(launch) || launch.kernel->info.max_cluster_blocks != 0) check_cluster_size(launch);
  check_preferred_cluster(launch);
  check_shared_memory(launch);
  if (launch.cooperative) check_cooperative_grid(launch);
}

void check_resources(const KernelLaunch& launch) {
  check_cluster_size(launch);
  const binary::KernelInfo& info = launch.kernel->info;
  const u32 threads = low_word(shape_of(launch).block.count());
  const gpus::Occupancy occupancy = occupancy_of(launch, threads);
  if (occupancy.by_shared == 0) {
    refuse(launch, {"it needs more shared memory than the GPU has",
                    text("it has {} static bytes, and a block on {} can have {}", launch.kernel->static_shared_bytes,
                         gpu_of(launch).name, gpu_of(launch).max_shared_per_block()),
                    "use less shared memory on this GPU", cudaErrorLaunchOutOfResources});
  }
  if (occupancy.blocks_per_sm() == 0) {
    const u32 most = gpus::max_threads_for_registers(info.registers);
    refuse(launch, {"its block needs more registers than an SM has",
                    text("the block has {} threads of {} registers each, and an SM has room for {} such threads",
                         threads, info.registers, most),
                    text("use at most {} threads, or compile the kernel with __launch_bounds__({})", most, threads),
                    cudaErrorLaunchOutOfResources});
  }
  if (info.stack_bytes >= kFrameBound) {
    refuse(launch,
           {"its stack frame is too large",
            text("each thread needs {} bytes of local memory, and must stay under {}", info.stack_bytes, kFrameBound),
            "move the kernel's large local arrays to global memory"});
  }
}

}  // namespace wg::driver
