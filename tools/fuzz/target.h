// One binary holds every fuzz target, and the variable FUZZ_TARGET chooses among them.
#pragma once

#include <string>
#include <string_view>

#include "support/files.h"

namespace wg::fuzz {

struct Target {
  std::string_view name;
  // It may throw Failure, which is how bad input is refused. Any other way out is a fault.
  void (*run)(Bytes input);
  // Changes an input in a way that keeps its structure. Without it, or when it returns false, bytes are changed.
  bool (*mutate)(std::string& input, u64 seed) = nullptr;
};

bool add_targets(std::initializer_list<Target> targets);

// A wrong result is a fault too.
void expect(bool holds, std::string_view claim);

// A folder that lasts as long as the process.
const Path& scratch();

// No tool is ever started: each prints this instead.
void set_tool_output(std::string_view output);

}  // namespace wg::fuzz
