#include "machine/gpus/occupancy.h"

#include <limits>

namespace wg::gpus {
namespace {

constexpr u32 kUnlimited = std::numeric_limits<i32>::max();

// A warp's registers come in units of 256 from the quarter of the file that belongs to its scheduler.
u32 warps_by_registers(u32 registers_per_thread) {
  if (registers_per_thread == 0) return kUnlimited;
  const auto per_warp = static_cast<u32>(round_up(u64{registers_per_thread} * kWarpSize, 256));
  return kRegistersPerSm / kSchedulersPerSm / per_warp * kSchedulersPerSm;
}

// Shared memory is carved out of L1 in steps.
u64 carveout_for(const Gpu& gpu, u64 bytes) {
  for (const u64 kib : {0, 8, 16, 32, 64, 100, 132, 164, 196}) {
    const bool offered = kib <= gpu.shared_kib_per_sm && (gpu.sm >= 80 || kib >= 32);
    if (offered && kib * kKiB >= bytes) return kib * kKiB;
  }
  return gpu.shared_per_sm();
}

u64 shared_per_block(const Gpu& gpu, u64 own_bytes) {
  return round_up(own_bytes + gpu.reserved_shared_per_block(), gpu.sm >= 80 ? 128 : 256);
}

u32 blocks_by_shared(const Gpu& gpu, const BlockNeeds& needs) {
  if (needs.shared_bytes > gpu.max_shared_per_block()) return 0;
  const u64 per_block = shared_per_block(gpu, needs.shared_bytes);
  if (per_block == 0) return kUnlimited;
  return static_cast<u32>(shared_carveout(gpu, needs.shared_bytes, needs.carveout_percent) / per_block);
}

u32 most_sms_per_gpc(const Gpu& gpu) {
  if (gpu.major() == 9) return 18;
  return gpu.major() == 10 ? 20 : 16;
}

// From Hopper on, named barriers come from a pool: two for each block slot on data-centre parts, else one.
u32 blocks_by_barriers(const Gpu& gpu, u32 barriers) {
  if (gpu.sm < 90 || barriers == 0) return kUnlimited;
  return gpu.blocks_per_sm * (gpu.sm < 110 ? 2 : 1) / barriers;
}

}  // namespace

Occupancy occupancy(const Gpu& gpu, const BlockNeeds& needs) {
  if (needs.threads == 0 || needs.threads > kMaxThreadsPerBlock) return {};
  const auto warps = static_cast<u32>(divide_up(needs.threads, kWarpSize));
  return {.by_warps = gpu.threads_per_sm / kWarpSize / warps,
          .by_registers = warps_by_registers(needs.registers_per_thread) / warps,
          .by_shared = blocks_by_shared(gpu, needs),
          .by_blocks = gpu.blocks_per_sm,
          .by_barriers = blocks_by_barriers(gpu, needs.barriers)};
}

u64 shared_carveout(const Gpu& gpu, u64 shared_bytes, int carveout_percent) {
  const u64 percent = carveout_percent < 0 ? 100 : static_cast<u64>(carveout_percent);
  return carveout_for(gpu, std::max(gpu.shared_per_sm() * percent / 100, shared_per_block(gpu, shared_bytes)));
}

// A cluster lies within one GPC. Cards of one model differ in which SMs they have, so here the pairs of SMs are dealt
// evenly to as few GPCs as can hold them.
u64 active_clusters(const Gpu& gpu, u32 blocks_per_sm, u32 cluster_blocks) {
  constexpr u32 kMostBlocksPerSm = 8;
  const u64 per_sm = std::min(blocks_per_sm, kMostBlocksPerSm);
  u64 clusters = 0, sms_left = gpu.sm_count;
  for (u64 gpcs_left = divide_up(sms_left, most_sms_per_gpc(gpu)); gpcs_left > 0; --gpcs_left) {
    const u64 sms = std::min(sms_left, round_up(divide_up(sms_left, gpcs_left), 2));
    clusters += sms * per_sm / cluster_blocks;
    sms_left -= sms;
  }
  return clusters;
}

u32 max_threads_for_registers(u32 registers_per_thread) {
  return std::min(warps_by_registers(registers_per_thread), kMaxThreadsPerBlock / kWarpSize) * kWarpSize;
}

}  // namespace wg::gpus
