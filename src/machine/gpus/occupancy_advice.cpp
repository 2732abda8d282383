#include "machine/gpus/occupancy_advice.h"

namespace wg::gpus {
namespace {

// Lowers one need as little as lets its own limit reach `blocks`. Needing less never lowers a limit.
template <class Amount>
void lower(const Gpu& gpu, BlockNeeds& needs, Amount BlockNeeds::*need, u32 Occupancy::*limit, u32 blocks,
           Amount least) {
  Amount enough = std::min(least, needs.*need), too_much = needs.*need + 1;
  while (too_much - enough > 1) {
    needs.*need = enough + (too_much - enough) / 2;
    (occupancy(gpu, needs).*limit >= blocks ? enough : too_much) = needs.*need;
  }
  needs.*need = enough;
}

}  // namespace

Residency::Residency(const Gpu& gpu, const BlockNeeds& block_needs)
    : needs(block_needs),
      limits(occupancy(gpu, needs)),
      blocks_per_sm(limits.blocks_per_sm()),
      warps_per_sm(blocks_per_sm * low_word(divide_up(needs.threads, kWarpSize))),
      resident_blocks(u64{blocks_per_sm} * gpu.sm_count),
      share(static_cast<double>(warps_per_sm * kWarpSize) / gpu.threads_per_sm) {}

std::vector<std::string_view> Residency::limiters() const {
  std::vector<std::string_view> resources;
  for (const Limit& limit : kLimits) {
    if (limits.*limit.blocks == blocks_per_sm) resources.push_back(limit.resource);
  }
  return resources;
}

Waves::Waves(const Residency& residency, u64 grid_blocks)
    : count(static_cast<double>(grid_blocks) / static_cast<double>(residency.resident_blocks)),
      full(grid_blocks / residency.resident_blocks),
      tail_blocks(grid_blocks % residency.resident_blocks),
      efficiency(count / static_cast<double>(divide_up(grid_blocks, residency.resident_blocks))) {}

std::vector<Residency> sweep_block_sizes(const Gpu& gpu, BlockNeeds needs, u32 most_threads) {
  std::vector<Residency> sweep;
  for (needs.threads = kWarpSize; needs.threads <= most_threads; needs.threads += kWarpSize)
    sweep.emplace_back(gpu, needs);
  return sweep;
}

std::optional<Residency> smallest_cut(const Gpu& gpu, const BlockNeeds& needs) {
  constexpr u32 kFewestRegisters = 16;  // ptxas raises a lower cap.
  const u32 wanted = occupancy(gpu, needs).blocks_per_sm() + 1;
  BlockNeeds cut = needs;
  lower(gpu, cut, &BlockNeeds::registers_per_thread, &Occupancy::by_registers, wanted, kFewestRegisters);
  lower(gpu, cut, &BlockNeeds::barriers, &Occupancy::by_barriers, wanted, 1U);
  // A preference for a small carve-out is the cheapest thing to give up.
  if (occupancy(gpu, cut).by_shared < wanted) cut.carveout_percent = -1;
  lower(gpu, cut, &BlockNeeds::shared_bytes, &Occupancy::by_shared, wanted, u64{0});
  const Residency result(gpu, cut);
  return result.blocks_per_sm >= wanted ? std::optional(result) : std::nullopt;
}

std::optional<Residency> nearest_better_size(const Gpu& gpu, const BlockNeeds& needs, u32 most_threads) {
  const u32 warps = Residency(gpu, needs).warps_per_sm;
  std::vector<Residency> better = sweep_block_sizes(gpu, needs, most_threads);
  std::erase_if(better, [&](const Residency& other) { return other.warps_per_sm <= warps; });
  if (better.empty()) return std::nullopt;
  return std::ranges::min(better, {}, [&](const Residency& other) {
    return std::pair(std::abs(static_cast<i64>(other.needs.threads) - needs.threads), -other.share);
  });
}

}  // namespace wg::gpus
