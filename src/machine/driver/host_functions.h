// The thread that runs a context's host functions, each when its stream has got that far.
#pragma once

#include <list>
#include <thread>

#include "machine/driver/commands.h"
#include "machine/driver/marker.h"

namespace wg::driver {

class HostFunctions {
 public:
  explicit HostFunctions(Context& context) : context_(context) {}
  HostFunctions(const HostFunctions&) = delete;
  HostFunctions& operator=(const HostFunctions&) = delete;
  // The device must have been shut down.
  ~HostFunctions();

  // Runs the call once `ready` is reached, and then releases `done`.
  void add(Marker ready, HostCall call, Marker done);

  bool is_running() const { return is_running_; }
  // CUDA forbids a host function to call it.
  static bool is_running_on_this_thread();

 private:
  struct Pending {
    Marker ready;
    HostCall call;
    Marker done;
  };

  void serve();

  Context& context_;
  std::mutex mutex_;  // Guards `pending_`, which the device's threads also cause to be read.
  std::list<Pending> pending_;
  std::atomic<bool> is_running_ = false;
  std::thread thread_;
};

}  // namespace wg::driver
