// The kinds of work that a stream takes. Each is complete in itself, and checked before it is submitted.
#pragma once

#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "driver/error.h"

namespace wg::driver {

struct Kernel;

struct KernelLaunch {
  std::shared_ptr<Kernel> kernel;
  Dim3 grid, block;
  u64 dynamic_shared_bytes = 0;
  std::optional<Dim3> cluster;
  bool cooperative = false;
  std::vector<u8> parameters;
};

// A box of bytes: `depth` slices of `height` lines of `width` bytes.
struct Extent {
  u64 width = 0, height = 1, depth = 1;

  bool empty() const { return width == 0 || height == 0 || depth == 0; }
};

struct Region {
  u64 address = 0, pitch = 0, slice_pitch = 0;
  bool pageable = false;  // Ordinary memory of the host, which the device cannot reach by itself.
};

struct Copy {
  Region to, from;
  Extent extent;
};

struct Fill {
  Region to;
  Extent extent;
  u32 pattern = 0, pattern_bytes = 1;
};

// Gets the context's error, if it has one by then.
struct HostCall {
  std::function<void(Status)> function;
};

using Command = std::variant<KernelLaunch, Copy, Fill, HostCall>;

}  // namespace wg::driver
