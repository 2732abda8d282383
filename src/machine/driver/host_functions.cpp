#include "machine/driver/host_functions.h"

#include "machine/driver/context.h"
#include "machine/driver/host.h"
#include "support/own_thread.h"

namespace wg::driver {
namespace {

thread_local bool in_host_function = false;

}  // namespace

bool HostFunctions::is_running_on_this_thread() { return in_host_function; }

HostFunctions::~HostFunctions() {
  if (!thread_.joinable()) return;
  const Unlocked unlocked;
  thread_.join();
}

void HostFunctions::add(Marker ready, HostCall call, Marker done) {
  {
    const std::scoped_lock lock(mutex_);
    pending_.push_back({std::move(ready), std::move(call), std::move(done)});
  }
  if (!thread_.joinable()) thread_ = std::thread([this] { serve(); });
  context_.device().interrupt_host();  // The stream may be there already.
}

void HostFunctions::serve() {
  in_host_function = true;
  pthread_setname_np(pthread_self(), kOwnThreadName);
  device::Device& device = context_.device();
  std::list<Pending> taken;
  const auto take_if = [&](auto is_due) {
    const std::scoped_lock lock(mutex_);
    if (!taken.empty()) return true;
    const auto due = std::ranges::find_if(pending_, is_due);
    if (due != pending_.end()) taken.splice(taken.end(), pending_, due);
    return !taken.empty();
  };
  // After a failure, what is left is told of the error.
  while (device.wait_until([&] { return take_if([](const Pending& next) { return next.ready->is_reached(); }); }) ||
         take_if([](const Pending&) { return true; })) {
    const Pending& next = taken.front();
    host_clock::set(next.ready->semaphore.time());
    is_running_ = true;
    next.call.function(context_.status());
    auto& semaphore = *pointer_to<device::Semaphore>(next.done->semaphore.address);
    std::atomic_ref(semaphore.nanoseconds).store(host_clock::now());
    std::atomic_ref(semaphore.payload).store(next.done->value);
    device.ring_doorbell(0, 0);
    is_running_ = false;
    const std::scoped_lock lock(driver_mutex());  // Markers go back to their pool.
    taken.clear();
  }
}

}  // namespace wg::driver
