#include "inject/environment.h"

#include "records/settings.h"
#include "support/diagnostic.h"
#include "toolkit/tools.h"

namespace wg::inject {
namespace {

constexpr std::string_view kAuditor = "libwarpglass-audit.so";

Path library_folder() {
  const Path folder =
      std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / WARPGLASS_LIBRARY_FOLDER;
  for (const std::string_view library : {kAuditor, std::string_view("libwarpglass-core.so")}) {
    if (std::filesystem::exists(folder / library)) continue;
    throw Stop({text("cannot find {}", (folder / library).string()),
                "the command finds its libraries from where it stands",
                "move or link the whole installation, not the command alone"});
  }
  if (folder.string().find(':') != std::string::npos) {
    throw Stop({text("cannot run from {}", folder.string()), "the loader cannot take a path with a colon in it",
                "move the installation"});
  }
  return folder;
}

// Adds an item to the front of a colon-separated variable, unless an enclosing run has done so.
std::string with_item(const char* variable, const std::string& item) {
  std::vector<std::string> items{item};
  const std::string present = environment(variable).value_or("");
  for (const std::string_view other : split(present, ':')) {
    if (other != item && !other.ends_with(kAuditor)) items.emplace_back(other);
  }
  return joined(items, ":");
}

}  // namespace

std::map<std::string, std::string> simulation_environment(const Settings& settings) {
  const Path folder = library_folder();
  std::vector<std::string> archives;
  for (const Path& archive : toolkit::static_runtime_archives()) archives.push_back(archive);
  std::map<std::string, std::string> variables{
      {"LD_AUDIT", with_item("LD_AUDIT", folder / kAuditor)},
      // The auditor needs no search path, but some programs look for libcuda there themselves.
      {"LD_LIBRARY_PATH", with_item("LD_LIBRARY_PATH", folder)},
      // With an auditor, the loader sizes static thread-local storage before it has seen the sanitizers' libraries.
      {"GLIBC_TUNABLES", with_item("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=1048576")},
      {records::kRuntimeArchivesVariable,
       environment(records::kRuntimeArchivesVariable).value_or(joined(archives, ":"))},
      {records::kSpoolVariable, settings.spool}};
  if (settings.gpu) variables[records::kGpuVariable] = *settings.gpu;
  if (settings.threads) variables[records::kThreadsVariable] = text("{}", *settings.threads);
  if (settings.seed) variables[records::kSeedVariable] = text("{}", *settings.seed);
  return variables;
}

}  // namespace wg::inject
