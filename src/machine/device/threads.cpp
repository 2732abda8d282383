// What a device's own threads do. device.h states the invariants.
#include "machine/device/device.h"
#include "machine/device/family.h"
#include "machine/device/launch_setup.h"
#include "records/spool.h"
#include "support/own_thread.h"
#include "support/quantities.h"
#include "support/text.h"

namespace wg::device {
namespace {

// Memory that a channel waits on can change with no doorbell.
constexpr std::chrono::microseconds kSemaphorePoll{500};

// Made beforehand and never destroyed: there may be no memory left to make it with.
const Diagnostic& kOutOfMemory = *new Diagnostic{"the host has run out of memory", "the simulator was refused more",
                                                 "free some memory, raise the limit on it, or choose a smaller GPU"};

}  // namespace

// An exception that left the thread would abort the program with no word of why.
void Device::work_or_stop() {
  try {
    work();
  } catch (const Failure& failure) {
    listener_.on_stop(failure.diagnostic());
  } catch (const std::bad_alloc&) {
    listener_.on_stop(kOutOfMemory);
  } catch (const std::exception& error) {
    listener_.on_stop({"the simulator failed", error.what(), "report this as a bug"});
  }
}

void Device::work() {
  isolate_thread();
  Lock lock(mutex_);
  while (!stopping_ || !tasks_.empty()) {
    if (pausing_ != 0) {
      interrupt_.notify_all();
      work_arrived_.wait(lock);
      continue;
    }
    if (is_turn_alone_) {
      has_turned_away_ = true;
      work_arrived_.wait(lock);
      continue;
    }
    if (!tasks_.empty() && options_.deadline && std::chrono::steady_clock::now() >= options_.deadline->moment)
      stand_still(lock);
    if (is_held_back(lock) || decode_awaited_code(lock)) continue;

    // After a release, a host under a shuffled schedule must say whether it still waits.
    const bool any_released = serve_and_interrupt();
    if (any_released && is_awaited_) {
      is_awaited_ = false;
      continue;
    }

    // Asked before the claim: a task may cease to be parked at any moment.
    const bool has_parked_task =
        std::ranges::any_of(tasks_, [](const Running& each) { return each.task->is_parked(); });
    if (const auto claimed = claim_task(); claimed != tasks_.end()) {
      take_turn(claimed, lock);
    } else if (!awake_.empty() || has_parked_task) {
      work_arrived_.wait_for(lock, kSemaphorePoll);
    } else if (awaited_code_.needs_thread()) {
      work_arrived_.wait_until(lock, awaited_code_.due());
    } else {
      is_hurried_ = false;
      work_arrived_.wait(lock);
    }
  }
}

// The last thread to leave its turn records where the warps are. The command then ends the process, so that the host
// never goes on as if the work were done.
void Device::stand_still(Lock& lock) {
  constexpr std::chrono::seconds kPatience{60};
  if (turns_ == 0 && !stands_still_ && options_.deadline) {
    stands_still_ = true;
    listener_.flush_output();
    records::flush_standard_output();
    for (const Running& running : tasks_) running.task->record_standing(*options_.deadline->sink);
  }
  lock.unlock();
  std::this_thread::sleep_for(kPatience);
  throw Stop({"the time is up", "this process has outlived the command that was given --timeout", "raise --timeout"});
}

// A host that spins on memory never says that it waits, so patience has an end.
bool Device::is_held_back(Lock& lock) {
  constexpr std::chrono::milliseconds kPatience{250};
  if (!is_shuffled() || is_awaited_ || is_hurried_ || failed_) return false;
  if (tasks_.empty() && awake_.empty()) {
    work_arrived_.wait(lock);
  } else if (work_arrived_.wait_for(lock, kPatience) == std::cv_status::timeout) {
    is_hurried_ = true;
  }
  return true;
}

// Returns whether it let go of the lock. A shuffled schedule must see all that was submitted.
bool Device::decode_awaited_code(Lock& lock) {
  if (!awaited_code_.needs_thread() || (!is_shuffled() && AwaitedCode::Clock::now() < awaited_code_.due()))
    return false;
  const std::vector<AwaitedCode::Kernel> kernels = awaited_code_.take();
  activity_.begin(text("decoding {}", counted(kernels.size(), "kernel")));
  lock.unlock();
  std::optional<Diagnostic> stop;
  try {
    for (const AwaitedCode::Kernel& kernel : kernels) kernel.code->enter(kernel.address);
  } catch (const Failure& failure) {
    stop = failure.diagnostic();
  }
  if (stop) listener_.on_stop(*stop);

  lock.lock();
  if (tasks_.empty()) activity_.rest();
  if (stop) fail();
  if (failed_) return true;
  awaited_code_.finish();
  for (const auto& [token, channel] : channels_) {
    if (!busy_.contains(token)) awake_.insert(token);
  }
  has_news_ = true;
  return true;
}

// Returns whether a semaphore was released.
bool Device::serve_and_interrupt() {
  bool any_released = false;
  try {
    any_released = serve_channels();
  } catch (const Failure& failure) {
    listener_.on_stop(failure.diagnostic());
    fail();
  }
  has_news_ = false;

  // Waking the host costs more than a small launch does, so its condition is asked here first.
  const auto is_done = [](const std::function<bool()>* done) { return (*done)(); };
  const bool ends_a_wait = any_released && (is_shuffled() || std::ranges::any_of(awaited_, is_done));
  if (ends_a_wait || settling_ != 0) interrupt_.notify_all();
  return any_released;
}

// One channel's release may end another's acquire, so it goes round until none is released.
bool Device::serve_channels() {
  bool any_released = false;
  for (bool again = true; again;) {
    again = false;
    for (auto token = awake_.begin(); token != awake_.end();) {
      Channel& channel = channels_.at(*token);
      const Channel::Halt halt = channel.advance(awaited_code_.first_held_order());
      if (std::holds_alternative<Channel::Empty>(halt) && late_doorbells_.is_open_for(channel) &&
          late_doorbells_.close(next_order_))
        continue;
      token = std::holds_alternative<Channel::Acquiring>(halt) ? std::next(token) : awake_.erase(token);
      start(channel, halt);
      again = channel.take_released() || again;
    }
    any_released = any_released || again;
  }
  return any_released;
}

void Device::take_clock_for_events() {
  for (const auto& watcher : watchers_) {
    if (hooks::Timing* clock = timing_ == &estimate_ ? watcher->timing_for_events() : nullptr) timing_ = clock;
  }
}

void Device::start(Channel& channel, const Channel::Halt& halt) {
  if (channel.is_timed() && timing_ == &estimate_) take_clock_for_events();
  const bool is_in_turn = channel.watchers().sight() == hooks::Sight::kInTurn;
  std::unique_ptr<Task> task;
  bool has_several_parts = false;
  if (const auto* transfer = std::get_if<Transfer>(&halt)) {
    task = std::make_unique<CopyTask>(*transfer, memory_, channel.watchers());
    activity_.begin("a copy");
  } else if (const auto* request = std::get_if<Channel::GridLaunch>(&halt)) {
    task = make_grid(channel, *request);
    has_several_parts = request->qmd.grid.count() > request->qmd.cluster.count();
  } else if (const auto* call = std::get_if<Channel::StandInCall>(&halt)) {
    task = make_stand_in(channel, call->token);
  } else {
    return;
  }
  if (launch_cache_ != nullptr && !std::holds_alternative<Channel::GridLaunch>(halt))
    task = launch_cache_->other(std::move(task));
  if (has_several_parts && (!is_in_turn || task->is_attempt())) work_arrived_.notify_all();
  if (!tasks_.empty()) work_arrived_.notify_one();

  const auto later = std::ranges::find_if(tasks_, [&](const Running& other) { return other.order > channel.order(); });
  tasks_.insert(later, {std::move(task), channel.id(), channel.order(), is_in_turn});
  tasks_in_turn_ += is_in_turn ? 1 : 0;
  busy_.insert(channel.id());
}

// What the device decides of a launch.
void Device::fit(sm::Launch& launch, const Watchers& watchers) {
  const bool has_one_thread = options_.threads == 1 || watchers.sight() == hooks::Sight::kInTurn;
  if (is_shuffled()) shuffle_ = scramble(shuffle_) | 1;
  launch.to_read = memory::reading_by(options_.ordinal);
  launch.to_write = memory::writing_by(options_.ordinal);
  launch.schedule = options_.schedule;
  launch.group_size = std::clamp(options_.schedule->group_size(launch.info.registers), 1U, sm::kMaxWarps);
  launch.quantum = std::clamp(options_.schedule->quantum(), 1U, 1U << 24);
  launch.host_threads = options_.threads;
  launch.is_alone = has_one_thread && is_only_device();
  launch.shuffle = shuffle_;
  launch.completes_late = is_shuffled() && !launch.is_watched;
  for (const auto& watcher : watchers.of_launch) watcher->allow_threads(options_.threads);
}

std::unique_ptr<Task> Device::make_family(const Channel& channel, const Channel::GridLaunch& request,
                                          const std::shared_ptr<sm::Code>& code, sm::Launch root,
                                          std::unique_ptr<hooks::Sampler> sampler) {
  const FamilyTask::Root facts{channel.watchers(), channel.time, root.shuffle, root.info.is_sampled};
  const auto make_child = [this, &channel, code, pool = request.texture_pool](const Qmd& qmd, Member& member) {
    sm::Launch launch =
        set_up_launch({channel.id(), member.watchers(), member.time}, {qmd, pool}, code.get(), gpu_, memory_);
    fit(launch, member.watchers());
    launch.services = &member;
    return std::make_unique<GridTask>(std::move(launch), code, member.watchers(), nullptr, clusters_, activity_);
  };
  const auto make_root = [&](Member& member) {
    root.services = &member;
    return std::make_unique<GridTask>(std::move(root), code, member.watchers(), std::move(sampler), clusters_,
                                      activity_);
  };
  FamilyTask::Engines engines{make_child, [this]() -> hooks::Timing& { return *timing_; },
                              [this] { work_arrived_.notify_all(); }, memory_};
  auto family = std::make_unique<FamilyTask>(std::move(engines), listener_, *channel.runtime(), facts, make_root);
  if (launch_cache_ == nullptr) return family;
  return launch_cache_->other(std::move(family));
}

std::unique_ptr<Task> Device::make_grid(const Channel& channel, const Channel::GridLaunch& request) {
  const auto after = code_.upper_bound(request.qmd.program);
  const std::shared_ptr<sm::Code> code = after == code_.begin() ? nullptr : std::prev(after)->second;
  const Watchers& watchers = channel.watchers();
  sm::Launch launch = set_up_launch({channel.id(), watchers, channel.time, channel.timed_arguments()}, request,
                                    code.get(), gpu_, memory_);
  activity_.begin(launch.info.kernel);
  fit(launch, watchers);
  launch.services = &listener_;
  launch.link = channel.link();

  const bool needs_time = launch.info.timed_arguments && !watchers.gives_time() && !launch.info.is_sampled;
  // A std::function must be able to copy what it holds.
  const auto sampler =
      std::make_shared<std::unique_ptr<hooks::Sampler>>(needs_time ? timing_->sample(launch.info) : nullptr);
  if (channel.runtime() != nullptr) return make_family(channel, request, code, std::move(launch), std::move(*sampler));
  const auto simulate = [this, code, sampler, &watchers](sm::Launch&& ready) -> std::unique_ptr<Task> {
    auto grid = std::make_unique<GridTask>(std::move(ready), code, watchers, std::move(*sampler), clusters_, activity_);
    grid->attempt(attempted_clusters_, [this](const hooks::LaunchInfo& info) { return timing_->sample(info); });
    return grid;
  };
  if (launch_cache_ == nullptr) return simulate(std::move(launch));
  // A launch that is answered from the cache would show its watchers nothing.
  if (channel.is_watched()) return launch_cache_->other(simulate(std::move(launch)));
  return launch_cache_->launch({std::move(launch), code, request.qmd.banks[0].address, simulate, *sampler != nullptr});
}

std::unique_ptr<Task> Device::make_stand_in(const Channel& channel, u32 token) {
  auto kept = stand_ins_.extract(token);
  if (kept.empty()) {
    throw Stop({text("channel {} holds a malformed command", channel.id()), "it names no stand-in",
                "look for a wild write to pinned memory, by the host or by a kernel"});
  }
  activity_.begin(kept.mapped().routine->name);
  if (kept.mapped().routine->parts > 1) work_arrived_.notify_all();
  return std::make_unique<StandInTask>(std::move(kept.mapped()), channel.time, memory_, options_.ordinal,
                                       channel.watchers());
}

// A cycle model books work in the order in which it ends, so that order must not depend on timing either.
bool Device::takes_tasks_in_order() const { return tasks_in_turn_ != 0 || timing_ != &estimate_; }

Device::Tasks::iterator Device::claim_task() {
  if (is_shuffled() && tasks_.size() > 1) {
    shuffle_ = scramble(shuffle_) | 1;
    const auto chosen = std::next(tasks_.begin(), static_cast<i64>((shuffle_ >> 1) % tasks_.size()));
    tasks_.splice(tasks_.begin(), tasks_, chosen);
  }
  const auto claim = [](const Running& running) { return running.task->claim(); };
  if (turns_ == 0 || !takes_tasks_in_order()) return std::ranges::find_if(tasks_, claim);

  // In order, a thread may only join the oldest task, and only while no other is running.
  const auto oldest = std::ranges::find_if(tasks_, [](const Running& running) { return !running.task->is_parked(); });
  if (oldest != tasks_.end() && oldest->turns == turns_ && claim(*oldest)) return oldest;
  has_turned_away_ = true;
  return tasks_.end();
}

void Device::take_turn(Tasks::iterator running, Lock& lock) {
  is_turn_alone_ = running->is_in_turn && !running->task->is_attempt();
  if (running->task->is_attempt()) {
    running->order = 0;
    tasks_.splice(tasks_.begin(), tasks_, running);
  }
  if (turns_ == 0 && has_turned_away_ && !is_turn_alone_) {
    has_turned_away_ = false;
    work_arrived_.notify_all();
  }
  ++turns_;
  ++running->turns;
  lock.unlock();

  Task::Turn turn = Task::Turn::kProgressed;
  std::optional<Diagnostic> stop;
  try {
    turn = running->task->run();
  } catch (const Failure& failure) {
    stop = failure.diagnostic();
  }
  if (stop) listener_.on_stop(*stop);
  if (turn == Task::Turn::kStalled) std::this_thread::yield();  // It may be the host that it waits for.

  lock_eagerly(lock);
  --turns_;
  --running->turns;
  is_turn_alone_ = false;
  if (stop) fail();
  if (running->task->release()) return end_task(running);
  if (turn != Task::Turn::kStalled) return;
  // It may be waiting for a later task, so it goes to the back.
  ++running->stalls;
  running->order = next_order_++;
  tasks_.splice(tasks_.end(), tasks_, running);
}

void Device::end_task(Tasks::iterator running) {
  const std::unique_ptr<Task> task = std::move(running->task);
  Channel& channel = channels_.at(running->channel);
  tasks_in_turn_ -= running->is_in_turn ? 1 : 0;
  tasks_.erase(running);
  busy_.erase(channel.id());

  const hooks::Nanoseconds end = task->finish(*timing_, channel.time);
  activity_.count_operation();
  if (tasks_.empty()) activity_.rest();
  if (const std::optional<Error> error = task->error(); error && !failed_) {
    listener_.on_error(*error);
    fail();
  }
  if (failed_) return fail();  // The hosts were waiting for the last task to go.
  channel.time = end;
  awake_.insert(channel.id());
  has_news_ = true;
}

}  // namespace wg::device
