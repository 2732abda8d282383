#include "instruments/perf/recorder.h"

#include "instruments/perf/retry_loop.h"

namespace wg::perf {
namespace {

using hooks::AccessKind;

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

ClusterRecorder::ClusterRecorder(LaunchRecorder& shared, u64 cluster, std::unique_ptr<ClusterRecording> recording,
                                 Finished finished)
    : shared_(shared),
      program_(shared.program),
      recording_(std::move(recording)),
      finished_(std::move(finished)),
      cluster_(cluster),
      warps_per_block_(low_word(divide_up(shared.launch.block.count(), gpus::kWarpSize))),
      warps_(shared.launch.cluster.count() * warps_per_block_) {
  if (recording_ == nullptr) return;
  // A recording that has been replayed comes back with its storage.
  recording_->first_block = cluster * shared.launch.cluster.count();
  recording_->warps.resize(warps_.size());
  for (size_t i = 0; i < warps_.size(); ++i) {
    WarpRecording& own = recording_->warps[i];
    own.runs.clear();
    own.words.clear();
    own.runs.reserve(shared.fewest_runs);
    own.words.reserve(shared.fewest_words);
    own.kept = 0;
    warps_[i].recording = &own;
    warps_[i].is_on = true;
  }
}

void ClusterRecorder::finish(bool is_complete) {
  has_finished_ = true;
  if (!is_complete) return;
  end_straight_run();
  if (recording_ != nullptr) {
    recording_->gates = static_cast<u32>(gates_.size());
    shared_.fewest_runs = shared_.fewest_words = ~size_t{0};
    for (const WarpRecording& warp : recording_->warps) {
      shared_.fewest_runs = std::min(shared_.fewest_runs, warp.runs.size());
      shared_.fewest_words = std::min(shared_.fewest_words, warp.words.size());
    }
  }
  u64 instructions = 0;
  for (Warp& warp : warps_) {
    warp.stop_watching();
    instructions += warp.instructions;
    if (warp.recording != nullptr) warp.recording->cut = warp.instructions - warp.recording->kept;
  }
  finished_(std::move(recording_), instructions);
}

void ClusterRecorder::learn(const hooks::Dispatch& dispatch) {
  MicroOp uop = shared_.decoder.decode(dispatch.instruction(), dispatch.effects());
  uop.is_retried = uop.action == Action::kMemory && uop.may_poll && is_retried(dispatch);
  shared_.before_learning();
  program_.add(dispatch.pc(), uop, {.known = true, .place = dispatch.place(), .instruction = &dispatch.instruction()});
}

void ClusterRecorder::before(const hooks::Dispatch& dispatch) {
  const u32 pc = dispatch.pc();
  if (!program_.knows(pc)) learn(dispatch);
  const MicroOp& uop = program_.uop(pc);
  std::array<u32, 32> active, executing;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  dispatch.lanes(active, executing);
  const u32 members = dispatch.warps();
  instructions_ += count_bits(members);
  shared_.instructions += count_bits(members);
  u32 threads = 0, predicated_on = 0;
  for (const unsigned index : SetBits(members)) {
    threads += count_bits(active[index]);
    predicated_on += count_bits(executing[index]);
  }
  records::InstructionCounts& counts = program_.line(pc).counts;
  counts.executed += count_bits(members);
  counts.threads += threads;
  counts.threads_predicated_on += predicated_on;

  const u32 first_warp = dispatch.rank() * warps_per_block_;
  const bool goes_on =
      pc == straight_.pc + straight_.length && members == straight_.warps && first_warp == straight_.first_warp;
  if (!goes_on || uop.is_recorded()) end_straight_run();
  if (uop.is_recorded()) {
    swapped_.clear();
    if (record_regular_accesses(dispatch, uop, executing)) return;
    for (const unsigned index : SetBits(members)) record(dispatch, uop, index, executing[index]);
  } else if (goes_on) {
    ++straight_.length;
  } else {
    straight_ = {pc, 1, first_warp, members};
  }
}

void ClusterRecorder::end_straight_run() {
  for (const unsigned index : SetBits(std::exchange(straight_.warps, 0)))
    warps_[straight_.first_warp + index].step(straight_.pc, straight_.length, shared_.warp_budget);
}

void ClusterRecorder::record(const hooks::Dispatch& dispatch, const MicroOp& uop, unsigned index, u32 lanes) {
  Warp& warp = warp_at(dispatch, index);
  const size_t accesses = dispatch.effects().accesses.size();
  const bool has_address = lanes != 0 && accesses != 0;
  if (has_address) dispatch.addresses(index, accesses - 1, addresses_);
  if (lanes != 0) follow_polling(dispatch, uop, index, lanes, has_address);

  warp.begin_entry(dispatch.pc(), shared_.warp_budget);
  if (lanes == 0) return;

  const unsigned first_thread = index * gpus::kWarpSize;
  const auto set_cycles = [&](u64 cycles) { warp.amend([&](Entry& entry) { entry.cycles = low_word(cycles); }); };
  switch (uop.action) {
    case Action::kMemory:
    case Action::kAsyncCopy:
      if (has_address) access_memory(dispatch, uop, index, lanes);
      break;

    case Action::kIndexedConstant:
    case Action::kUniformConstant:
      if (!warp.is_on || !has_address) break;
      for_each_distinct(addresses_, lanes, [&](u64 address) {
        warp.push(u64{constant_line(uop.bank, address)});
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
    case Action::kClusterArrive:
    case Action::kClusterWait: synchronise(dispatch, uop, index, lanes); break;
    case Action::kSleep: {
      constexpr u32 kLongestSleep = 1'000'000;
      const u32 nanoseconds = dispatch.source(0, first_thread + lowest_bit(lanes));
      set_cycles(std::min(nanoseconds, kLongestSleep));
      break;
    }
    default: break;
  }
}

void ClusterRecorder::follow_polling(const hooks::Dispatch& dispatch, const MicroOp& uop, unsigned index, u32 lanes,
                                     bool has_address) {
  if (has_address && uop.may_poll) {
    // A wait with a time limit is a test, a sleep and a second test. Its rounds are counted at the first.
    const hooks::Effects* previous = dispatch.effects_at(dispatch.pc() - 1);
    if (previous != nullptr && previous->sync.kind == hooks::Sync::Kind::kSleepOnMbarrier) return;
    const u64 address = addresses_[lowest_bit(lanes)];
    const bool has_spun = drop_if_spinning(dispatch, index, lanes, address);
    if (has_spun && uop.action == Action::kMemory) global_gate_for(address).spun_on = true;
    return;
  }

  // A loop may sleep and load, and still be a spin. Any other effect shows that it is none.
  const bool only_loads = has_address && uop.access.kind == AccessKind::kLoad && uop.action != Action::kMbarrier;
  if (only_loads || uop.action == Action::kSleep) return;
  warp_at(dispatch, index).end_polling(lanes);
}

// A warp that comes back to a poll with nothing changed has only waited. That round leaves the recording.
bool ClusterRecorder::drop_if_spinning(const hooks::Dispatch& dispatch, unsigned index, u32 lanes, u64 address) {
  Warp& warp = warp_at(dispatch, index);
  if (!warp.is_on) return false;
  Warp::Poll& poll = warp.poll;
  if (poll.pc == dispatch.pc() && poll.was_in_vain) {
    warp.go_back_to(poll.before);
    poll.was_in_vain = false;
    return false;
  }
  // On a card a test waits for its phase, so it would not have failed and gone on to a loop that tries again.
  constexpr u64 kLongestRetry = 16;
  const bool has_failed = std::exchange(poll.has_failed, false);
  if (has_failed && poll.address == address && warp.instructions - poll.before.instructions <= kLongestRetry) {
    warp.go_back_to(poll.before);
    return true;
  }
  u64 state = 0;
  if (poll.pc == dispatch.pc() && poll.address == address) {
    state = lanes;
    constexpr u32 kUniformRegisters = 63;
    for (u32 i = 0; i < shared_.launch.registers + kUniformRegisters; ++i) {
      const bool uniform = i < kUniformRegisters;
      state = scramble(state +
                       dispatch.read_register(index, uniform, uniform ? i : i - kUniformRegisters)[lowest_bit(lanes)]);
    }
    if (state == poll.state) {
      warp.go_back_to(poll.before);
      return true;
    }
  }
  poll = {.pc = dispatch.pc(), .address = address, .state = state, .before = warp.mark()};
  return false;
}

}  // namespace wg::perf
