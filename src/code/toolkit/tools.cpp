#include "code/toolkit/tools.h"

#include <algorithm>

#include "code/toolkit/packages.h"
#include "support/diagnostic.h"
#include "support/process.h"

namespace wg::toolkit {
namespace {

std::string override_variable(const std::string& name) {
  std::string variable = "WARPGLASS_";
  for (const char letter : name) variable += static_cast<char>(std::toupper(letter));
  return variable;
}

void add_folders(std::vector<Path>& folders, const std::string& list) {
  for (const std::string_view folder : split(list, ':')) folders.emplace_back(folder);
}

std::vector<Path> named_folders() {
  std::vector<Path> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = environment(variable)) folders.push_back(Path(*root) / "bin");
  }
  add_folders(folders, environment("PATH").value_or(""));
  return folders;
}

// A build leaves the places of its tools in a file, which a wheel does not take.
std::vector<Path> machine_folders() {
  std::vector<Path> folders = named_folders();
  add_folders(folders, read_file(installation() / "share/warpglass/tool-folders").value_or(""));
  folders.emplace_back("/usr/local/cuda/bin");
  return folders;
}

std::optional<Path> first_in(const std::vector<Path>& folders, const Path& name) {
  for (const Path& folder : folders) {
    if (is_executable(folder / name)) return folder / name;
  }
  return std::nullopt;
}

// As CUDA_VERSION, from the header beside a tool, which is quicker to ask than the tool. 0 if there is none.
u64 release_of(const Path& tool) {
  constexpr std::string_view kDefinition = "#define CUDA_VERSION ";
  std::error_code ignored;
  const Path root = std::filesystem::canonical(tool, ignored).parent_path().parent_path();
  const std::string header = read_file(root / "include/cuda.h").value_or("");
  const size_t at = header.find(kDefinition);
  return at == std::string::npos ? 0 : parse_unsigned(header.substr(at + kDefinition.size(), 5)).value_or(0);
}

// The wheel's nvdisasm is a release that the parser is tested with. Its ptxas and nvlink give way to a later
// toolkit's, as they could not read what that one compiles. The compiler is the user's choice.
bool prefers_package(const std::string& name, const Path& packaged, const Path& on_machine) {
  if (name == "nvdisasm") return true;
  if (name == "nvcc") return false;
  return release_of(on_machine) <= package_release(packaged.parent_path().parent_path(), "nvidia_cuda_nvcc");
}

}  // namespace

std::optional<Path> find_tool(const std::string& name) {
  if (const auto chosen = environment(override_variable(name).c_str())) {
    return is_executable(*chosen) ? std::optional<Path>(*chosen) : std::nullopt;
  }
  std::optional<Path> packaged = first_in(package_folders(), "bin/" + name), own = first_in(machine_folders(), name);
  return packaged && (!own || prefers_package(name, *packaged, *own)) ? packaged : own;
}

Path require_tool(const std::string& name) {
  if (const std::optional<Path> tool = find_tool(name)) return *tool;
  const std::string variable = override_variable(name);
  const std::optional<std::string> chosen = environment(variable.c_str());
  throw Stop({.what = text("cannot find {}", name),
              .cause = chosen ? text("{} is '{}', which is not a program", variable, *chosen)
                              : "it is in neither CUDA_HOME, PATH nor the tools that warpglass was installed with",
              .remedy = text("install the CUDA toolkit or NVIDIA's Python package {}, and set {} to the program",
                             name == "nvdisasm" ? "nvidia-cuda-nvdisasm" : "nvidia-cuda-nvcc", variable)});
}

bool environment_names_toolkit() {
  return environment("CUDA_HOME") || environment("CUDA_PATH") || first_in(named_folders(), "nvcc");
}

// A reinstall of the same release keeps the size, and a cache carried to another CI runner should stay valid.
std::string tool_identity(const Path& tool) {
  const MappedFile file(tool.c_str());
  const std::string_view content = as_text(file.bytes());
  const size_t sample = std::min<size_t>(content.size(), 4 * kKiB);
  return text("{} ", content.size()).append(content.substr(0, sample)).append(content.substr(content.size() - sample));
}

std::vector<Path> static_runtime_archives() {
  std::vector<Path> roots = package_folders(), archives;
  std::error_code error;
  for (const Path& folder : machine_folders()) {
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
