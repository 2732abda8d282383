// What occupancy means for a launch, and the least that would raise it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "machine/gpus/occupancy.h"

namespace wg::gpus {

// A thread's share of its warp's registers, which come in units of 256.
constexpr u32 allocated_registers(u32 registers_per_thread) { return low_word(round_up(registers_per_thread, 8)); }

// A limit from here up stands for none.
constexpr u32 kUnlimitedBlocks = 1 << 20;

struct Limit {
  std::string_view resource;
  u32 Occupancy::*blocks;
};
inline constexpr std::array<Limit, 5> kLimits{{{"warps", &Occupancy::by_warps},
                                               {"registers", &Occupancy::by_registers},
                                               {"shared memory", &Occupancy::by_shared},
                                               {"block slots", &Occupancy::by_blocks},
                                               {"barriers", &Occupancy::by_barriers}}};

struct Residency {
  BlockNeeds needs;
  Occupancy limits;
  u32 blocks_per_sm = 0, warps_per_sm = 0;
  u64 resident_blocks = 0;  // On the whole GPU: one wave.
  double share = 0;         // Of the warps that an SM can hold.

  Residency(const Gpu& gpu, const BlockNeeds& block_needs);
  // All that allow no more blocks.
  std::vector<std::string_view> limiters() const;
};

struct Waves {
  double count = 0;
  u64 full = 0, tail_blocks = 0;
  double efficiency = 0;  // The share of block slots that are filled, if all blocks take equally long.

  // At least one block must fit.
  Waves(const Residency& residency, u64 grid_blocks);
};

// Every whole number of warps up to `most_threads`, with the other needs as they are.
std::vector<Residency> sweep_block_sizes(const Gpu& gpu, BlockNeeds needs, u32 most_threads);

// The least cut in registers, shared memory and barriers that lets one more block in, if any does.
std::optional<Residency> smallest_cut(const Gpu& gpu, const BlockNeeds& needs);
// The nearest block size that keeps more warps resident, if any does.
std::optional<Residency> nearest_better_size(const Gpu& gpu, const BlockNeeds& needs, u32 most_threads);

}  // namespace wg::gpus
