// A plan, with each of its sites made into instructions to stop at.
#pragma once

#include "instruments/debug/recorded_launch.h"
#include "wire/messages.h"

namespace wg::debug {

struct Stops {
  // Throws Stop if a function that has a site cannot be decoded.
  Stops(wire::Plan for_kernel, sm::Code& code);
  Stops(const Stops&) = delete;
  Stops& operator=(const Stops&) = delete;

  const wire::Plan plan;
  std::map<u32, std::vector<const wire::Site*>> by_pc;
};

}  // namespace wg::debug
