// The host's ordinary memory that graphs copy at each launch, and whether it is still there.
#pragma once

#include <pthread.h>

#include <optional>

#include "instruments/check/process/footprint.h"

namespace wg::check {

// Both calls come on the program's thread.
class CapturedBuffers {
 public:
  explicit CapturedBuffers(Findings& findings) : findings_(findings) {}

  void add(u64 address);
  void check_launch(const QueuedWork& copy);

  // The function whose locals hold an address, and where they end.
  using Frame = std::pair<u64, u64>;

 private:
  struct Buffer {
    StackId captured = 0;
    size_t watch = 0;
    pthread_t thread{};
    std::optional<Frame> frame;
  };

  Findings& findings_;
  std::map<u64, Buffer> buffers_;  // By address.
};

}  // namespace wg::check
