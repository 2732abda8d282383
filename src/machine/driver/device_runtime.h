// The stand-in for libcudadevrt: what it keeps for a context. runtime_of_grid.h answers the calls.
#pragma once

#include <mutex>
#include <set>

#include "machine/device/device_runtime.h"
#include "machine/driver/error.h"
#include "machine/driver/module.h"

namespace wg::driver {

// What the host's API knows. The functions need no lock.
struct RuntimeFacts {
  int devices = 0;
  int (*attribute)(int which, int device) = nullptr;  // Throws Error.
  const char* (*error_name)(int code) = nullptr;
  const char* (*error_text)(int code) = nullptr;
};

// Lends parts of one of the driver's buffers, to any thread.
class Arena {
 public:
  struct Part {
    u64 address = 0, bytes = 0;
  };
  using Lease = std::shared_ptr<const Part>;

  explicit Arena(std::unique_ptr<Buffer> buffer);

  // Null if it is full.
  Lease lend(u64 bytes);
  std::span<u8> bytes_of(const Part& part) const {
    return buffer_->bytes().subspan(part.address - buffer_->address(), part.bytes);
  }

 private:
  std::unique_ptr<Buffer> buffer_;
  std::mutex mutex_;
  memory::RangeAllocator free_;
};

// Any of the device's threads may use it.
struct RuntimeState {
  explicit RuntimeState(Context& context);

  // Where a kernel can read a text.
  u64 address_of_text(std::string_view words);
  // Tells the user why a call queued nothing, once for each reason.
  void record_refusal(std::string_view call, const Error& error);
  void record_notice(const Diagnostic& notice);

  const RuntimeFacts facts;
  Arena arguments, banks;
  std::atomic<u64> pending = 0;  // Launches, copies and fills.
  std::atomic<u32> grids = 0;    // That have called it.

 private:
  std::mutex mutex_;
  std::map<std::string, Arena::Lease, std::less<>> texts_;
  std::set<std::string> told_;
};

// Null unless the module is linked with the device runtime. It needs the driver's lock.
std::shared_ptr<device::DeviceRuntime> device_runtime_for(Module& module);

}  // namespace wg::driver
