// A GPU as its driver sees it: channels to open, a doorbell to ring and an interrupt to wait for.
//
// Its threads are all alike. Each serves the channels, then takes a turn at the oldest task that has work. So on one
// thread, work runs in the order of submission, except where it has to wait for something later.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <thread>

#include "machine/device/channel.h"
#include "machine/device/deadline.h"
#include "machine/device/estimated_timing.h"
#include "machine/device/grid.h"
#include "machine/device/shortcut.h"
#include "machine/hooks/schedule.h"

namespace wg::device {

// Watches one device and supplies its times. The device then runs on one thread, so calls never overlap.
class Instrument : public hooks::Timing {
 public:
  virtual hooks::Observer& observer() = 0;
};
using MakeInstrument = std::unique_ptr<Instrument> (*)(const gpus::Gpu& gpu, u32 ordinal);

struct Options {
  u32 threads = 1;
  hooks::Observer* observer = nullptr;
  hooks::Timing* timing = nullptr;            // The estimate, if null.
  const hooks::Schedule* schedule = nullptr;  // The default, if null.
  u32 ordinal = 0;                            // Which of the process's devices it is, for the rights of pages.
  MakeInstrument make_instrument = nullptr;   // Replaces `observer` and `timing`.
  MakeShortcut make_shortcut = nullptr;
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
  Device(gpus::Gpu gpu, const memory::AddressSpace& memory, Listener& listener, const Options& options);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() { shut_down(); }

  // Abandons whatever is still running, and ends the threads.
  void shut_down();

  // Returns the token for the doorbell.
  u32 open_channel(const ChannelMemory& layout);
  // The channel must be idle, or the device failed.
  void close_channel(u32 token);
  // `now` is the host's simulated time. A token that names no channel only makes the device look at its semaphores.
  void ring_doorbell(u32 token, hooks::Nanoseconds now);

  // The instruction cache: the decoded form of the code that is mapped at some addresses.
  void attach_code(std::shared_ptr<sm::Code> code);
  void detach_code(const sm::Code& code);

  // Keeps a stand-in until a channel asks for it, once, by the token that is returned.
  u32 hand_over(std::shared_ptr<const hooks::StandIn> stand_in);

  // Blocks until `done`, which any thread may ask after a semaphore is released. False if the device fails first.
  bool wait_until(const std::function<bool()>& done);
  // Makes every waiter ask again.
  void interrupt_host();
  // Blocks until it is idle, or can go on only by waiting. `polls` tells a kernel that spins from one that is slow: it
  // returns a count that spinning raises.
  void settle(const std::function<u64()>& polls);
  // Under a shuffled schedule, lets it run until it is idle, for a host that asks and does not wait.
  void hurry();

 private:
  struct Running {
    std::unique_ptr<Task> task;
    u32 channel;
    u64 order;
    u64 stalls = 0;
  };

  void work_or_stop();
  void work();
  void stand_still(std::unique_lock<std::mutex>& lock);
  bool is_held_back(std::unique_lock<std::mutex>& lock);
  std::list<Running>::iterator claim_task();
  bool serve_channels();
  void start(Channel& channel, const Channel::Halt& halt);
  std::unique_ptr<Task> make_grid(const Channel& channel, const Channel::GridLaunch& request);
  std::unique_ptr<Task> make_stand_in(const Channel& channel, u32 token);
  void take_turn(std::list<Running>::iterator running, std::unique_lock<std::mutex>& lock);
  void fail();

  gpus::Gpu gpu_;
  const memory::AddressSpace& memory_;
  Listener& listener_;
  Options options_;
  std::unique_ptr<Instrument> instrument_;
  EstimatedTiming estimate_;
  hooks::Schedule default_schedule_;
  ClusterPool clusters_;
  records::ActivityWriter activity_;
  std::unique_ptr<Shortcut> shortcut_;
  Deadline deadline_;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable work_arrived_, interrupt_;
  std::list<const std::function<bool()>*> awaited_;  // By the hosts in `wait_until`.
  std::map<u32, Channel> channels_;
  std::set<u32> awake_;  // Channels that may have methods to run and no task to wait for.
  std::set<u32> busy_;
  std::list<Running> tasks_;  // By order.
  std::map<u64, std::shared_ptr<sm::Code>> code_;
  std::map<u32, std::shared_ptr<const hooks::StandIn>> stand_ins_;
  u32 last_stand_in_ = 0;
  u64 next_order_ = 0;
  bool failed_ = false;  // From then on it runs nothing.
  bool stopping_ = false;
  bool has_news_ = false;  // The channels have not been served since a doorbell rang or a task ended.
  u32 in_turn_ = 0;        // Threads that are running a task.
  bool stands_still_ = false;
  u32 settling_ = 0;  // Hosts in `settle`.
  u64 shuffle_ = 0;
  bool is_awaited_ = false, is_hurried_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace wg::device
