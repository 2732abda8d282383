#include "command/analysis/run_outcome.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "records/activity.h"
#include "records/frames.h"
#include "records/standing.h"
#include "support/names.h"

namespace wg::analysis {
namespace {

using records::Record;
using FlawKind = Flaw::Kind;

constexpr auto kNames = std::to_array<std::string_view>(
    {"stop", "cut-short", "fault", "refusal", "no-gpu", "no-launch", "escape", "orphan"});
constexpr auto kFirstAllowable = static_cast<size_t>(FlawKind::kFault);

// A process that launches after it has found no image had other code to fall back on.
bool has_fallen_back(const std::vector<Record>& records, size_t at) {
  return std::any_of(records.begin() + static_cast<ptrdiff_t>(at), records.end(), [&](const Record& later) {
    return later.kind == Record::Kind::kLaunch && later.process == records[at].process;
  });
}

std::optional<FlawKind> flaw_in(const std::vector<Record>& records, size_t at) {
  switch (records[at].kind) {
    case Record::Kind::kStop: return FlawKind::kStop;
    case Record::Kind::kFault: return FlawKind::kFault;
    case Record::Kind::kRefusal: return FlawKind::kRefusal;
    case Record::Kind::kNoGpu: return FlawKind::kNoGpu;
    case Record::Kind::kNoImage: return has_fallen_back(records, at) ? std::nullopt : std::optional(FlawKind::kNoGpu);
    case Record::Kind::kEscape: return FlawKind::kEscape;
    case Record::Kind::kNotice:
    case Record::Kind::kStandIn:
    case Record::Kind::kLaunch: break;
  }
  return std::nullopt;
}

std::vector<Flaw> recorded_flaws(const std::vector<Record>& records) {
  std::vector<Flaw> flaws;
  std::set<std::tuple<FlawKind, std::string, std::string>> known;
  for (size_t at = 0; at < records.size(); ++at) {
    const std::optional<FlawKind> kind = flaw_in(records, at);
    if (!kind) continue;
    const Record& record = records[at];
    if (known.emplace(*kind, record.diagnostic.what, record.command).second)
      flaws.push_back({*kind, record.diagnostic, record.command});
  }
  return flaws;
}

void add_loose_ends(std::vector<Flaw>& flaws, const Ending& ending, const Path& spool) {
  if (ending.interrupted || ending.signal != 0) {
    const std::string cause =
        ending.interrupted ? "it was interrupted" : text("a signal ended it: {}", strsignal(ending.signal));
    flaws.push_back(
        {FlawKind::kCutShort, {"the program did not run to its end", cause, "see why above, and run it again"}});
  }
  for (const records::Activity& activity : records::read_activities(spool)) {
    flaws.push_back({FlawKind::kCutShort,
                     {text("{} was still running when its process, or the program, ended", shortened(activity.kernel)),
                      text("it had {} of {} blocks done", activity.blocks_done, activity.blocks),
                      "wait for every process, synchronise before each ends, and see that none is killed"}});
  }
  if (!records::read_frames(spool, [](const records::Frame& /*frame*/) {})) {
    flaws.push_back(
        {FlawKind::kCutShort,
         {"a process was killed while it reported", "its last record is cut short", "run the program again"}});
  }
  for (const std::string& orphan : ending.orphans) {
    flaws.push_back({FlawKind::kOrphan,
                     {"a process has outlived the program", "it still runs, and what it does from here on is not seen",
                      "have the program wait for it, or add --allow orphan if it has no use for the GPU"},
                     orphan});
  }
}

Flaw nothing_launched() {
  return {FlawKind::kNoLaunch,
          {"no kernel was launched", "no process of the run gave the GPU a kernel or a library's routine",
           "see whether the program skipped its GPU work, or add --allow no-launch if it has none"}};
}

}  // namespace

std::string_view Flaw::kind_name() const { return kNames.at(static_cast<size_t>(kind)); }

FlawKinds parse_allowed(const std::vector<std::string>& lists) {
  const auto* const first = kNames.begin() + kFirstAllowable;
  const std::string all = joined(lists, ",");
  FlawKinds kinds;
  for (const std::string_view name : split(all, ',')) {
    const auto* found = std::find(first, kNames.end(), lower_case(trim(name)));
    if (found == kNames.end()) {
      throw BadInput({"bad usage", text("--allow does not take '{}'", name),
                      text("give some of these, with commas between: {}", joined({first, kNames.end()}, ", "))});
    }
    kinds.insert(static_cast<FlawKind>(found - kNames.begin()));
  }
  return kinds;
}

bool RunOutcome::has(FlawKind kind) const { return std::ranges::count(flaws, kind, &Flaw::kind) != 0; }

std::string RunOutcome::why_unsound() const {
  const bool is_own_failure = exit_status != 0 && (flaws.empty() || flaws.front().kind == FlawKind::kNoLaunch);
  if (is_own_failure) return text("the program ended with status {}", exit_status);
  if (flaws.empty()) return {};
  const std::string& what = flaws.front().diagnostic.what;
  return what.substr(0, what.find(",\n"));
}

RunOutcome outcome_of(std::vector<std::string> command, const Ending& ending, std::vector<Record> records,
                      const Path& spool, const FlawKinds& allowed) {
  RunOutcome outcome{.command = std::move(command), .flaws = recorded_flaws(records), .exit_status = ending.status};
  if (!ending.timed_out) add_loose_ends(outcome.flaws, ending, spool);
  const size_t launches =
      std::erase_if(records, [](const Record& record) { return record.kind == Record::Kind::kLaunch; });
  if (launches == 0) outcome.flaws.push_back(nothing_launched());
  std::erase_if(outcome.flaws, [&](const Flaw& flaw) { return allowed.contains(flaw.kind); });
  outcome.records = std::move(records);

  const bool has_lost_a_process = outcome.has(FlawKind::kEscape) || outcome.has(FlawKind::kOrphan);
  if (outcome.has(FlawKind::kStop) || (ending.status == 0 && has_lost_a_process))
    outcome.exit_status = Stop::kExitStatus;
  if (ending.timed_out) outcome.exit_status = records::Timeout::kExitStatus;
  return outcome;
}

RunOutcome outcome_of_part(std::vector<Record> records, const FlawKinds& allowed) {
  RunOutcome outcome{.flaws = recorded_flaws(records)};
  std::erase_if(outcome.flaws, [&](const Flaw& flaw) { return allowed.contains(flaw.kind); });
  std::erase_if(records, [](const Record& record) { return record.kind == Record::Kind::kLaunch; });
  outcome.records = std::move(records);
  if (outcome.has(FlawKind::kStop) || outcome.has(FlawKind::kEscape)) outcome.exit_status = Stop::kExitStatus;
  return outcome;
}

}  // namespace wg::analysis
