// A context's limits, and the device memory that they take.
#pragma once

#include <memory>

#include "machine/driver/error.h"

namespace wg::driver {

class Context;
class Services;
struct Kernel;

class Buffer;

class Limits {
 public:
  Limits(Context& context, Services& services);
  Limits(const Limits&) = delete;
  Limits& operator=(const Limits&) = delete;
  ~Limits();

  // The card rounds what it is asked for. Both throw Error.
  u64 get(cudaLimit which) const;
  void set(cudaLimit which, u64 wanted);

  u64 stack_bytes() const { return stack_bytes_; }
  // Raises the stack limit to a kernel's frame, for good. If the kernel uses the heap or printf, fixes that one's size.
  // Throws RefusedLaunch.
  void provide_for(const Kernel& kernel);

 private:
  static constexpr u64 kDefaultStack = kKiB;

  u64 memory_for_stacks(u64 bytes_each) const;
  [[nodiscard]] bool reserve_stacks(u64 bytes_each);
  void create_heap(const Kernel& kernel);

  Context& context_;
  Services& services_;
  u64 stack_bytes_ = kDefaultStack, printf_bytes_, heap_bytes_ = 8 * kMiB;
  // These change no result.
  u64 sync_depth_ = 2, pending_launches_ = 2048, l2_fetch_bytes_ = 64, persisting_l2_bytes_ = 0;
  u64 reserved_for_stacks_ = 0;
  std::shared_ptr<Buffer> spread_heap_;  // With redzones, in place of the memory that the heap counts for.
  bool has_heap_ = false, has_printf_buffer_ = false;
};

}  // namespace wg::driver
