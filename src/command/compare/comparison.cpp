#include "command/compare/comparison.h"

namespace wg::compare {
namespace {

using enum Comparison::Verdict;

Comparison::Verdict verdict_on(const Totals& totals) {
  return totals.beyond_tolerance != 0 ? kDifferent : totals.differing != 0 ? kWithinTolerance : kIdentical;
}

// The order in which threads of the host get their results may be chance, or their mistake.
Comparison::Verdict verdict_on_order(bool is_accepted, bool is_concurrent) {
  return is_accepted ? kReordered : is_concurrent ? kIncomplete : kDifferent;
}

}  // namespace

// The verdicts stand in the order of their gravity.
Comparison::Verdict Comparison::verdict_on_results() const {
  const ResultCheck& results = equality.results;
  const Verdict on_bytes = results.disorder.empty() ? verdict_on(results.totals())
                                                    : verdict_on_order(accepts_any_order, results.is_concurrent);
  switch (results.printed.verdict) {
    case PrintCheck::Verdict::kEqual: return on_bytes;
    case PrintCheck::Verdict::kReordered:
      return std::max(on_bytes, verdict_on_order(accepts_any_order, results.printed.is_concurrent));
    default: return kDifferent;
  }
}

Comparison::Verdict Comparison::verdict() const {
  Verdict worst = verdict_on_results();
  if (equality.basis == Equality::Basis::kChosenLaunches) worst = std::min(worst, kLaunchesAgree);
  if (equality.basis != Equality::Basis::kResults) worst = std::max(worst, verdict_on(equality.launch_totals()));
  for (const size_t side : kSides) {
    if (equality.depends_on_schedule[side]) worst = std::max(worst, kScheduleDependent);
    if (!equality.runs[side]->gaps.empty()) worst = std::max(worst, kIncomplete);
  }
  return worst;
}

bool Comparison::is_identical() const { return verdict() <= kScheduleDependent; }

int Comparison::exit_status() const {
  const Verdict own = verdict();
  return own == kDifferent ? 1 : own == kIncomplete ? Stop::kExitStatus : 0;
}

Comparison compare_programs(const Both<Program*>& programs, const Request& request, bool explains, Bench* bench,
                            u32 rounds) {
  Comparison result{{programs[0]->description(), programs[1]->description()},
                    request.tolerance,
                    request.accepts_any_order,
                    check_equality(programs, request)};
  const Equality& equality = result.equality;
  check_schedules(programs, result.equality);
  result.speed = bench == nullptr ? predict_speed(equality) : measure_speed(programs, equality, *bench, rounds);
  if (!explains) return result;

  if (result.verdict() == kDifferent) {
    if (equality.basis != Equality::Basis::kResults || may_stem_from_launches(equality))
      result.explanation = explain(programs, equality, request);
    if (!result.explanation) result.result_cause = explain_results(equality);
  }
  std::vector<size_t> candidates;
  if (result.explanation) candidates.push_back(result.explanation->launch);
  for (const KernelSpeed& kernel : result.speed.kernels) candidates.push_back(kernel.longest_launch);
  for (const size_t launch : candidates) {
    const std::optional<Both<HotLoop>> loops = hot_loops(programs, equality, equality.launches[launch]);
    if (!loops) continue;
    result.code = {equality.launches[launch].kernel_name(), *loops};
    break;
  }
  return result;
}

}  // namespace wg::compare
