#include "command/compare/result_cause.h"

#include <algorithm>

#include "support/names.h"
#include "support/text.h"

namespace wg::compare {
namespace {

using records::Origin;

std::optional<size_t> first_differing(const ResultCheck& results) {
  for (size_t index = 0; index < results.compared.size(); ++index) {
    if (results.compared[index].difference.first) return index;
  }
  return std::nullopt;
}

bool differs_from_partner(const Equality& equality, size_t side, const Launch* launch) {
  const auto differs = [](const ComparedBuffer& buffer) { return buffer.difference.beyond_tolerance != 0; };
  return std::ranges::any_of(equality.launches, [&](const ComparedLaunch& pair) {
    return pair.launches[side] == launch && std::ranges::any_of(pair.buffers, differs);
  });
}

// To follow "it was".
std::string history_of(const Run& run, const Origin* origin) {
  if (origin == nullptr) return "never written on the GPU";
  std::string writer = shortened(writer_name(run, origin));
  if (const auto [launch, use] = writer_of(run, *origin); use != nullptr)
    writer = text("{} (launch {}, through {})", writer, origin->launch, launch->name_of(*use));
  return text("last written by {}{}", writer, origin->was_copied ? ", and then copied within the GPU" : "");
}

ResultCause blame_printing(const PrintCheck& printed) {
  constexpr size_t kLongestQuoted = 120;
  Both<std::string> lines;
  for (const size_t side : kSides) {
    const std::optional<std::string>& line = printed.texts[side];
    lines[side] = line ? text("\"{}\"", line->substr(0, std::min(line->find('\n'), kLongestQuoted))) : "missing";
  }
  ResultCause cause{"printf",
                    text("Line {} of what kernels print is {} in A and {} in B.", printed.line, lines[0], lines[1])};
  if (printed.verdict == PrintCheck::Verdict::kReordered)
    cause.remedy = "If the order of lines does not matter, add --any-order.";
  for (const size_t side : kSides) {
    if (printed.has_lost[side])
      cause.remedy = text("{} ends without waiting for its kernels, so their text is lost.", kSideNames[side]);
  }
  return cause;
}

}  // namespace

bool may_stem_from_launches(const Equality& equality) {
  const ResultCheck& results = equality.results;
  if (!results.disorder.empty()) return false;
  const std::optional<size_t> index = first_differing(results);
  if (!index) return true;
  size_t computed = 0;
  for (const size_t side : kSides) {
    const Origin* origin = results.compared[*index].origin(side);
    if (origin == nullptr || !origin->is_computed()) continue;
    if (differs_from_partner(equality, side, writer_of(*equality.runs[side], *origin).first)) return true;
    ++computed;
  }
  return computed == kSides.size();
}

std::optional<ResultCause> explain_results(const Equality& equality) {
  const ResultCheck& results = equality.results;
  const std::optional<size_t> index = first_differing(results);
  if (!results.disorder.empty()) {
    return ResultCause{"placement", text("Both have the same bytes, but {}.", results.disorder),
                       "Check the pointers and offsets of copies and launches. If this is meant, add --any-order.",
                       index};
  }
  if (!index) return results.printed.line == 0 ? std::nullopt : std::optional(blame_printing(results.printed));

  const ComparedResult& compared = results.compared[*index];
  const auto history = [&](size_t side) { return history_of(*equality.runs[side], compared.origin(side)); };
  const Element element = compared.difference.first.value_or(Element{});
  for (const size_t side : kSides) {
    if (element.bits[1 - side]) continue;
    return ResultCause{"extra-result",
                       text("It reaches the host only in {}, where it was {}.", kSideNames[side], history(side)),
                       "Check the sizes of the copies. To judge some kernels alone, name them with --kernel.", index};
  }
  return ResultCause{"last-writer", text("In A it was {}. In B it was {}.", history(0), history(1)),
                     "Check the order of the work that leads there, and its pointers, sizes and arguments.", index};
}

}  // namespace wg::compare
