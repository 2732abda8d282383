// NVIDIA's licence does not allow its closed libraries to be disassembled, so their kernels are never loaded.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace wg::binary {

inline bool is_closed_library(std::string_view path) {
  constexpr std::array<std::string_view, 15> kPrefixes{
      "libcublas",   "libcudnn",    "libcudss", "libcufft",  "libcufile",  "libcupti",  "libcurand", "libcusolver",
      "libcusparse", "libcutensor", "libnpp",   "libnvblas", "libnvinfer", "libnvjpeg", "libnvrtc"};
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

}  // namespace wg::binary
