#include "instruments/perf/recorder.h"

#include <bit>

namespace wg::perf {
namespace {

using hooks::AccessKind;
using hooks::Space;

// Keys of a cluster's gates. An mbarrier's is its address.
constexpr u64 kClusterBarrierKey = u64{1} << 40;
constexpr u64 barrier_key(u32 rank, u32 barrier) { return (u64{1} << 32) + (rank << 8) + barrier; }

u32 count_lanes(u32 lanes) { return lanes == 0xffff'ffff ? 32 : count_bits(lanes); }

// Calls `visit` for each distinct value among the lanes.
template <class Values, class Visit>
void for_each_distinct(const Values& values, u32 lanes, Visit visit) {
  while (lanes != 0) {
    const auto value = values[lowest_bit(lanes)];
    u32 same = 0;
    for (unsigned lane = 0; lane < 32; ++lane) same |= u32{values[lane] == value} << lane;
    lanes &= ~same;
    visit(value);
  }
}

}  // namespace

struct Recorder::Warp {
  // Where the recording stood before the latest poll, and a digest of all that the warp knew then.
  struct Poll {
    u32 pc = ~0U;
    u64 address = 0, state = 0;
    size_t runs = 0, words = 0;
    u32 run_length = 0;
    u64 kept = 0, instructions = 0;
  };

  [[gnu::always_inline]] void step(u32 pc, u64 budget) {
    ++instructions;
    if (!is_on) return;
    if (recording->kept + recording->words.size() >= budget) {
      is_on = false;
      return;
    }
    ++recording->kept;
    if (std::exchange(next_pc, pc + 1) == pc) {
      ++recording->runs.back().length;
    } else {
      recording->runs.push_back({pc, 1});
    }
  }

  // Its latest poll was its last, so the writes until then were enough.
  void stop_watching() {
    if (watch.gate != nullptr) watch.gate->released = std::max(watch.gate->released, watch.arrivals);
    watch = {};
  }

  // These do nothing once the recording is off.
  template <class Word>
  void push(const Word& word) const {
    if (is_on) recording->words.push_back(std::bit_cast<u64>(word));
  }
  template <class Change>
  void amend(Change change) const {
    if (!is_on) return;
    auto changed = std::bit_cast<Entry>(recording->words[entry]);
    change(changed);
    recording->words[entry] = std::bit_cast<u64>(changed);
  }
  void use_gate(const GateUse& use) const {
    amend([&](Entry& head) {
      if (head.gates == 255) return;
      ++head.gates;
      push(use);
    });
  }

  WarpRecording* recording = nullptr;
  bool is_on = false;
  u32 next_pc = ~0U;
  u64 instructions = 0;
  size_t entry = 0;  // The latest, in `words`.
  Poll poll;
  // The word of global memory that it polls, and that word's count of writes at its latest poll.
  struct {
    Gate* gate = nullptr;
    u32 lanes = 0, arrivals = 0;
  } watch;
  // A wait whose barrier has not opened yet: its key, and its place in `words`.
  u64 open_key = 0;
  size_t open_wait = 0;
  u32 cluster_arrival = 0;  // The cluster barrier's count after this warp's latest arrival.
};

struct Recorder::Cluster {
  std::unique_ptr<ClusterRecording> recording;
  std::vector<Warp> warps;
  std::vector<std::pair<u64, Gate>> gates;
};

// Nearly every execution of an instruction has the lanes as far apart as the one before, and so the same answer.
struct Recorder::Pattern {
  // Keeps the new pattern if it differs.
  bool matches(const LaneAddresses& addresses, u32 with_lanes, Route with_route, u64 alignment) {
    const u64 base = addresses[lowest_bit(with_lanes)] & ~(alignment - 1);
    u64 differences = u64{with_lanes != lanes || with_route != route};
    if (with_lanes == 0xffff'ffff) {
      for (unsigned lane = 0; lane < 32; ++lane) differences |= (addresses[lane] - base) ^ offsets[lane];
    } else {
      for (const unsigned lane : SetBits(with_lanes)) differences |= (addresses[lane] - base) ^ offsets[lane];
    }
    lines_moved = differences == 0 ? (base - first_base) / kLineBytes : 0;
    if (differences == 0) return true;
    for (unsigned lane = 0; lane < 32; ++lane) offsets[lane] = addresses[lane] - base;
    lanes = with_lanes;
    route = with_route;
    first_base = base;
    return false;
  }

  LaneAddresses offsets{};
  u32 lanes = 0;
  Route route = Route::kNowhere;
  u64 first_base = 0, lines_moved = 0;
  BankUse banks;
  Footprint footprint;
};

Recorder::Recorder(const Machine& machine, const hooks::LaunchInfo& launch, Program& program, u64 warp_budget,
                   std::function<bool(u64)> wanted)
    : machine_(machine),
      launch_(launch),
      program_(program),
      decoder_(machine),
      warp_budget_(warp_budget),
      wanted_(std::move(wanted)),
      warps_per_block_(low_word(divide_up(launch.block.count(), gpus::kWarpSize))) {}

Recorder::~Recorder() = default;

void Recorder::select(Dim3 block) {
  if (cluster_ != nullptr && block == block_) return;
  block_ = block;
  const Dim3 shape = launch_.cluster, grid = launch_.grid;
  rank_ = block.x % shape.x + shape.x * (block.y % shape.y + shape.y * (block.z % shape.z));
  cluster_number_ =
      block.x / shape.x + u64{grid.x / shape.x} * (block.y / shape.y + u64{grid.y / shape.y} * (block.z / shape.z));
  std::unique_ptr<Cluster>& cluster = clusters_[cluster_number_];
  if (cluster == nullptr) {
    const auto reused = []<class T>(std::vector<std::unique_ptr<T>>& spare) {
      if (spare.empty()) return std::make_unique<T>();
      std::unique_ptr<T> last = std::move(spare.back());
      spare.pop_back();
      return last;
    };
    cluster = reused(spare_clusters_);
    cluster->gates.clear();
    cluster->warps.assign(shape.count() * warps_per_block_, {});
    if (wanted_(cluster_number_)) {
      cluster->recording = reused(spare_);
      cluster->recording->first_block = cluster_number_ * shape.count();
      cluster->recording->warps.resize(cluster->warps.size());
      for (size_t i = 0; i < cluster->warps.size(); ++i) {
        WarpRecording& recording = cluster->recording->warps[i];
        recording.runs.clear();
        recording.words.clear();
        recording.kept = 0;
        cluster->warps[i] = {.recording = &recording, .is_on = true};
      }
    }
  }
  cluster_ = cluster.get();
}

Recorder::Warp& Recorder::warp_at(unsigned index) { return cluster_->warps[rank_ * warps_per_block_ + index]; }

Recorder::Finished Recorder::finish_cluster(Dim3 first_block) {
  select(first_block);
  Finished finished{std::move(cluster_->recording)};
  if (finished.recording != nullptr) finished.recording->gates = static_cast<u32>(cluster_->gates.size());
  for (Warp& warp : cluster_->warps) {
    warp.stop_watching();
    finished.instructions += warp.instructions;
    if (warp.recording != nullptr) warp.recording->cut = warp.instructions - warp.recording->kept;
  }
  spare_clusters_.push_back(std::move(clusters_.extract(cluster_number_).mapped()));
  cluster_ = nullptr;
  return finished;
}

void Recorder::learn(const hooks::Dispatch& dispatch) {
  program_.add(dispatch.pc(), decoder_.decode(dispatch.instruction(), dispatch.effects()),
               {.known = true, .place = dispatch.place(), .instruction = &dispatch.instruction()});
}

void Recorder::before(const hooks::Dispatch& dispatch) {
  const u32 pc = dispatch.pc();
  if (!program_.knows(pc)) learn(dispatch);
  select(dispatch.block());
  const Operation& operation = program_.operation(pc);
  records::InstructionCounts& counts = program_.line(pc).counts;
  std::array<u32, 32> active, executing;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  dispatch.lanes(active, executing);
  Warp* const warps = &warp_at(0);
  for (const unsigned index : SetBits(dispatch.warps())) {
    ++counts.executed;
    counts.threads += count_lanes(active[index]);
    counts.threads_predicated_on += count_lanes(executing[index]);
    if (operation.is_recorded()) {
      record(dispatch, operation, index, executing[index]);
    } else {
      warps[index].step(pc, warp_budget_);
    }
  }
}

void Recorder::record(const hooks::Dispatch& dispatch, const Operation& operation, unsigned index, u32 lanes) {
  Warp& warp = warp_at(index);
  const bool has_address = lanes != 0 && !dispatch.effects().accesses.empty();
  if (has_address) dispatch.addresses(index, dispatch.effects().accesses.size() - 1, addresses_);
  if (has_address && operation.may_poll) {
    const u64 address = addresses_[lowest_bit(lanes)];
    if (drop_if_spinning(dispatch, index, lanes, address) && operation.action == Action::kMemory)
      global_gates_.try_emplace(address, Gate{static_cast<u32>(global_gates_.size())}).first->second.spun_on = true;
  } else if (lanes != 0 && operation.action != Action::kSleep &&
             !(has_address && operation.access.kind == AccessKind::kLoad && operation.action != Action::kMbarrier)) {
    warp.poll = {};  // A loop that has an effect is no spin.
    if ((lanes & warp.watch.lanes) != 0) warp.stop_watching();
  }
  warp.step(dispatch.pc(), warp_budget_);
  if (warp.is_on) warp.entry = warp.recording->words.size();
  warp.push(Entry{});
  if (lanes == 0) return;

  const unsigned first_thread = index * gpus::kWarpSize;
  const auto set_cycles = [&](u64 cycles) { warp.amend([&](Entry& entry) { entry.cycles = low_word(cycles); }); };
  switch (operation.action) {
    case Action::kMemory:
    case Action::kAsyncCopy:
      if (has_address) access_memory(dispatch, operation, index, lanes);
      break;
    case Action::kTexture:
    case Action::kBulkCopy: is_bulk_ = operation.action == Action::kBulkCopy; break;
    case Action::kIndexedConstant:
    case Action::kUniformConstant:
      if (!warp.is_on || !has_address) break;
      for_each_distinct(addresses_, lanes, [&](u64 address) {
        warp.push(u64{constant_line(operation.bank, address)});
        warp.amend([](Entry& entry) { ++entry.lines; });
      });
      break;
    case Action::kMatch: {
      std::array<u32, gpus::kWarpSize> words{};
      for (const unsigned lane : SetBits(lanes)) words[lane] = dispatch.source(0, first_thread + lane);
      u32 values = 0;
      for_each_distinct(words, lanes, [&](u32 /*word*/) { ++values; });
      set_cycles(values);
      break;
    }
    case Action::kBarrier:
      arrive_and_wait(warp, barrier_key(rank_, dispatch.source(0, first_thread + lowest_bit(lanes)) & 15), true,
                      operation.waits);
      break;
    case Action::kClusterArrive:
      arrive_and_wait(warp, kClusterBarrierKey, true, false);
      warp.cluster_arrival = gate_for(kClusterBarrierKey).arrivals;
      break;
    case Action::kClusterWait:
      if (const Gate gate = gate_for(kClusterBarrierKey); gate.released >= warp.cluster_arrival) {
        warp.use_gate({.gate = gate.index, .waits = 1, .arrivals = gate.released});
      } else {
        arrive_and_wait(warp, kClusterBarrierKey, false, true);
      }
      break;
    case Action::kSleep: {
      constexpr u32 kLongestSleep = 1'000'000;
      const u32 nanoseconds = dispatch.source(0, first_thread + lowest_bit(lanes));
      set_cycles(whole_cycles(std::min(nanoseconds, kLongestSleep) * machine_.cycles_per_ns()));
      break;
    }
    default: break;
  }
}

// A warp that comes back to a poll with nothing changed has only waited. That round leaves the recording.
bool Recorder::drop_if_spinning(const hooks::Dispatch& dispatch, unsigned index, u32 lanes, u64 address) {
  Warp& warp = warp_at(index);
  if (!warp.is_on) return false;
  Warp::Poll& poll = warp.poll;
  WarpRecording& recording = *warp.recording;
  u64 state = 0;
  if (poll.pc == dispatch.pc() && poll.address == address) {
    state = lanes;
    constexpr u32 kUniformRegisters = 63;
    for (u32 i = 0; i < launch_.registers + kUniformRegisters; ++i) {
      const bool uniform = i < kUniformRegisters;
      state = scramble(state +
                       dispatch.read_register(index, uniform, uniform ? i : i - kUniformRegisters)[lowest_bit(lanes)]);
    }
    if (state == poll.state) {
      recording.runs.resize(poll.runs);
      recording.words.resize(poll.words);
      recording.runs.back().length = poll.run_length;
      recording.kept = poll.kept;
      warp.instructions = poll.instructions;
      warp.next_pc = recording.runs.back().pc + poll.run_length;
      return true;
    }
  }
  const u32 run_length = recording.runs.empty() ? 0 : recording.runs.back().length;
  poll = {dispatch.pc(),          address,    state,          recording.runs.size(),
          recording.words.size(), run_length, recording.kept, warp.instructions};
  return false;
}

Recorder::Pattern& Recorder::pattern_for(u32 pc, size_t access) {
  const u64 key = join(pc, low_word(access));
  if (std::exchange(pattern_key_, key) != key) {
    std::unique_ptr<Pattern>& pattern = patterns_[key];
    if (pattern == nullptr) pattern = std::make_unique<Pattern>();
    pattern_ = pattern.get();
  }
  return *pattern_;
}

void Recorder::access_memory(const hooks::Dispatch& dispatch, const Operation& operation, unsigned index, u32 lanes) {
  Warp& warp = warp_at(index);
  if (operation.action == Action::kAsyncCopy) {
    lanes &= dispatch.source_predicate(0, index);
    if (lanes != 0) access_lines(dispatch, operation, Route::kGlobal, lanes, warp);
    return;
  }
  // The lanes of a generic access could differ in their space. The first decides.
  const u64 first = addresses_[lowest_bit(lanes)];
  const Space space = operation.access.space == Space::kGeneric ? dispatch.space_of(first) : operation.access.space;
  if (space == Space::kShared) {
    access_shared(dispatch, operation, 0, lanes, warp);
  } else {
    access_lines(dispatch, operation, space == Space::kLocal ? Route::kLocal : Route::kGlobal, lanes, warp);
    if (operation.is_strong && space != Space::kLocal && warp.is_on) signal_through_memory(operation, lanes, warp);
  }
}

void Recorder::access_shared(const hooks::Dispatch& dispatch, const Operation& operation, size_t access, u32 lanes,
                             Warp& warp) {
  const auto [space, kind, bytes] = operation.access;
  if (operation.matrices != 0)
    lanes = low_word(low_mask(8 * operation.matrices));  // Eight lanes name each matrix's rows.
  Pattern& pattern = pattern_for(dispatch.pc(), access);
  if (!pattern.matches(addresses_, lanes, Route::kShared, 4)) {
    const bool loads = kind == AccessKind::kLoad && operation.matrices == 0;
    pattern.banks = use_banks(addresses_, lanes, bytes,
                              loads                    ? BankAccess::kLoad
                              : operation.merges_lanes ? BankAccess::kStore
                                                       : BankAccess::kSerial);
  }
  const BankUse banks = pattern.banks;
  records::InstructionCounts& counts = program_.line(dispatch.pc()).counts;
  counts.wavefronts += banks.wavefronts;
  counts.ideal_wavefronts += banks.ideal_wavefronts;
  Traffic::Totals& totals = traffic_.of(Route::kShared, kind);
  totals = {totals.requests + 1, totals.units + banks.wavefronts, totals.ideal_units + banks.ideal_wavefronts};
  const bool is_remote = launch_.cluster.count() > 1 && field(addresses_[lowest_bit(lanes)], 31, 24) != rank_;
  warp.amend([&, kind = kind](Entry& entry) {
    entry = {.cycles = banks.wavefronts, .route = is_remote ? Route::kRemoteShared : Route::kShared, .kind = kind};
  });
}

void Recorder::access_lines(const hooks::Dispatch& dispatch, const Operation& operation, Route route, u32 lanes,
                            Warp& warp) {
  const AccessKind kind = operation.access.kind;
  Pattern& pattern = pattern_for(dispatch.pc(), 0);
  const Footprint& footprint = pattern.footprint;
  if (route == Route::kLocal) {
    if (!pattern.matches(addresses_, lanes, route, 4))
      coalesce_local(addresses_, lanes, operation.access.bytes, pattern.footprint);
    pattern.lines_moved = (addresses_[lowest_bit(lanes)] - pattern.first_base) / 4;
  } else if (!pattern.matches(addresses_, lanes, route, kLineBytes)) {
    coalesce(addresses_, lanes, operation.access.bytes, pattern.footprint);
  }
  records::InstructionCounts& counts = program_.line(dispatch.pc()).counts;
  ++counts.requests;
  counts.sectors += footprint.sectors;
  counts.ideal_sectors += footprint.ideal_sectors;
  Traffic::Totals& totals = traffic_.of(route, kind);
  totals = {totals.requests + 1, totals.units + footprint.sectors, totals.ideal_units + footprint.ideal_sectors};
  if (!warp.is_on) return;
  warp.amend([&](Entry& entry) {
    entry = {.cycles = footprint.cycles, .lines = static_cast<u16>(footprint.count), .route = route, .kind = kind};
  });
  for (LineRequest request : footprint.requests()) {
    request.line = (request.line + pattern.lines_moved) & LineRequest::kLineMask;
    warp.push(request);
  }
}

// A word that one lane updates may be a flag or a counter. Once any warp has spun on it, each poll of it waits for the
// writes that the interpreter made before that poll.
void Recorder::signal_through_memory(const Operation& operation, u32 lanes, Warp& warp) {
  const u64 address = addresses_[lowest_bit(lanes)];
  for (const unsigned lane : SetBits(lanes)) {
    if (addresses_[lane] != address) return;
  }
  constexpr size_t kMostWords = 1 << 16;
  const bool writes = operation.access.kind != AccessKind::kLoad;
  if (writes && global_gates_.size() < kMostWords)
    global_gates_.try_emplace(address, Gate{static_cast<u32>(global_gates_.size())});
  const auto found = global_gates_.find(address);
  if (found == global_gates_.end()) return;
  Gate& gate = found->second;
  // An atomic is a poll only when it is repeated. It then stays out of the count, which cannot be taken back.
  const bool polls = operation.may_poll && (!writes || warp.poll.state != 0);
  if (polls) {
    // If another warp went on since this one last looked, so could this one: later writes are for a later round.
    const bool is_late = warp.watch.gate == &gate && gate.released > warp.watch.arrivals;
    if (warp.watch.gate != &gate) warp.stop_watching();
    warp.watch = {&gate, lanes, is_late ? gate.released : gate.arrivals};
    if (gate.spun_on) warp.use_gate({.gate = gate.index, .is_global = 1, .waits = 1, .arrivals = warp.watch.arrivals});
  } else if (writes) {
    if (warp.watch.gate != nullptr) warp.stop_watching();
    ++gate.arrivals;
    warp.use_gate({.gate = gate.index, .is_global = 1});
  }
}

Recorder::Gate& Recorder::gate_for(u64 key) {
  for (auto& [known, gate] : cluster_->gates) {
    if (known == key) return gate;
  }
  return cluster_->gates.emplace_back(key, Gate{static_cast<u32>(cluster_->gates.size())}).second;
}

// If the lanes of a warp come in parts, only the last part waits: the others' turn in the recording is over by then.
void Recorder::arrive_and_wait(Warp& warp, u64 key, bool arrives, bool waits) {
  if (!warp.is_on) return;
  Gate& gate = gate_for(key);
  if (arrives) {
    ++gate.arrivals;
    warp.use_gate({.gate = gate.index});
  }
  if (!waits) return;
  warp.open_key = key;
  warp.open_wait = warp.recording->words.size();
  warp.use_gate({.gate = gate.index, .waits = 1});
}

void Recorder::release(u64 key) {
  if (cluster_->recording == nullptr) return;
  Gate& gate = gate_for(key);
  gate.released = gate.arrivals;
  for (Warp& warp : cluster_->warps) {
    if (warp.open_key != key) continue;
    warp.open_key = 0;
    warp.recording->words[warp.open_wait] =
        std::bit_cast<u64>(GateUse{.gate = gate.index, .waits = 1, .arrivals = gate.arrivals});
  }
}

void Recorder::barrier_released(Dim3 block, u32 barrier) {
  select(block);
  release(barrier_key(rank_, barrier));
}

void Recorder::cluster_barrier_released(Dim3 block) {
  select(block);
  release(kClusterBarrierKey);
}

void Recorder::mbarrier_used(Dim3 block, unsigned index, u32 address, hooks::MbarrierEvent event) {
  select(block);
  Warp& warp = warp_at(index);
  if (cluster_->recording == nullptr) return;
  Gate& gate = gate_for(address);
  if (event == hooks::MbarrierEvent::kTested)
    return warp.use_gate({.gate = gate.index, .waits = 1, .arrivals = gate.released});
  arrive_and_wait(warp, address, true, false);
  if (event == hooks::MbarrierEvent::kCompleted) gate.released = gate.arrivals;
}

void Recorder::reached(Dim3 block, unsigned thread, AccessKind kind, u64 address, u32 bytes) {
  select(block);
  Warp& warp = warp_at(thread / gpus::kWarpSize);
  if (!warp.is_on || bytes == 0) return;
  std::vector<u64>& words = warp.recording->words;
  warp.amend([&](Entry& entry) {
    entry.route = Route::kGlobal;
    entry.kind = kind;
    for (u64 at = address; at < address + bytes && entry.gates == 0 && entry.lines < 0xffff;) {
      const u64 line = at / kLineBytes, end = std::min(address + bytes, (line + 1) * kLineBytes);
      const u64 sectors = low_mask(low_word(divide_up(end - line * kLineBytes, kSectorBytes))) &
                          ~low_mask(at % kLineBytes / kSectorBytes);
      // The texels of a warp share few lines. The rows of a bulk copy can share only the latest.
      const size_t first = is_bulk_ && entry.lines != 0 ? words.size() - 1 : warp.entry + 1;
      size_t known = words.size();
      while (known > first && std::bit_cast<LineRequest>(words[known - 1]).line != line) --known;
      const LineRequest request{line & LineRequest::kLineMask, sectors & 15, is_bulk_ ? sectors & 15 : 0};
      if (known > first) {
        words[known - 1] |= std::bit_cast<u64>(request);
      } else {
        warp.push(request);
        ++entry.lines;
      }
      at = end;
    }
  });
}

}  // namespace wg::perf
