#include "instruments/perf/front_end.h"

#include "instruments/perf/micro_op.h"

namespace wg::perf {
namespace {

constexpr u32 kLinesAhead = 5;                                 // Of straight code.
constexpr Cycle kJumpLatency = 80, kConstantMissLatency = 95;  // From the GPC's cache.
constexpr double kConstantMissCycles = 9, kGpcLineCycles = 1.25;
constexpr u32 kConstantFillLines = 2;  // The GPC fetches 256 bytes of constants at a time.
constexpr Cycle kUniformMissLatency = 50;
// From benchmarks/accuracy/probes/tables.cu and constants.cu. The youngest warps of a crowded scheduler fall behind,
// and sooner where straight code lets the oldest keep it. A short table leaves them no room to.
constexpr u32 kCrowd = 14, kCrowdInStraightCode = 12, kStraightCode = 32, kShortTableLines = 8;
constexpr Cycle kLineLife = 120;  // For which a warp keeps a line of uniform constants that has one rival.

}  // namespace

void FrontEnd::start_launch(const CodeLayout& layout) {
  layout_ = layout;
  fetch_cycles_ = std::max(least_fetch_cycles_, kGpcLineCycles * layout.sms_per_gpc);
  code_.fill({});
  constants_.fill({});
  uniform_.fill({});
}

// A prefetcher runs ahead of straight code. So a short jump forward finds its line too, after those that it skips.
Cycle FrontEnd::miss_code(u32 line, u32 lines_on, Cycle now) {
  const bool is_sequential = lines_on <= kLinesAhead;
  fetches_.book(now - (is_sequential ? whole_cycles(kLinesAhead * fetch_cycles_) : 0),
                fetch_cycles_ * (is_sequential ? lines_on : 1));
  const u32 from_entry = line - layout_.entry / kInstructionsPerLine;
  const Cycle latency = is_sequential || from_entry == 0 ? 0 : kJumpLatency;
  if (from_entry < kPrefetchedLines) return fetches_.free() + latency;
  const Cycle present = gpc_.fetch(layout_.code + line, now);
  for (u32 ahead = 1; ahead <= kLinesAhead; ++ahead) gpc_.fetch(layout_.code + line + ahead, now);
  return std::max(fetches_.free(), present) + latency;
}

Cycle FrontEnd::constant_in_gpc(u32 line, Cycle now) {
  if (line <= gpus::kConstantBankBytes / kConstantLineBytes) return now;
  const u32 wanted = (line - 1) * kConstantLineBytes / kLineBytes, first = wanted - wanted % kConstantFillLines;
  Cycle present = now;
  for (u32 i = 0; i < kConstantFillLines; ++i)
    present = std::max(present, gpc_.fetch(layout_.constants + first + i, now));
  return present;
}

Cycle FrontEnd::find_constant(Slot* set, u32 line, Cycle now) {
  Slot* found = std::find_if(set, set + kConstantWays - 1, [&](const Slot& slot) { return slot.tag == line; });
  if (found->tag != line)
    *found = {line, constant_in_gpc(line, misses_.book(now, kConstantMissCycles)) + kConstantMissLatency};
  std::rotate(set, found, found + 1);
  return set[0].ready;
}

// It serves its warps in order, so a miss holds up all that come after it. Warps that keep together share each miss.
// But when it is swamped, with every line claimed or its warps adrift, each asks for itself, and is a rival for the
// line.
FrontEnd::Lease FrontEnd::uniform_constant(u32 scheduler, u32 line, const Reader& reader, Cycle now) {
  auto& [lines, answers, found_in_a_row] = uniform_[scheduler];
  while (!answers.empty() && answers.front() <= now) answers.pop_front();
  const bool is_held = std::ranges::count(lines, line) != 0;
  if (is_held) {
    found_in_a_row = std::min(found_in_a_row + 1, kSettled);
  } else {
    if (lines.back() != 0) found_in_a_row = 0;
    std::shift_right(lines.begin(), lines.end(), 1);
    lines.front() = line;
  }
  const bool is_adrift =
      reader.warps >= (reader.straight_instructions >= kStraightCode ? kCrowdInStraightCode : kCrowd);
  const bool is_swamped = found_in_a_row < kSettled && reader.lines_read > kShortTableLines &&
                          (answers.size() >= lines.size() || is_adrift);
  Cycle ready = answers.empty() ? now : answers.back();
  if (!is_held || is_swamped) {
    ready = constant_in_gpc(line, gpc_.take_turn_for_constant(ready)) + kUniformMissLatency;
    answers.push_back(ready);
  }
  const size_t rivals = std::max(answers.size(), lines.size() + 1) - lines.size();
  return {ready, ready + kLineLife / rivals};
}

}  // namespace wg::perf
