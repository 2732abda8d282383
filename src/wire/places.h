// Where and when, in a debugged process.
#pragma once

#include <compare>

#include "records/host_stack.h"

namespace wg::wire {

// A point in a process's history. Later ones compare greater.
struct Moment {
  u64 epoch = 0;  // Each stretch of a launch has one, and so has each copy and allocation.
  u32 turn = 0;
  u64 dispatch = 0;  // Of the turn's cluster, from 1.
  bool is_after = false;

  auto operator<=>(const Moment&) const = default;
};

struct Thread {
  Dim3 block{0, 0, 0};
  u32 index = 0;  // In its block.

  u32 warp() const { return index / 32; }
  u32 lane() const { return index % 32; }
  bool operator==(const Thread&) const = default;
};

// Of program counters, which count a module's instructions.
struct Range {
  u32 first = 0, end = 0;

  bool holds(u32 pc) const { return pc >= first && pc < end; }
};

struct Launch {
  struct Parameter {
    u32 offset = 0, size = 0;  // In bank 0.
  };

  u64 number = 0;  // From 1, in its process.
  u64 module = 0;
  std::string kernel;
  bool has_lines = false;
  u32 entry = 0, device = 0;
  Dim3 grid, block, cluster;
  u32 registers = 0, shared_start = 0, shared_bytes = 0;
  std::vector<Parameter> parameters;
  std::vector<u8> constants;              // Bank 0.
  std::vector<records::HostFrame> stack;  // Of the call that queued it, if that was kept.

  void fields(auto& visit) {
    visit(number, module, kernel, has_lines, entry, device, grid, block, cluster, registers, shared_start, shared_bytes,
          parameters, constants, stack);
  }
};

}  // namespace wg::wire
