#include "command/report/compare_verdict.h"

#include <algorithm>

#include "command/analysis/profile_run.h"
#include "command/report/document.h"
#include "support/text.h"

namespace wg::report {
namespace {

using compare::Comparison;
using compare::kSideNames;
using compare::kSides;
using Basis = compare::Equality::Basis;
using Printed = compare::PrintCheck::Verdict;
using enum Comparison::Verdict;

std::string elements_text(const compare::Totals& totals) {
  return text("{} in {}", counted(totals.compared, "element"), counted(totals.buffers, "buffer"));
}

std::string sameness(const Comparison& comparison) {
  const compare::Totals totals = comparison.equality.totals();
  const u64 lines = comparison.equality.basis == Basis::kChosenLaunches ? 0 : comparison.equality.results.printed.lines;
  std::vector<std::string> clauses;
  if (totals.differing != 0) {
    const std::string integers =
        totals.differing_integers == 0 ? "" : text(" ({} among them)", counted(totals.differing_integers, "integer"));
    clauses.push_back(text("{} of {} differ{}, none by more than the tolerance allows", counted(totals.differing, ""),
                           elements_text(totals), integers));
  } else if (totals.compared != 0 || lines == 0) {
    clauses.push_back(text("all {} have the same bits", elements_text(totals)));
  }
  if (lines != 0) clauses.push_back(text("their kernels print the same {}", counted(lines, "line")));
  return joined(clauses, ", and ");
}

// How elements, their order and printed text differ. Empty if they do not, or only within the tolerance.
std::string differences(const Comparison& comparison, const compare::Totals& totals, bool covers_results) {
  const compare::ResultCheck& results = comparison.equality.results;
  std::vector<std::string> clauses;
  if (covers_results && !results.disorder.empty()) {
    clauses.push_back(text("both have the same bytes, but {}", results.disorder));
  } else if (totals.beyond_tolerance != 0) {
    const std::string beyond = text(", {} of them beyond the tolerance", counted(totals.beyond_tolerance, ""));
    clauses.push_back(text("{} of {} differ{}{}", counted(totals.differing, ""), elements_text(totals),
                           totals.differing == 1 ? "s" : "", comparison.tolerance.is_set() ? beyond : ""));
  }
  if (covers_results && results.printed.verdict == Printed::kReordered)
    clauses.emplace_back("their kernels print the same lines in another order");
  if (covers_results && results.printed.verdict == Printed::kDifferent)
    clauses.push_back(text("what their kernels print differs from line {} on", counted(results.printed.line, "")));
  return joined(clauses, ", and ");
}

std::string headline(const Comparison& comparison) {
  const compare::Equality& equality = comparison.equality;
  const bool is_narrowed = equality.basis == Basis::kChosenLaunches;
  const std::string unequal = differences(comparison, equality.totals(), !is_narrowed);
  switch (comparison.verdict()) {
    case kIdentical: return text("Identical: {}.", sameness(comparison));
    case kScheduleDependent: return text("Equal under one schedule only: {}.", sameness(comparison));
    case kWithinTolerance: return text("Within the tolerance: {}.", sameness(comparison));
    case kReordered: return text("Equal in another order: {}.", unequal.empty() ? sameness(comparison) : unequal);
    case kLaunchesAgree:
      return text("The chosen launches agree: {}. The programs' results do not, and are not judged: {}.",
                  sameness(comparison), differences(comparison, equality.results.totals(), true));
    case kIncomplete:
      if (unequal.empty()) return text("No verdict, though {}.", sameness(comparison));
      return text("No verdict: {}. Threads race to give them, so that may be chance; if it is, add --any-order.",
                  unequal);
    default: return text("Different: {}.", unequal);
  }
}

// What a pass does not cover.
std::vector<std::string> limits(const Comparison& comparison) {
  const compare::Equality& equality = comparison.equality;
  std::vector<std::string> sentences;
  if (equality.basis == Basis::kUnfetched)
    sentences.emplace_back("Neither program fetches what its kernels write, so their launches were compared.");
  if (const u64 count = equality.launch_totals().beyond_tolerance; count != 0) {
    sentences.push_back(text("On the way there, their launches differ in {}; --every-launch judges those too.",
                             counted(count, "element")));
  }
  for (const size_t side : kSides) {
    const auto is_ignored = [&](const compare::ComparedResult& pair) {
      return pair.results[0] && pair.results[1] && !pair.results[side]->is_read && pair.results[1 - side]->is_read;
    };
    const auto ignored = std::ranges::find_if(equality.results.compared, is_ignored);
    if (ignored == equality.results.compared.end()) continue;
    sentences.push_back(text("The host of {} never read what the GPU left in {}, and that of {} did.", kSideNames[side],
                             ignored->results[side]->name(), kSideNames[1 - side]));
  }
  if (!equality.runs[0]->stand_ins.empty() || !equality.runs[1]->stand_ins.empty())
    sentences.emplace_back("Stand-ins did part of the work, so this says nothing of the bits of NVIDIA's libraries.");
  if (comparison.speed.conditions) {
    sentences.emplace_back(
        "On a real card, only one schedule ran, and __managed__ variables or numbers that a library returns to the "
        "host may have gone unseen.");
  }
  if (std::max(equality.runs[0]->streams.size(), equality.runs[1]->streams.size()) > 1)
    sentences.emplace_back(
        "Kernels of different streams ran in one order only; warpglass check finds races between them.");
  for (const size_t side : kSides) {
    if (equality.is_repeatable[side]) continue;
    sentences.push_back(
        text("{} gave its kernels other inputs when it ran again, so its schedule was not tested.", kSideNames[side]));
  }
  return sentences;
}

}  // namespace

std::string_view equality_verdict(const Comparison& comparison) {
  constexpr std::array<std::string_view, 7> kNames{
      "identical", "schedule-dependent", "within-tolerance", "reordered", "launches-agree", "incomplete", "different"};
  return kNames.at(static_cast<size_t>(comparison.verdict()));
}

std::string equality_sentence(const Comparison& comparison) {
  const compare::Equality& equality = comparison.equality;
  std::vector<std::string> sentences{headline(comparison)};
  const auto [a, b] = equality.depends_on_schedule;
  if (a || b) sentences.push_back(text("The outputs of {} are schedule-dependent.", a && b ? "both" : a ? "A" : "B"));
  for (const size_t side : kSides) {
    for (const std::string& gap : equality.runs[side]->gaps)
      sentences.push_back(text("The run of {} proves no equality, because {}.", kSideNames[side], gap));
  }
  if (comparison.exit_status() == 0) std::ranges::copy(limits(comparison), std::back_inserter(sentences));
  return joined(sentences, " ");
}

}  // namespace wg::report
