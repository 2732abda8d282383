// The spans of a whole run, gathered from its spool.
#pragma once

#include <vector>

#include "records/profile.h"
#include "records/span.h"
#include "support/files.h"

namespace wg::analysis {

struct Timeline {
  std::vector<records::Span> spans;  // By process, then by start. Kernels have their short names.
  std::vector<records::GpuNote> gpus;
  u64 left_out = 0;  // At least so many.
};

// Of every process, or of one.
Timeline read_timeline(const Path& spool, std::optional<u32> only = std::nullopt);

}  // namespace wg::analysis
