#include "report/run_report.h"

#include <algorithm>

#include "report/json.h"

namespace wg::report {

using records::Record;

std::string render_records(const std::vector<Record>& records, std::string_view program) {
  constexpr size_t kMostShown = 50;
  std::vector<const Record*> distinct;
  size_t left_out = 0;
  for (const Record& record : records) {
    if (std::ranges::any_of(distinct, [&](const Record* seen) { return *seen == record; })) continue;
    // A stop decides the exit status, so it is always shown.
    if (distinct.size() < kMostShown || record.kind == Record::Kind::kStop) {
      distinct.push_back(&record);
    } else {
      ++left_out;
    }
  }
  std::string result;
  for (const Record* record : distinct) {
    result += render(record->diagnostic);
    std::string command = printable(record->command);
    std::ranges::replace(command, '\n', ' ');
    if (command.substr(0, command.find(' ')) != program) result += text("  in:     {}\n", command);
  }
  if (left_out != 0) result += text("warpglass: {} more messages are left out; --json has them all\n", left_out);
  return result;
}

std::string records_json(const std::vector<Record>& records, int exit_status) {
  Json messages = Json::array();
  for (const Record& record : records) {
    messages.push_back({{"kind", record.kind == Record::Kind::kStop ? "stop" : "notice"},
                        {"what", record.diagnostic.what},
                        {"cause", record.diagnostic.cause},
                        {"remedy", record.diagnostic.remedy},
                        {"command", record.command}});
  }
  return json_text({{"schema", kSchema}, {"exit_status", exit_status}, {"messages", messages}});
}

std::string render_progress(const records::Activity& activity, double seconds, size_t columns) {
  const u64 percent = static_cast<u64>(u128{activity.blocks_done} * 100 / activity.blocks);
  std::string line = text("warpglass: {}% ({} of {} blocks, {:.0f} s) of {}", percent, activity.blocks_done,
                          activity.blocks, seconds, printable(activity.kernel));
  std::ranges::replace(line, '\n', ' ');
  return line.substr(0, columns - 1);
}

std::string render_interruption(const records::Activity& activity) {
  return render({.what = text("interrupted in kernel {}, block {},\nin `{}` at {:#06x}, with {} of {} blocks done",
                              activity.kernel, to_string(activity.block), activity.instruction, activity.offset,
                              activity.blocks_done, activity.blocks)});
}

}  // namespace wg::report
