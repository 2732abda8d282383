// How control moves through a function: its loops, and which instruction each wait on a scoreboard is for.
#pragma once

#include <vector>

#include "code/sass/instruction.h"

namespace wg::sass {

constexpr u32 kScoreboards = 6;

// Instructions refer to each other by their place in the function.
struct FlowNode {
  Instruction instruction;
  std::vector<u32> targets;
  bool starts_function = false;
};

struct Loop {
  u32 header = 0;
  u32 depth = 1;
  std::vector<u32> body;  // Sorted, with the header. It need not be contiguous.
};

struct Wait {
  u32 scoreboard = 0;
  u32 may_remain = 0;        // DEPBAR.LE lets this many stay in flight.
  std::vector<u32> raisers;  // Those that can still be in flight here, along any path.
};

struct Flow {
  std::vector<Loop> loops;               // By header.
  std::vector<std::vector<Wait>> waits;  // For each instruction.
};

Flow analyse_flow(const std::vector<FlowNode>& nodes);

}  // namespace wg::sass
