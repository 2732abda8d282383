// Whether one thread of the host can have told another of the work that it queued.
//
// Locks are not told apart. A thread has told everyone once it calls anything by which threads signal, and has told
// nobody until then. So this finds only threads that do not synchronise at all, and takes any doubt for order.
#pragma once

#include <set>
#include <string>

#include "support/bits.h"

namespace wg::check {

struct HostThread;

// A point in the life of a thread. The default one is known to all.
struct HostMoment {
  const HostThread* thread = nullptr;
  u64 signals = 0;          // How many the thread had given.
  bool has_waited = false;  // For something that gives no signal: a thread's end, or an atomic flag.

  bool is_untold() const;
  bool is_unknown_to(const HostMoment& later) const;
};

// The process must be locked for these.
class HostThreads {
 public:
  // The thread that makes this is taken to start and join the others.
  HostThreads();

  // Waits are followed from the start, and signals from the first call by a second thread on.
  HostMoment now();

 private:
  u64 files_followed_ = 0;
  std::set<std::string> older_threads_;  // By id. They may have been waiting since before this was made.
};

}  // namespace wg::check
