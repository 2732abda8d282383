// NVIDIA's libraries, from the table in libraries.txt.
#pragma once

#include <array>
#include <string_view>

#include "support/bits.h"

namespace wg::binary {

struct Library {
  enum class Treatment : u8 { kReplaced, kDiverted, kRefused };

  std::string_view file, name, prefix;  // As "libcufft", "cuFFT" and "cufft".
  Treatment treatment;
  bool is_closed;
  std::string_view older_file, newer_file;  // Ours, for CUDA 12 and 13. Empty unless it is replaced.
};

inline constexpr std::array kLibraries{
#include "binary/libraries.inc"
};

// As "cudnn" is of cudnnCreate, and "cu" is not.
constexpr bool has_api_prefix(std::string_view symbol, std::string_view prefix) {
  if (symbol.size() <= prefix.size() || !symbol.starts_with(prefix)) return false;
  return symbol[prefix.size()] >= 'A' && symbol[prefix.size()] <= 'Z';
}

// In these two the last row that fits is taken, as a name comes after its own start. Null if none does.
constexpr const Library* library_of_symbol(std::string_view symbol) {
  const Library* found = nullptr;
  for (const Library& library : kLibraries) {
    if (has_api_prefix(symbol, library.prefix)) found = &library;
  }
  return found;
}

// A library's companions count as part of it, as libcudnn_ops does.
constexpr const Library* library_of_file(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const Library* found = nullptr;
  for (const Library& library : kLibraries) {
    if (name.starts_with(library.file)) found = &library;
  }
  return found;
}

// NVIDIA's licence does not allow its closed libraries to be disassembled, so their kernels are never loaded.
constexpr bool is_closed_library(std::string_view path) {
  const Library* library = library_of_file(path);
  return library != nullptr && library->is_closed;
}

}  // namespace wg::binary
