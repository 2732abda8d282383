// --kernel, --launch-skip and --launch-count, on the simulator and on a real card.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/bits.h"

namespace wg::records {

// The launches of one process that the user asked for.
struct Selection {
  std::vector<std::string> kernels;  // Parts of names; empty for all.
  std::optional<u64> skip, count;
  u64 matches = 0;

  static Selection from_environment();
  // To be asked once for each launch, in order.
  bool takes(const std::string& kernel);
};

}  // namespace wg::records
