#include "machine/sm/waits.h"

#include "support/text.h"

namespace wg::sm {

std::vector<Split> splits_of(const Warp& warp) {
  std::vector<Split> splits(warp.parked().begin(), warp.parked().end());
  if (warp.active != 0) splits.push_back({warp.active, warp.pc});
  return splits;
}

std::string describe_wait(const Block& block, const Split& split) {
  switch (split.wait) {
    case Wait::kBarrier: {
      const Barrier& barrier = block.barrier(split.barrier);
      const u32 expected = barrier.expected != 0 ? barrier.expected : count_bits(block.living);
      return split.barrier >= Block::kWarpgroupBarrier
                 ? "for the rest of the warpgroup"
                 : text("on barrier {}, which {} of {} warps have reached", split.barrier, barrier.arrivals, expected);
    }
    case Wait::kClusterBarrier: return "on the cluster's barrier";
    case Wait::kNone: return "on an mbarrier";
    default: return text("for lanes {:#010x} of the warp", split.partners);
  }
}

}  // namespace wg::sm
