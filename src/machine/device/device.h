// A GPU as its driver sees it: channels to open, a doorbell to ring and an interrupt to wait for.
//
// Its threads are all alike. Each serves the channels, then takes a turn at the oldest task that has work. So on one
// thread, work runs in the order of submission, except where it has to wait for something later. device.cpp has what
// the driver calls, and threads.cpp what those threads do.
//
// One lock guards everything but a task's turn. Every wait rests on these invariants:
//
// - A channel is in at most one of two sets. It is awake while it may have methods to run, and busy while it has a
//   task. One that stays awake after it was served is acquiring a semaphore, which may change with no doorbell, as may
//   what a parked task waits for. So threads sleep for good only while there is neither, and otherwise poll.
// - Doorbells are left late only for a channel that is awake or busy. They are collected before it ceases to be, and
//   before a host takes another place in the order.
// - `has_news_` is set whenever a channel is woken, and cleared once the channels have been served. With no news, no
//   awaited code and no task but parked ones, the device has done all that it can.
// - A host is interrupted after the release that it waits for, and when the device fails. A failure shows only once no
//   task is left, as the host may then free what the tasks use.
// - While a task that is watched in turn has its turn, no other thread serves a channel or runs a task. So the calls to
//   a device's watchers never overlap, and come in the order that one thread would give them.
// - An attempt at such a task is the exception. From its first turn to its end it stays the oldest, so no other runs.
// - Under a shuffled schedule there is one thread, and it works only while a host waits for it or has hurried it. What
//   is queued by then does not depend on timing.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <thread>

#include "machine/device/awaited_code.h"
#include "machine/device/channel.h"
#include "machine/device/estimated_timing.h"
#include "machine/device/grid.h"
#include "machine/device/late_doorbells.h"
#include "machine/device/launch_cache.h"
#include "machine/device/stand_in_task.h"
#include "machine/device/wake_up.h"
#include "machine/hooks/schedule.h"

namespace wg::device {

// When the time of `--timeout` is up, the device stands still and records where its warps are.
struct Deadline {
  std::chrono::steady_clock::time_point moment;
  records::Sink* sink = nullptr;
};

struct Options {
  u32 threads = 1;
  const hooks::Schedule* schedule = nullptr;  // An instrument's, or else the default, if null.
  u32 ordinal = 0;                            // Which of the process's devices it is, for the rights of pages.
  MakeLaunchCache make_launch_cache = nullptr;
  std::optional<Deadline> deadline;
};

// Called on the device's threads.
class Listener : public sm::Services {
 public:
  // Comes before the host can see that the device has failed.
  virtual void on_error(const Error& error) = 0;
  // The simulator itself cannot go on. If this returns, the device fails.
  virtual void on_stop(const Diagnostic& diagnostic) = 0;
  // Writes what kernels have printed to the program's streams.
  virtual void flush_output() = 0;

 protected:
  ~Listener() = default;
};

class Device {
 public:
  Device(gpus::Gpu gpu, const memory::AddressSpace& memory, Listener& listener, const hooks::Instruments& instruments,
         const Options& options);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() { shut_down(); }

  // Abandons whatever is still running, and ends the threads.
  void shut_down();

  // Returns the token for the doorbell.
  u32 open_channel(const ChannelMemory& layout);
  // The channel must be idle, or the device failed.
  void close_channel(u32 token);

  // Asks each instrument whether it wants an operation that is being queued. These need the driver's lock.
  SharedWatchers watch_launch(const hooks::Operation& operation, const hooks::LaunchFacts& facts) const;
  SharedWatchers watch_transfer(const hooks::Operation& operation) const;

  // `now` is the host's simulated time. A token that names no channel only makes the device look at its semaphores.
  void ring_doorbell(u32 token, hooks::Nanoseconds now, Escort escort = {});

  // From now on, the program may be timing what it submits.
  void time_submissions() { times_submissions_ = true; }
  bool times_submissions() const { return times_submissions_; }

  // The instruction cache: the decoded form of the code that is mapped at some addresses.
  void attach_code(std::shared_ptr<sm::Code> code);
  void detach_code(const sm::Code& code);
  // Has a kernel decoded before anything that is submitted from now on runs. It never waits for nvdisasm.
  void load_code(const std::shared_ptr<sm::Code>& code, u64 address);

  // Keeps a stand-in until a channel asks for it, once, by the token that is returned.
  u32 hand_over(std::shared_ptr<const hooks::StandIn> stand_in);

  // Blocks until `done`, which any thread may ask after a semaphore is released. False if the device fails first.
  bool wait_until(const std::function<bool()>& done);
  // Makes every waiter ask again.
  void interrupt_host();
  // Blocks until it is idle, or can go on only by waiting.
  void settle();
  // Whether all that it has left to do waits for parked tasks, or for other devices' streams.
  bool is_blocked();
  // No task has a turn for as long as the result is held.
  [[nodiscard]] std::unique_lock<std::mutex> pause();
  // For a host that asks and does not wait. Awaited code is decoded now, and a shuffled schedule runs until it is idle.
  void hurry();
  bool is_shuffled() const { return options_.schedule->seed() != 0; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Running {
    std::unique_ptr<Task> task;
    u32 channel;
    u64 order;
    bool is_in_turn;  // As hooks::Sight::kInTurn has it.
    u32 turns = 0;    // That are under way.
    u64 stalls = 0;
  };
  using Tasks = std::list<Running>;

  static void lock_eagerly(Lock& lock);
  static bool is_only_device();

  bool has_settled(u64& polled) const;
  bool has_only_parked_tasks() const;
  void hurry_awaited_code();
  void fail();

  void work_or_stop();
  void work();
  void stand_still(Lock& lock);
  bool is_held_back(Lock& lock);
  bool decode_awaited_code(Lock& lock);
  bool serve_and_interrupt();
  bool serve_channels();
  void take_clock_for_events();
  void start(Channel& channel, const Channel::Halt& halt);
  std::unique_ptr<Task> make_grid(const Channel& channel, const Channel::GridLaunch& request);
  void fit(sm::Launch& launch, const Watchers& watchers);
  std::unique_ptr<Task> make_family(const Channel& channel, const Channel::GridLaunch& request,
                                    const std::shared_ptr<sm::Code>& code, sm::Launch root,
                                    std::unique_ptr<hooks::Sampler> sampler);
  std::unique_ptr<Task> make_stand_in(const Channel& channel, u32 token);
  bool takes_tasks_in_order() const;
  Tasks::iterator claim_task();
  void take_turn(Tasks::iterator running, Lock& lock);
  void end_task(Tasks::iterator running);

  gpus::Gpu gpu_;
  const memory::AddressSpace& memory_;
  Listener& listener_;
  const hooks::Instruments& instruments_;
  Options options_;
  const Channel::DeviceWatchers watchers_;
  EstimatedTiming estimate_;
  hooks::Timing* timing_ = &estimate_;
  hooks::Schedule default_schedule_;
  ClusterPool clusters_;
  ClusterPool attempted_clusters_;  // Apart, as the stale values that they hold depend on the number of threads.
  records::ActivityWriter activity_;
  std::unique_ptr<LaunchCache> launch_cache_;
  std::atomic<bool> times_submissions_ = false;

  LateDoorbells late_doorbells_;

  std::mutex mutex_;  // Guards the rest.
  WakeUp work_arrived_, interrupt_;
  std::map<u32, Channel> channels_;
  std::set<u32> awake_, busy_;
  bool has_news_ = false;
  Tasks tasks_;  // By order.
  u64 next_order_ = 0;
  std::map<u64, std::shared_ptr<sm::Code>> code_;
  AwaitedCode awaited_code_;
  std::map<u32, QueuedStandIn> stand_ins_;
  u32 last_stand_in_ = 0;

  // The device's own threads.
  std::vector<std::thread> threads_;
  u32 turns_ = 0;                 // That are under way.
  u32 tasks_in_turn_ = 0;         // Among `tasks_`.
  bool is_turn_alone_ = false;    // One of those has its turn.
  bool has_turned_away_ = false;  // Some thread sleeps only because tasks are taken in order.
  bool failed_ = false;           // From then on it runs nothing.
  bool stopping_ = false;
  bool stands_still_ = false;

  // The hosts that wait for it.
  std::list<const std::function<bool()>*> awaited_;  // By those in `wait_until`.
  u32 settling_ = 0;                                 // Those in `settle`.
  u32 pausing_ = 0;                                  // Those in `pause`.

  // A shuffled schedule.
  u64 shuffle_ = 0;
  bool is_awaited_ = false, is_hurried_ = false;
};

}  // namespace wg::device
