#include "report/check_report.h"
#include "report/json.h"
#include "report/run_report.h"

namespace wg::report {
namespace {

using toolkit::SourceLine;

Json lines_json(const std::vector<SourceLine>& lines) {
  Json list = Json::array();
  for (const SourceLine& line : lines) list.push_back({{"file", line.file}, {"line", line.line}});
  return list;
}

Json parties_json(const std::vector<PlacedParty>& parties) {
  Json list = Json::array();
  for (const auto& [party, device, stack] : parties) {
    Json& entry = list.emplace_back(Json{{"action", party.action}});
    if (!party.kernel.empty()) entry["kernel"] = party.kernel;
    if (party.has_thread) {
      entry["block"] = {party.block.x, party.block.y, party.block.z};
      entry["thread"] = {party.thread.x, party.thread.y, party.thread.z};
    }
    if (!party.cubin.empty())
      entry.update({{"function", party.function},
                    {"offset", party.offset},
                    {"instruction", party.instruction},
                    {"lines", lines_json(device)}});
    if (!party.stream.empty()) entry["stream"] = party.stream;
    Json& frames = entry["host_stack"] = Json::array();
    for (const auto& [source, raw] : stack) {
      Json& frame = frames.emplace_back(Json{{"binary", raw.file}, {"offset", raw.offset}});
      if (!source.function.empty()) frame["function"] = source.function;
      if (!source.file.empty()) frame.update({{"file", source.file}, {"line", source.line}});
    }
  }
  return list;
}

std::string percent_encoded(std::string_view path) {
  std::string uri;
  for (const char c : path) {
    const bool is_plain =
        std::isalnum(static_cast<u8>(c)) != 0 || std::string_view("/-._~").find(c) != std::string_view::npos;
    uri += is_plain ? std::string(1, c) : text("%{:02X}", static_cast<u8>(c));
  }
  return uri;
}

// SARIF reads square brackets as a link, and braces as a placeholder.
Json sarif_message(std::string_view words) {
  std::string plain;
  for (const char c : words) {
    if (c == '[' || c == ']' || c == '\\') plain += '\\';
    if (c == '{' || c == '}') plain += c;
    plain += c;
  }
  return {{"text", plain}};
}

Json sarif_location(const SourceLine& line, const Path& root) {
  const Path whole = (root / line.file).lexically_normal(), inside = whole.lexically_relative(root);
  const std::string uri =
      *inside.begin() == ".." ? "file://" + percent_encoded(whole.string()) : percent_encoded(inside.string());
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", uri}}}, {"region", {{"startLine", std::max(line.line, 1U)}}}}}};
}

Json sarif_result(const PlacedFinding& finding, const Path& root) {
  Json result{{"ruleId", finding.kind_name()},
              {"level", "error"},
              {"message", sarif_message(text("{}. Remedy: {}.", finding.summary, finding.remedy))}};
  const std::vector<SourceLine> lines = finding.locations();
  if (!lines.empty()) result["locations"] = Json::array({sarif_location(lines.front(), root)});
  Json& related = result["relatedLocations"] = Json::array();
  for (const auto* parties : {&finding.parties, &finding.memory}) {
    for (const PlacedParty& placed : *parties) {
      const SourceLine* line = placed.device.empty() ? placed.own_host_line() : placed.own_device_line();
      Json location = line != nullptr ? sarif_location(*line, root) : Json::object();
      location.update({{"id", related.size()}, {"message", sarif_message(describe(placed.party))}});
      related.push_back(location);
    }
  }
  return result;
}

}  // namespace

std::string check_json(const CheckRun& run, const RunOutcome& outcome) {
  Json document = Json::parse(run_json(outcome));
  document.update({{"complete", run.limits.empty()},
                   {"used_cuda", run.saw_device},
                   {"suppressed", run.suppressed},
                   {"limits", Json::array()},
                   {"findings", Json::array()}});
  for (const Diagnostic& limit : run.limits)
    document["limits"].push_back({{"cause", limit.cause}, {"remedy", limit.remedy}});
  for (const PlacedFinding& finding : run.findings) {
    document["findings"].push_back({{"kind", finding.kind_name()},
                                    {"summary", finding.summary},
                                    {"remedy", finding.remedy},
                                    {"locations", lines_json(finding.locations())},
                                    {"parties", parties_json(finding.parties)},
                                    {"memory", parties_json(finding.memory)},
                                    {"commands", finding.commands}});
  }
  return json_text(document);
}

std::string check_sarif(const CheckRun& run, std::string_view version, const Path& root) {
  Json rules = Json::array(), results = Json::array(), notes = Json::array();
  for (const std::string_view kind : records::kFindingNames) rules.push_back({{"id", kind}});
  for (const PlacedFinding& finding : run.findings) results.push_back(sarif_result(finding, root));
  for (const Diagnostic& limit : run.limits)
    notes.push_back({{"level", "error"}, {"message", sarif_message(limit.cause)}});
  const Json invocation{{"executionSuccessful", run.limits.empty()}, {"toolExecutionNotifications", notes}};
  const Json driver{{"name", "warpglass"}, {"version", version}, {"rules", rules}};
  const Json whole{{"tool", {{"driver", driver}}}, {"invocations", Json::array({invocation})}, {"results", results}};
  return json_text({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                    {"version", "2.1.0"},
                    {"runs", Json::array({whole})}});
}

}  // namespace wg::report
