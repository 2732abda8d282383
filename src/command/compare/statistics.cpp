#include "command/compare/statistics.h"

#include <algorithm>
#include <cmath>

namespace wg::compare {
namespace {

constexpr double kLeastConfidence = 0.95;

// How many values may be left out at each end, and how often the rest then holds the true median.
std::pair<size_t, double> trimming(size_t count) {
  double chance = std::ldexp(1, -static_cast<int>(count)), tail = chance;
  for (size_t trimmed = 0;; ++trimmed) {
    chance *= static_cast<double>(count - trimmed) / static_cast<double>(trimmed + 1);
    if (1 - 2 * (tail + chance) < kLeastConfidence) return {trimmed, 1 - 2 * tail};
    tail += chance;
  }
}

std::vector<double> column(const std::vector<Round>& rounds, double Round::*run) {
  std::vector<double> values(rounds.size());
  std::ranges::transform(rounds, values.begin(), run);
  return values;
}

Gap paired_gap(const std::vector<Round>& rounds, double Round::*other) {
  std::vector<double> gaps(rounds.size());
  std::ranges::transform(rounds, gaps.begin(), [&](const Round& round) { return round.*other / round.a - 1; });
  std::ranges::sort(gaps);
  const size_t trimmed = trimming(gaps.size()).first;
  return {median(gaps), gaps[trimmed], gaps[gaps.size() - 1 - trimmed]};
}

Gap decided(Gap gap) {
  gap.verdict = gap.low > 0    ? Gap::Verdict::kAFaster
                : gap.high < 0 ? Gap::Verdict::kBFaster
                               : Gap::Verdict::kCannotTell;
  return gap;
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// The error is a ratio, so that swapping A and B swaps the verdict.
Gap predicted_gap(double a, double b, double error) {
  const double ratio = b / a;
  return decided({ratio - 1, ratio / (1 + error) - 1, ratio * (1 + error) - 1});
}

Measured judge_rounds(const std::vector<Round>& rounds) {
  Measured measured{.a = median(column(rounds, &Round::a)),
                    .b = median(column(rounds, &Round::b)),
                    .gap = paired_gap(rounds, &Round::b),
                    .control = decided(paired_gap(rounds, &Round::control)),
                    .confidence = trimming(rounds.size()).second};
  if (std::abs(measured.gap.value) > std::max(-measured.control.low, measured.control.high))
    measured.gap = decided(measured.gap);
  for (const Round& round : rounds) {
    measured.a_wins += round.a < round.b ? 1 : 0;
    measured.b_wins += round.b < round.a ? 1 : 0;
  }
  return measured;
}

}  // namespace wg::compare
