// Writes one warp's recording.
#pragma once

#include <bit>

#include "instruments/perf/recording.h"

namespace wg::perf {

// A barrier, an mbarrier or a word of global memory, as the interpreter has used it so far.
struct GateCount {
  u32 index = 0;
  u32 arrivals = 0;
  u32 released = 0;      // The arrivals that there were when it last let warps go.
  u64 writer = ~u64{0};  // The warp that wrote the word last, and the arrivals up to the first of its writes in a row.
  u32 before_writer = 0;
  bool spun_on = false;  // Some warp has waited for this word.
};

struct WarpRecorder {
  // A place in the recording, between two instructions.
  struct Mark {
    size_t runs = 0, words = 0;
    u32 run_length = 0;
    u64 kept = 0, instructions = 0;
  };

  // The latest poll, and a digest of all that the warp knew then.
  struct Poll {
    u32 pc = ~0U;
    u64 address = 0, state = 0;
    Mark before;
    bool was_in_vain = false;  // A swap that other warps won in every lane.
    bool has_failed = false;   // A test of an mbarrier that answers late.
  };

  // A retried atomic, which takes a lock if the warp later writes its word. `word` is its gate use, in `words`.
  struct Claim {
    u64 address = 0;
    size_t word = 0;
  };

  Mark mark() const {
    const u32 run_length = recording->runs.empty() ? 0 : recording->runs.back().length;
    return {recording->runs.size(), recording->words.size(), run_length, recording->kept, instructions};
  }

  void go_back_to(const Mark& mark) {
    recording->runs.resize(mark.runs);
    recording->words.resize(mark.words);
    if (mark.runs != 0) recording->runs.back().length = mark.run_length;
    recording->kept = mark.kept;
    instructions = mark.instructions;
    next_pc = mark.runs == 0 ? ~0U : recording->runs.back().pc + mark.run_length;
    std::erase_if(claims, [&](const Claim& claim) { return claim.word >= mark.words; });
  }

  // Through `count` instructions in a row.
  [[gnu::always_inline]] void step(u32 pc, u32 count, u64 budget) {
    instructions += count;
    if (!is_on) return;
    const u64 used = std::min(recording->kept + recording->words.size(), budget);
    const u32 kept = low_word(std::min<u64>(count, budget - used));
    is_on = kept == count;
    if (kept == 0) return;
    recording->kept += kept;
    const bool continues_run = pc == next_pc;
    next_pc = pc + kept;
    if (continues_run) {
      recording->runs.back().length += kept;
    } else {
      recording->runs.push_back({pc, kept});
    }
  }

  // Its latest poll was its last, so the writes until then were enough.
  void stop_watching() {
    if (watch.gate != nullptr) watch.gate->released = std::max(watch.gate->released, watch.arrivals);
    watch = {};
  }

  // These lanes do what no spin does.
  void end_polling(u32 lanes) {
    poll = {};
    if ((lanes & watch.lanes) != 0) stop_watching();
  }

  // Through one instruction that has an entry.
  [[gnu::always_inline]] void begin_entry(u32 pc, u64 budget) {
    step(pc, 1, budget);
    if (is_on) entry = recording->words.size();
    push(Entry{});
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
  bool is_on = false;  // Its cluster is to be replayed, and its budget is not used up.

  u32 next_pc = ~0U;
  u64 instructions = 0;
  size_t entry = 0;  // The latest, in `words`.
  Poll poll;
  std::vector<Claim> claims;                   // The latest few.
  std::array<u64, kRecentCopies> copied_to{};  // By its first lane, the latest first.
  // The word of global memory that it polls, and that word's count of writes at its latest poll.
  struct {
    GateCount* gate = nullptr;
    u32 lanes = 0, arrivals = 0;
  } watch;
  // A wait whose barrier has not opened yet: its key, and its place in `words`.
  u64 open_key = 0;
  size_t open_wait = 0;
  u32 cluster_arrival = 0;  // The cluster barrier's count after this warp's latest arrival.
};

}  // namespace wg::perf
