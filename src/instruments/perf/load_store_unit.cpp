#include "instruments/perf/load_store_unit.h"

namespace wg::perf {
namespace {

using hooks::AccessKind;

constexpr Cycle kPortSlack = 128;            // How far the port may fall behind the pipeline before that waits.
constexpr Cycle kMatrixLatency = 7;          // Beyond a shared load's.
constexpr double kTextureCycles = 8;         // A quad a cycle.
constexpr Cycle kTextureLatency = 60;        // Beyond L1's.
constexpr Cycle kBulkLatency = 30;           // Beyond a load's, without the mbarrier's own.
constexpr Cycle kRemoteSharedLatency = 180;  // Luo et al., arXiv 2501.12084.
constexpr double kRemoteSharedCycles = 4;    // For each wavefront.
constexpr size_t kFewLines = 8;              // An instruction with more is scattered.
constexpr size_t kLinesExpected = 8;         // That the host is asked for.

}  // namespace

LoadStoreUnit::LoadStoreUnit(const TimedGpu& machine, Gpc& gpc)
    : gpc_(gpc),
      memory_(gpc.memory()),
      least_cycles_(machine.figures.load_store_cycles),
      reply_cycles_(kSectorBytes / machine.figures.sm_read_bytes_per_cycle),
      shared_latency_(whole_cycles(machine.figures.shared_latency_cycles)),
      l1_latency_(whole_cycles(machine.figures.l1_latency_cycles)),
      cache_(memory_.arena()) {}

Cycle LoadStoreUnit::use_banks(double cycles, Cycle now) {
  cycles = std::max(cycles, least_cycles_);
  const Cycle start = std::max(pipeline_.book(now, cycles), banks_.free());
  if (start >= lent_until_) return banks_.book(start, cycles);
  return banks_.book(start, std::min(cycles * lent_slowdown_, cycles + static_cast<double>(lent_until_ - start)));
}

void LoadStoreUnit::lend_banks(double share, Cycle until) {
  constexpr double kMostLent = 0.97;
  lent_until_ = std::max(lent_until_, until);
  lent_slowdown_ = 1 / (1 - std::min(share, kMostLent));
}

LoadStoreUnit::Passage LoadStoreUnit::pass_beside_banks(Cycle now) {
  const Cycle started = pipeline_.book(now, least_cycles_);
  return {started, started + shared_latency_};
}

LoadStoreUnit::Passage LoadStoreUnit::pass_through(double wavefronts, Cycle now) {
  const Cycle started = use_banks(wavefronts, now);
  return {started, banks_.free() - 1 + shared_latency_};
}

LoadStoreUnit::Passage LoadStoreUnit::access(const MicroOp& uop, const Entry& entry, std::span<const u64> lines,
                                             u64 local_base, Cycle now) {
  if (entry.route == Route::kShared) {
    const Passage passage = pass_through(entry.cycles, now);
    return {passage.started, passage.done + (uop.matrices != 0 ? kMatrixLatency : 0)};
  }
  if (entry.route == Route::kRemoteShared) {
    return {pass_through(entry.cycles, now).started,
            requests_.book(now, entry.cycles * kRemoteSharedCycles) + kRemoteSharedLatency};
  }
  Passage passage;
  Cycle sent = 0;
  if (uop.action == Action::kBulkCopy) {
    passage.started = now;
    sent = now + kBulkLatency;
  } else if (uop.action == Action::kTexture) {
    passage.started = texture_.book(now, std::max<double>(kTextureCycles, entry.lines));
    sent = passage.started + kTextureLatency;
  } else if (uop.action == Action::kAsyncCopy && uop.bypasses_l1) {
    // It takes a cycle for each request. What arrives from L2 takes nothing from the banks' readers.
    sent = passage.started = pipeline_.book(now, std::max<double>(entry.lines, entry.cycles));
  } else {
    sent = passage.started = use_banks(entry.cycles, now);
    // A copy through L1 also writes its data into the banks.
    if (uop.action == Action::kAsyncCopy) use_banks(uop.access.bytes / 4.0, now);
  }
  passage.done = sent + std::max<u32>(entry.cycles, 1) - 1 + l1_latency_;
  const Cycle delay = sent - passage.started;
  const size_t expected = entry.route == Route::kGlobal ? lines.size() : 0;
  for (size_t index = 0, ahead = 1; index < lines.size(); ++index) {
    for (; ahead < std::min(index + kLinesExpected, expected); ++ahead) expect(entry, lines[ahead]);
    const auto request = std::bit_cast<LineRequest>(lines[index]);
    const u32 line = line_number(request.line + (entry.route == Route::kLocal ? local_base : 0));
    const Cycle done = entry.kind == AccessKind::kLoad
                           ? load(line, request, uop, lines.size() > kFewLines, passage.started)
                       : entry.kind == AccessKind::kStore ? store(line, request, passage.started)
                                                          : update(line, request, uop, passage.started);
    passage.done = std::max(passage.done, done + delay);
  }
  is_following_ = false;
  if (delay == 0 && requests_.free() > kPortSlack) pipeline_.hold_until(requests_.free() - kPortSlack);
  return passage;
}

Cycle LoadStoreUnit::load(u32 line, const LineRequest& request, const MicroOp& uop, bool is_scattered, Cycle now) {
  const bool is_bulk = uop.action == Action::kBulkCopy;
  SectorCache::Line* state = uop.bypasses_l1 || is_bulk ? nullptr : &cache_.touch(line);
  const u32 missed = request.sectors & ~(state == nullptr ? 0 : state->valid);
  counters_.sectors += count_sectors(request.sectors);
  counters_.hits += count_sectors(request.sectors & ~missed);
  if (is_following_) fates_->push_back({request, static_cast<u8>(missed), {.done = now + l1_latency_}});
  if (missed == 0 && state == nullptr) return now;
  if (missed == 0 && (request.sectors & state->asked) == 0) return state->ready_for(request.sectors, now);

  // A stream of lone sectors passes through the coalescer too fast for another SM's to meet it.
  const bool is_lone = is_scattered && count_sectors(missed) == 1;
  using enum Request::Kind;
  Request& asked = post(missed == 0 ? kEarlierRead : is_lone ? kLoneRead : kRead, line, request);
  asked.started = now;
  asked.state = state;
  if (missed == 0) return answer_if_in_turn();
  asked.is_bulk = is_bulk;
  asked.missed = static_cast<u8>(missed);
  asked.fate = static_cast<u16>(is_following_ ? fates_->size() : 0);
  asked.sent = requests_.book(now, 1);
  asked.queued = low_word(replies_.book(now, count_sectors(missed) * reply_cycles_) - now);
  if (state != nullptr) {
    state->valid |= asked.missed;
    state->asked |= missed;
  }
  return answer_if_in_turn();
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
  const bool joins = latest_store_.line == line && latest_store_.sectors == request.whole && latest_store_.sent > now;
  Request& asked = post(joins ? Request::Kind::kEarlierWrite : Request::Kind::kWrite, line, request);
  if (joins) return answer_if_in_turn();
  asked.sent = requests_.book(now, count_sectors(request.sectors) + (request.sectors != request.whole ? 1 : 0));
  latest_store_.line = line;
  latest_store_.sectors = request.whole != 0 ? low_word(request.whole) : ~0U;
  latest_store_.sent = requests_.free();
  return answer_if_in_turn();
}

// A lone word travels in the request's header.
Cycle LoadStoreUnit::update(u32 line, const LineRequest& request, const MicroOp& uop, Cycle now) {
  counters_.sectors += count_sectors(request.sectors);
  Request& asked = post(Request::Kind::kUpdate, line, request);
  asked.sent = requests_.book(now, request.packets + (request.whole != 0 ? 1 : 0));
  asked.adds_floats = uop.adds_floats;
  asked.returns = uop.returns;
  return answer_if_in_turn();
}

[[gnu::always_inline]] inline LoadStoreUnit::Request& LoadStoreUnit::post(Request::Kind kind, u32 line,
                                                                          const LineRequest& wanted) {
  Request& request = posted_.emplace_back();
  request.kind = kind;
  request.line = line;
  request.wanted = wanted;
  return request;
}

[[gnu::always_inline]] inline Cycle LoadStoreUnit::answer_if_in_turn() {
  if (posts_) return 0;
  send(posted_.back());
  return take_answers(0, 1);
}

[[gnu::always_inline]] inline void LoadStoreUnit::send(Request& request) {
  using enum Request::Kind;
  const u32 line = request.line;
  MemorySystem::Answer& answer = request.answer;
  switch (request.kind) {
    case kRead:
    case kLoneRead:
      answer = gpc_.read(line, request.missed, request.kind == kRead, request.sent);
      // Tensor maps nearly always ask L2 to fetch whole lines.
      if (request.is_bulk && answer.missed != 0) memory_.prefetch(line, answer.accepted);
      if (request.queued != 0)
        answer.done = std::max(answer.done, request.started + request.queued + memory_.hit_latency());
      break;
    case kWrite: answer = memory_.write(line, request.wanted, gpc_.side(), request.sent); break;
    case kUpdate:
      answer = memory_.update(line, request.wanted, request.adds_floats, request.returns, gpc_.side(), request.sent);
      break;
    case kEarlierRead:
    case kEarlierWrite: break;
  }
}

[[gnu::always_inline]] inline Cycle LoadStoreUnit::take_answer(const Request& request) {
  using enum Request::Kind;
  const MemorySystem::Answer& answer = request.answer;
  if (request.kind == kEarlierWrite) return latest_store_.done;
  if (request.kind == kWrite) latest_store_.done = answer.done;
  if (request.kind == kWrite || request.kind == kUpdate) push_back_on(answer.accepted);
  if (request.fate != 0) (*fates_)[request.fate - 1].answer = answer;
  if (request.state == nullptr) return answer.done;

  SectorCache::Line& state = *request.state;
  const Cycle others = state.ready_for(request.wanted.sectors, request.started);
  // The line may have lost its place since it asked.
  if (const u32 filled = request.missed & state.asked; filled != 0) {
    state.fill(filled, request.started, answer.done);
    state.asked &= ~filled;
  }
  return std::max(others, answer.done);
}

void LoadStoreUnit::send_posted() {
  constexpr size_t kAhead = 12;
  for (size_t index = 0, ahead = 0; index < posted_.size(); ++index) {
    for (; ahead < std::min(index + kAhead, posted_.size()); ++ahead) {
      const Request& later = posted_[ahead];
      if (later.kind < Request::Kind::kEarlierRead) expect_beyond(later.line, later.missed);
    }
    send(posted_[index]);
  }
}

Cycle LoadStoreUnit::take_answers(u32 first, u32 end) {
  Cycle done = 0;
  for (u32 index = first; index < end; ++index) done = std::max(done, take_answer(posted_[index]));
  if (end == posted_.size()) posted_.clear();
  return done;
}

L1Counters LoadStoreUnit::take_counters() {
  counters_.pipeline_cycles = std::max(pipeline_.take_busy(), banks_.take_busy());
  counters_.port_cycles = std::max(requests_.take_busy(), replies_.take_busy());
  counters_.texture_cycles = texture_.take_busy();
  return std::exchange(counters_, {});
}

}  // namespace wg::perf
