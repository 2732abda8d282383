// A GPC: what its SMs share on their way to L2.
//
// Replies come through one port of the crossbar. In front of it, a coalescer joins the reads that its SMs make of
// one line, and multicasts the reply. That is why blocks which share tiles get them faster than L2 could send them.
// Nothing is joined across GPCs. The figures are from benchmarks/accuracy/probes/tiles.cu and starts.cu.
#pragma once

#include <optional>

#include "instruments/perf/memory_system.h"

namespace wg::perf {

class Gpc {
 public:
  // `side` is the partition of L2 that it is attached to.
  Gpc(const TimedGpu& machine, MemorySystem& memory, u32 side, double slowdown);

  void start_launch();
  MemorySystem& memory() { return memory_; }
  u32 side() const { return side_; }

  void expect_read(u32 line, u32 sectors) const { prefetch(open_read_for(line, sectors)); }
  MemorySystem::Answer read(u32 line, u32 sectors, bool may_join, Cycle arrival);
  // When a line of code or constants is in the GPC's own cache. That starts each launch empty.
  Cycle fetch(u32 line, Cycle now);

  // That cache answers its schedulers one at a time.
  Cycle take_turn_for_constant(Cycle now);

  // The port's cycles of service since it was last asked.
  double take_busy() { return replies_.take_busy(); }

 private:
  static constexpr size_t kOpenReads = 8192;

  struct alignas(64) OpenRead {
    u32 line = ~0U;
    u8 sectors = 0, readers = 0;
    Cycle sent = 0, open_for = 0;
    MemorySystem::Answer answer;
  };

  OpenRead& open_read_for(u32 line, u32 sectors) const {
    return open_reads_[scramble(u64{line} << 4 | sectors) % kOpenReads];
  }
  static std::optional<MemorySystem::Answer> join(OpenRead& open, u32 sectors, Cycle arrival);

  MemorySystem& memory_;
  u32 side_;
  double sector_cycles_, constant_cycles_;
  Server replies_, constants_;
  std::span<OpenRead> open_reads_;
  SectorCache cache_;
};

}  // namespace wg::perf
