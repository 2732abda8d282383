#include "support/frameworks.h"

#include <algorithm>
#include <array>

namespace wg {

bool mentions(std::string_view words, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return words.find(part) != std::string_view::npos; });
}

bool is_in_framework(std::string_view path) {
  constexpr std::string_view kPackages = "-packages/";
  constexpr auto kFrameworks = std::to_array<std::string_view>(
      {"torch",   "triton", "numba",    "numba_cuda",         "cupy",     "cupyx",  "cupy_backends", "cuda",   "nvidia",
       "jax",     "jaxlib", "warp",     "nvidia_cutlass_dsl", "pybind11", "pytest", "_pytest",       "pluggy", "xdist",
       "execnet", "numpy",  "warpglass"});
  const size_t at = path.rfind(kPackages);
  if (at == std::string_view::npos) return mentions(path, {"/lib/python3", "/warpglass_hooks/", "<frozen "});
  path.remove_prefix(at + kPackages.size());
  return std::ranges::count(kFrameworks, path.substr(0, path.find('/'))) != 0;
}

}  // namespace wg
