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
  // How far a slice of L2 may fall behind before a write holds up the port.
  static constexpr Cycle kCrossbarSlack = 512;

  struct Passage {
    Cycle started = 0;  // It left the scheduler's queue.
    Cycle done = 0;     // Its result may be used, or its write is visible.
  };

  LoadStoreUnit(const TimedGpu& machine, Gpc& gpc);

  void start_launch(u64 l1_bytes) { cache_.reset(l1_bytes); }
  // While the SM runs apart, what goes past L1 is posted, and a passage's `done` leaves it out.
  void set_posting(bool posts) { posts_ = posts; }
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
    if (!posts_) expect_beyond(line, entry.kind == hooks::AccessKind::kLoad ? request.sectors : 0);
  }

  u32 posted() const { return low_word(posted_.size()); }
  // Only this touches what the SMs share.
  void send_posted();
  // When some of the posted requests are done. Each must be taken once, in order, and the last empties the list.
  Cycle take_answers(u32 first, u32 end);

  L1Counters take_counters();

  // The lines of the next load are added to it.
  void follow(std::vector<LineFate>& fates) {
    fates_ = &fates;
    is_following_ = true;
  }

 private:
  // A line whose time depends on L2.
  struct Request {
    enum class Kind : u8 { kRead, kLoneRead, kWrite, kUpdate, kEarlierRead, kEarlierWrite };

    Kind kind = Kind::kRead;
    u8 missed = 0;
    u16 fate = 0;  // From 1, if it is followed.
    u32 line = 0;
    LineRequest wanted;
    Cycle started = 0, sent = 0;
    u32 queued = 0;  // For how long its reply waits at the SM's port.
    bool is_bulk = false, adds_floats = false, returns = false;
    SectorCache::Line* state = nullptr;
    MemorySystem::Answer answer;
  };

  void expect_beyond(u32 line, u32 sectors_read) const {
    if (sectors_read != 0) gpc_.expect_read(line, sectors_read);
    memory_.expect(line);
  }
  Request& post(Request::Kind kind, u32 line, const LineRequest& wanted);
  Cycle answer_if_in_turn();
  void send(Request& request);
  Cycle take_answer(const Request& request);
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
  bool posts_ = false, is_following_ = false;
  std::vector<LineFate>* fates_ = nullptr;
  std::vector<Request> posted_;
};

}  // namespace wg::perf
