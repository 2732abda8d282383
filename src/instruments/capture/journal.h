// What one process's driver has told `compare`, for the instruments of its devices. By the time that work runs, the
// program may have moved on.
#pragma once

#include <atomic>
#include <condition_variable>

#include "instruments/capture/submission.h"
#include "records/results.h"

namespace wg::capture {

// A launch, copy, fill or stand-in, as it was queued.
struct Queued {
  records::Request request;
  const memory::AddressSpace* memory = nullptr;
  std::shared_ptr<const AllocationHistory::Moment> allocations;
};

// Any thread may use it.
class Journal {
 public:
  // Never destroyed: programs call CUDA from their static destructors.
  static Journal& of_process();

  void allocated(Extent extent);
  void freed(u64 address);
  bool has_host_memory() const { return has_host_memory_; }

  // The calling thread's next work for a channel, which reaches `sequence` in the semaphore at `progress`.
  void queue(const memory::AddressSpace& memory, u32 channel, u64 progress, u64 sequence);
  // Work that takes no turn in a channel.
  Queued now(const memory::AddressSpace& memory);
  void released(u32 channel, u64 semaphore, u64 value);
  // The work that a channel is doing. Throws Stop if the driver queued none.
  Queued current(u32 channel);

  // `data` is where a launch's own data starts, as the device sees it.
  void announce(const u8* data, Submission submission);
  // The submission whose data holds this constant bank. Throws Stop if there is none.
  Submission claim(const u8* constants);
  std::shared_ptr<const AllocationHistory::Moment> allocations() { return history_.now(); }

  // Comes before a request first writes into an allocation that the host can read.
  void begin_writing(const Extent& allocation, u64 request);
  void faulted();
  void flushed();
  u64 flushes() const { return flushes_; }

  template <class Use>
  void with_origins(Use use) {
    const std::scoped_lock lock(origins_mutex_);
    use(origins_);
  }

 private:
  struct Channel {
    u64 progress = 0, done = 0;
    std::deque<std::pair<u64, Queued>> queued;  // With the sequence at which each starts.

    bool is_idle() const { return queued.empty() || queued.back().first <= done; }
  };
  struct Written {
    Extent allocation;
    u64 request = 0;
  };

  Journal();
  [[gnu::destructor]] static void end_process();
  void end_version(u64 address);

  AllocationHistory history_;
  std::atomic<bool> has_host_memory_ = false;
  std::atomic<u64> requests_ = 0, flushes_ = 0;
  const pid_t process_;

  std::mutex mutex_;  // Guards the next six.
  std::condition_variable progressed_;
  bool has_faulted_ = false;
  std::map<u32, Channel> channels_;
  std::map<const u8*, Submission> submissions_;
  std::map<std::pair<pid_t, u64>, u32> made_on_host_;  // How many, by thread and size.
  std::map<u64, Written> written_;                     // The last writer of each allocation on the host, by address.

  std::mutex origins_mutex_;
  records::Origins origins_;
};

}  // namespace wg::capture
