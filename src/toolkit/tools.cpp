#include "toolkit/tools.h"

#include <algorithm>

#include "support/diagnostic.h"
#include "support/process.h"

namespace wg::toolkit {
namespace {

std::string override_variable(const std::string& name) {
  std::string variable = "WARPGLASS_";
  for (const char letter : name) variable += static_cast<char>(letter - 'a' + 'A');
  return variable;
}

std::vector<Path> tool_folders() {
  std::vector<Path> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = environment(variable)) folders.push_back(Path(*root) / "bin");
  }
  const std::string path = environment("PATH").value_or("");
  for (const std::string_view folder : split(path, ':')) folders.emplace_back(folder);
  for (const std::string_view folder : split(WARPGLASS_TOOL_FOLDERS, ':')) folders.emplace_back(folder);
  folders.emplace_back("/usr/local/cuda/bin");
  return folders;
}

}  // namespace

std::optional<Path> find_tool(const std::string& name) {
  if (const auto chosen = environment(override_variable(name).c_str())) {
    return is_executable(*chosen) ? std::optional<Path>(*chosen) : std::nullopt;
  }
  for (const Path& folder : tool_folders()) {
    if (is_executable(folder / name)) return folder / name;
  }
  return std::nullopt;
}

Path require_tool(const std::string& name) {
  if (const std::optional<Path> tool = find_tool(name)) return *tool;
  const std::string variable = override_variable(name);
  const std::optional<std::string> chosen = environment(variable.c_str());
  throw Stop({.what = text("cannot find {}", name),
              .cause = chosen ? text("{} is '{}', which is not a program", variable, *chosen)
                              : "it is in neither CUDA_HOME, PATH nor the toolkit that warpglass was built with",
              .remedy = text("install the CUDA toolkit or NVIDIA's Python package {}, and set {} to the program",
                             name == "nvdisasm" ? "nvidia-cuda-nvdisasm" : "nvidia-cuda-nvcc", variable)});
}

// A reinstall of the same release keeps the size, and a cache carried to another CI runner should stay valid.
std::string tool_identity(const Path& tool) {
  const MappedFile file(tool.c_str());
  const std::string_view content = as_text(file.bytes());
  const size_t sample = std::min<size_t>(content.size(), 4 * kKiB);
  return text("{} ", content.size()).append(content.substr(0, sample)).append(content.substr(content.size() - sample));
}

std::vector<Path> static_runtime_archives() {
  std::vector<Path> roots, archives;
  std::error_code error;
  for (const Path& folder : tool_folders()) {
    const Path nvcc = std::filesystem::canonical(folder / "nvcc", error);
    if (!error) roots.push_back(nvcc.parent_path().parent_path());
  }
  for (std::filesystem::directory_iterator entry("/usr/local", error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with("cuda")) roots.push_back(*entry);
  }
  for (const Path& root : roots) {
    for (const char* folder : {"lib64", "lib", "lib/x86_64-linux-gnu"}) {
      const Path archive = std::filesystem::canonical(root / folder / "libcudart_static.a", error);
      if (!error && std::ranges::find(archives, archive) == archives.end()) archives.push_back(archive);
    }
  }
  return archives;
}

}  // namespace wg::toolkit
