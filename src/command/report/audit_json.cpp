#include "code/listing/names.h"
#include "command/report/audit_report.h"
#include "command/report/audit_words.h"
#include "command/report/json.h"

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

Json fleet_outcome_json(const Outcome& outcome, const audit::Environment& environment, const Audit& audit) {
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

// The verdict covers the libraries that the file needs. The figures are its own.
Json summary_json(const FileAudit& file, size_t index, const Audit& audit) {
  audit::Verdict worst = audit::Verdict::kNative;
  bool passed = true;
  for (const FileAudit* part : audit.release.with_libraries(file)) {
    worst = std::max(worst, part->verdict(index));
    const auto fails = [&](const audit::KernelGroup& group) { return audit.fails_gate(group.outcomes[index]); };
    passed = passed && !part->refusal && std::ranges::none_of(part->groups, fails);
  }
  Json summary{{"verdict", name_of(worst)}, {"passed", passed}};
  if (file.groups.empty()) return summary;
  std::map<std::string_view, u64> counts{{"native", 0}, {"jit", 0},   {"fails", 0},
                                         {"waived", 0}, {"stubs", 0}, {"older_arch", 0}};
  for (const audit::KernelGroup& group : file.groups) {
    const Outcome& outcome = group.outcomes[index];
    const u64 count = group.symbols.size();
    counts[name_of(outcome.verdict())] += count;
    if (outcome.waiver) counts["waived"] += count;
    if (outcome.body != binary::Body::kWorks) counts["stubs"] += count;
    if (outcome.is_older_than(audit.fleet.environments[index].gpu.sm)) counts["older_arch"] += count;
  }
  for (const auto& [key, count] : counts) summary["kernel_counts"][std::string(key)] = count;
  const audit::Load& load = file.loads[index];
  u64 untried = 0;
  for (const auto& [why, bytes] : load.untried_bytes) untried += bytes;
  summary["jit_ptx_bytes"] = load.jit_bytes;
  summary["jit_untried_bytes"] = untried;
  summary["driver_needed"] = number_or_null(load.driver_needed);
  return summary;
}

Json audited_file_json(const FileAudit& file, const Audit& audit) {
  const std::vector<audit::Environment>& environments = audit.fleet.environments;
  Json gpus = Json::object(), images = Json::array(), groups = Json::array();
  const bool is_judged = !file.groups.empty() || !file.libraries.empty();
  for (size_t i = 0; i < environments.size() && (file.refusal || is_judged); ++i)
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
      entry["gpus"][environments[i].name] = fleet_outcome_json(group.outcomes[i], environments[i], audit);
    Json& kernels = entry["kernels"];
    for (const std::string& symbol : group.symbols) {
      Json& kernel = kernels.emplace_back();
      kernel["name"] = listing::name_of(symbol);
      kernel["symbol"] = symbol;
    }
  }
  Json entry{{"path", file.path},
             {"status", file.refusal                  ? "unreadable"
                        : is_judged                   ? "judged"
                        : file.modules_of_lto_ir != 0 ? "only-lto-ir"
                                                      : "no-device-code"},
             {"gpus", std::move(gpus)},
             {"runtime", number_or_null(file.runtime_major)},
             {"images", std::move(images)},
             {"libraries", Json::array()}};
  for (const size_t library : file.libraries) entry["libraries"].push_back(audit.release.files[library].path);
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

Json shared_kernels_json(const Audit& audit) {
  Json list = Json::array();
  for (const audit::SharedKernels& shared : audit.shared_kernels) {
    Json entry{{"files", shared.files}, {"symbols", shared.symbols}};
    for (const size_t environment : shared.environments)
      entry["gpus"].push_back(audit.fleet.environments[environment].name);
    list.push_back(entry);
  }
  return list;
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
  for (const FileAudit& file : audit.release.files) files.push_back(audited_file_json(file, audit));
  for (const audit::Waiver& waiver : audit.stale_waivers())
    stale.push_back({{"kernel", waiver.kernel}, {"reason", waiver.reason}, {"line", waiver.line}});
  const audit::Targets targets = audit.targets();
  Json document{{"schema", kSchema},
                {"exit_status", audit.exit_status()},
                {"objections", audit.objections()},
                {"unchecked", audit.unchecked()},
                {"missing_libraries", audit.missing_libraries()},
                {"shared_kernels", shared_kernels_json(audit)},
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
