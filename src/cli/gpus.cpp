#include <unistd.h>

#include "cli/commands.h"
#include "cli/output_file.h"
#include "gpus/catalog.h"
#include "report/gpu_report.h"
#include "support/files.h"

namespace wg::cli {

int list_gpus(const GpusOptions& options) {
  check_writable(options.json);
  std::vector<gpus::Gpu> chosen = options.names.empty() ? gpus::built_in() : std::vector<gpus::Gpu>();
  for (const std::string& name : options.names) chosen.push_back(gpus::find(name));
  std::ignore = write_all(STDOUT_FILENO, report::render_gpus(chosen));
  if (options.json) write_file(*options.json, report::gpus_json(chosen));
  return 0;
}

}  // namespace wg::cli
