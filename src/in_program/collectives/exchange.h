// Runs a group of calls on one GPU: each rank gives its input to those that need it, and computes its own output.
#pragma once

#include "in_program/collectives/proxy.h"
#include "machine/hooks/stand_in.h"

namespace wg::collectives {

struct Request {
  std::shared_ptr<Team> team;
  std::shared_ptr<const Caller> caller;
  u64 input = 0, output = 0;
  // For a scaled sum: the factor itself, or where the GPU has it.
  std::vector<u8> factor;
  u64 factor_address = 0;
};

// NCCL's buffer between two ranks holds so much by default. A send that fits does not wait for its receive.
constexpr u64 kBufferedBytes = 4 * kMiB;

// For one run of the requests, which is being queued.
std::unique_ptr<hooks::Exchange> make_exchange(Proxy& proxy, const std::vector<Request>& requests);

}  // namespace wg::collectives
