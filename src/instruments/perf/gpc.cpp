#include "instruments/perf/gpc.h"

namespace wg::perf {
namespace {

constexpr u32 kMostReaders = 4;  // Of one reply.
// A read can be joined until its reply passes the coalescer, which is this share of a hit's latency before the SM.
constexpr double kWayBack = 0.25;
// The coalescer has room for a fixed number of reads, so small ones, which come faster, stay for less long.
constexpr Cycle kOpenForEachSector = 50;
constexpr u64 kCacheBytes = 64 * kKiB;  // Beside the code that a launch has prefetched.
constexpr double kConstantCycles = 1.7;
constexpr u32 kWholeLine = 0b1111;

}  // namespace

Gpc::Gpc(const TimedGpu& machine, MemorySystem& memory, u32 side, double slowdown)
    : memory_(memory),
      side_(side),
      sector_cycles_(slowdown * kSectorBytes / machine.figures.gpc_read_bytes_per_cycle),
      constant_cycles_(slowdown * kConstantCycles),
      open_reads_(memory.arena().make<OpenRead>(kOpenReads)),
      cache_(memory.arena()) {}

void Gpc::start_launch() { cache_.reset(kCacheBytes); }

// SMs are replayed a window apart, so the read that joins may be the earlier one. Then it is the one that was sent.
std::optional<MemorySystem::Answer> Gpc::join(OpenRead& open, u32 sectors, Cycle arrival) {
  if (open.readers == kMostReaders || (sectors & ~open.sectors) != 0) return std::nullopt;
  const Cycle apart = std::max(arrival, open.sent) - std::min(arrival, open.sent);

  if (apart > open.open_for) return std::nullopt;
  ++open.readers;
  MemorySystem::Answer answer = open.answer;
  if (arrival < open.sent) answer.done -= apart;
  return answer;
}

MemorySystem::Answer Gpc::read(u32 line, u32 sectors, bool may_join, Cycle arrival) {
  OpenRead& open = open_read_for(line, sectors);
  if (may_join && open.line == line) {
    if (const std::optional<MemorySystem::Answer> joined = join(open, sectors, arrival)) return *joined;
  }
  MemorySystem::Answer answer = memory_.read(line, sectors, side_, arrival);
  const Cycle way_back = whole_cycles(kWayBack * static_cast<double>(memory_.hit_latency()));
  const Cycle open_for = std::min(std::max(answer.done - answer.accepted, way_back) - way_back,
                                  count_sectors(sectors) * kOpenForEachSector);
  const Cycle turn = memory_.take_turn(replies_, count_sectors(sectors) * sector_cycles_, arrival);
  if (turn > arrival) answer.done = std::max(answer.done, turn + memory_.hit_latency());
  open.line = line;
  open.sectors = static_cast<u8>(sectors);
  open.readers = 1;
  open.sent = arrival;
  open.open_for = open_for;
  open.answer = answer;
  return answer;
}

Cycle Gpc::take_turn_for_constant(Cycle now) { return memory_.take_turn(constants_, constant_cycles_, now); }

Cycle Gpc::fetch(u32 line, Cycle now) {
  SectorCache::Line& state = cache_.touch(line);
  if (state.valid == 0) state.fill(kWholeLine, now, memory_.read_uncounted(line, kWholeLine, side_, now).done);
  return state.ready_for(kWholeLine, now);
}

}  // namespace wg::perf
