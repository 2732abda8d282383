// What `check` found in a process. Places are raw here; the command turns them into source lines.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "records/host_stack.h"
#include "records/topic.h"

namespace wg::records {

enum class FindingKind : u8 {
  kOutOfBounds,
  kMisaligned,
  kUseAfterFree,
  kUninitialized,
  kSharedRace,
  kGlobalRace,
  kBarrierDivergence,
  kStreamRace,
  kLeak,
  kApiError,
  kNan,
  kIncomplete,  // No finding, but a reason why some may be missing.
};

inline constexpr auto kFindingNames =
    std::to_array<std::string_view>({"out-of-bounds", "misaligned", "use-after-free", "uninitialized", "shared-race",
                                     "global-race", "barrier-divergence", "stream-race", "leak", "api-error", "nan"});

// The rules by which what is a fault to the letter is not reported. docs/check.md gives each one's reason.
enum class Exemption : u8 {
  kSameValue,
  kSwapLoop,
  kLookBack,
  kSharedFlag,
  kReservedShared,
  kUnusedValue,
  kKernelFlags,
  kLastHalfWord,
  kUnwrittenBytes,
};

inline constexpr auto kExemptionNames =
    std::to_array<std::string_view>({"same-value", "swap-loop", "look-back", "shared-flag", "reserved-shared",
                                     "unused-value", "kernel-flags", "last-half-word", "unwritten-bytes"});

// A rule has applied to another pair of places.
struct Forgiven {
  static constexpr Topic kTopic = Topic::kForgiven;

  Exemption rule = Exemption::kSameValue;

  void fields(auto& visit) { visit(rule); }
};

struct DeviceCall {
  std::string function;
  u64 offset = 0;

  void fields(auto& visit) { visit(function, offset); }
};

// One side of a finding: an instruction, a call, an access of the host, or the making of the memory concerned.
struct Party {
  std::string action;
  std::string kernel, function, cubin, instruction;  // Empty for the host. The cubin is a blob of the spool.
  u64 offset = 0;
  std::vector<DeviceCall> calls;  // Those that the thread is inside, innermost first.
  bool has_thread = false;
  Dim3 block, thread;
  std::string stream;
  std::vector<HostFrame> stack;  // Of the call that queued the work, innermost first.

  void fields(auto& visit) {
    visit(action, kernel, function, cubin, instruction, offset, calls, has_thread, block, thread, stream, stack);
  }
};

// A checked process has begun to use CUDA.
struct CheckStarted {
  static constexpr Topic kTopic = Topic::kCheckStarted;
};

struct Finding {
  static constexpr Topic kTopic = Topic::kFinding;

  FindingKind kind = FindingKind::kIncomplete;
  std::string summary, remedy;
  std::vector<Party> parties;
  std::vector<Party> memory;  // Where the allocation was made, and freed.
  std::string command;
  // A record with a number takes the place of its process's earlier one with that number. If it has no parties, it
  // only withdraws that one.
  u64 number = 0;

  void fields(auto& visit) { visit(kind, summary, remedy, parties, memory, command, number); }
};

}  // namespace wg::records
