// Lets a profiler inside the program see each call begin and end. It is told without the driver's lock.
#pragma once

#include <atomic>

#include "support/bits.h"

namespace wg::api {

// Lays a call's arguments out as the members of a structure.
using PackArguments = void (*)(const void* arguments, u8* packed);
constexpr size_t kMostArgumentBytes = 256;

struct CallFacts {
  const void* inside;  // An address in the entry point.
  bool per_thread_stream = false;
  const void* arguments = nullptr;
  PackArguments pack = nullptr;
};

class CallObserver {
 public:
  virtual void enter(const CallFacts& call) noexcept = 0;
  virtual void leave(int status) noexcept = 0;

 protected:
  ~CallObserver() = default;
};

inline std::atomic<CallObserver*> call_observer = nullptr;

// Returns the code that `call` does.
auto observed(const CallFacts& facts, auto call) {
  CallObserver* const observer = call_observer.load(std::memory_order_acquire);
  if (observer != nullptr) observer->enter(facts);
  const auto status = call();
  if (observer != nullptr) observer->leave(status);
  return status;
}

}  // namespace wg::api
