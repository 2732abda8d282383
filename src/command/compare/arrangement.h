// The ways in which one run's results may line up with the other's.
//
// Two programs may fetch the same array in one copy or in many, in another order, or once for each round of a
// benchmark. No arrangement looks at the other side's bytes, so none can pair two results because they happen to agree.
#pragma once

#include "command/compare/results.h"

namespace wg::compare {

struct Arrangement {
  Both<Results> results;       // They pair by their places in these lists.
  Both<u64> repeats{};         // Those left out, as they changed nothing in the host's memory.
  bool is_one_stream = false;  // The lists are cut differently, and are to be compared end to end.
};

// Calls `visit` with each arrangement, the plainest first, until it returns true.
void for_arrangements(const Both<Results>& results, const Path& store,
                      const std::function<bool(const Arrangement&)>& visit);

// How bytes that an arrangement pairs land in places of the host's memory that do not correspond. Empty if they do.
std::string misplacement(const Arrangement& arrangement, const Both<const Run*>& runs);

// Whether the two programs have equally many allocations of this size on the host, so that their ranks name them.
bool ranks_correspond(const Both<const Run*>& runs, u64 size);

size_t count_threads(const Results& results);

}  // namespace wg::compare
