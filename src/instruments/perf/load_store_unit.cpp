#include "instruments/perf/load_store_unit.h"

namespace wg::perf {
namespace {

using hooks::AccessKind;

// How far the port may fall behind the pipeline, and a slice behind the port, before the earlier stage waits.
constexpr Cycle kPortSlack = 128, kCrossbarSlack = 512;
constexpr double kTextureCycles = 8;   // A quad a cycle.
constexpr Cycle kTextureLatency = 60;  // Beyond L1's.
// Luo et al., arXiv 2501.12084, measured these two on Hopper.
constexpr Cycle kBulkLatency = 170, kRemoteSharedLatency = 180;
constexpr double kRemoteSharedCycles = 4;  // For each wavefront.

}  // namespace

LoadStoreUnit::LoadStoreUnit(const TimedGpu& machine, MemorySystem& memory, u32 side)
    : memory_(memory),
      side_(side),
      least_cycles_(machine.figures.load_store_cycles),
      reply_cycles_(kSectorBytes / machine.figures.sm_read_bytes_per_cycle),
      shared_latency_(whole_cycles(machine.figures.shared_latency_cycles)),
      l1_latency_(whole_cycles(machine.figures.l1_latency_cycles)),
      l2_latency_(whole_cycles(machine.figures.l2_latency_cycles)) {}

LoadStoreUnit::Passage LoadStoreUnit::pass_through(double wavefronts, Cycle now) {
  const Cycle started = pipeline_.book(now, std::max(wavefronts, least_cycles_));
  return {started, pipeline_.free() - 1 + shared_latency_};
}

LoadStoreUnit::Passage LoadStoreUnit::access(const MicroOp& uop, const Entry& entry, std::span<const u64> lines,
                                             u64 local_base, Cycle now) {
  if (entry.route == Route::kShared) return pass_through(entry.cycles, now);
  if (entry.route == Route::kRemoteShared) {
    return {pass_through(entry.cycles, now).started,
            requests_.book(now, entry.cycles * kRemoteSharedCycles) + kRemoteSharedLatency};
  }
  Passage passage;
  Cycle sent = 0;
  if (uop.action == Action::kBulkCopy) {
    passage.started = now;
    sent = bulk_.book(now, entry.lines) + kBulkLatency;
  } else if (uop.action == Action::kTexture) {
    passage.started = texture_.book(now, std::max<double>(kTextureCycles, entry.lines));
    sent = passage.started + kTextureLatency;
  } else {
    sent = passage.started = pipeline_.book(now, std::max<double>(entry.cycles, least_cycles_));
    // A copy also writes its data into the banks.
    if (uop.action == Action::kAsyncCopy) pipeline_.book(now, std::max(uop.access.bytes / 4.0, 1.0));
  }
  passage.done = sent + std::max<u32>(entry.cycles, 1) - 1 + l1_latency_;
  const bool bypasses_l1 = uop.bypasses_l1 || uop.action == Action::kBulkCopy;
  const Cycle delay = sent - passage.started;
  for (const u64 word : lines) {
    const auto request = std::bit_cast<LineRequest>(word);
    const u32 line = line_number(request.line + (entry.route == Route::kLocal ? local_base : 0));
    const Cycle done = entry.kind == AccessKind::kLoad    ? load(line, request, bypasses_l1, passage.started)
                       : entry.kind == AccessKind::kStore ? store(line, request, passage.started)
                                                          : update(line, request, uop, passage.started);
    passage.done = std::max(passage.done, done + delay);
  }
  if (delay == 0 && requests_.free() > kPortSlack) pipeline_.hold_until(requests_.free() - kPortSlack);
  return passage;
}

Cycle LoadStoreUnit::load(u32 line, const LineRequest& request, bool bypasses_l1, Cycle now) {
  SectorCache::Line* state = bypasses_l1 ? nullptr : &cache_.touch(line);
  const u32 missed = request.sectors & ~(state == nullptr ? 0 : state->valid);
  counters_.sectors += count_sectors(request.sectors);
  counters_.hits += count_sectors(request.sectors & ~missed);
  Cycle done = state == nullptr ? now : state->ready_for(request.sectors, now);
  MemorySystem::Answer answer{.done = now + l1_latency_};
  if (missed != 0) {
    answer = memory_.read(line, missed, side_, requests_.book(now, 1));
    const Cycle queued = replies_.book(now, count_sectors(missed) * reply_cycles_) - now;
    answer.done = std::max(answer.done, queued == 0 ? 0 : now + queued + l2_latency_);
    if (state != nullptr) state->fill(missed, now, answer.done);
    done = std::max(done, answer.done);
  }
  if (fates != nullptr) fates->push_back({request, static_cast<u8>(missed), answer});
  return done;
}

void LoadStoreUnit::push_back_on(Cycle accepted) {
  if (accepted > kCrossbarSlack) requests_.hold_until(accepted - kCrossbarSlack);
}

// L1 writes through, and keeps what is written. A store joins the one before it if that still waits at the port.
Cycle LoadStoreUnit::store(u32 line, const LineRequest& request, Cycle now) {
  SectorCache::Line& state = cache_.touch(line);
  counters_.sectors += count_sectors(request.sectors);
  counters_.hits += count_sectors(request.sectors & (state.valid | state.dirty));
  state.valid |= request.whole;
  state.dirty |= request.sectors;
  if (latest_store_.line == line && latest_store_.sectors == request.whole && latest_store_.sent > now)
    return latest_store_.done;
  const Cycle sent = requests_.book(now, count_sectors(request.sectors) + (request.sectors != request.whole ? 1 : 0));
  const MemorySystem::Answer answer = memory_.write(line, request, side_, sent);
  push_back_on(answer.accepted);
  latest_store_ = {line, request.whole != 0 ? low_word(request.whole) : ~0U, requests_.free(), answer.done};
  return answer.done;
}

// A lone word travels in the request's header.
Cycle LoadStoreUnit::update(u32 line, const LineRequest& request, const MicroOp& uop, Cycle now) {
  counters_.sectors += count_sectors(request.sectors);
  const Cycle sent = requests_.book(now, request.packets + (request.whole != 0 ? 1 : 0));
  const MemorySystem::Answer answer = memory_.update(line, request, uop.adds_floats, uop.returns, side_, sent);
  push_back_on(answer.accepted);
  return answer.done;
}

L1Counters LoadStoreUnit::take_counters() {
  counters_.pipeline_cycles = pipeline_.take_busy();
  counters_.port_cycles = std::max(requests_.take_busy(), replies_.take_busy());
  counters_.texture_cycles = texture_.take_busy();
  return std::exchange(counters_, {});
}

}  // namespace wg::perf
