#include "command/analysis/baseline.h"

#include <algorithm>

#include "support/quantities.h"
#include "support/text.h"

namespace wg::analysis {

using Verdict = KernelChange::Verdict;

Baseline baseline_of(const ProfileRun& run, std::string_view release) {
  Baseline baseline{.release = std::string(release), .cold = run.cold, .kernels = run.kernels};
  for (const records::GpuNote& gpu : run.gpus) baseline.gpus.push_back(gpu.name);
  for (const auto& [name, totals] : run.stand_ins) baseline.stand_in_calls += totals.launches;
  std::ranges::sort(baseline.gpus);
  return baseline;
}

std::string_view KernelChange::verdict_name() const {
  return std::array{"same", "faster", "slower", "new", "gone", "unsound", "not compared"}[static_cast<size_t>(verdict)];
}

Gate judge(const Baseline& before, const Baseline& after, double tolerance_percent, const RunOutcome& outcome) {
  std::map<std::string, KernelChange> by_name;
  KernelChange sum;
  for (const auto& [name, totals] : before.kernels) sum.before.add(by_name[name].before = totals);
  for (const auto& [name, totals] : after.kernels) sum.after.add(by_name[name].after = totals);
  Gate gate{.tolerance_percent = tolerance_percent};
  for (auto& [name, change] : by_name) gate.changes.emplace_back(change).kernel = name;
  gate.changes.push_back(sum);
  for (KernelChange& change : gate.changes) {
    const double growth = change.after.nanoseconds - change.before.nanoseconds,
                 margin = change.before.nanoseconds * tolerance_percent / 100;
    change.verdict = change.before.launches == 0   ? Verdict::kNew
                     : change.after.launches == 0  ? Verdict::kGone
                     : before.model != after.model ? Verdict::kNotCompared
                     : growth > margin             ? Verdict::kSlower
                     : growth < -margin            ? Verdict::kFaster
                                                   : Verdict::kSame;
  }

  const auto count = [&](Verdict verdict) {
    return static_cast<u64>(
        std::ranges::count(gate.changes.begin(), gate.changes.end() - 1, verdict, &KernelChange::verdict));
  };
  const auto has_lost_launches = [](const KernelChange& change) {
    return !change.kernel.empty() && change.after.launches != 0 && change.after.launches < change.before.launches;
  };
  std::string failure;
  const bool has_only_idled =
      outcome.exit_status == 0 && outcome.flaws.size() == 1 && outcome.has(Flaw::Kind::kNoLaunch);
  if (!outcome.is_sound() && !has_only_idled) {
    failure = text("the run went wrong, so its times prove nothing: {}", outcome.why_unsound());
    for (KernelChange& change : gate.changes) {
      if (change.verdict == Verdict::kFaster) change.verdict = Verdict::kUnsound;
    }
  } else if (count(Verdict::kGone) == before.kernels.size()) {
    failure = "none of the baseline's kernels ran";
  } else if (before.gpus != after.gpus) {
    failure = text("the baseline is for the {}, and this run for the {}; choose it with --gpu",
                   joined(before.gpus, " and "), joined(after.gpus, " and "));
  } else if (after.takes_range && std::ranges::any_of(gate.changes, has_lost_launches)) {
    failure = "--launch-skip or --launch-count leaves fewer launches than the baseline has; save it with the same ones";
  } else if (count(Verdict::kSlower) != 0) {
    failure = text("{} became more than {}% slower", counted(count(Verdict::kSlower), "kernel"), tolerance_percent);
  } else if (gate.changes.back().verdict == Verdict::kSlower) {
    failure = text("with the new kernels, the sum became more than {}% slower", tolerance_percent);
  }
  gate.passed = failure.empty();
  gate.conclusion = gate.passed
                        ? text("The gate passes: nothing is more than {}% slower than the baseline.", tolerance_percent)
                        : text("The gate fails: {}.", failure);
  if (gate.passed && before.model != after.model) {
    gate.conclusion = text(
        "The gate compared no times, as the baseline comes from {} timing model; save it again with --save-baseline.",
        before.model < after.model ? "an older" : "a newer");
    return gate;
  }
  if (gate.passed && count(Verdict::kGone) != 0)
    gate.conclusion +=
        text(" Of the baseline's {}, {} did not run.", counted(before.kernels.size(), "kernel"), count(Verdict::kGone));
  if (gate.passed && after.stand_in_calls != 0)
    gate.conclusion +=
        text(" It does not judge the run's {} of libraries such as cuBLAS.", counted(after.stand_in_calls, "call"));
  return gate;
}

}  // namespace wg::analysis
