// How long a call takes once every rank is ready: a latency for each hop of a ring, and its bytes at a link's rate.
#pragma once

#include "in_program/collectives/call.h"
#include "machine/gpus/machine.h"

namespace wg::collectives {

struct Cost {
  double latency_ns = 0, transfer_ns = 0;
};

// `cards` are those of all the ranks.
Cost cost_of(const Call& call, const gpus::Card& own, const std::vector<gpus::Card>& cards);

}  // namespace wg::collectives
