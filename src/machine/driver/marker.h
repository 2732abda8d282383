// A point in a stream's work that others can wait for. Events, and the default stream's ordering, are made of these.
#pragma once

#include "machine/driver/pushbuffer.h"

namespace wg::driver {

struct MarkerState {
  SemaphoreView semaphore;
  u64 value = 0;
  bool is_shared = false;  // Another process may be the one that releases it.

  bool is_reached() const { return semaphore.payload() >= value; }
};
using Marker = std::shared_ptr<const MarkerState>;

// Each marker has a semaphore to itself until its last holder lets go, so its timestamp is never overwritten.
class MarkerPool : public std::enable_shared_from_this<MarkerPool> {
 public:
  explicit MarkerPool(Memory& memory) : memory_(memory) {}

  Marker take();
  // Makes every marker reached, later ones too, for when the work before them will never be done. Other contexts may
  // be waiting for them. Any thread may call this.
  void abandon();

 private:
  Memory& memory_;
  std::mutex mutex_;  // Guards the next two.
  std::vector<std::unique_ptr<Buffer>> pages_;
  bool is_abandoned_ = false;
  std::vector<u64> free_;
};

}  // namespace wg::driver
