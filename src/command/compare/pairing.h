// Decides which launch of B does the job of which launch of A.
#pragma once

#include "command/compare/run.h"
#include "support/diagnostic.h"

namespace wg::compare {

struct Pairing {
  std::vector<Both<const Launch*>> pairs;  // In A's order.
  // Launches without a partner, whose results the program does not use. With their repeats.
  Both<u64> left_out{};
  // The other launches without a partner, and what to tell a user who needs them paired.
  Both<std::vector<const Launch*>> unpaired;
  std::optional<Diagnostic> obstacle;
};

// `renamed` has patterns for kernels whose names differ. Throws BadInput if one matches no kernel.
Pairing pair_launches(const Both<const Run*>& runs, const std::vector<Both<std::string>>& renamed);

}  // namespace wg::compare
