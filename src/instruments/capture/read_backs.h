// Which launches' results a program fetches. One whose result it never does may be a warm-up.
#pragma once

#include "records/capture.h"
#include "records/sink.h"

namespace wg::capture {

class ReadBacks {
 public:
  explicit ReadBacks(records::Sink& sink) : sink_(sink) {}

  void note_outputs(const records::CapturedLaunch& launch);
  // Either end may be 0, for none.
  void note_copy(u64 to, u64 from, u64 bytes);

 private:
  struct Written {
    u64 end = 0, launch = 0;
  };

  records::Sink& sink_;
  std::map<u64, Written> unread_;  // By the first byte written.
  u64 longest_written_ = 0;
};

}  // namespace wg::capture
