// How many blocks and clusters of a kernel fit, and the sizes that make the most fit.
#include "in_program/api/kernel_arguments.h"
#include "in_program/api/launch_attributes.h"
#include "machine/driver/launch.h"

namespace wg::api {
namespace {

using driver::KernelLaunch;

int as_count(u64 value) { return static_cast<int>(value); }

const gpus::Gpu& gpu_of(const KernelLaunch& launch) { return launch.kernel->module.context().gpu(); }

// The card reads 32 bits of the size.
KernelLaunch launch_with(const void* function, size_t shared_bytes) {
  return {.kernel = simulator().kernel(function), .dynamic_shared_bytes = low_word(shared_bytes)};
}

u32 blocks_per_sm(const KernelLaunch& launch, u64 threads) {
  return threads > gpus::kMaxThreadsPerBlock ? 0 : occupancy_of(launch, low_word(threads)).blocks_per_sm();
}

// What is too large gets the answer 0 and no error.
KernelLaunch launch_in_question(const void* function, const cudaLaunchConfig_t& given) {
  KernelLaunch launch = launch_with(function, given.dynamicSmemBytes);
  launch.grid = {given.gridDim.x, given.gridDim.y, given.gridDim.z};
  launch.block = {given.blockDim.x, given.blockDim.y, given.blockDim.z};
  try {
    for (const cudaLaunchAttribute& attribute : listed(given.attrs, given.numAttrs))
      set_launch_attribute(launch, attribute);
    check_has_blocks(launch);
    check_has_cluster(launch);
    check_required_cluster(launch);
    check_has_threads(launch);
    check_whole_clusters(launch);
  } catch (const driver::RefusedLaunch& refusal) {
    throw driver::Error(refusal.status());  // Nothing was launched, and the code is the answer.
  }
  return launch;
}

u64 clusters_that_fit(const KernelLaunch& launch, u64 blocks) {
  if (blocks == 0 || blocks > largest_cluster(launch)) return 0;
  return gpus::active_clusters(gpu_of(launch), blocks_per_sm(launch, launch.block.count()), low_word(blocks));
}

}  // namespace

WG_BOTH(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
        int* blocks, const void* function, int threads, size_t shared_bytes, unsigned flags) {
  const KernelLaunch launch = launch_with(function, shared_bytes);
  require(threads > 0 && flags <= cudaOccupancyDisableCachingOverride);
  out(blocks) = as_count(blocks_per_sm(launch, static_cast<u32>(threads)));
}
WG_BOTH(cudaOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor, int* blocks,
        const void* function, int threads, size_t shared_bytes) {
  cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags_body(blocks, function, threads, shared_bytes, 0);
}
// The largest block among those that keep the most threads resident.
WG_DRIVER(cuOccupancyMaxPotentialBlockSizeWithFlags, int* grid, int* block, CUfunction function,
          CUoccupancyB2DSize bytes_for, size_t shared_bytes, int limit, unsigned flags) {
  KernelLaunch launch = launch_with(function, shared_bytes);
  require(limit >= 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
  const u32 allowed = launch.kernel->max_threads();
  const u64 largest = limit == 0 ? allowed : std::min(allowed, static_cast<u32>(limit));
  u64 best_threads = 0, best_blocks = 0;
  for (u64 whole_warps = round_up(largest, gpus::kWarpSize); whole_warps > 0; whole_warps -= gpus::kWarpSize) {
    const u64 threads = std::min(whole_warps, largest);
    if (bytes_for != nullptr) launch.dynamic_shared_bytes = bytes_for(as_count(threads));
    const u64 blocks = blocks_per_sm(launch, threads);
    if (blocks * threads > best_blocks * best_threads) std::tie(best_threads, best_blocks) = std::tie(threads, blocks);
  }
  out(grid) = as_count(best_blocks * gpu_of(launch).sm_count);
  out(block) = as_count(best_threads);
}
WG_DRIVER(cuOccupancyMaxPotentialBlockSize, int* grid, int* block, CUfunction function, CUoccupancyB2DSize bytes_for,
          size_t shared_bytes, int limit) {
  cuOccupancyMaxPotentialBlockSizeWithFlags_body(grid, block, function, bytes_for, shared_bytes, limit, 0);
}
// The card leaves the system's reserve out of this sum. It passes over the preferred carve-out for a single block.
WG_BOTH(cudaOccupancyAvailableDynamicSMemPerBlock, cuOccupancyAvailableDynamicSMemPerBlock, size_t* bytes,
        const void* function, int blocks, int threads) {
  const KernelLaunch launch = launch_with(function, 0);
  require(blocks > 0 && threads > 0 && blocks <= as_count(blocks_per_sm(launch, static_cast<u32>(threads))));
  const gpus::Gpu& gpu = gpu_of(launch);
  const u64 fixed = launch.kernel->static_shared_bytes;
  const u64 per_sm = gpus::shared_carveout(gpu, fixed, blocks == 1 ? -1 : preferred_carveout(*launch.kernel));
  const u64 share = round_down(per_sm / static_cast<u32>(blocks), gpu.sm >= 80 ? 128 : 256);
  out(bytes) = std::min(share - fixed, most_dynamic_shared_bytes(launch));
}
WG_RUNTIME(cudaOccupancyMaxPotentialClusterSize, int* size, const void* function,
           const cudaLaunchConfig_t* configuration) {
  const KernelLaunch launch = launch_in_question(function, out(configuration));
  const u32 largest = largest_cluster(launch);
  out(size) = clusters_that_fit(launch, largest) != 0 ? as_count(largest) : 0;
}
WG_RUNTIME(cudaOccupancyMaxActiveClusters, int* clusters, const void* function,
           const cudaLaunchConfig_t* configuration) {
  const KernelLaunch launch = launch_in_question(function, out(configuration));
  const std::optional<Dim3> cluster = shape_of(launch).cluster;
  out(clusters) = cluster ? as_count(clusters_that_fit(launch, cluster->count())) : 0;
}
WG_DRIVER(cuOccupancyMaxPotentialClusterSize, int* size, CUfunction function, const CUlaunchConfig* configuration) {
  const cudaLaunchConfig_t given = configuration_of(out(configuration));
  cudaOccupancyMaxPotentialClusterSize_body(size, function, &given);
}
WG_DRIVER(cuOccupancyMaxActiveClusters, int* clusters, CUfunction function, const CUlaunchConfig* configuration) {
  const cudaLaunchConfig_t given = configuration_of(out(configuration));
  cudaOccupancyMaxActiveClusters_body(clusters, function, &given);
}

}  // namespace wg::api
