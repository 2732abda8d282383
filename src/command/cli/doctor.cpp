#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "code/toolkit/packages.h"
#include "code/toolkit/tools.h"
#include "command/cli/command.h"
#include "command/cli/progress.h"
#include "command/cli/reports.h"
#include "command/report/doctor_report.h"
#include "in_program/inject/cuda_home.h"
#include "records/settings.h"
#include "records/spool.h"
#include "support/cache.h"
#include "support/process.h"

namespace wg::cli {
namespace {

using report::Checkup;

// `examine` returns what it found, or throws what is wrong. `needed_for` is empty if every run needs it.
template <class Examine>
Checkup checkup(const std::string& name, const std::string& needed_for, Examine examine) {
  try {
    return {name, needed_for, examine(), std::nullopt};
  } catch (const Failure& failure) {
    return {name, needed_for, "", failure.diagnostic()};
  }
}

std::string examine_tool(const Path& tool) {
  const std::string output = run_tool({tool, "--version"}).output;
  const size_t release = output.find("release ");
  if (release == std::string::npos)
    throw Stop({text("{} does not work", tool.string()), "it does not state its release", "reinstall it"});
  return text("{} ({})", tool.string(), output.substr(release, output.find(',', release) - release));
}

std::string examine_packages() {
  const std::vector<Path> folders = toolkit::package_folders();
  if (!folders.empty()) return joined({folders.begin(), folders.end()}, ", ");
  throw Stop({"cannot find NVIDIA's Python packages", "the wheel was installed without its dependencies",
              "install it again, without --no-deps"});
}

std::string examine_helper(const std::string& name, const std::string& package) {
  if (const std::optional<Path> tool = toolkit::find_tool(name)) return *tool;
  throw Stop({text("cannot find {}", name), "it is not on PATH", text("install your system's package {}", package)});
}

std::string examine_cache() {
  const Path root = DiskCache::default_root();
  const DiskCache cache(root / "doctor", kMiB);
  const std::string key = content_key({"doctor"}), value = text("{}", getpid());
  cache.put(key, value);
  if (cache.get(key) == value) return root;
  throw Stop({text("cannot write to {}", root.string()), "so every run decodes its kernels again",
              "set WARPGLASS_CACHE to a folder that you can write to"});
}

std::string examine_machine() {
  const gpus::Machine machine = gpus::Machine::from(gpus::MachineChoices().or_environment());
  const std::optional<std::vector<gpus::Card>> visible = machine.visible(std::getenv("CUDA_VISIBLE_DEVICES"));
  if (!visible || visible->empty())
    throw Stop({"no GPU is visible", "CUDA_VISIBLE_DEVICES hides them all", "unset it"});
  std::vector<std::string> names;
  for (const gpus::Card& card : *visible) names.push_back(card.gpu.name);
  return text("{}; driver {}", joined(names, ", "), machine.driver.branch);
}

// Goes through the driver API as a program would, so it needs the core, its address space, ptxas and nvdisasm.
bool launches_a_kernel(const Path& library_folder) {
  constexpr const char* kPtx = R"(.version 6.3
    .target sm_75
    .address_size 64
    .visible .entry answer(.param .u64 out) { .reg .b64 p; ld.param.u64 p, [out]; st.u32 [p], 42; ret; })";
  void* library = dlopen((library_folder / "libcuda.so.1").c_str(), RTLD_NOW);
  const auto call = [&]<class... Arguments>(const char* name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...) == 0;
  };
  void *context = nullptr, *module = nullptr, *kernel = nullptr;
  u32* cell = nullptr;
  std::array<void*, 1> arguments{&cell};
  return library != nullptr && call("cuInit", 0) && call("cuCtxCreate_v2", &context, 0, 0) &&
         call("cuModuleLoadData", &module, kPtx) && call("cuModuleGetFunction", &kernel, module, "answer") &&
         call("cuMemAllocHost_v2", &cell, sizeof *cell) &&
         call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr) &&
         call("cuCtxSynchronize") && *cell == 42;
}

// A simulation that cannot go on ends its process, so it gets one of its own.
std::string examine_launch() {
  const Path libraries = inject::library_folder();
  const ScratchFolder spool;
  const OwnProgress::Pause pause;
  const pid_t child = fork();
  if (child == 0) {
    setenv(records::kSpoolVariable, spool.path().c_str(), 1);
    _exit(launches_a_kernel(libraries) ? 0 : 1);
  }
  int status = -1;
  if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
    return "a kernel compiled, ran and gave the right answer";
  const std::vector<records::Record> records = records::read_spool(spool.path());
  throw Stop(!records.empty() ? records.front().diagnostic
                              : Diagnostic{"a test kernel does not run", "a call of the driver API failed",
                                           "correct what is listed above, or report this as a bug"});
}

struct DoctorOptions {
  std::optional<std::string> json;
};

void declare_doctor_options(Options& options, DoctorOptions& chosen) {
  options.value("--json", chosen.json, "Also write the checks to this file; - for standard output");
  options.example("warpglass doctor", "Check the tools, the libraries and the cache");
}

int doctor(const DoctorOptions& options) {
  std::vector<Checkup> checkups;
  Reports reports;
  reports.add(options.json, [&] { return report::checkups_json(checkups); });
  checkups.push_back(checkup("libraries", "", [] { return inject::library_folder().string(); }));
  checkups.push_back(checkup("machine", "", examine_machine));
  if (toolkit::is_wheel()) checkups.push_back(checkup("packages", "machines with no toolkit", examine_packages));
  for (const auto& [tool, use] :
       {std::pair{"nvdisasm", ""}, {"ptxas", "programs that carry only PTX"}, {"nvlink", "cuLinkComplete"}}) {
    checkups.push_back(checkup(tool, use, [name = tool] { return examine_tool(toolkit::require_tool(name)); }));
  }
  checkups.push_back(checkup("nvcc", "running .cu files, and building extensions",
                             [] { return examine_tool(inject::linking_compiler()); }));
  checkups.push_back(
      checkup("host compiler", "nvcc, Triton and torch.compile", [] { return examine_helper("gcc", "g++"); }));
  checkups.push_back(checkup("cache", "quick starts", examine_cache));
  if (toolkit::find_tool("ptxas")) checkups.push_back(checkup("launch", "", examine_launch));

  reports.write([&] { return report::render_checkups(checkups); });
  return std::ranges::any_of(checkups, &Checkup::is_fatal) ? 1 : 0;
}

const bool kHasDoctor =
    add_command("doctor", "Say what this machine lacks, and the remedy", declare_doctor_options, doctor);

}  // namespace
}  // namespace wg::cli
