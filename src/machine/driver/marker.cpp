#include "machine/driver/marker.h"

#include <atomic>

namespace wg::driver {

void MarkerPool::abandon() {
  const std::scoped_lock lock(mutex_);
  is_abandoned_ = true;
  for (const std::unique_ptr<Buffer>& page : pages_) {
    const std::span semaphores(pointer_to<device::Semaphore>(page->address()),
                               page->size() / sizeof(device::Semaphore));
    for (device::Semaphore& semaphore : semaphores) std::atomic_ref(semaphore.payload).store(~u64{0});
  }
}

Marker MarkerPool::take() {
  if (free_.empty()) {
    const std::scoped_lock lock(mutex_);
    const Buffer& page = *pages_.emplace_back(memory_.host_buffer(4 * kKiB));
    std::memset(pointer_to(page.address()), is_abandoned_ ? 0xff : 0, page.size());
    for (u64 at = page.size(); at > 0;) free_.push_back(page.address() + (at -= sizeof(device::Semaphore)));
  }
  const SemaphoreView semaphore{free_.back()};
  free_.pop_back();
  return {new MarkerState{semaphore, semaphore.payload() + 1}, [pool = shared_from_this()](const MarkerState* state) {
            pool->free_.push_back(state->semaphore.address);
            delete state;
          }};
}

}  // namespace wg::driver
