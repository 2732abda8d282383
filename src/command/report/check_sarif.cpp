// GitHub's code scanning refuses a whole upload if one result, or one of its related locations, names no file.
#include <algorithm>

#include "command/report/check_report.h"
#include "command/report/json.h"

namespace wg::report {
namespace {

using debug_info::SourceLine;

std::string_view description_of(std::string_view kind) {
  constexpr auto kDescriptions = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"out-of-bounds", "An access or a copy outside its memory."},
      {"misaligned", "An address that is no multiple of the access's size."},
      {"use-after-free", "Memory that is used or freed after it was freed."},
      {"uninitialized", "A value that nothing wrote reaches a branch, an address or the host."},
      {"shared-race", "Two threads use a byte of shared memory, one writes, and nothing orders them."},
      {"global-race", "Two threads use a byte of global memory, one writes, and nothing orders them."},
      {"barrier-divergence", "Threads that should meet at a barrier or a shuffle do not."},
      {"stream-race", "Two streams, or a stream and the host, use a byte, one writes, and nothing orders them."},
      {"leak", "Memory that was never freed, and that nothing leads to."},
      {"api-error", "A launch, copy or fill that was refused, and so never ran."},
      {"nan", "An operation makes a NaN from numbers, or the infinity that becomes one, and it is stored."},
  });
  const auto* found = std::ranges::find(kDescriptions, kind, [](const auto& entry) { return entry.first; });
  return found != kDescriptions.end() ? found->second : kind;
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
  // The working folder has no links in it, and a compiler's path may.
  const Path given = (root / line.file).lexically_normal();
  std::error_code error;
  const Path real = std::filesystem::weakly_canonical(given, error);
  Path inside = given.lexically_relative(root);
  if (*inside.begin() == ".." && !error) inside = real.lexically_relative(root);
  const std::string uri =
      *inside.begin() == ".." ? "file://" + percent_encoded(given.string()) : percent_encoded(inside.string());
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", uri}}}, {"region", {{"startLine", std::max(line.line, 1U)}}}}}};
}

// Without line information, the nearest that is known: the line that queued the work, or else the binary that did.
SourceLine place_of(const analysis::PlacedParty& placed, const SourceLine& otherwise) {
  if (const SourceLine* line = placed.own_device_line()) return *line;
  if (const SourceLine* line = placed.own_host_line()) return *line;
  return placed.stack.empty() ? otherwise : SourceLine{placed.stack.front().raw.file};
}

Json sarif_result(const analysis::PlacedFinding& finding, const Path& root, const std::string& program) {
  const std::vector<SourceLine> lines = finding.locations();
  const std::vector<analysis::PlacedParty>& nearest = finding.parties.empty() ? finding.memory : finding.parties;
  const SourceLine place = !lines.empty()     ? lines.front()
                           : !nearest.empty() ? place_of(nearest.front(), {program})
                                              : SourceLine{program};
  Json location = sarif_location(place, root), related = Json::array();
  if (!nearest.empty() && !nearest.front().party.kernel.empty())
    location["logicalLocations"] = Json::array({{{"name", nearest.front().party.kernel}, {"kind", "function"}}});
  for (const auto* parties : {&finding.parties, &finding.memory}) {
    for (const analysis::PlacedParty& placed : *parties) {
      Json other = sarif_location(place_of(placed, place), root);
      other.update({{"id", related.size()}, {"message", sarif_message(describe(placed.party))}});
      related.push_back(other);
    }
  }
  return {{"ruleId", finding.kind_name()},
          {"level", "error"},
          {"message", sarif_message(text("{}. Remedy: {}.", finding.summary, finding.remedy))},
          {"locations", Json::array({location})},
          {"relatedLocations", related}};
}

Json sarif_rule(std::string_view kind) {
  const Json description{{"text", description_of(kind)}};
  return {{"id", kind}, {"shortDescription", description}, {"fullDescription", description}, {"help", description}};
}

}  // namespace

std::string check_sarif(const analysis::CheckRun& run, const analysis::RunOutcome& outcome, std::string_view version,
                        const Path& root) {
  Json rules = Json::array(), results = Json::array(), notes = Json::array();
  for (const std::string_view kind : records::kFindingNames) rules.push_back(sarif_rule(kind));
  for (const analysis::PlacedFinding& finding : run.findings)
    results.push_back(sarif_result(finding, root, outcome.command.front()));
  for (const Diagnostic& limit : run.limits)
    notes.push_back({{"level", "error"}, {"message", sarif_message(limit.cause)}});
  for (const Diagnostic& blind_spot : run.blind_spots)
    notes.push_back({{"level", "warning"}, {"message", sarif_message(blind_spot.what)}});
  const Json invocation{{"executionSuccessful", run.limits.empty()},
                        {"exitCode", outcome.exit_status},
                        {"toolExecutionNotifications", notes}};
  const Json driver{{"name", "warpglass"}, {"version", version}, {"rules", rules}};
  const Json whole{{"tool", {{"driver", driver}}}, {"invocations", Json::array({invocation})}, {"results", results}};
  return json_text({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                    {"version", "2.1.0"},
                    {"runs", Json::array({whole})}});
}

}  // namespace wg::report
