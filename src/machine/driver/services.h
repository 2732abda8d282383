// What the driver does for running kernels: printf, the device heap, and turning a fault into an error code.
#pragma once

#include <unordered_map>

#include "machine/device/device.h"
#include "machine/driver/error.h"
#include "machine/driver/memory.h"

namespace wg::driver {

class Services final : public device::Listener {
 public:
  explicit Services(const hooks::Instruments& instruments) : instruments_(instruments) {}

  void flush_output() override;
  // Gives `malloc` its memory.
  // Blocks lie `spread` times as far apart as they would, which leaves a margin after each.
  void set_heap(u64 address, u64 size, u64 spread);
  // The first fault's code, for good.
  Status status() const { return status_; }

  // Called on a device's thread, once the status is set.
  std::function<void()> after_fault;

  void print(std::string_view message) override;
  void report_assertion(std::string_view message) override;
  u64 allocate(u64 bytes) override;
  bool free(u64 address) override;
  void note_unconfirmed(std::string_view feature) override;
  void on_error(const device::Error& error) override;
  void on_stop(const Diagnostic& diagnostic) override;

 private:
  const hooks::Instruments& instruments_;
  std::atomic<Status> status_ = cudaSuccess;
  std::atomic<bool> has_noted_unconfirmed_ = false;
  std::mutex mutex_;
  std::string printed_, assertions_;
  memory::RangeAllocator heap_;
  u64 heap_start_ = 0, spread_ = 1;
  std::unordered_map<u64, u64> heap_sizes_;
};

}  // namespace wg::driver
