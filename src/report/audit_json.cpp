#include "audit/names.h"
#include "report/audit_report.h"
#include "report/audit_words.h"
#include "report/json.h"

namespace wg::report {
namespace {

using audit::Audit;
using audit::FileAudit;
using audit::Outcome;

Json number_or_null(u64 value) { return value == 0 ? Json() : Json(value); }
Json text_or_null(const std::string& value) { return value.empty() ? Json() : Json(value); }

Json problem_json(const Diagnostic& problem) {
  return {{"what", problem.what}, {"cause", problem.cause}, {"remedy", problem.remedy}};
}

Json outcome_json(const Outcome& outcome, const audit::Environment& environment, const Audit& audit) {
  const char* stub = outcome.body == binary::Body::kTraps   ? "trap"
                     : outcome.body == binary::Body::kEmpty ? "empty"
                                                            : "";
  return {{"verdict", name_of(outcome.verdict())},
          {"image", text_or_null(outcome.image)},
          {"reason", name_of(outcome.reason)},
          {"why", explain(outcome, environment)},
          {"cuda_arch", number_or_null(u64{outcome.virtual_sm} * 10)},
          {"stub", text_or_null(stub)},
          {"waived", text_or_null(outcome.waiver ? audit.fleet.waivers[*outcome.waiver].reason : "")}};
}

Json summary_json(const FileAudit& file, size_t index, const Audit& audit) {
  Json summary{{"verdict", name_of(file.verdict(index))}, {"passed", !file.refusal}};
  if (file.refusal) return summary;
  std::map<std::string_view, u64> counts{{"native", 0}, {"jit", 0},   {"fails", 0},
                                         {"waived", 0}, {"stubs", 0}, {"older_arch", 0}};
  for (const audit::KernelGroup& group : file.groups) {
    const Outcome& outcome = group.outcomes[index];
    const u64 count = group.symbols.size();
    counts[name_of(outcome.verdict())] += count;
    if (outcome.waiver) counts["waived"] += count;
    if (outcome.body != binary::Body::kWorks) counts["stubs"] += count;
    if (outcome.is_older_than(audit.fleet.environments[index].gpu.sm)) counts["older_arch"] += count;
    if (audit.fails_gate(outcome)) summary["passed"] = false;
  }
  for (const auto& [key, count] : counts) summary["kernel_counts"][std::string(key)] = count;
  summary["jit_ptx_bytes"] = file.loads[index].jit_bytes;
  summary["driver_needed"] = number_or_null(file.loads[index].driver_needed);
  return summary;
}

Json file_json(const FileAudit& file, const Audit& audit) {
  const std::vector<audit::Environment>& environments = audit.fleet.environments;
  Json gpus = Json::object(), images = Json::array(), groups = Json::array();
  for (size_t i = 0; i < environments.size() && (file.refusal || !file.groups.empty()); ++i)
    gpus[environments[i].name] = summary_json(file, i, audit);
  for (const audit::ImageTotal& image : file.images) {
    images.push_back({{"name", image.name},
                      {"count", image.count},
                      {"bytes", image.stored_bytes},
                      {"unused_bytes", image.unused_bytes}});
  }
  for (const audit::KernelGroup& group : file.groups) {
    Json& entry = groups.emplace_back();
    for (size_t i = 0; i < environments.size(); ++i)
      entry["gpus"][environments[i].name] = outcome_json(group.outcomes[i], environments[i], audit);
    Json& kernels = entry["kernels"];
    for (const std::string& symbol : group.symbols) {
      Json& kernel = kernels.emplace_back();
      kernel["name"] = audit::name_of(symbol);
      kernel["symbol"] = symbol;
    }
  }
  Json entry{{"path", file.path},
             {"status", file.refusal                  ? "unreadable"
                        : !file.groups.empty()        ? "judged"
                        : file.modules_of_lto_ir != 0 ? "only-lto-ir"
                                                      : "no-device-code"},
             {"gpus", std::move(gpus)},
             {"runtime", number_or_null(file.runtime_major)},
             {"images", std::move(images)}};
  if (file.refusal) entry["error"] = problem_json(*file.refusal);
  entry["kernel_groups"] = std::move(groups);
  return entry;
}

Json losses_json(const audit::Losses& losses, const audit::Fleet& fleet) {
  Json entry{{"removed", losses.removed}, {"unreadable", Json::array()}};
  for (const FileAudit& file : losses.unreadable) entry["unreadable"].push_back(file.path);
  for (size_t i = 0; i < fleet.environments.size(); ++i) {
    const audit::Losses::InEnvironment& lost = losses.environments[i];
    entry["gpus"][fleet.environments[i].name] = {
        {"lost", lost.is_lost}, {"now_fail", lost.now_fail}, {"now_stubs", lost.now_stubs}, {"now_jit", lost.now_jit}};
  }
  return entry;
}

}  // namespace

std::string audit_json(const Audit& audit) {
  Json environments = Json::object(), files = Json::array(), stale = Json::array();
  for (const audit::Environment& environment : audit.fleet.environments) {
    environments[environment.name] = {{"compute_capability", capability_text(environment.gpu.sm)},
                                      {"driver", number_or_null(environment.driver ? environment.driver->branch : 0)},
                                      {"jit", environment.jit.disabled ? "disabled"
                                              : environment.jit.forced ? "forced"
                                                                       : "allowed"}};
  }
  for (const FileAudit& file : audit.release.files) files.push_back(file_json(file, audit));
  for (const audit::Waiver& waiver : audit.stale_waivers())
    stale.push_back({{"kernel", waiver.kernel}, {"reason", waiver.reason}, {"line", waiver.line}});
  const audit::Targets targets = audit.targets();
  Json document{{"schema", kSchema},
                {"exit_status", audit.exit_status()},
                {"objections", audit.objections()},
                {"environments", environments},
                {"targets",
                 {{"nvcc", targets.nvcc_flags()},
                  {"cmake", targets.cmake_architectures()},
                  {"torch", targets.torch_arch_list()},
                  {"caveats", audit::caveats(targets, audit.fleet.environments)}}},
                {"stale_waivers", stale},
                {"host_only", audit.release.host_only}};
  if (audit.losses) document["baseline"] = losses_json(*audit.losses, audit.fleet);
  // Last, since an ordered object copies its values whenever it grows.
  document["files"] = std::move(files);
  return json_text(document);
}

}  // namespace wg::report
