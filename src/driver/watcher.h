// Tells an instrument what only the driver knows: where allocations are, and what a launch's parameters mean.
#pragma once

#include "support/bits.h"

namespace wg::driver {

class Context;
struct KernelLaunch;

// Called with the driver's lock.
class Watcher {
 public:
  virtual void allocated(u64 address, u64 size, u64 id) = 0;
  virtual void freed(u64 address) = 0;
  // The launch's own data, constant bank 0 among it, starts at `data`.
  virtual void submitting(Context& context, const KernelLaunch& launch, u64 data) = 0;

 protected:
  ~Watcher() = default;
};

// Null unless a command has set one, before the first context.
inline Watcher* watcher = nullptr;

}  // namespace wg::driver
