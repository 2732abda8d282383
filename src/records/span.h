// Something that took time, on the host or on a GPU.
#pragma once

#include <string>

#include "records/topic.h"
#include "support/bits.h"

namespace wg::records {

struct Span {
  static constexpr Topic kTopic = Topic::kSpan;

  enum class Kind : u8 {
    // On a host thread.
    kCall,
    kComputation,
    kJit,
    kLoad,
    kStaging,
    kRange,  // From NVTX. A mark is one with no length.
    // In a stream.
    kKernel,
    kCopyIn,
    kCopyOut,
    kCopyWithin,
    kStandIn,  // For a routine of a closed library. Its time is a roofline estimate.
    kWait,     // For another stream, or a host function.
    // Between two events whose distance the program asked for.
    kWindow,
    kEarlyReading,  // It asked before the later event had happened, without waiting for it.
    kOverflow,      // At least `amount` spans of its process are left out.
  };

  bool is_work() const { return kind >= Kind::kKernel && kind <= Kind::kStandIn; }

  Kind kind = Kind::kCall;
  std::string name;
  u64 start = 0, end = 0;  // Simulated nanoseconds.
  u32 lane = 0;            // The thread or the stream, from 1. Stream 1 is the default stream.
  u32 context = 0, device = 0;
  u64 submitted = 0;  // When the host handed it over; of a window, its first event.
  u64 ready = 0;      // When its stream came to it; of a window, when the host handed over its second event.
  u64 alone = 0;      // What it would take on an idle GPU.
  u64 amount = 0;     // Bytes or blocks; of a wait, the stream that it waited for.
  std::string cubin;  // Of a kernel that has source lines: a blob of the spool.
  // The reader sets these.
  u32 process = 0;
  std::string source;  // Where a kernel starts, as "train.py:12".

  void fields(auto& visit) {
    visit(kind, name, start, end, lane, context, device, submitted, ready, alone, amount, cubin);
  }
};

constexpr u32 kDefaultStream = 1;
constexpr u64 kMostSpans = 100'000;

}  // namespace wg::records
