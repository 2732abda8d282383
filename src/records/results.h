// What a program ends with: the bytes that reach its host, and what its kernels print. `compare` judges these.
#pragma once

#include "records/origins.h"
#include "records/topic.h"

namespace wg::records {

// When the host asked for a piece of work. Unlike the time at which it ran, that repeats from run to run.
struct Request {
  u32 process = 0, thread = 0;  // The system's numbers, which rise as they are made.
  u64 number = 0;               // Among the requests of the process.
  u64 waits = 0;                // How often the thread had waited for the GPU, or arranged to.

  // For the calling thread.
  static Request numbered(u64 number);
  static void count_wait();
};

struct AddressRange {
  u64 begin = 0, end = 0;
};

// The bytes that one piece of work left where the host can read them.
struct Delivery {
  static constexpr Topic kTopic = Topic::kDelivery;

  Request request;
  // A fetch is a copy to the host, and starts at its first byte. The rest were written in place, and start where their
  // allocation does.
  bool is_in_place = false;
  Extent place;                       // The allocation that they are in. Ordinary memory has none, with an id of 0.
  u64 source = 0, source_offset = 0;  // The id of the allocation that they come from, and where in it.
  std::vector<AddressRange> lines;    // Of the host's memory, in order.
  BufferUse content;
  std::vector<OriginRange> origins;  // Counted from the start of `content`.

  void fields(auto& visit) { visit(request, is_in_place, place, source, source_offset, lines, content, origins); }
};

// A copy to the host of `count` lines, of `bytes` each.
struct Fetch {
  u64 to = 0, pitch = 0, bytes = 0, count = 1;
};

// Fills in the lines and the content, from the `memory` that shows the first line. Throws Stop.
void keep_fetch(Delivery& delivery, const Fetch& fetch, const u8* memory, const std::optional<Path>& store,
                PointerFinder& pointers);

// What one launch printed.
struct Printout {
  static constexpr Topic kTopic = Topic::kPrintout;

  Request request;
  std::string kernel;
  std::string text;
  u64 digest_by_thread = 0;    // Of the same text, a thread at a time, which no schedule changes.
  u64 flushes = 0;             // It reaches standard output only if its process flushes more often than this.
  bool is_order_fixed = true;  // Not on a real card, where no digest can tell the threads apart either.

  void fields(auto& visit) { visit(request, kernel, text, digest_by_thread, flushes, is_order_fixed); }
};

// What else a reader of deliveries must know.
struct ResultNote {
  static constexpr Topic kTopic = Topic::kResultNote;

  enum class Kind : u8 {
    kAllocated,  // The program allocated `amount` bytes where the host can read them.
    kWriting,    // A request has begun to write in place. Its delivery follows, unless the process ends first.
    kUnread,     // The host touched nothing that a request wrote into the allocation whose id is `amount`.
    kFlushed,    // What kernels had printed went to standard output.
    kUnseen,     // Results may have reached the host in a way that `text` names.
  };

  Kind kind = Kind::kAllocated;
  u64 request = 0, amount = 0;
  std::string text;

  void fields(auto& visit) { visit(kind, request, amount, text); }
};

}  // namespace wg::records
