// What became of each launch under --skip-repeats.
#pragma once

#include <array>

#include "support/files.h"

namespace wg::records {

enum class Repeat : u8 {
  kReused,
  kNew,        // Not seen before, or not often enough to have been recorded.
  kNewInputs,  // The rest were seen before.
  kReadsClock,
  kReadsGridId,
  kCallsDriver,  // For printf, malloc or free.
  kSharesMemory,
  kDisturbed,
  kTooLarge,
};

using RepeatCounts = std::array<u64, static_cast<size_t>(Repeat::kTooLarge) + 1>;

void count_launch(Repeat outcome);
// Summed over the processes of a run.
RepeatCounts read_repeat_counts(const Path& spool_folder);

}  // namespace wg::records
