// What the interpreter did, in the form that the timing model replays.
#pragma once

#include <bit>
#include <deque>
#include <optional>
#include <vector>

#include "instruments/perf/coalescer.h"
#include "instruments/perf/micro_op.h"

namespace wg::perf {

// Where a memory instruction went. A generic address is resolved by then.
enum class Route : u8 { kNowhere, kGlobal, kLocal, kShared, kRemoteShared };

constexpr size_t kRecentCopies = 8;

// Starts the entry of one execution of a recorded operation. Its lines follow, and then its gate uses.
struct Entry {
  u32 cycles : 20 = 0;     // Wavefronts, or whatever else says how long it keeps its unit. For a sleep, nanoseconds.
  u32 overwrites : 4 = 0;  // For cp.async: how many of the warp's copies ago one had the same destination, or 0.
  u32 gates : 8 = 0;
  u16 lines = 0;
  Route route = Route::kNowhere;
  hooks::AccessKind kind = hooks::AccessKind::kLoad;
};

// Barriers and flags are gates that count arrivals. A warp that waits goes on when the replay has seen as many as the
// interpreter had when it let that warp go. Locks and swaps may be won in any order, so the replay finds its own.
struct GateUse {
  enum Kind : u32 { kArrives, kWaits, kLooksBack, kAcquires, kReleases, kSwaps };

  u32 gate : 28 = 0;      // For a swap, which of the entry's lines has its word.
  u32 is_global : 1 = 0;  // A word of global memory; else one of the cluster's.
  Kind kind : 3 = kArrives;
  u32 arrivals = 0;  // For a swap, a hash of its word's address.
};

// The one line of an entry for tcgen05.mma, cp or shift. The cycles are those of each block.
struct TensorCost {
  u16 multiplying = 0;
  u16 reading = 0;  // From shared memory.
  u16 latency = 0;
  u16 blocks = 1;
};

struct WarpRecording {
  struct Run {
    u32 pc, length;
  };

  std::vector<Run> runs;
  std::vector<u64> words;  // Entries, lines and gate uses.
  u64 kept = 0;            // The instructions in `runs`.
  u64 cut = 0;             // Those that came after the recording was full.
};

struct ClusterRecording {
  u64 first_block = 0;
  u32 gates = 0;
  std::vector<WarpRecording> warps;  // By block, then warp.
};

// One execution of a recorded operation, in a warp's words.
struct Execution {
  Entry entry;
  std::span<const u64> lines, gates;

  static Execution at(const u64* word) {
    const auto entry = std::bit_cast<Entry>(*word);
    return {entry, {word + 1, entry.lines}, {word + 1 + entry.lines, entry.gates}};
  }
  size_t words() const { return 1 + lines.size() + gates.size(); }
};

// The operations of a launch and their totals, by program counter.
class ExecutedCode {
 public:
  struct Line {
    bool known = false;
    hooks::CodePlace place;
    const sass::Instruction* instruction = nullptr;
    records::InstructionCounts counts;
    std::optional<u32> pattern;  // Of its addresses, among the recorder's.
  };

  bool knows(u32 pc) const { return pc - first_ < lines_.size() && lines_[pc - first_].known; }
  void add(u32 pc, const MicroOp& uop, const Line& line);

  u32 first() const { return first_; }
  u32 end() const { return first_ + static_cast<u32>(lines_.size()); }
  const MicroOp& uop(u32 pc) const { return uops_[pc - first_]; }
  MicroOp& uop(u32 pc) { return uops_[pc - first_]; }
  Line& line(u32 pc) { return lines_[pc - first_]; }
  const Line& line(u32 pc) const { return lines_[pc - first_]; }
  records::Stalls stalls(u32 pc) const;
  // Each thread of a replay counts stalls in a table of its own, from `first()`.
  std::vector<records::Stalls>& stalls_of(u32 thread) { return stalls_[thread]; }
  void add_threads(u32 count) { stalls_.resize(count, std::vector<records::Stalls>(lines_.size())); }

  u8 counted_scoreboards = 0;  // Those on which a dependency barrier lets some operations remain.
  bool uses_tensor_cores = false;
  bool polls = false;         // Its warps may spin.
  bool polls_memory = false;  // Its blocks may wait for each other.
  // Its SMs share nothing but L2, and only scoreboards wait for that.
  bool keeps_to_itself = true;

 private:
  u32 first_ = 0;
  std::vector<MicroOp> uops_;
  std::vector<Line> lines_;
  std::deque<std::vector<records::Stalls>> stalls_ = decltype(stalls_)(1);
};

}  // namespace wg::perf
