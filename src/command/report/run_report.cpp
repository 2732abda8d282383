#include "command/report/run_report.h"

#include <algorithm>
#include <numeric>

#include "command/analysis/host_frames.h"
#include "command/report/document.h"
#include "command/report/timeout_report.h"
#include "support/names.h"

namespace wg::report {

using records::Record;

namespace {

struct RepeatWords {
  records::Repeat outcome;
  std::string_view key, reason;
};

constexpr std::array<RepeatWords, 8> kSimulated{{
    {records::Repeat::kNew, "new", "not yet met often enough"},
    {records::Repeat::kNewInputs, "new_inputs", "on inputs that had changed"},
    {records::Repeat::kReadsClock, "reads_clock", "reading a clock"},
    {records::Repeat::kReadsGridId, "reads_grid_id", "reading %gridid"},
    {records::Repeat::kCallsDriver, "calls_driver", "calling printf, malloc or free"},
    {records::Repeat::kSharesMemory, "shares_memory", "using pinned, managed or cuMemMap memory"},
    {records::Repeat::kDisturbed, "disturbed", "running beside other work"},
    {records::Repeat::kTooLarge, "too_large", "using more memory than WARPGLASS_REPEATS_MIB allows"},
}};

u64 count_of(const records::RepeatCounts& counts, records::Repeat outcome) {
  return counts[static_cast<size_t>(outcome)];
}
u64 launches_in(const records::RepeatCounts& counts) { return std::accumulate(counts.begin(), counts.end(), u64{0}); }

Json repeats_json(const records::RepeatCounts& counts) {
  Json simulated = Json::object();
  for (const RepeatWords& words : kSimulated) simulated[std::string(words.key)] = count_of(counts, words.outcome);
  return {{"launches", launches_in(counts)},
          {"reused", count_of(counts, records::Repeat::kReused)},
          {"simulated", simulated}};
}

bool says_the_same(const Record& one, const Record& other) {
  return one.diagnostic == other.diagnostic && one.command == other.command && one.places == other.places;
}

std::string labelled_line(std::string_view label, std::string_view words) {
  std::string line = printable(words);
  std::ranges::replace(line, '\n', ' ');
  return text("  {:<7} {}\n", label, line);
}

std::string process_line(const std::string& command, std::string_view program) {
  return command.empty() || command.substr(0, command.find(' ')) == program ? "" : labelled_line("in:", command);
}

std::string where_it_stopped(const Record& stop) {
  std::string lines;
  if (!stop.call.empty() && stop.diagnostic.what.find(stop.call) == std::string::npos)
    lines += labelled_line("call:", stop.call);
  if (const std::optional<debug_info::SourceLine> line = analysis::own_line_of(stop.stack))
    lines += labelled_line("at:", text("{}:{} in {}", line->file, line->line, line->function));
  return lines;
}

std::string place_lines(const Record& record) {
  std::string lines;
  for (const Record::Place& place : record.places) {
    const std::optional<debug_info::SourceLine> line = analysis::own_line_of(place.stack);
    const std::string at = line ? text(", at {}:{} in {}", line->file, line->line, line->function) : "";
    lines += labelled_line(lines.empty() ? "where:" : "", place.what + at);
  }
  return lines;
}

Json place_json(const Record::Place& place) {
  Json entry{{"what", place.what}};
  if (const std::optional<debug_info::SourceLine> line = analysis::own_line_of(place.stack)) {
    entry["file"] = line->file;
    entry["line"] = line->line;
  }
  return entry;
}

Json message_json(const Record& record) {
  Json message{{"kind", record.kind == Record::Kind::kStop      ? "stop"
                        : record.kind == Record::Kind::kStandIn ? "stand-in"
                                                                : "notice"},
               {"what", record.diagnostic.what},
               {"cause", record.diagnostic.cause},
               {"remedy", record.diagnostic.remedy},
               {"command", record.command}};
  if (!record.call.empty()) message["call"] = record.call;
  for (const Record::Place& place : record.places) message["places"].push_back(place_json(place));
  return message;
}

}  // namespace

std::string render_records(const std::vector<Record>& records, std::string_view program,
                           const std::vector<Record>& told) {
  constexpr size_t kMostShown = 50;
  std::vector<Record> distinct;
  size_t left_out = 0;
  for (const Record& record : records) {
    const auto repeats = [&](const Record& earlier) { return says_the_same(earlier, record); };
    if (record.is_quiet || std::ranges::any_of(told, repeats) || std::ranges::any_of(distinct, repeats)) continue;
    // These decide the exit status, so they are always shown.
    if (distinct.size() < kMostShown || record.kind == Record::Kind::kStop || record.kind == Record::Kind::kEscape) {
      distinct.push_back(record);
    } else {
      ++left_out;
    }
  }
  std::string result;
  for (const Record& record : distinct) {
    result += render(record.diagnostic);
    if (record.kind == Record::Kind::kStop) result += where_it_stopped(record);
    result += place_lines(record);
    result += process_line(record.command, program);
  }
  if (left_out != 0) result += text("warpglass: {} more messages are left out; --json has them all\n", left_out);
  return result;
}

std::string render_flaw(const analysis::Flaw& flaw, std::string_view program) {
  return render(flaw.diagnostic) + process_line(flaw.command, program);
}

std::string run_json(const analysis::RunOutcome& outcome, const std::optional<records::RepeatCounts>& repeats) {
  Json messages = Json::array(), flaws = Json::array();
  for (const Record& record : outcome.records) {
    if (!record.is_quiet) messages.push_back(message_json(record));
  }
  for (const analysis::Flaw& flaw : outcome.flaws) {
    flaws.push_back({{"kind", flaw.kind_name()},
                     {"what", flaw.diagnostic.what},
                     {"cause", flaw.diagnostic.cause},
                     {"remedy", flaw.diagnostic.remedy},
                     {"command", flaw.command}});
  }
  Json report{{"schema", kSchema}, {"exit_status", outcome.exit_status}, {"messages", messages}, {"flaws", flaws}};
  if (repeats) report["repeats"] = repeats_json(*repeats);
  for (const Record& record : outcome.records) {
    if (record.timeout) report["timeout"] = timeout_json(*record.timeout);
  }
  return json_text(report);
}

std::string render_repeats(const records::RepeatCounts& counts) {
  std::string result = text("warpglass: reused {} of {} launch{}\n", count_of(counts, records::Repeat::kReused),
                            launches_in(counts), launches_in(counts) == 1 ? "" : "es");
  for (const RepeatWords& words : kSimulated) {
    if (const u64 count = count_of(counts, words.outcome); count != 0)
      result += text("  simulated {} {}\n", count, words.reason);
  }
  return result;
}

std::string render_progress(const records::Activity& activity, double seconds) {
  const u64 percent = static_cast<u64>(u128{activity.blocks_done} * 100 / activity.blocks);
  return text("warpglass: {}% ({} of {} blocks, {:.0f} s) of {}", percent, activity.blocks_done, activity.blocks,
              seconds, shortened(activity.kernel));
}

std::string render_progress(const records::Pace& pace, double seconds) {
  return text("warpglass: ({:.0f} s) {} done{}{}", seconds, counted(pace.operations, "operation"),
              pace.latest.empty() ? "" : "; now ", shortened(pace.latest));
}

std::string render_interruption(const records::Activity& activity) {
  return render({.what = text("interrupted in kernel {}, block {},\nin `{}` at {:#06x}, with {} of {} blocks done",
                              shortened(activity.kernel), to_string(activity.block), activity.instruction,
                              activity.offset, activity.blocks_done, activity.blocks)});
}

}  // namespace wg::report
