// Why not: follows one differing element back to where the two runs part.
#pragma once

#include "command/compare/code.h"
#include "command/compare/equality.h"

namespace wg::compare {

struct Step {
  std::string instruction;
  u64 offset = 0;
  u32 thread = 0;
  QuotedLine source;
  records::Element type = records::Element::kF32;
  std::vector<double> inputs;
  double result = 0;
};

struct Explanation {
  struct Route {
    Dim3 block, thread;       // Of the element's writer.
    std::vector<Step> steps;  // The last gives the first value that differs.
    u64 earlier_steps = 0;    // Those that are left out.
  };

  size_t launch = 0, buffer = 0;  // Indices into the equality's.
  Element element;

  // "fusion", "approximate-function", "flush-to-zero", "precision", "rounding-mode", "sum-order", "launch-shape",
  // "different-inputs", "schedule", "unwritten" or "not-established".
  std::string_view kind = "not-established";
  std::string summary, remedy;
  std::string_view fused_by;  // "source", "ptx" or "ptxas", if that is known.
  std::string ptx;            // What the fused instruction came from.
  std::vector<std::string> flags;
  std::optional<u64> differing_with_flags;  // If both could be built again with them.
  std::vector<Route> routes;                // A's and B's, if the element was followed.
};

// Empty if nothing differs beyond the tolerance. It explains the earliest launch that differs.
std::optional<Explanation> explain(const Both<Program*>& programs, const Equality& equality, const Request& request);

// Empty if the machine code is the same, or if the runs kept none, as on a real card.
std::optional<Both<HotLoop>> hot_loops(const Both<Program*>& programs, const Equality& equality,
                                       const ComparedLaunch& launch);

}  // namespace wg::compare
