// Finds the operation at which two computations of one element part, and what kind of difference it is.
#pragma once

#include "command/compare/run.h"

namespace wg::compare {

struct Parting {
  enum class Kind : u8 { kFusion, kDivision, kFunction, kFlush, kPrecision, kRounding, kOrder, kUnexplained };

  Kind kind = Kind::kUnexplained;
  // For each side, the operations from the last values that both have to the first that differs, which comes last.
  Both<std::vector<u32>> steps;
  // The side that fuses, approximates, flushes or is narrower, and its operation that does so.
  size_t side = 0;
  u32 culprit = 0;
};

// `stored` has the element's values if it is a float. Empty if the two trails show no difference.
std::optional<Parting> find_parting(const Both<records::Trail>& trails, const std::optional<Both<double>>& stored);

}  // namespace wg::compare
