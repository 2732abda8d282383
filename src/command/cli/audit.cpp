#include "command/cli/command.h"
#include "command/cli/reports.h"
#include "command/cli/watched_run.h"
#include "command/report/audit_report.h"
#include "machine/gpus/catalog.h"
#include "support/files.h"

namespace wg::cli {
namespace {

struct AuditOptions {
  std::vector<std::string> paths;
  std::optional<std::string> gpus, driver, fleet, fail_on, baseline, exclude, json, markdown;
  std::optional<double> jit_seconds;
  std::string targets;
  bool all = false;
};

void declare_audit_options(Options& options, AuditOptions& chosen) {
  options.value("path", chosen.paths, "Binaries, cubins, PTX, wheels, conda packages or folders");
  options.gpus("--gpu", chosen.gpus, "GPUs or compute capabilities, as t4,h100,8.6; by default, eleven common ones");
  options.value("--driver", chosen.driver,
                "The driver of each that has none, as 550 or 12.4; by default, any new enough");
  options.value("--fleet", chosen.fleet, "A TOML file of environments and waivers");
  options.value("--fail-on", chosen.fail_on,
                "What else makes the exit status 1: jit,stub,no-code,stale-waiver,loss,shared-kernel,unchecked");
  options.value("--baseline", chosen.baseline, "An earlier release; names the GPUs and kernels lost since");
  options.value("--exclude", chosen.exclude, "Patterns for files and needed libraries to pass over, as 'tests,*.a'");
  options.value("--jit-seconds", chosen.jit_seconds,
                "How long ptxas may try PTX that a GPU would compile; by default, 60");
  options.flag("--all", chosen.all, "Name every kernel");
  options.value("--json", chosen.json, "Also write JSON to this file; - for standard output");
  options.value("--markdown", chosen.markdown, "Also write Markdown to this file; - for standard output");
  options.choice("--targets", chosen.targets, {"nvcc", "cmake", "torch"},
                 "Print only the fleet's targets, in this form");
  options.example("warpglass audit --gpu t4,h100,b200 --fail-on jit dist/",
                  "Exit with 1 unless every kernel has machine code for these GPUs");
  options.example("warpglass audit --fleet fleet.toml --baseline old.whl new.whl", "What a release has lost");
  options.example("warpglass audit --gpu t4,a100,h100 --targets cmake", "What to build for a fleet");
}

std::vector<std::string> items_of(const std::optional<std::string>& list) {
  std::vector<std::string> items;
  for (const std::string_view item : split(list ? std::string_view(*list) : "", ',')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

audit::Fleet choose_fleet(const AuditOptions& options) {
  audit::Fleet fleet;
  if (options.fleet) fleet = audit::parse_fleet(as_text(MappedFile(options.fleet->c_str()).bytes()), *options.fleet);
  std::vector<std::string> names = items_of(options.gpus);
  if (options.gpus && names.empty()) throw BadInput({"bad usage", "--gpu names no GPU", "give a list, as t4,h100"});
  if (!options.gpus && !options.fleet) names.assign(gpus::kUsualFleet.begin(), gpus::kUsualFleet.end());
  for (const std::string& name : names) {
    const audit::Environment environment = audit::Environment::of(name);
    const audit::Environment* twin = fleet.find(environment.name);
    if (twin == nullptr) {
      fleet.environments.push_back(environment);
    } else if (twin->gpu.sm != environment.gpu.sm) {
      throw BadInput({"bad usage", text("two different GPUs are named '{}'", environment.name), "rename one of them"});
    }
  }
  const auto driver = options.driver ? std::optional(gpus::DriverRelease::parse(*options.driver)) : std::nullopt;
  for (audit::Environment& environment : fleet.environments) {
    if (!environment.driver) environment.driver = driver;
  }
  for (const std::string& name : items_of(options.fail_on)) {
    const audit::Strictness strictness = audit::parse_strictness(name);
    if (strictness == audit::Strictness::kLoss && !options.baseline)
      throw BadInput(
          {"bad usage", "--fail-on loss has nothing to compare with", "give the earlier release with --baseline"});
    fleet.fail_on.insert(strictness);
  }
  return fleet;
}

std::string spell(const audit::Targets& targets, const std::string& form) {
  return (form == "nvcc"    ? targets.nvcc_flags()
          : form == "cmake" ? targets.cmake_architectures()
                            : targets.torch_arch_list()) +
         "\n";
}

// Nothing can be lost since a release that had nothing, so the wrong path would pass.
void check_baseline(const audit::Release& before, const std::string& path) {
  const auto tells_nothing = [](const audit::FileAudit& file) { return !file.refusal && file.groups.empty(); };
  if (!std::ranges::all_of(before.files, tells_nothing)) return;
  throw BadInput({text("cannot compare with {}", path), "it holds no kernel",
                  "give an earlier release that has device code, or leave --baseline out"});
}

int run_audit(const AuditOptions& options) {
  if (options.paths.empty() && options.targets.empty())
    throw BadInput(
        {"bad usage", "audit was given nothing to read", "name a file: warpglass audit --gpu t4,h100 ./app"});
  audit::Audit audit{.fleet = choose_fleet(options)};
  const auto render = [&](report::Format format) { return report::render_audit(audit, format, options.all); };
  Reports reports;
  reports.add(options.json, [&] { return report::audit_json(audit); });
  reports.add(options.markdown, [&] { return render(report::Format::kMarkdown); });

  const std::vector<std::string> excluded = items_of(options.exclude);
  // The targets do not depend on what the JIT makes of today's PTX.
  audit::JitTrials trials(options.targets.empty() ? options.jit_seconds.value_or(audit::JitTrials::kUsualSeconds) : 0);
  audit.release = audit::audit_release(options.paths, audit.fleet, excluded, &trials);
  audit.shared_kernels = audit::find_shared_kernels(audit.release);
  if (options.baseline) {
    const audit::Release before = audit::audit_release({*options.baseline}, audit.fleet, excluded, &trials);
    check_baseline(before, *options.baseline);
    audit.losses = audit::compare_releases(before, audit.release, audit.fleet.environments.size());
  }
  for (const audit::FileAudit* file : audit.refused()) {
    const Diagnostic problem = file->refusal.value_or(Diagnostic{});
    const std::string what =
        problem.what.ends_with(file->path) ? problem.what : text("cannot audit {}: {}", file->path, problem.what);
    say(wg::render({report::inert(what), report::inert(problem.cause), problem.remedy}));
  }
  if (options.targets.empty()) {
    reports.write([&] { return render(report::Format::kText); });
    return audit.exit_status();
  }
  reports.write([&] { return spell(audit.targets(), options.targets); });
  return audit.refused().empty() ? 0 : BadInput::kExitStatus;
}

const bool kHasAudit =
    add_command("audit", "Tell whether binaries run on a fleet of GPUs: natively, through the JIT, or not at all",
                declare_audit_options, run_audit);

}  // namespace
}  // namespace wg::cli
