// What a run ends with, as buffers: each copy to the host, and each state of pinned or managed memory that the host
// could read.
#pragma once

#include <memory>

#include "command/compare/run.h"

namespace wg::compare {

struct Result : Delivery {
  bool is_read = true;  // False only if the host is known not to have touched it.
  u64 parts = 1;        // The deliveries that it was put together from.

  // The process and the thread that asked for it, in the order in which they were made.
  std::array<u32, 3> thread() const;
  // The host's address of the first byte that was written.
  u64 start() const { return content.address + content.written_begin; }
  u64 span() const { return content.written_end - content.written_begin; }
  // What last wrote a byte, counted from the start of the content. Null if that is not known.
  const records::Origin* origin_at(u64 offset) const;
  // "fetch 3", or "managed allocation 2".
  std::string name() const;
};

using Results = std::vector<std::shared_ptr<const Result>>;

// In the order of their requests, a process at a time. Writes in place make one result until some byte is overwritten
// that the host may have read. Throws Stop if the store fails.
Results results_of(const Run& run, const Path& store);

// Parts that lie side by side in the host's memory, as one. A later part wins.
std::shared_ptr<const Result> overlaid(const Results& parts, const Path& store);
// One after another, wherever they lie.
std::shared_ptr<const Result> concatenated(const Results& parts, const Path& store);

}  // namespace wg::compare
