// Frameworks ask NVIDIA's closed libraries for handles as they start, whether or not they go on to compute. A real one
// would need the driver's private tables, so the core makes one that stands in for it, and takes each call that is
// given it. The library keeps the calls that need no GPU, such as those for its version, its descriptors and its
// tables.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "code/binary/libraries.h"

namespace wg::binary {

// These bits of a handle say that it is ours. It is odd, as no object's address is.
constexpr u32 kHandleTag = 0x5747'0001, kHandleTagMask = 0xffff'0001;

// Each takes the place for the handle as its first argument.
constexpr auto kHandleMakers = std::to_array<std::string_view>(
    {"cudnnCreate", "cudssCreate", "curandCreateGenerator", "cusparseLtInit", "cutensorCreate", "nvjpegCreateSimple"});

// The prefix of a diverted library; empty for any other.
constexpr std::string_view library_of(std::string_view symbol) {
  const Library* library = library_of_symbol(symbol);
  return library != nullptr && library->treatment == Library::Treatment::kDiverted ? library->prefix : "";
}

// When a call of a closed library's function goes to the core.
enum class Diversion : u8 { kNever, kWithHandle, kAlways };

constexpr Diversion diversion_of(std::string_view symbol) {
  if (library_of(symbol).empty()) return Diversion::kNever;
  if (std::ranges::count(kHandleMakers, symbol) != 0) return Diversion::kAlways;
  // These would allocate on the GPU, and take no generator.
  if (symbol == "curandCreatePoissonDistribution" || symbol == "curandDestroyDistribution") return Diversion::kAlways;
  // cuSPARSELt's handle is a structure of the program's, and all but these take its address.
  if (library_of(symbol) == "cusparseLt") {
    const bool is_plain = symbol.starts_with("cusparseLtGetError") || symbol == "cusparseLtGetProperty";
    return is_plain ? Diversion::kNever : Diversion::kAlways;
  }
  // These take the handle in a later argument.
  if (symbol == "cudnnBackendSetAttribute" || symbol == "cudnnSetDropoutDescriptor" ||
      symbol == "cudnnRestoreDropoutDescriptor")
    return Diversion::kAlways;
  // Most of these take no argument, and the first one's register may still hold a handle.
  const bool asks_version = symbol.find("Version") != std::string_view::npos;
  return asks_version ? Diversion::kNever : Diversion::kWithHandle;
}

}  // namespace wg::binary
