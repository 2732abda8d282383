#include "in_program/inject/cuda_home.h"

#include <algorithm>

#include "code/toolkit/packages.h"
#include "code/toolkit/tools.h"
#include "in_program/inject/environment.h"
#include "support/cache.h"
#include "support/diagnostic.h"
#include "support/replace_file.h"

namespace wg::inject {
namespace {

namespace fs = std::filesystem;

using Links = std::map<Path, Path>;  // From a place in the toolkit to the file that it stands for.

// The base install has nvcc, for the sake of ptxas. Only the extra adds the C++ headers.
bool has_toolkit_extra(const std::vector<Path>& packages) {
  return std::ranges::all_of(std::array{"bin/nvcc", "nvvm/bin/cicc", "include/cccl"}, [&](const char* part) {
    std::error_code ignored;
    return std::ranges::any_of(packages, [&](const Path& folder) { return fs::exists(folder / part, ignored); });
  });
}

// nvcc takes its toolkit to be where it was called from, so bin is a real folder, like the others.
Links wanted_links(const std::vector<Path>& packages) {
  Links links{{"lib", "lib64"}};
  for (const char* name : {"libcuda.so", "libnvidia-ml.so"}) {
    for (const Path folder : {"lib64", "lib64/stubs"}) links.emplace(folder / name, library_folder() / name += ".1");
  }
  for (const Path& package : packages) {
    for (const auto& [from, to] :
         {std::pair{"bin", "bin"}, {"include", "include"}, {"nvvm", "nvvm"}, {"lib", "lib64"}}) {
      std::error_code absent;
      for (const Path& file : fs::directory_iterator(package / from, absent)) {
        const std::string name = file.filename();
        links.emplace(Path(to) / name, file);
        if (const size_t at = name.find(".so."); at != std::string::npos)
          links.emplace(Path(to) / name.substr(0, at + 3), file);
      }
    }
  }
  return links;
}

// Any number of commands may do this at once, as they all want the same links.
void make_link(const Path& link, const Path& target) {
  std::error_code error;
  const Path present = fs::read_symlink(link, error);
  if (present == target) return;
  if (!present.empty()) fs::remove(link, error);
  fs::create_directories(link.parent_path(), error);
  if (!error) fs::create_symlink(target, link, error);
  if (error && error != std::errc::file_exists) {
    throw Stop({text("cannot make a CUDA_HOME in {}", link.parent_path().string()), error.message(),
                "set WARPGLASS_CACHE to a folder that you can write to, or CUDA_HOME to a toolkit"});
  }
}

// A framework holds the runtime and its headers to its own release, and leaves the compiler at the newest. CCCL refuses
// such a pair, though within one major version they work together.
void write_profile(const Path& profile, const Path& packaged) {
  const std::string content =
      read_file(packaged).value_or("") + "\nINCLUDES += -DCCCL_DISABLE_CTK_COMPATIBILITY_CHECK $(_SPACE_)\n";
  if (read_file(profile) == content) return;
  std::error_code ignored;
  if (fs::is_symlink(profile, ignored)) fs::remove(profile, ignored);  // Or the package's own would be written.
  replace_file(profile, content);
}

}  // namespace

std::optional<Path> assembled_cuda_home() {
  const std::vector<Path> packages = toolkit::package_folders();
  if (!has_toolkit_extra(packages) || toolkit::environment_names_toolkit()) return std::nullopt;
  // Builds remember this path, so it stays the same when packages are added. Reports know NVIDIA's headers by its end.
  const std::string key = content_key({library_folder().string(), joined({packages.begin(), packages.end()}, ":")});
  const Path home = fs::absolute(DiskCache::default_root()) / "toolkits" / key.substr(0, 12) / "cuda";
  Links links = wanted_links(packages);
  const Links::node_type profile = links.extract("bin/nvcc.profile");
  for (const auto& [place, target] : links) make_link(home / place, target);
  if (profile) write_profile(home / profile.key(), profile.mapped());
  return home;
}

void offer_cuda_home(std::map<std::string, std::string>& variables) {
  std::optional<Path> home;
  try {
    home = assembled_cuda_home();
  } catch (const Stop&) {  // Most programs compile nothing. `doctor` and `linking_compiler` give the reason.
  }
  if (!home) return;
  const auto append = [&](const char* name, const Path& folder) {
    const std::string before = variables.contains(name) ? variables[name] : environment(name).value_or("");
    variables[name] = before.empty() ? folder.string() : text("{}:{}", before, folder.string());
  };
  variables["CUDA_HOME"] = *home;
  append("PATH", *home / "bin");
  append("LIBRARY_PATH", *home / "lib64" / "stubs");
  append("LD_RUN_PATH", *home / "lib64");  // The linker writes it into what it links, so that finds cuRAND and NVRTC.
}

Path linking_compiler() {
  Path nvcc = toolkit::require_tool("nvcc");
  const std::vector<Path> packages = toolkit::package_folders();
  const bool is_bare = std::ranges::count(packages, nvcc.parent_path().parent_path()) != 0;
  if (environment("WARPGLASS_NVCC")) return nvcc;
  if (const std::optional<Path> home = assembled_cuda_home()) return *home / "bin" / "nvcc";
  if (!is_bare) return nvcc;
  if (has_toolkit_extra(packages)) {
    throw Stop({"cannot compile CUDA C++", "CUDA_HOME, CUDA_PATH or PATH names a toolkit that is not whole",
                "correct that variable, or take the toolkit out of it to use NVIDIA's packages"});
  }
  throw Stop({"cannot compile CUDA C++", "there is no toolkit, and NVIDIA's packages here lack some of its headers",
              "pip install 'warpglass[toolkit]', or set CUDA_HOME to a toolkit"});
}

}  // namespace wg::inject
