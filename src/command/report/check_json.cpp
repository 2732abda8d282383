#include "command/report/check_report.h"
#include "command/report/json.h"
#include "command/report/run_report.h"

namespace wg::report {
namespace {

using debug_info::SourceLine;

Json lines_json(const std::vector<SourceLine>& lines) {
  Json list = Json::array();
  for (const SourceLine& line : lines) list.push_back({{"file", line.file}, {"line", line.line}});
  return list;
}

Json parties_json(const std::vector<analysis::PlacedParty>& parties) {
  Json list = Json::array();
  for (const auto& [party, device, calls, stack] : parties) {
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
    for (const debug_info::InlineChain& call : calls) entry["device_stack"].push_back(lines_json(call));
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

}  // namespace

std::string check_json(const analysis::CheckRun& run, const analysis::RunOutcome& outcome) {
  Json document = Json::parse(run_json(outcome));
  document.update({{"complete", run.limits.empty()},
                   {"used_cuda", run.saw_device},
                   {"suppressed", run.suppressed},
                   {"forgiven", run.forgiven},
                   {"library_warnings", run.warnings},
                   {"of_other_tools", run.of_other_tools},
                   {"blind_spots", Json::array()},
                   {"limits", Json::array()},
                   {"findings", Json::array()}});
  for (const Diagnostic& limit : run.limits)
    document["limits"].push_back({{"cause", limit.cause}, {"remedy", limit.remedy}});
  for (const auto& [what, cause, remedy] : run.blind_spots)
    document["blind_spots"].push_back({{"what", what}, {"cause", cause}, {"remedy", remedy}});
  for (const analysis::PlacedFinding& finding : run.findings) {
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

}  // namespace wg::report
