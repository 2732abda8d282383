#include "command/cli/answers.h"

#include "command/report/check_report.h"
#include "command/report/json.h"
#include "command/report/run_report.h"
#include "records/frames.h"

namespace wg::cli {
namespace {

using records::Record;
using report::Json;

// Without `checks`, findings are passed over.
Json judge_part(const RunRequest& request, records::Bookmark& bookmark, bool checks) {
  std::vector<Record> records = records::read_spool(request.spool, bookmark);
  const bool has_launched = std::ranges::count(records, Record::Kind::kLaunch, &Record::kind) != 0;
  const analysis::RunOutcome outcome = analysis::outcome_of_part(std::move(records), request.allowed);
  const bool is_judged = checks && request.judge != nullptr;

  std::vector<Record> told = outcome.records;
  std::erase_if(told, [&](const Record& record) { return request.is_passed_over(record, is_judged); });
  std::string words = report::render_records(told, request.unnamed_program(told));
  analysis::CheckRun run;
  if (is_judged) {
    run = request.judge(outcome, bookmark);
  } else {
    records::read_frames(request.spool, bookmark, [](const records::Frame& /*frame*/) {});
  }
  const bool has_found = !run.findings.empty() || !run.limits.empty();
  if (has_found) words += report::check_text(run, request.command.front(), 0);

  Json answer = Json::parse(report::check_json(run, outcome));
  for (size_t at = 0; at < run.findings.size(); ++at)
    answer["findings"][at]["text"] = report::finding_text(run.findings[at], request.command.front());
  answer.update({{"launched", has_launched},
                 {"failed", has_found || outcome.exit_status != 0},
                 {"text", words},
                 {"bookmark", bookmark.offsets}});
  return answer;
}

Json judge_as_asked(const Json& question, const RunRequest& request, records::Bookmark& taken) {
  const bool checks = question.at("check");
  if (question.contains("process")) {
    records::Bookmark own{question.at("process").get<u64>(), question.at("bookmark")};
    return judge_part(request, own, checks);
  }
  if (!request.hands_over) return {{"error", "this command does not hand its records over"}};
  return judge_part(request, taken, checks);
}

}  // namespace

std::string answer_to(std::string_view question, const RunRequest& request, records::Bookmark& taken) {
  try {
    return report::json_text(judge_as_asked(Json::parse(question), request, taken));
  } catch (const Json::exception& error) {
    return report::json_text({{"error", error.what()}});
  }
}

}  // namespace wg::cli
