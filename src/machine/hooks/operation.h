// A piece of work that a program puts into a stream, as only the driver knows it.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "support/bits.h"

namespace wg::binary {

class Elf;
struct KernelInfo;
}  // namespace wg::binary

namespace wg::hooks {

struct Operation {
  // Allocations and frees are those of a pool, in stream order. Semaphores are values that the program has a stream
  // write or wait for.
  enum class Kind : u8 { kKernel, kCopy, kFill, kAllocation, kFree, kHostCall, kStandIn, kSemaphores };

  // Its address is 0 for the host's ordinary memory.
  struct Box {
    u64 address = 0, pitch = 0, slice_pitch = 0;
  };

  Kind kind = Kind::kKernel;
  Box to, from;
  u64 width = 0, height = 1, depth = 1;
  std::string_view stand_in;  // Its name, which lives as long as the process.

  u32 channel = 0;
  u64 stream = 0;  // 0 for the legacy stream.
  bool is_in_graph = false;
  // A kernel that may start before the kernel in front of it has ended: a programmatic dependent launch.
  bool starts_early = false;
  u64 pageable = 0;  // The address of a copy's end in the host's ordinary memory, if it has one.
  u32 device = 0;
  bool is_exchange = false;  // A stand-in that waits for other GPUs.
};

// It lives until the last launch of its kernels has ended.
struct ModuleFacts {
  struct Variable {
    u64 address = 0;
    std::string name;
    u64 size = 0;
  };

  u64 id = 0;  // No other module of the process has it.
  std::string_view cubin;
  const binary::Elf* elf = nullptr;
  bool has_lines = false;  // It was built with -lineinfo or -G.

  std::vector<Variable> variables;
  u32 constant_bytes = 0;  // Of its __constant__ variables.
};

struct SharedLayout {
  u32 start = 0, bytes = 0;             // The program's own, without rounding or the system's reserve.
  std::array<u32, 3> reserve_fields{};  // Code that uses the reserve reads these offsets of bank 0.
  bool holds_allocator = false;         // Of tensor memory, as hooks/tensor_work.h says.
};

// Valid only during the call that it is given to.
struct LaunchFacts {
  struct Bank {
    u64 address = 0, bytes = 0;
  };

  const ModuleFacts& module;
  const binary::KernelInfo& kernel;
  std::span<const u8> arguments;
  SharedLayout shared;
  std::array<Bank, 8> banks{};  // The constant banks but the first, by number.
};

}  // namespace wg::hooks
