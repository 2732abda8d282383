// A process's end of all its communicators. As in NCCL, a thread of its own takes what the other processes send. That
// thread also looks out for waits that cannot end, and stops the run.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <set>

#include "in_program/collectives/deadlock.h"
#include "records/spool.h"

namespace wg::collectives {

using Clock = std::chrono::steady_clock;

// The calls of one group, which end together.
struct Wait {
  std::vector<Need> needs;
  std::atomic<bool> is_over = false;
};

// Any thread may call it, with or without the driver's lock or a device's.
class Proxy {
 public:
  // How the host stands, if every GPU of the process is blocked. It is called on the proxy's thread, with no lock.
  using Probe = std::function<std::optional<HostState>()>;

  // A process has one, which must never be destroyed. Throws Stop.
  explicit Proxy(Probe probe);

  Process self() const { return self_; }
  const Mailbox& mailbox() const { return mailbox_; }

  void join(const Team& team);
  // Tells the other ranks, and drops what was sent to this one.
  void leave(const Team& team);
  void abort(Team& team);

  // These take the next number on a route: for a message to be sent, and for one that is to come.
  Key promise(const Route& route);
  Key expect(const Route& route);

  void send(const Message& message, const Process& to);
  // The wait is over once all of its messages are here and agree with its calls. It counts for as long as it is held.
  void start(const std::shared_ptr<Wait>& wait);
  // Empty if it has not come.
  std::optional<Message> take(const Key& key);

  // Ends this process and all those that it has had a communicator with.
  [[noreturn]] void stop_all(records::Record report);

 private:
  using Lock = std::unique_lock<std::mutex>;

  // proxy.cpp
  [[noreturn]] void serve();
  void deliver(Message message);
  bool has_mismatch(const Need& need) const;
  bool is_met(const Need& need) const;
  void end_waits();
  std::vector<std::shared_ptr<Wait>> open_waits();

  // proxy_watch.cpp
  void watch();
  bool has_lasted(const Key& trouble, Clock::duration patience);
  std::optional<records::Record> find_mismatch(const Need& need);
  std::optional<records::Record> find_loss(const Need& need);
  Standing standing(HostState host);
  void look_for_deadlock();

  const Probe probe_;
  const Process self_;
  Mailbox mailbox_;

  std::mutex mutex_;  // Guards the rest. Nothing is sent, and no other lock is taken, while it is held.
  std::set<Process> peers_;
  std::map<Route, RouteCounts> outgoing_;
  std::map<Route, u64> expected_;
  std::map<Key, Message> inbox_;
  std::list<std::weak_ptr<Wait>> waits_;
  std::set<std::pair<u64, u32>> departed_;  // Teams and ranks.
  u64 changes_ = 0;                         // Counts messages sent, and waits that start and end.

  std::map<Key, Clock::time_point> troubled_since_;
  std::map<Process, std::pair<Standing, Clock::time_point>> standings_;
  u64 changes_when_blocked_ = 0;
  std::optional<Clock::time_point> blocked_since_;
};

}  // namespace wg::collectives
