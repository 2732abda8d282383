#include "command/compare/printouts.h"

#include <algorithm>

namespace wg::compare {
namespace {

struct Printed {
  std::string text;
  std::vector<u64> digests;  // For each launch.
  bool is_concurrent = false;
};

Printed printed_by(const Run& run, bool& has_lost) {
  std::vector<const Printout*> shown;
  std::set<std::array<u32, 3>> threads;
  for (const Printout& printout : run.printouts) {
    const bool is_shown = run.flushes.contains(printout.process) && run.flushes.at(printout.process) > printout.flushes;
    if (is_shown) shown.push_back(&printout);
    has_lost = has_lost || !is_shown;
    threads.insert(thread_of(printout.request, printout.process));
  }
  std::ranges::sort(shown, {}, [](const Printout* printout) {
    return std::pair(thread_of(printout->request, printout->process), printout->request.number);
  });
  Printed printed{.is_concurrent = threads.size() > 1};
  for (const Printout* printout : shown) {
    if (!printout->is_order_fixed) printed.is_concurrent = true;
    printed.text += printout->text;
    printed.digests.push_back(printout->digest_by_thread);
  }
  return printed;
}

// Each keeps its line feed.
std::vector<std::string_view> lines_of(std::string_view rest) {
  std::vector<std::string_view> lines;
  while (!rest.empty()) {
    lines.push_back(rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1));
    rest.remove_prefix(lines.back().size());
  }
  return lines;
}

}  // namespace

PrintCheck check_printouts(const Both<const Run*>& runs) {
  PrintCheck check;
  const Printed a = printed_by(*runs[0], check.has_lost[0]), b = printed_by(*runs[1], check.has_lost[1]);
  Both<std::vector<std::string_view>> lines{lines_of(a.text), lines_of(b.text)};
  check.lines = std::max(lines[0].size(), lines[1].size());
  check.is_concurrent = a.is_concurrent || b.is_concurrent;
  if (a.text == b.text || a.digests == b.digests) return check;

  const auto index = static_cast<size_t>(std::ranges::mismatch(lines[0], lines[1]).in1 - lines[0].begin());
  check.line = index + 1;
  for (const size_t side : kSides) {
    if (index < lines[side].size()) check.texts[side] = lines[side][index];
    std::ranges::sort(lines[side]);
  }
  check.verdict = lines[0] == lines[1] ? PrintCheck::Verdict::kReordered : PrintCheck::Verdict::kDifferent;
  return check;
}

}  // namespace wg::compare
