#include "command/report/error_report.h"

#include "command/report/check_report.h"
#include "command/report/document.h"
#include "command/report/json.h"
#include "command/report/page.h"

namespace wg::report {
namespace {

Json document_of(const CommandError& error) {
  const auto& [what, cause, remedy] = error.diagnostic;
  const Json message{{"kind", "stop"}, {"what", what}, {"cause", cause}, {"remedy", remedy}, {"command", ""}};
  Json document{{"schema", kSchema},
                {"report", error.command},
                {"verdict", "error"},
                {"exit_status", error.exit_status},
                {"complete", false},
                {"error", {{"what", what}, {"cause", cause}, {"remedy", remedy}}},
                {"messages", Json::array({message})}};
  // Scripts look for these first.
  if (error.command == "check") document["findings"] = Json::array();
  if (error.command == "profile") document["launches"] = Json::array();
  if (error.command == "audit" || error.command == "coverage") document["files"] = Json::array();
  if (error.command == "compare") document.update({{"identical", false}, {"buffers", Json::array()}});
  return document;
}

}  // namespace

std::string error_json(const CommandError& error) { return json_text(document_of(error)); }

std::string error_page(const CommandError& error) {
  Json document = document_of(error);
  document.update({{"program", Json::array({"There is no report"})}, {"gpus", Json::array()}});
  return page_of(json_text(document));
}

std::string error_markdown(const CommandError& error) {
  Document document(Format::kMarkdown);
  document.heading("", text("warpglass {}", error.command));
  document.paragraph(text("Error: {}: {}.", error.diagnostic.what, error.diagnostic.cause));
  document.paragraph(text("Remedy: {}.", error.diagnostic.remedy));
  return document.str();
}

std::string error_sarif(const CommandError& error, std::string_view version) {
  const analysis::CheckRun run{.limits = {{.cause = text("{}: {}", error.diagnostic.what, error.diagnostic.cause)}}};
  return check_sarif(run, {.exit_status = error.exit_status}, version, {});
}

}  // namespace wg::report
