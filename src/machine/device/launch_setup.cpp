#include "machine/device/launch_setup.h"

#include <atomic>

#include "machine/gpus/occupancy.h"
#include "machine/sm/code.h"
#include "support/text.h"

namespace wg::device {
namespace {

constexpr u64 kLargestCluster = 16;

u32 blocks_per_sm(const Qmd& qmd, const gpus::Gpu& gpu) {
  const u64 user_shared = qmd.shared_bytes - std::min(qmd.shared_bytes, gpu.reserved_shared_per_block());
  const u32 threads = low_word(std::min<u64>(qmd.block.count(), 0xffff'ffff));
  return gpus::occupancy(gpu, {threads, qmd.registers, user_shared, qmd.barriers}).blocks_per_sm();
}

bool has_whole_cluster(const Qmd& qmd) {
  const u64 size = qmd.cluster.count();
  return size != 0 && size <= kLargestCluster && size <= qmd.grid.count();
}

}  // namespace

sm::Launch set_up_launch(const LaunchOrigin& origin, const Channel::GridLaunch& request, sm::Code* code,
                         const gpus::Gpu& gpu, const memory::AddressSpace& memory) {
  const Qmd& qmd = request.qmd;
  std::optional<u32> entry;
  if (code != nullptr) entry = code->enter(qmd.program);
  const u32 resident_per_sm = blocks_per_sm(qmd, gpu);
  if (!entry || resident_per_sm == 0 || !has_whole_cluster(qmd)) {
    throw Stop({text("channel {} holds a malformed launch", origin.channel),
                "its QMD names no code, or a grid that does not fit",
                "look for a wild write to pinned memory, or a module that was unloaded while in use"});
  }

  // Clusters recognise their launch by its number, across every device of the process.
  static std::atomic<u64> launches = 0;
  const bool is_watched = origin.watchers.sight() != hooks::Sight::kEnds;
  sm::Launch launch{.info = {.id = ++launches,
                             .channel = origin.channel,
                             .kernel = code->function_at(*entry).name,
                             .grid = qmd.grid,
                             .block = qmd.block,
                             .cluster = qmd.cluster,
                             .registers = qmd.registers,
                             .shared_bytes = qmd.shared_bytes,
                             .local_bytes = qmd.local_bytes,
                             .barriers = qmd.barriers,
                             .entry = *entry,
                             .cubin = code->cubin(),
                             .timed_arguments = origin.timed_arguments,
                             .is_sampled = origin.watchers.sampling() != hooks::Sampling::kNeedsAll},
                    .cluster = qmd.cluster,
                    .code = code,
                    .entry = *entry,
                    .shared_bytes = qmd.shared_bytes,
                    .local_bytes = qmd.local_bytes,
                    .texture_pool = request.texture_pool,
                    .memory = &memory,
                    .is_watched = is_watched,
                    .lanes_stay_apart = is_watched,
                    .sm_count = gpu.sm_count,
                    .warps_per_sm = gpu.threads_per_sm / sm::kLanes,
                    .clock_mhz = gpu.sm_clock_mhz,
                    .resident_blocks = u64{resident_per_sm} * gpu.sm_count,
                    .start_cycle = origin.time * gpu.sm_clock_mhz / 1000};
  for (size_t i = 0; i < qmd.banks.size(); ++i) {
    const auto [address, bytes] = qmd.banks[i];
    if (const u8* data = bytes == 0 ? nullptr : memory.translate_for_reading(address, bytes))
      launch.banks[i] = {data, bytes};
  }
  launch.info.constants = launch.banks[0];
  return launch;
}

}  // namespace wg::device
