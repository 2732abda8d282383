// How instruments tell the program's threads apart.
#pragma once

#include <atomic>

#include "support/bits.h"

namespace wg::hooks {

// The calling thread's number, from 1, in the order in which threads first ask.
inline u32 host_thread() {
  static std::atomic<u32> threads = 0;
  thread_local const u32 number = ++threads;
  return number;
}

}  // namespace wg::hooks
