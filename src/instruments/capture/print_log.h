// What the threads of one launch print.
#pragma once

#include <map>

#include "machine/hooks/observer.h"
#include "records/results.h"

namespace wg::capture {

class PrintLog {
 public:
  // Comes before each CALL. The lanes that call printf then do so in order, on this thread of the host.
  void before_call(const hooks::Dispatch& dispatch);
  // Gives a message to the log whose CALL this thread of the host is running, if there is one.
  static void take(std::string_view message, u64 flushes);

  // Writes it to the spool, unless it is empty.
  void finish(const records::Request& request, std::string_view kernel);

 private:
  Dim3 block_;
  u32 warps_ = 0;
  std::array<u32, 32> lanes_{};  // Those that have yet to print.
  records::Printout printout_;
  std::map<std::array<u32, 4>, u64> digests_;  // By block and thread.
};

}  // namespace wg::capture
