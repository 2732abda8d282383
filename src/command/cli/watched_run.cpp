#include "command/cli/watched_run.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "command/cli/alarm_line.h"
#include "command/cli/answers.h"
#include "command/cli/child.h"
#include "command/cli/progress.h"
#include "command/report/document.h"
#include "command/report/run_report.h"
#include "command/report/timeout_report.h"
#include "records/alarm.h"
#include "records/instrument_settings.h"
#include "records/launch_counts.h"
#include "records/settings.h"
#include "records/standing.h"
#include "support/current_work.h"
#include "support/host_limits.h"

namespace wg::cli {
namespace {

using Clock = std::chrono::steady_clock;
using records::Record;

// Gathers the records of a run, and tells each once.
class Messages {
 public:
  explicit Messages(const RunRequest& request) : request_(request) {}

  AlarmLine& alarms() { return alarms_; }

  const records::Bookmark& taken() const { return taken_; }

  void answer_questions() {
    for (const Question& question : alarms_.take_questions())
      question.answer(answer_to(question.words(), request_, taken_));
  }

  std::vector<Record> gather() {
    alarms_.receive();
    records::Bookmark start = taken_;
    std::vector<Record> records = records::read_spool(request_.spool, start);
    records.insert(records.end(), alarms_.records().begin(), alarms_.records().end());
    if (request_.allowed.contains(analysis::Flaw::Kind::kEscape))
      std::erase_if(records, [](const Record& record) { return record.kind == Record::Kind::kEscape; });
    return records;
  }

  void tell(std::vector<Record> records) {
    std::erase_if(records,
                  [&](const Record& record) { return request_.is_passed_over(record, request_.judge != nullptr); });
    say(report::render_records(records, request_.unnamed_program(records), told_));
    told_ = std::move(records);
  }

 private:
  const RunRequest& request_;
  AlarmLine alarms_;
  std::vector<Record> told_;
  records::Bookmark taken_;
};

// Devices know the deadline too. Each finishes its turn, records where its warps stand, and takes back its activity.
void wait_for_standings(const Path& spool) {
  constexpr std::chrono::milliseconds kShortest{300}, kLongest{10'000}, kStep{20};
  const Clock::time_point end = Clock::now() + kLongest;
  std::this_thread::sleep_for(kShortest);
  while (!records::read_activities(spool).empty() && Clock::now() < end) std::this_thread::sleep_for(kStep);
}

Diagnostic killed_for_memory(const ControlGroups& groups) {
  const std::optional<u64> limit = groups.room().limit;
  return {"the system killed a process for want of memory",
          limit ? text("this container may use {} MiB", *limit / kMiB) : "the host's memory ran out during the run",
          "use less memory, run fewer programs at once, or allow more memory"};
}

Diagnostic lost_records(const Path& spool) {
  return {"some records of this run were lost",
          text("a process could not write to {}, or the program removed that folder", spool.string()),
          "make room there, or set TMPDIR to another folder"};
}

// A kernel that had not begun, or only just, has left no activity. Other trouble explains what was queued behind it.
void add_unfinished_kernels(analysis::RunOutcome& outcome, const Path& spool) {
  using Kind = analysis::Flaw::Kind;
  const bool has_faulted = std::ranges::count(outcome.records, Record::Kind::kFault, &Record::kind) != 0;
  if (has_faulted || outcome.has(Kind::kStop) || outcome.has(Kind::kCutShort)) return;
  const u64 unfinished = records::read_unfinished_kernels(spool);
  if (unfinished == 0) return;
  outcome.flaws.push_back({Kind::kCutShort,
                           {text("a process ended before {} that it had launched", counted(unfinished, "kernel")),
                            "nothing waited for the end of its work", "synchronise before each process ends"}});
}

// What no record has told.
void tell_ending(const analysis::Ending& ending, const analysis::RunOutcome& outcome, const RunRequest& request) {
  if (ending.interrupted) {
    for (const records::Activity& activity : records::read_activities(request.spool))
      say(report::render_interruption(activity));
  } else if (ending.signal != 0 && ending.signal != SIGPIPE) {
    say(text("warpglass: {} was ended by a signal: {}\n", printable(request.as_given.front()),
             strsignal(ending.signal)));
  }
  for (const analysis::Flaw& flaw : outcome.flaws) {
    if (flaw.kind == analysis::Flaw::Kind::kOrphan) say(report::render_flaw(flaw, {}));
  }
}

}  // namespace

void say(std::string_view message) {
  const OwnProgress::Pause pause;
  std::ignore = write_all(STDERR_FILENO, message);
}

bool RunRequest::is_passed_over(const Record& record, bool reports_findings) const {
  return record.kind == Record::Kind::kLaunch || (record.kind == Record::Kind::kRefusal && reports_findings) ||
         (record.kind == Record::Kind::kEscape && allowed.contains(analysis::Flaw::Kind::kEscape));
}

// A stop names its process even if that runs the program's own executable, as a child of Python does.
std::string RunRequest::unnamed_program(const std::vector<Record>& records) const {
  const std::string whole = joined(command, " ");
  const bool has_child_stopped = std::ranges::any_of(records, [&](const Record& record) {
    return record.kind == Record::Kind::kStop && !whole.starts_with(record.command);
  });
  return has_child_stopped ? "" : command.front();
}

analysis::RunOutcome run_watched(RunRequest request) {
  const Path& spool = request.spool;
  const OwnProgress::Pause pause;
  ProgramProgress progress(spool);
  // The terminal is then the debugger's.
  const auto instruments = request.variables.find(records::kInstrumentVariable);
  const bool is_debugged =
      instruments != request.variables.end() && records::InstrumentSettings::decode(instruments->second).has("debug");
  Messages messages(request);
  request.variables[records::kAlarmVariable] = messages.alarms().setting();
  const auto tick = [&] {
    const bool has_news = messages.alarms().receive();
    messages.answer_questions();
    if (!has_news && is_debugged) return;
    if (!has_news || request.hands_over) return progress.update();
    progress.clear();
    messages.tell(messages.gather());
  };
  const auto tidy = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(spool.parent_path(), ignored);
  };
  Watch watch{.tick = tick,
              .descriptor = messages.alarms().descriptor(),
              .before_killing = [&] { wait_for_standings(spool); },
              .minds_orphans = !request.allowed.contains(analysis::Flaw::Kind::kOrphan),
              .minds_interrupts = !is_debugged,
              .tidy = tidy};
  if (request.timeout) {
    const auto deadline =
        Clock::now() + std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(*request.timeout));
    watch.deadline = deadline;
    request.variables[records::kDeadlineVariable] =
        std::to_string(std::chrono::nanoseconds(deadline.time_since_epoch()).count());
  }
  const ControlGroups groups;
  const u64 earlier_kills = groups.out_of_memory_kills();
  const analysis::Ending ending = run_child(request.command, request.variables, watch);
  progress.clear();

  std::vector<Record> records = messages.gather();
  const std::string& program = request.command.front();
  // The victim may have been a stranger, so a run that succeeds hears nothing of it.
  if (ending.status != 0 && groups.out_of_memory_kills() > earlier_kills)
    records.push_back({Record::Kind::kNotice, killed_for_memory(groups), program});
  if (!records::is_sealed(spool)) records.push_back({Record::Kind::kStop, lost_records(spool), program});
  if (ending.timed_out) records.push_back(report::timeout_record(spool, request.timeout.value_or(0), program));
  messages.tell(records);
  analysis::RunOutcome outcome =
      analysis::outcome_of(request.as_given, ending, std::move(records), spool, request.allowed);
  outcome.taken = messages.taken();
  add_unfinished_kernels(outcome, spool);
  tell_ending(ending, outcome, request);
  describe_work("analysing the run");
  return outcome;
}

}  // namespace wg::cli
