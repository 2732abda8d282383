// Compares what the kernels of two runs print.
#pragma once

#include "command/compare/run.h"

namespace wg::compare {

struct PrintCheck {
  enum class Verdict : u8 { kEqual, kReordered, kDifferent };

  Verdict verdict = Verdict::kEqual;
  u64 lines = 0;               // Of the longer text.
  bool is_concurrent = false;  // The order is not fixed: on a real card, or with several threads of the host.
  // Unless they are equal: the first line that differs, counted from 1. A side that has ended has none.
  u64 line = 0;
  Both<std::optional<std::string>> texts;
  Both<bool> has_lost{};  // The program ended without waiting, so some text never reached standard output.
};

// The threads of one launch may print in any order, as long as each prints the same.
PrintCheck check_printouts(const Both<const Run*>& runs);

}  // namespace wg::compare
