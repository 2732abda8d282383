// Whether B is slower than A, from a prediction or from rounds on a card.
#pragma once

#include <vector>

#include "support/bits.h"

namespace wg::compare {

// B's time over A's, less 1.
struct Gap {
  enum class Verdict : u8 { kCannotTell, kAFaster, kBFaster };

  double value = 0, low = 0, high = 0;
  Verdict verdict = Verdict::kCannotTell;
};

// The verdict is "cannot tell" while the gap is within `error` of zero.
Gap predicted_gap(double a, double b, double error);

// The three runs of a round, in nanoseconds. The control is A again.
struct Round {
  double a = 0, b = 0, control = 0;
};

constexpr u32 kLeastRounds = 10;

struct Measured {
  double a = 0, b = 0;  // Medians.
  Gap gap, control;
  double confidence = 0;  // Of both intervals.
  u32 a_wins = 0, b_wins = 0;
};

// The interval is the sign test's for the median of the rounds' ratios, so it assumes nothing about the noise and
// survives an outlier. A verdict needs an interval without zero, and a gap beyond the whole interval of the control.
Measured judge_rounds(const std::vector<Round>& rounds);

// Of at least one value.
double median(std::vector<double> values);

}  // namespace wg::compare
