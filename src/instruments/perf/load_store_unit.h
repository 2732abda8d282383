// An SM's memory pipeline: L1 and shared memory, the texture and bulk-copy engines, and the ports of the crossbar.
#pragma once

#include "instruments/perf/gpc.h"
#include "instruments/perf/recording.h"

namespace wg::perf {

struct L1Counters {
  u64 sectors = 0, hits = 0;
  double pipeline_cycles = 0, port_cycles = 0, texture_cycles = 0;
};

// What became of one line of a load.
struct LineFate {
  LineRequest request;
  u8 missed_l1 = 0;
  MemorySystem::Answer answer;
};

class LoadStoreUnit {
 public:
  struct Passage {
    Cycle started = 0;  // It left the scheduler's queue.
    Cycle done = 0;     // Its result may be used, or its write is visible.
  };

  LoadStoreUnit(const TimedGpu& machine, Gpc& gpc);

  void start_launch(u64 l1_bytes) { cache_.reset(l1_bytes); }
  void invalidate() { cache_.invalidate(); }

  // For work that needs the pipeline and no memory, such as a shuffle.
  Passage pass_through(double wavefronts, Cycle now);
  // Products of warpgroups come first at the banks, and take this share of them until then.
  void lend_banks(double share, Cycle until);
  // For an operation on an mbarrier, which does not wait for the banks.
  Passage pass_beside_banks(Cycle now);
  // `lines` are LineRequests. `local_base` is the first line of the warp's local memory.
  Passage access(const MicroOp& uop, const Entry& entry, std::span<const u64> lines, u64 local_base, Cycle now);

  // Asks the host for what a line of global memory will need.
  void expect(const Entry& entry, u64 word) const {
    const auto request = std::bit_cast<LineRequest>(word);
    const u32 line = line_number(request.line);
    cache_.expect(line);
    if (entry.kind == hooks::AccessKind::kLoad) gpc_.expect_read(line, request.sectors);
    memory_.expect(line);
  }

  L1Counters take_counters();

  std::vector<LineFate>* fates = nullptr;  // If set, loads add to it.

 private:
  Cycle use_banks(double cycles, Cycle now);
  Cycle load(u32 line, const LineRequest& request, const MicroOp& uop, bool is_scattered, Cycle now);
  Cycle store(u32 line, const LineRequest& request, Cycle now);
  Cycle update(u32 line, const LineRequest& request, const MicroOp& uop, Cycle now);
  void push_back_on(Cycle accepted);

  Gpc& gpc_;
  MemorySystem& memory_;
  double least_cycles_, reply_cycles_;  // Of an instruction in the pipeline; of a sector in the port.
  Cycle shared_latency_, l1_latency_;
  SectorCache cache_;
  Cycle lent_until_ = 0;
  double lent_slowdown_ = 1;
  // Copies that bypass L1 take only the pipeline in front of the banks.
  Server pipeline_, banks_, texture_, requests_, replies_;
  struct {
    u32 line = 0, sectors = 0;
    Cycle sent = 0, done = 0;
  } latest_store_;
  L1Counters counters_;
};

}  // namespace wg::perf
