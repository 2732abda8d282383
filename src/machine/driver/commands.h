// The kinds of work that a stream takes. Each is complete in itself, and checked before it is submitted.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "machine/driver/error.h"
#include "machine/hooks/stand_in.h"

namespace wg::driver {

class Context;
struct Kernel;
struct MarkerState;

// Whether a cluster or shared memory must stay within what every GPU has. Unset, the kernel's attributes decide.
enum class Portability : u8 { kUnset, kRequired, kWaived };
// From a mode as CUDA numbers it. Later modes also allow oversized shared memory, which no GPU here has.
inline Portability portability_of(u32 mode) { return static_cast<Portability>(std::min(mode, 2U)); }

// What runs, which a kernel's own attributes may make more than what the program wrote.
struct LaunchShape {
  Dim3 grid, block;
  std::optional<Dim3> cluster;
};

struct KernelLaunch {
  std::shared_ptr<Kernel> kernel;
  Dim3 grid, block;  // As the program gave them.
  u64 dynamic_shared_bytes = 0;
  std::optional<Dim3> cluster;
  bool cooperative = false;
  bool starts_early = false;              // It may overlap the kernel before it in its stream.
  std::optional<Dim3> preferred_cluster;  // It is checked, and the GPU is free to pass it over.
  Portability cluster_mode = Portability::kUnset, shared_mode = Portability::kUnset;
  std::vector<u8> parameters;
  // For a graph's node to tell the program: its name for the kernel, and the attributes that it set.
  const void* function = nullptr;
  std::map<int, cudaLaunchAttributeValue> attributes;
  LaunchShape shape;  // Fixed when the launch is prepared.
};

// A box of bytes: `depth` slices of `height` lines of `width` bytes.
struct Extent {
  u64 width = 0, height = 1, depth = 1;

  bool empty() const { return width == 0 || height == 0 || depth == 0; }
};

struct Region {
  u64 address = 0, pitch = 0, slice_pitch = 0;
  bool pageable = false;  // Ordinary memory of the host, which the device cannot reach by itself.
  bool on_host = false;
};

struct Copy {
  // A call for such a copy may return before the bytes have landed.
  bool is_staged() const { return from.pageable && !to.on_host; }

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

// Work that runs in the order in which it was queued, whatever its streams.
struct Sequence {
  std::shared_ptr<const MarkerState> latest;
};

// A routine of a closed library, which the host computes.
struct StandInCall {
  std::shared_ptr<const hooks::StandIn> stand_in;
  Context* context = nullptr;
  std::vector<std::shared_ptr<Sequence>> sequences;
};

// Values that the stream writes, or waits for, in turn.
struct SemaphoreBatch {
  struct Step {
    u64 address = 0, value = 0;
    u32 operation = 0;  // As the semaphore method takes it.
  };

  std::vector<Step> steps;
};

}  // namespace wg::driver
