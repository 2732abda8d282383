// The data of one kernel's launches.
#pragma once

#include "differential/kernel.h"

namespace wg::differential {

constexpr unsigned kLaunches = 8;

struct Trial {
  explicit Trial(const Kernel& kernel);

  std::string buffers;                       // One for each launch, end to end.
  std::vector<std::vector<u64>> parameters;  // By launch.
};

}  // namespace wg::differential
