#include <algorithm>

#include "code/listing/names.h"
#include "command/cli/kernel_choice.h"
#include "command/cli/reports.h"
#include "command/report/occupancy_report.h"
#include "machine/gpus/catalog.h"
#include "support/diagnostic.h"
#include "support/names.h"

namespace wg::cli {
namespace {

using report::OccupancyCase;

struct OccupancyOptions {
  KernelChoice kernels;
  std::optional<std::string> gpus, block, grid, registers, shared, barriers, carveout, json;
};

void declare_occupancy_options(Options& options, OccupancyOptions& chosen) {
  chosen.kernels.declare(options);
  options.gpus("--gpu", chosen.gpus,
               "GPUs or profile files, as t4,h100; by default, one that the kernel has machine code for");
  options.value("--block,--threads", chosen.block,
                "Threads in a block, as 256 or 16x16; by default, the launch bounds or 256");
  options.value("--grid", chosen.grid, "Blocks in the grid, as 4096 or 64x64; gives the waves and the tail");
  options.value("--registers", chosen.registers, "Registers per thread, in place of the kernel's");
  options.value("--shared", chosen.shared, "Shared memory per block besides the kernel's static, as 4096 or 48K");
  options.value("--barriers", chosen.barriers, "Barriers per block, in place of the kernel's");
  options.value("--carveout", chosen.carveout, "The preferred share of L1 for shared memory, in percent");
  options.value("--json", chosen.json, "Also write JSON to this file; - for standard output");
  options.example("warpglass occupancy --gpu rtx4090 --block 256 --grid 4096 ./app vadd",
                  "A kernel's blocks per SM, and its waves");
  options.example("warpglass occupancy --gpu t4,h100 --block 128 --registers 96 --shared 32K",
                  "A kernel that is not yet written, on two GPUs");
}

u64 parse_figure(std::string_view option, std::string_view word, u64 least, u64 most) {
  const std::optional<u64> value = parse_unsigned(trim(word));
  if (value && *value >= least && *value <= most) return *value;
  throw BadInput({"bad usage", text("'{}' is no value for {}", word, option),
                  text("give a whole number from {} to {}", least, most)});
}

// "256", "16x16" or "16,16,1".
u64 parse_extents(std::string_view option, std::string words, const Dim3& most) {
  std::ranges::replace_if(
      words, [](char letter) { return letter == 'x' || letter == 'X'; }, ',');
  const std::vector<std::string_view> parts = split(words, ',');
  if (parts.empty() || parts.size() > 3 || std::ssize(parts) != 1 + std::ranges::count(words, ','))
    throw BadInput({"bad usage", text("{} takes one to three numbers", option), "write them as 256 or 16x16"});
  const std::array limits{most.x, most.y, most.z};
  u64 count = 1;
  for (size_t i = 0; i < parts.size(); ++i) count *= parse_figure(option, parts[i], 1, limits[i]);
  return count;
}

u64 parse_bytes(const std::string& words) {
  const std::string lowered = lower_case(words);
  for (const std::string_view unit : {"k", "kb", "kib"}) {
    if (lowered.ends_with(unit))
      return kKiB * parse_figure("--shared in KiB", words.substr(0, words.size() - unit.size()), 0, kMiB);
  }
  return parse_figure("--shared", words, 0, kGiB);
}

void take_kernel(const listing::FoundKernel& kernel, OccupancyCase& launch) {
  const binary::KernelInfo& info = *kernel.info;
  launch.symbol = info.name;
  launch.image = kernel.image + (kernel.is_from_jit ? " through the JIT" : "");
  launch.needs = {0, info.registers, kernel.static_shared_bytes(), info.barriers};
  launch.has_fixed_block = info.required_block.has_value();
  if (const std::optional<Dim3> bounds = info.required_block ? info.required_block : info.max_block)
    launch.needs.threads = launch.most_threads =
        low_word(std::clamp<u64>(bounds->count(), 1, gpus::kMaxThreadsPerBlock));
  if (info.required_cluster || info.needs_cluster)
    launch.remarks.emplace_back("It runs in clusters, which may leave some SMs unused. That is not counted here.");
}

OccupancyCase with_figures(OccupancyCase launch, const OccupancyOptions& options) {
  constexpr u32 kUsualBlock = 256;
  gpus::BlockNeeds& needs = launch.needs;
  if (options.block) {
    const u64 threads = parse_extents("--block", *options.block, gpus::kMaxBlock);
    if (threads > launch.most_threads || (launch.has_fixed_block && threads != launch.most_threads)) {
      throw BadInput(
          {text("a block of {} threads cannot be launched", threads),
           text("{} takes {} {}", launch.symbol.empty() ? "a GPU" : shortened(listing::name_of(launch.symbol)),
                launch.has_fixed_block ? "exactly" : "at most", launch.most_threads),
           "give another --block"});
    }
    needs.threads = low_word(threads);
  } else if (!launch.has_fixed_block) {
    launch.remarks.push_back(text("The block size is {}; give the real one with --block.",
                                  needs.threads == 0 ? "a guess" : "that of its launch bounds"));
    if (needs.threads == 0) needs.threads = kUsualBlock;
  }
  if (options.grid) launch.grid_blocks = parse_extents("--grid", *options.grid, gpus::kMaxGrid);
  if (options.registers) needs.registers_per_thread = low_word(parse_figure("--registers", *options.registers, 0, 255));
  if (options.shared) needs.shared_bytes += parse_bytes(*options.shared);
  if (options.barriers) needs.barriers = low_word(parse_figure("--barriers", *options.barriers, 0, 16));
  if (options.carveout)
    needs.carveout_percent = static_cast<int>(parse_figure("--carveout", *options.carveout, 0, 100));
  if (launch.symbol.empty() && !options.registers)
    launch.remarks.emplace_back("Registers are not counted; give them with --registers.");
  if (needs.shared_bytes > gpus::kDefaultSharedPerBlock && needs.shared_bytes <= launch.gpu.max_shared_per_block())
    launch.remarks.emplace_back("More than 48 KiB of shared memory needs cudaFuncAttributeMaxDynamicSharedMemorySize.");
  return launch;
}

std::vector<OccupancyCase> cases_on(const std::optional<gpus::Gpu>& gpu, const OccupancyOptions& options) {
  if (!options.kernels.file) return {with_figures({gpu.value_or(gpus::find(gpus::kDefaultGpu))}, options)};
  std::vector<OccupancyCase> cases;
  for (const listing::FoundKernel& kernel : options.kernels.find(gpu ? std::optional(gpu->sm) : std::nullopt)) {
    OccupancyCase launch{gpu ? *gpu : gpus::find(text("sm_{}", kernel.gpu_sm))};
    take_kernel(kernel, launch);
    cases.push_back(with_figures(launch, options));
  }
  return cases;
}

int show_occupancy(const OccupancyOptions& options) {
  if (!options.kernels.file &&
      (options.kernels.kernel_option || (!options.block && !options.registers && !options.shared))) {
    throw BadInput({"bad usage", "occupancy was given neither a file nor figures",
                    "name a binary, or give --block, --registers and --shared"});
  }
  std::vector<OccupancyCase> cases;
  Reports reports;
  reports.add(options.json, [&] { return report::occupancy_json(cases); });
  const std::string names = options.gpus.value_or("");
  for (const std::string_view name : split(names, ','))
    std::ranges::move(cases_on(gpus::find(trim(name)), options), std::back_inserter(cases));
  if (cases.empty()) cases = cases_on(std::nullopt, options);
  reports.write([&] { return report::render_occupancy(cases); });
  const auto fits = [](const OccupancyCase& launch) {
    return gpus::occupancy(launch.gpu, launch.needs).blocks_per_sm() != 0;
  };
  return std::ranges::all_of(cases, fits) ? 0 : 1;
}

const bool kHasOccupancy =
    add_command("occupancy", "Tell how many blocks fit on an SM, what limits them, and the waves",
                declare_occupancy_options, show_occupancy);

}  // namespace
}  // namespace wg::cli
