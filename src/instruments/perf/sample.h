// The start of a launch, kept so that it can be replayed as a whole, and more than once.
#pragma once

#include "instruments/perf/recent_pages.h"
#include "instruments/perf/replay.h"
#include "machine/gpus/occupancy.h"

namespace wg::perf {

// How a launch lies on the GPU.
struct Waves {
  Waves(const gpus::Gpu& gpu, const hooks::LaunchInfo& launch);

  gpus::Occupancy occupancy;
  u64 clusters;
  u64 size;   // In clusters.
  u64 warps;  // That are resident at once.
};

// What a sample finds in L2.
enum class Caches : u8 {
  kEmpty,
  kWarm,  // Its own lines.
  kFull,  // The earlier lines of a launch that is too large for it. Those that were written go to DRAM as they make
          // way.
};

// How earlier launches and copies have left L2.
struct EarlierWork {
  const RecentPages* recent = nullptr;  // If set, only these pages are warm.
  double written_back = 1;              // The share of a full L2's dirty lines that reach DRAM before the launch ends.
};

struct Sample {
  struct Footprint {
    double lines = 0;  // Of global memory.
    double written_share = 0;
    double sample_lines = 0;
  };

  // Keeps at most so many instructions of each warp.
  void add(const ClusterRecording& cluster, const ExecutedCode& code, u64 instructions);
  u64 instructions() const;
  // Of a launch that does `scale` times as much as this.
  Footprint footprint(double scale) const;
  // How many slices of L2 its atomics could keep as busy as the busiest; at least 1.
  double atomic_spread() const;
  // As RecentPages numbers them.
  std::vector<u32> pages() const;
  ReplayResult replay(Chip& chip, const hooks::LaunchInfo& launch, Caches caches,
                      const EarlierWork& earlier = {}) const;

  ExecutedCode program;
  u32 blocks_per_sm = 1;
  std::vector<ClusterRecording> clusters;
};

}  // namespace wg::perf
