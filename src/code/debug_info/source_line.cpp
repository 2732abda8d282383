#include "code/debug_info/source_line.h"

#include <algorithm>
#include <map>

#include "support/files.h"
#include "support/frameworks.h"

namespace wg::debug_info {
namespace {

// Where toolkits usually are, which also serves for a binary that was built on another machine; and NVIDIA's
// libraries of headers, which projects keep copies of.
bool is_in_usual_folder(std::string_view path) {
  return path.starts_with("/usr/include/") || path.starts_with("/usr/local/cuda") || path.starts_with("/opt/cuda/") ||
         mentions(path, {"/targets/x86_64-linux/", "/nvidia/cu13/", "__nv_nvrtc_", "/include/cccl/", "/include/cute/",
                         "/include/cutlass/", "/cub/cub/", "/thrust/thrust/", "/libcudacxx/include/", "/include/c++/"});
}

// A folder's name proves nothing, as projects have a `cuda/include` of their own.
bool is_in_installed_toolkit(const Path& file) {
  std::error_code error;
  for (Path folder = file.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.filename() == "include" && exists(folder / "cuda_runtime.h", error)) return true;
  }
  return false;
}

}  // namespace

bool is_own(const SourceLine& line) {
  thread_local std::map<std::string, bool> known;
  const auto [entry, is_new] = known.try_emplace(line.file);
  if (is_new) {
    const bool is_generated = mentions(line.file, {"/torchinductor_", "/.cupy/kernel_cache/"});
    entry->second = !line.file.empty() && !is_generated && !is_in_framework(line.file) &&
                    !is_in_usual_folder(line.file) && !is_in_installed_toolkit(line.file);
  }
  return entry->second;
}

SourceLine line_to_name(const InlineChain& chain) {
  const auto own = std::ranges::find_if(chain, is_own);
  if (own != chain.end()) return *own;
  return chain.empty() ? SourceLine{} : chain.front();
}

}  // namespace wg::debug_info
