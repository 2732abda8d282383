// The timeline of one process. Any thread may use it.
#pragma once

#include <atomic>
#include <unordered_map>

#include "records/sink.h"
#include "records/span.h"

namespace wg::trace {

// The latest release of a semaphore.
struct Release {
  u32 context = 0, device = 0, channel = 0;
  u64 submitted = 0, time = 0;
};

class Log {
 public:
  explicit Log(records::Sink& sink) : sink_(sink) {}

  records::Sink& sink() const { return sink_; }

  // Writes it, until there are too many.
  void add(const records::Span& span);

  void note_release(u64 semaphore, const Release& release);
  std::optional<Release> release_of(u64 semaphore) const;

 private:
  records::Sink& sink_;
  std::atomic<u64> spans_ = 0;
  mutable std::mutex mutex_;
  std::unordered_map<u64, Release> releases_;
};

}  // namespace wg::trace
