// How the recorder turns flags, locks and compare-and-swap loops into gates.
#include "instruments/perf/recorder.h"

namespace wg::perf {
namespace {

using hooks::AccessKind;

constexpr size_t kMostWords = 1 << 16, kMostClaims = 4;

}  // namespace

GateCount& ClusterRecorder::global_gate_for(u64 address) {
  return shared_.global_gates.try_emplace(address, GateCount{low_word(shared_.global_gates.size())}).first->second;
}

void ClusterRecorder::signal_through_memory(const MicroOp& uop, bool is_global, u32 lanes, Warp& warp) {
  const u64 address = addresses_[lowest_bit(lanes)];
  const bool is_one_word = names_one_address(addresses_, lanes);
  const bool writes = uop.access.kind != AccessKind::kLoad;
  if (writes && !uop.is_retried && is_one_word && release_lock(address, is_global, warp)) return;
  if (writes && uop.is_retried) try_swaps(uop, is_global, lanes, warp);
  if (!is_global || !uop.is_strong) return;
  if (is_one_word) {
    use_flag(uop, address, lanes, warp);
  } else if (uop.is_retried && !writes) {
    poll_words(lanes, warp);
  }
}

// Only now is it known that the warp's latest try took a lock. That try then waits for nothing else.
bool ClusterRecorder::release_lock(u64 address, bool is_global, Warp& warp) {
  const auto claim = std::ranges::find(warp.claims, address, &Warp::Claim::address);
  if (claim == warp.claims.end() || (is_global && shared_.global_gates.size() >= kMostWords)) return false;
  GateUse use{.gate = (is_global ? global_gate_for(address) : gate_for(low_word(address))).index,
              .is_global = is_global ? 1U : 0U,
              .kind = GateUse::kAcquires};
  warp.recording->words[claim->word] = std::bit_cast<u64>(use);
  warp.claims.erase(claim);
  warp.stop_watching();
  use.kind = GateUse::kReleases;
  warp.use_gate(use);
  return true;
}

// The warps of a dispatch have all read their words before any swaps, so the first to name a word wins it.
void ClusterRecorder::try_swaps(const MicroOp& uop, bool is_global, u32 lanes, Warp& warp) {
  const size_t first_use = warp.recording->words.size();
  const std::span lines(warp.recording->words.data() + warp.entry + 1, first_use - warp.entry - 1);
  std::vector<GateUse> won;
  for (const unsigned lane : SetBits(uop.swaps ? lanes : 0)) {
    const u64 address = addresses_[lane];
    if (std::ranges::count(swapped_, address) != 0) continue;
    swapped_.push_back(address);
    const auto has_word = [&](u64 line) {
      return std::bit_cast<LineRequest>(line).line == (address / kLineBytes & LineRequest::kLineMask);
    };
    won.push_back({.gate = static_cast<u32>(std::ranges::find_if(lines, has_word) - lines.begin()),
                   .is_global = is_global ? 1U : 0U,
                   .kind = GateUse::kSwaps,
                   .arrivals = low_word(scramble(address))});
  }
  const bool is_one_word = names_one_address(addresses_, lanes);
  warp.poll.was_in_vain = uop.swaps && won.empty();
  // A wait for nothing keeps the place of what may turn out to take a lock.
  if (won.empty() && is_one_word) won.push_back({.kind = GateUse::kWaits});
  for (const GateUse& use : won) warp.use_gate(use);
  if (!is_one_word) return;

  const u64 address = addresses_[lowest_bit(lanes)];
  std::erase_if(warp.claims, [&](const Warp::Claim& claim) { return claim.address == address; });
  if (warp.claims.size() == kMostClaims) warp.claims.erase(warp.claims.begin());
  warp.claims.push_back({address, first_use});
}

// As in a look-back scan. A word's first write is enough, since its writer's later ones only improve on it. A warp
// waits at one gate at a time, so it takes the word that was written last.
void ClusterRecorder::poll_words(u32 lanes, Warp& warp) {
  const GateCount* latest = nullptr;
  for (const unsigned lane : SetBits(lanes)) {
    const auto found = shared_.global_gates.find(addresses_[lane]);
    if (found == shared_.global_gates.end() || found->second.arrivals == 0) continue;
    const GateCount& gate = found->second;
    if (latest == nullptr || gate.index > latest->index) latest = &gate;
  }
  if (latest != nullptr)
    warp.use_gate(
        {.gate = latest->index, .is_global = 1, .kind = GateUse::kLooksBack, .arrivals = latest->before_writer + 1});
}

// A word that one lane updates may be a flag or a counter. Once any warp has spun on it, each poll of it waits for the
// writes that the interpreter made before that poll. Until then, a retried load waits for its latest writer's first.
void ClusterRecorder::use_flag(const MicroOp& uop, u64 address, u32 lanes, Warp& warp) {
  const bool writes = uop.access.kind != AccessKind::kLoad;
  if (writes && shared_.global_gates.size() < kMostWords) global_gate_for(address);
  const auto found = shared_.global_gates.find(address);
  if (found == shared_.global_gates.end()) return;
  GateCount& gate = found->second;
  GateUse use{.gate = gate.index, .is_global = 1};

  // An atomic that polls stays out of the count, which cannot be taken back.
  const bool polls = uop.may_poll && (!writes || uop.is_retried || warp.poll.state != 0);
  if (polls) {
    // If another warp went on since this one last looked, so could this one: later writes are for a later round.
    const bool is_late = warp.watch.gate == &gate && gate.released > warp.watch.arrivals;
    if (warp.watch.gate != &gate) warp.stop_watching();
    warp.watch = {&gate, lanes, is_late ? gate.released : gate.arrivals};
    use.kind = GateUse::kWaits;
    use.arrivals = gate.spun_on ? warp.watch.arrivals : std::min(gate.before_writer + 1, gate.arrivals);
    if (gate.spun_on || uop.is_retried) warp.use_gate(use);
  } else if (writes) {
    if (warp.watch.gate != nullptr) warp.stop_watching();
    const u64 writer = cluster_ * warps_.size() + static_cast<u64>(&warp - warps_.data());
    if (gate.writer != writer) gate.before_writer = gate.arrivals;
    gate.writer = writer;
    ++gate.arrivals;
    warp.use_gate(use);
  }
}

}  // namespace wg::perf
