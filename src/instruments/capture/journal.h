// What one process's driver has told `compare`. By the time that work runs, the program may have moved on.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <condition_variable>

#include "instruments/capture/submission.h"
#include "records/results.h"
#include "records/sink.h"

namespace wg::capture {

// A launch, copy, fill or stand-in, as it was queued. It counts as unfinished for as long as it is held.
struct Queued {
  records::Request request;
  Submission submission;
  std::shared_ptr<void> unfinished;
};

// Any thread may use it.
class Journal {
 public:
  Journal(records::Sink& sink, std::optional<Path> store) : sink_(sink), store_(std::move(store)) {}

  records::Sink& sink() const { return sink_; }
  // Where buffers are kept, if this pass keeps them.
  const std::optional<Path>& store() const { return store_; }

  void start(const memory::AddressSpace& memory) { memory_ = &memory; }
  void allocated(Extent extent);
  void freed(u64 address);
  bool has_host_memory() const { return has_host_memory_; }

  // The calling thread's next piece of work.
  Queued queue();

  // Comes before a request first writes into an allocation that the host can read.
  void begin_writing(const Extent& allocation, u64 request);

  void faulted();
  void flushed();
  u64 flushes() const { return flushes_; }
  void forking();
  void exiting();

  template <class Use>
  void with_origins(Use use) {
    const std::scoped_lock lock(origins_mutex_);
    use(origins_);
  }

 private:
  struct Written {
    Extent allocation;
    u64 request = 0;
  };

  void end_work();
  void end_version(u64 address);

  records::Sink& sink_;
  const std::optional<Path> store_;
  const memory::AddressSpace* memory_ = nullptr;
  AllocationHistory history_;
  std::atomic<bool> has_host_memory_ = false;
  std::atomic<u64> requests_ = 0, flushes_ = 0;

  std::mutex mutex_;  // Guards the next five.
  std::condition_variable progressed_;
  bool has_faulted_ = false;
  u64 unfinished_ = 0;
  std::map<std::pair<pid_t, u64>, u32> made_on_host_;  // How many, by thread and size.
  std::map<u64, Written> written_;                     // The last writer of each allocation on the host, by address.

  std::mutex origins_mutex_;
  records::Origins origins_;
};

}  // namespace wg::capture
