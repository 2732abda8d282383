// What a timeline says about overlap, and about the program's own timing.
#pragma once

#include "command/analysis/timeline.h"

namespace wg::analysis {

// Why the next piece of work was not running yet.
enum class Obstacle : u8 {
  kPageable,
  kDefaultStream,
  kSynchronisation,
  kBusyLink,
  kFullGpu,
  kOneStream,
  kDependency,
  kLoading,
  kHost,
  kSubmission
};
constexpr size_t kObstacles = 10;

struct ObstacleText {
  std::string_view kind, cause, remedy;
};
ObstacleText describe(Obstacle obstacle);

struct Overlap {
  u64 start = 0, end = 0;
  u64 kernels = 0, copies = 0, streams = 0;
  u64 busy = 0;                                     // With any work running.
  u64 overlapped = 0;                               // With two or more pieces.
  std::vector<std::pair<Obstacle, u64>> obstacles;  // With their time, the greatest first. Empty for a lone piece.
};

struct TimingWarning {
  std::string kind, message;  // "jit", "first-load" or "no-synchronisation".
};

// What a pair of events or an NVTX range covers, or all of a process's work on one GPU.
struct Window {
  enum class Kind : u8 { kWhole, kEvents, kRange };

  Kind kind = Kind::kWhole;
  std::string name;
  u32 process = 0;
  Overlap overlap;
  std::vector<TimingWarning> warnings;
};

struct TimelineAnalysis {
  std::vector<Window> windows;
  u64 windows_left_out = 0;
};

TimelineAnalysis analyse(const Timeline& timeline);

}  // namespace wg::analysis
