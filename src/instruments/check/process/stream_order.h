// Which work is ordered before which, across streams and with the host, and the races between work that is not.
//
// What one thread of the host has waited for, all have, unless it cannot have told them: see host_threads.h.
#pragma once

#include <deque>

#include "instruments/check/process/allocations.h"

namespace wg::check {

class StreamOrder {
 public:
  StreamOrder(Findings& findings, const Allocations& allocations) : findings_(findings), allocations_(allocations) {}

  // On the thread that queues it, whose stack it keeps.
  std::shared_ptr<QueuedWork> queue(const hooks::Operation& operation);
  // Gives the work its clock: all that its channel has done or waited for comes before it.
  void begin(QueuedWork& work);
  void end(const QueuedWork& work) { unfinished_.erase(work.id); }
  // From then on, all that the channel did counts as long done.
  void close(u32 channel);
  // Whether a copy, a fill or a stand-in that is yet to end may write any of these bytes.
  bool may_write(Run bytes) const;

  void release(u32 channel, u64 semaphore) { semaphores_[semaphore] = channels_[channel].clock; }
  void acquire(u32 channel, u64 semaphore);
  // What follows a release to another process is not seen, and may lead to any acquire from one.
  void release_outside(u32 channel) { outside_.join(channels_[channel].clock); }
  void acquire_outside(u32 channel) { channels_[channel].clock.join(outside_); }
  void tell_host_of_outside() { tell_host(outside_); }
  // What follows an exchange comes after all that the process's other GPUs did before theirs.
  void begin_exchange(const QueuedWork& work);
  void end_exchange(const QueuedWork& work);
  void tell_host(const Clock& clock);
  void tell_host(u64 semaphore) { tell_host(semaphores_[semaphore]); }
  // The same, but for the last piece of work of one channel.
  void tell_host_of_all_but_last(u64 semaphore, u32 channel);
  bool host_knows(const QueuedWork& work) const;
  // Whether a kernel may still be running when a dependent launch starts.
  bool may_still_run(const QueuedWork& earlier, const QueuedWork& dependent) const;

  // Reports its races with the work of other streams, and keeps it for those to come.
  void add(Allocation& allocation, Footprint footprint);
  Party party_of(const Footprint& footprint, u64 address) const;

 private:
  struct Channel {
    Clock clock;
    std::deque<std::shared_ptr<QueuedWork>> queued;  // Those that have not begun.

    // The host knew of its pieces of work up to each number, by the time it queued the other.
    std::map<u64, u64> known;
    std::shared_ptr<QueuedWork> last_kernel;
  };

  bool is_implied(u32 channel, u64 work, const QueuedWork& later) const;
  void sweep(Allocation& allocation) const;
  u64 known_by(const QueuedWork& work) const;
  bool is_before(const QueuedWork& earlier, const QueuedWork& later) const;
  bool passes_flag(const Footprint& giver, const Footprint& taker) const;
  void report(const Allocation& allocation, const Footprint& earlier, const Footprint& later, u64 address);

  Findings& findings_;
  const Allocations& allocations_;
  std::unordered_map<u32, Channel> channels_;
  std::unordered_map<u64, Clock> semaphores_;
  Clock outside_;
  std::map<u32, Clock> before_exchanges_;  // By device.
  HostThreads threads_;
  std::set<u64> unfinished_;
  u64 last_work_ = 0;
};

}  // namespace wg::check
