// All that `compare` found.
#pragma once

#include "command/compare/explanation.h"
#include "command/compare/result_cause.h"
#include "command/compare/speed.h"

namespace wg::compare {

struct Comparison {
  struct Code {
    std::string kernel;
    Both<HotLoop> loops;
  };

  enum class Verdict : u8 {
    kIdentical,
    kScheduleDependent,
    kWithinTolerance,
    kReordered,      // The user accepts any order, and that is all that differs.
    kLaunchesAgree,  // The chosen launches do, and the results do not.
    kIncomplete,
    kDifferent,
  };

  Both<std::string> programs;
  Tolerance tolerance;
  bool accepts_any_order = false;
  Equality equality;
  std::optional<Explanation> explanation;
  std::optional<ResultCause> result_cause;  // Where no pair of launches explains the difference.
  std::optional<Code> code;  // Of the kernel that was explained, or else the longest one that differs in its code.
  Speed speed;

  Verdict verdict() const;
  // What the results alone would give, with nothing missing.
  Verdict verdict_on_results() const;
  // Whether all bits are known to be equal.
  bool is_identical() const;
  int exit_status() const;
};

// With a bench, times are measured there in so many rounds.
Comparison compare_programs(const Both<Program*>& programs, const Request& request, bool explains, Bench* bench,
                            u32 rounds);

}  // namespace wg::compare
