// What the threads of one launch print.
#pragma once

#include <map>

#include "records/results.h"

namespace wg::capture {

class PrintLog {
 public:
  // `flushes` counts how often the process has written out what kernels printed.
  void add(Dim3 block, u32 thread, std::string_view message, u64 flushes);

  // Empty if nothing was printed.
  std::optional<records::Printout> take(const records::Request& request, std::string_view kernel);

 private:
  records::Printout printout_;
  std::map<std::array<u32, 4>, u64> digests_;  // By block and thread.
};

}  // namespace wg::capture
