#include "command/cli/command.h"
#include "command/cli/reports.h"
#include "command/report/gpu_report.h"
#include "machine/gpus/catalog.h"

namespace wg::cli {
namespace {

struct GpusOptions {
  std::vector<std::string> names;
  std::optional<std::string> json;
};

void declare_gpus_options(Options& options, GpusOptions& chosen) {
  options.gpus("gpu", chosen.names, "GPUs or profile files; by default, all that are built in");
  options.value("--json", chosen.json, "Also write every figure to this file; - for standard output");
  options.example("warpglass gpus", "The built-in GPUs");
  options.example("warpglass gpus --json gpus.json 'RTX 4090' sm_90", "Every figure of two of them");
}

int list_gpus(const GpusOptions& options) {
  std::vector<gpus::Gpu> chosen = options.names.empty() ? gpus::built_in() : std::vector<gpus::Gpu>();
  Reports reports;
  reports.add(options.json, [&] { return report::gpus_json(chosen); });
  for (const std::string& name : options.names) chosen.push_back(gpus::find(name));
  reports.write([&] { return report::render_gpus(chosen); });
  return 0;
}

const bool kHasGpus = add_command("gpus", "List the GPU profiles", declare_gpus_options, list_gpus);

}  // namespace
}  // namespace wg::cli
