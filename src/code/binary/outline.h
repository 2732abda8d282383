// The kernels that an image holds, and what made it, read in place and with none of NVIDIA's tools.
#pragma once

#include <string_view>
#include <vector>

#include "code/binary/image.h"

namespace wg::binary {

// What is left of a kernel whose code stands behind `#if __CUDA_ARCH__ >= ...` and was compiled for less.
enum class Body : u8 {
  kWorks,
  kEmpty,    // It takes parameters, and returns without touching memory or calling anything.
  kMayTrap,  // It has a trap or an assertion under a condition, and nothing else to do.
  kTraps,    // It has a trap or an assertion, and no way around it.
};

struct Outline {
  struct Kernel {
    std::string_view name;
    Body body = Body::kWorks;
  };

  std::vector<Kernel> kernels;
  bool defines_anything = false;  // A kernel, a function or a variable.
  Target target;
  u32 virtual_sm = 0;   // __CUDA_ARCH__ over ten.
  u32 ptx_version = 0;  // Of PTX alone, times ten.
  u32 toolkit = 0;      // As in CUDA_VERSION; 0 if unknown. PTX tells only the major version.
};

enum class Bodies : bool { kLeaveUnread, kRead };

// Both throw BadInput.
Outline outline_cubin(Bytes cubin, Bodies bodies = Bodies::kRead);
Outline outline_ptx(std::string_view ptx, Bodies bodies = Bodies::kRead);

// Whether the first thing after comments is PTX's `.version`.
bool starts_as_ptx(std::string_view text);
// How far PTX reaches that other data follows without a NUL, as in Rust's strings: to its last definition.
size_t ptx_extent(std::string_view text);

}  // namespace wg::binary
