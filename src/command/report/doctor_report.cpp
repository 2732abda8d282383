#include "command/report/doctor_report.h"

#include "command/report/json.h"

namespace wg::report {
namespace {

std::string_view status_of(const Checkup& checkup) {
  return !checkup.problem ? "ok" : checkup.is_fatal() ? "missing" : "limited";
}

}  // namespace

std::string render_checkups(const std::vector<Checkup>& checkups) {
  std::string result;
  for (const Checkup& checkup : checkups) {
    const auto add = [&](std::string_view status, std::string_view name, const std::string& words) {
      result += text("{:<8} {:<15} {}\n", status, name, printable(words));
    };
    add(status_of(checkup), checkup.name, checkup.problem ? checkup.problem->what : checkup.found);
    if (!checkup.problem) continue;
    if (!checkup.needed_for.empty()) add("", "  needed for:", checkup.needed_for);
    add("", "  cause:", checkup.problem->cause);
    add("", "  remedy:", checkup.problem->remedy);
  }
  return result;
}

std::string checkups_json(const std::vector<Checkup>& checkups) {
  Json list = Json::array();
  for (const Checkup& checkup : checkups) {
    const Diagnostic words = checkup.problem.value_or(Diagnostic{.what = checkup.found});
    list.push_back({{"name", checkup.name},
                    {"status", status_of(checkup)},
                    {"needed_for", checkup.needed_for},
                    {"what", words.what},
                    {"cause", words.cause},
                    {"remedy", words.remedy}});
  }
  return json_text({{"schema", kSchema}, {"checks", list}});
}

}  // namespace wg::report
