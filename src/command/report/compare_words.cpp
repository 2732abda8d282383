#include "command/report/compare_words.h"

#include <algorithm>
#include <cmath>

#include "command/analysis/profile_run.h"
#include "command/report/document.h"
#include "support/names.h"
#include "support/text.h"

namespace wg::report {
namespace {

using compare::Comparison;
using compare::kSideNames;
using compare::kSides;
using GapVerdict = compare::Gap::Verdict;

std::string measured_clause(const compare::KernelSpeed& total) {
  const compare::Measured& measured = total.measured;
  return text(
      "B's time is {} ({:.0f}% interval {} to {}), A won {} and B {} of {} rounds, and A against itself gave {} to {}",
      gap_text(total.gap.value), 100 * measured.confidence, gap_text(total.gap.low), gap_text(total.gap.high),
      measured.a_wins, measured.b_wins, total.rounds.size(), gap_text(measured.control.low),
      gap_text(measured.control.high));
}

std::string predicted_clause(const compare::KernelSpeed& total) {
  return text("B's time is {}, {} the model's error of {:.0f}% on such a pair", gap_text(total.gap.value),
              total.gap.verdict == GapVerdict::kCannotTell ? "within" : "beyond", 100 * total.error);
}

// Empty if the outputs are known to be the same.
std::string difference_clause(const Comparison& comparison) {
  if (comparison.is_identical()) return {};
  if (comparison.verdict() == Comparison::Verdict::kIncomplete) return "their outputs may differ";
  const compare::Totals totals = comparison.equality.totals();
  if (totals.differing == 0) return "their outputs differ";
  return text("their outputs differ in {}{}", counted(totals.differing, "element"),
              totals.beyond_tolerance == 0 ? ", within the tolerance" : "");
}

// What was left out of the comparison on one side, and why.
std::vector<std::string> omissions(const compare::Equality& equality, size_t side) {
  const std::string_view name = kSideNames[side];
  std::vector<std::string> notes;
  if (const size_t count = equality.unpaired[side].size(); count != 0)
    notes.push_back(
        text("Launches of {} that have no partner, and count only in its total time: {}.", name, counted(count, "")));
  if (const u64 count = equality.results.repeats[side]; count != 0)
    notes.push_back(text("Results of {} that were left out, as they repeat the one before at their place: {}.", name,
                         counted(count, "")));
  if (const u64 count = equality.results.unread[side]; count != 0)
    notes.push_back(
        text("Pinned or managed allocations of {} that were taken for scratch, as the host never read them: {}.", name,
             counted(count, "")));
  return notes;
}

std::string range_text(const records::Conditions::Range& range, std::string_view unit) {
  if (!range.is_known()) return "unknown";
  const long least = std::lround(range.least), most = std::lround(range.most);
  return least == most ? text("{}{}", least, unit) : text("{} to {}{}", least, most, unit);
}

}  // namespace

std::string gap_text(double gap) { return text("{:+.{}f}%", 100 * gap, std::abs(gap) < 0.01 ? 2 : 1); }

std::string_view verdict_text(const compare::Gap& gap) {
  return gap.verdict == GapVerdict::kAFaster   ? "A faster"
         : gap.verdict == GapVerdict::kBFaster ? "B faster"
                                               : "cannot tell";
}

std::string kernel_verdict(const Comparison& comparison, const compare::KernelSpeed& kernel) {
  const bool differs = std::ranges::any_of(comparison.equality.launches, [&](const compare::ComparedLaunch& launch) {
    return std::ranges::any_of(launch.buffers, [](const auto& buffer) { return buffer.difference.differing != 0; }) &&
           launch.kernel_name() == kernel.name;
  });
  return text("{}{}", verdict_text(kernel.gap), differs ? ", outputs differ" : "");
}

std::string speed_sentence(const Comparison& comparison) {
  const compare::KernelSpeed& total = comparison.speed.total;
  if (comparison.speed.lacks_times) return "Cannot tell which is faster: the times of stand-ins are left out.";
  const bool is_measured = comparison.speed.conditions.has_value(),
             is_open = total.gap.verdict == GapVerdict::kCannotTell;
  const std::string verdict = is_open ? "Cannot tell which is faster"
                                      : text("{} is faster", total.gap.verdict == GapVerdict::kAFaster ? "A" : "B");
  const std::string difference = difference_clause(comparison);
  const std::string caveat = difference.empty() ? "" : text(", {} {}", is_open ? "and" : "but", difference);
  return text("{}{}: {} {} for A and {} for B; {}.", verdict, caveat, is_measured ? "measured" : "predicted",
              duration_text(total.work[0].nanoseconds), duration_text(total.work[1].nanoseconds),
              is_measured ? measured_clause(total) : predicted_clause(total));
}

std::vector<std::string> caveats(const Comparison& comparison) {
  const compare::Equality& equality = comparison.equality;
  std::vector<std::string> notes;
  std::set<std::string> seen;
  const auto note = [&](const std::string& words) {
    if (seen.insert(words).second) notes.push_back(words);
  };
  std::set<std::string> with_inputs;
  for (const compare::ComparedLaunch& launch : equality.launches) {
    using Inputs = compare::InputCheck::Verdict;
    if (launch.inputs.verdict != Inputs::kEqual && with_inputs.insert(launch.kernel_name()).second)
      note(text("The inputs of {} {}: {}.", shortened(launch.kernel_name()),
                launch.inputs.verdict == Inputs::kDiffer ? "differ" : "could not all be matched",
                launch.inputs.detail));
    for (const size_t side : kSides) {
      if (!comparison.speed.conditions && !launch.launches[side]->calibrated)
        note(text("The timing model was not calibrated on the {}, so its error there may be larger.",
                  launch.launches[side]->gpu));
      for (const compare::ComparedBuffer& buffer : launch.buffers) {
        if (buffer.uses[side] != nullptr && buffer.uses[side]->has_float_atomics)
          note(text("{} adds to {} with floating-point atomics, whose order a card does not fix.",
                    shortened(launch.kernel_name()), launch.name_of(buffer)));
      }
    }
  }
  for (const compare::ComparedResult& result : equality.results.compared) {
    const compare::Difference& difference = result.difference;
    if (comparison.tolerance.relative && result.element.is_unknown() &&
        difference.beyond_tolerance > difference.written_by_one)
      note(
          "The type of some elements that differ is not known, so --rtol does not apply to them. Give it with --type.");
  }
  for (const size_t side : kSides) {
    std::ranges::for_each(omissions(equality, side), note);
    if (equality.left_out[side] != 0)
      note(text("Launches of {} that were left out, as they have no partner and their results are not fetched: {}.",
                kSideNames[side], counted(equality.left_out[side], "")));
    if (const std::vector<std::string>& names = equality.runs[side]->stand_ins; !names.empty())
      note(text("In {}, a stand-in ran {}. Its results are not the card's, and its time is left out.", kSideNames[side],
                joined(names, ", ")));
  }
  if (const std::optional<records::Conditions>& conditions = comparison.speed.conditions) {
    note(
        "On a real card, a launch's output is an allocation that it changes. A __device__ variable counts only once it "
        "is fetched.");
    if (conditions->other_processes.most > 0 || !conditions->throttling.empty())
      note("The card was shared or throttled, so these times may not repeat.");
  }
  return notes;
}

std::vector<std::string> conditions_text(const records::Conditions& conditions) {
  const auto jit = [&](size_t side) {
    return conditions.jit_nanoseconds[side] == 0 ? "none" : duration_text(conditions.jit_nanoseconds[side]);
  };
  return {
      text("{}, driver {}, after {:.0f} ms of warm-up.", conditions.gpu,
           conditions.driver.empty() ? "unknown" : conditions.driver, conditions.warm_up_milliseconds),
      text("SM clock {}, memory clock {}, temperature {}, power {}.", range_text(conditions.sm_mhz, " MHz"),
           range_text(conditions.memory_mhz, " MHz"), range_text(conditions.celsius, " C"),
           range_text(conditions.watts, " W")),
      text("Throttling: {}. Other processes: {}.",
           !conditions.throttling.empty() ? joined({conditions.throttling.begin(), conditions.throttling.end()}, ", ")
           : conditions.sm_mhz.is_known() ? "none"
                                          : "unknown",
           range_text(conditions.other_processes, "")),
      text("JIT, which is not in the times: {} in A, {} in B.", jit(0), jit(1))};
}

std::string number_text(records::Element type, long double value) {
  if (!records::is_float(type))
    return text("{}{}", value < 0 ? "-" : "", counted(static_cast<u64>(std::min(std::abs(value), 0x1p64L - 1)), ""));
  const bool fits_float = type != records::Element::kF64 && !(std::abs(value) > 0x1p127L && std::isfinite(value));
  return fits_float ? text("{}", static_cast<float>(value)) : text("{}", static_cast<double>(value));
}

std::string element_text(records::Element type, const std::optional<u64>& bits) {
  if (!bits) return "not written";
  const long double value = records::value_of(type, *bits);
  return records::is_float(type)
             ? text("{} ({:#0{}x})", number_text(type, value), *bits, 2 + 2 * records::size_of(type))
             : number_text(type, value);
}

std::string element_sentence(const Comparison& comparison, const compare::Explanation& explanation) {
  const compare::ComparedLaunch& launch = comparison.equality.launches[explanation.launch];
  const compare::ComparedBuffer& buffer = launch.buffers[explanation.buffer];
  return text("In {}, element {} of {} is {} in A and {} in B.", shortened(launch.kernel_name()),
              counted(explanation.element.index, ""), launch.name_of(buffer),
              element_text(buffer.element.type, explanation.element.bits[0]),
              element_text(buffer.element.type, explanation.element.bits[1]));
}

std::string element_sentence(const compare::ComparedResult& result) {
  const compare::Element element = result.difference.first.value_or(compare::Element{});
  return text("Element {} of {} is {} in A and {} in B.", counted(element.index, ""), result.name(),
              element_text(result.element.type, element.bits[0]), element_text(result.element.type, element.bits[1]));
}

std::string writers_text(const Comparison& comparison, const compare::ComparedResult& result) {
  compare::Both<std::string> names;
  for (const size_t side : kSides) {
    names[side] = compare::writer_name(*comparison.equality.runs[side], result.origin(side));
    if (names[side].empty()) names[side] = "none";
  }
  return names[0] == names[1] ? names[0] : text("{} / {}", names[0], names[1]);
}

std::string gpu_name(const compare::Run& run) {
  return run.launches.empty() ? "simulated GPU" : run.launches.front().gpu;
}

std::string remedy_sentence(const compare::Explanation& explanation) {
  const bool lacks_lines = std::ranges::any_of(explanation.routes, [](const compare::Explanation::Route& route) {
    return !route.steps.empty() && route.steps.back().source.line == 0;
  });
  if (lacks_lines) return std::string(trim(explanation.remedy + " For source lines, compile with -lineinfo."));
  if (!explanation.differing_with_flags) return explanation.remedy;
  const u64 left = *explanation.differing_with_flags;
  return text("{} Tried: with {}, {}.", explanation.remedy, joined(explanation.flags, " "),
              left == 0 ? "the two agree" : counted(left, "element") + " still differ, so there is another cause too");
}

}  // namespace wg::report
