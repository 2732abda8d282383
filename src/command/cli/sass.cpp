#include "command/cli/kernel_choice.h"
#include "command/cli/reports.h"
#include "command/report/sass_report.h"
#include "machine/gpus/catalog.h"

namespace wg::cli {
namespace {

struct SassOptions {
  KernelChoice kernels;
  std::optional<std::string> gpu, json;
  bool list = false, hex = false;
};

void declare_sass_options(Options& options, SassOptions& chosen) {
  chosen.kernels.declare(options);
  options.gpus("--gpu", chosen.gpu,
               "A GPU or a compute capability; by default, one that the kernel has machine code for");
  options.flag("--list", chosen.list, "Print only the kernels' names");
  options.flag("--hex", chosen.hex, "Also print each instruction's two words");
  options.value("--json", chosen.json, "Also write JSON to this file; - for standard output");
  options.example("warpglass sass --list ./app", "A program's kernels");
  options.example("warpglass sass --gpu rtx4090 ./app vadd", "One kernel, as that GPU would run it");
  options.example("warpglass sass --hex vadd.cu", "Compile a file, and print the encodings too");
}

int show_sass(const SassOptions& options) {
  const std::optional<u32> sm = options.gpu ? std::optional(gpus::find_architecture(*options.gpu).sm) : std::nullopt;
  std::vector<std::string> symbols;
  std::vector<listing::KernelListing> listings;
  Reports reports;
  reports.add(options.json,
              [&] { return options.list ? report::kernel_names_json(symbols) : report::sass_json(listings); });
  if (options.list) {
    symbols = options.kernels.list(sm);
  } else {
    listings = listing::list_each(options.kernels.find(sm));
  }
  reports.write(
      [&] { return options.list ? report::render_kernel_names(symbols) : report::render_sass(listings, options.hex); });
  return 0;
}

const bool kHasSass =
    add_command("sass", "Print a kernel's machine code, with its source lines, loops and control bits",
                declare_sass_options, show_sass);

}  // namespace
}  // namespace wg::cli
