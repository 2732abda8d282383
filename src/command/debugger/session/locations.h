// Finds the instructions that a line or a function's name stands for.
#pragma once

#include "command/debugger/symbols/module.h"

namespace wg::debugger {

struct Location {
  // "app.cu:12", "12" in `usual_file`, "scale", or "*scale+0x40". Throws Refusal.
  static Location parse(std::string_view words, const std::string& usual_file);
  std::string spelling() const;

  std::string file, function;  // One of them is empty.
  u32 line = 0;
  std::optional<u64> offset;  // In bytes, from the function's start.
};

// The name may be a pattern.
bool names_function(const std::string& name, const std::string& symbol);

// One copy of the code at a location.
struct Spot {
  std::vector<wire::Range> ranges;
  bool is_scattered = false;
  size_t depth = 1;  // Of the frame that it is in, as Frame counts.
  SourceLine line;
};

// With a kernel's entry, other kernels are left out.
std::vector<Spot> spots_of(const Location& location, Module& module, std::optional<u32> entry);

// The lines of a file that have code, for each function that they are in.
std::vector<std::set<u32>> lines_with_code(const std::string& file, Module& module);
// For a line that has none, the next in its function that has.
std::optional<u32> next_line_with_code(u32 line, const std::vector<std::set<u32>>& functions);

}  // namespace wg::debugger
