#include "machine/device/device.h"

#include <pthread.h>

#include <cfenv>
#include <csignal>

#include "machine/device/stand_in_task.h"
#include "machine/gpus/occupancy.h"
#include "records/launch_counts.h"
#include "records/spool.h"

namespace wg::device {
namespace {

// Memory that a channel waits on can change with no doorbell.
constexpr std::chrono::microseconds kSemaphorePoll{500};

// Made beforehand and never destroyed: there may be no memory left to make it with.
const Diagnostic& kOutOfMemory = *new Diagnostic{"the host has run out of memory", "the simulator was refused more",
                                                 "free some memory, raise the limit on it, or choose a smaller GPU"};

std::atomic<u32> devices = 0;  // That the process has made.

// The program's signals and floating-point mode are its own, and a new thread would inherit both.
void isolate_thread() {
  std::fesetenv(FE_DFL_ENV);
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int synchronous : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, synchronous);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  pthread_setname_np(pthread_self(), "warpglass");
}

// The lock is held for a few microseconds at a time, which is less than it costs to sleep and be woken.
void lock_eagerly(std::unique_lock<std::mutex>& lock) {
  constexpr int kTries = 200;
  for (int tries = 0; tries < kTries; ++tries) {
    if (lock.try_lock()) return;
    __builtin_ia32_pause();
  }
  lock.lock();
}

}  // namespace

Device::Device(gpus::Gpu gpu, const memory::AddressSpace& memory, Listener& listener, const Options& options)
    : gpu_(std::move(gpu)), memory_(memory), listener_(listener), options_(options), estimate_(gpu_) {
  ++devices;
  if (options_.make_instrument != nullptr) {
    instrument_ = options_.make_instrument(gpu_, options_.ordinal);
    options_.observer = &instrument_->observer();
    options_.timing = instrument_.get();
    options_.threads = 1;
    if (const auto* own = dynamic_cast<const hooks::Schedule*>(instrument_.get())) options_.schedule = own;
  }
  if (options_.make_shortcut != nullptr) shortcut_ = options_.make_shortcut([this] { work_arrived_.notify_all(); });
  if (options_.timing == nullptr) options_.timing = &estimate_;
  if (options_.schedule == nullptr) options_.schedule = &default_schedule_;
  shuffle_ = options_.schedule->seed();
  if (shuffle_ != 0) options_.threads = 1;
  try {
    for (u32 i = 0; i < options_.threads; ++i) threads_.emplace_back([this] { work_or_stop(); });
  } catch (const std::exception&) {
    if (threads_.empty()) throw;  // The host allows no more threads, and any number gives the same results.
  }
}

void Device::shut_down() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    fail();
  }
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

u32 Device::open_channel(const ChannelMemory& layout) {
  const std::scoped_lock lock(mutex_);
  // An observer of several devices tells their channels apart by number.
  static std::atomic<u32> channels = 0;
  const u32 token = ++channels;
  channels_.try_emplace(token, token, layout, memory_, Generation::of(gpu_.sm), options_.observer);
  return token;
}

void Device::close_channel(u32 token) {
  const std::scoped_lock lock(mutex_);
  channels_.erase(token);
  awake_.erase(token);
}

void Device::ring_doorbell(u32 token, hooks::Nanoseconds now) {
  std::unique_lock lock(mutex_, std::defer_lock);
  lock_eagerly(lock);
  if (const auto channel = channels_.find(token); channel != channels_.end() && !failed_) {
    channel->second.ring(next_order_++, now);
    if (busy_.contains(token)) return;  // It advances when its task ends.
    awake_.insert(token);
  }
  has_news_ = true;
  lock.unlock();
  work_arrived_.notify_one();
}

void Device::attach_code(std::shared_ptr<sm::Code> code) {
  const std::scoped_lock lock(mutex_);
  const u64 address = code->address_of(0);
  code_[address] = std::move(code);
}

void Device::detach_code(const sm::Code& code) {
  const std::scoped_lock lock(mutex_);
  code_.erase(code.address_of(0));
}

u32 Device::hand_over(std::shared_ptr<const hooks::StandIn> stand_in) {
  const std::scoped_lock lock(mutex_);
  stand_ins_[++last_stand_in_] = std::move(stand_in);
  return last_stand_in_;
}

bool Device::wait_until(const std::function<bool()>& done) {
  std::unique_lock lock(mutex_);
  const auto own = awaited_.insert(awaited_.end(), &done);
  // A failure shows only when no task is left, as the caller may then free what the tasks use.
  interrupt_.wait(lock, [&] {
    if (failed_ ? tasks_.empty() : done()) return true;
    if (shuffle_ != 0 && !std::exchange(is_awaited_, true)) work_arrived_.notify_all();
    return false;
  });
  awaited_.erase(own);
  return !failed_;
}

void Device::settle(const std::function<u64()>& polls) {
  hurry();
  std::unique_lock lock(mutex_);
  ++settling_;
  u64 polled = polls();
  interrupt_.wait(lock, [&] {
    if (failed_ || tasks_.empty()) return tasks_.empty() && (failed_ || !has_news_);
    const bool all_stall = std::ranges::all_of(tasks_, [](const Running& running) { return running.stalls >= 2; });
    return std::exchange(polled, polls()) != polls() && all_stall && !has_news_;
  });
  --settling_;
}

void Device::hurry() {
  if (options_.schedule->seed() == 0) return;
  const std::scoped_lock lock(mutex_);
  is_hurried_ = true;
  work_arrived_.notify_all();
}

void Device::interrupt_host() {
  const std::scoped_lock lock(mutex_);
  interrupt_.notify_all();
}

void Device::fail() {
  failed_ = true;
  awake_.clear();
  for (const Running& running : tasks_) running.task->abort();
  work_arrived_.notify_all();
  interrupt_.notify_all();
}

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

// The last thread to leave its turn records where the warps are. The command then ends the process, so that the host
// never goes on as if the work were done.
void Device::stand_still(std::unique_lock<std::mutex>& lock) {
  constexpr std::chrono::seconds kPatience{60};
  if (in_turn_ == 0 && !std::exchange(stands_still_, true)) {
    listener_.flush_output();
    records::flush_standard_output();
    for (const Running& running : tasks_) running.task->record_standing();
  }
  lock.unlock();
  std::this_thread::sleep_for(kPatience);
  throw Stop({"the time is up", "this process has outlived the command that was given --timeout", "raise --timeout"});
}

void Device::work() {
  isolate_thread();
  std::unique_lock lock(mutex_);
  while (!stopping_ || !tasks_.empty()) {
    if (!tasks_.empty() && deadline_.has_passed()) stand_still(lock);
    if (is_held_back(lock)) continue;
    try {
      const bool any_released = serve_channels();
      has_news_ = false;
      // Waking the host costs more than a small launch does.
      const auto is_done = [](const auto* done) { return (*done)(); };
      if (settling_ != 0 || (any_released && (shuffle_ != 0 || std::ranges::any_of(awaited_, is_done))))
        interrupt_.notify_all();
      if (any_released && std::exchange(is_awaited_, false)) continue;  // The host says whether it still waits.
    } catch (const Failure& failure) {
      listener_.on_stop(failure.diagnostic());
      fail();
    }
    if (const auto claimed = claim_task(); claimed != tasks_.end()) {
      take_turn(claimed, lock);
    } else if (awake_.empty()) {
      is_hurried_ = false;
      work_arrived_.wait(lock);
    } else {
      work_arrived_.wait_for(lock, kSemaphorePoll);
    }
  }
}

// A host that spins on memory never says that it waits, so patience has an end.
bool Device::is_held_back(std::unique_lock<std::mutex>& lock) {
  constexpr std::chrono::milliseconds kPatience{250};
  if (shuffle_ == 0 || is_awaited_ || is_hurried_ || failed_) return false;
  if (tasks_.empty() && awake_.empty()) {
    work_arrived_.wait(lock);
  } else if (work_arrived_.wait_for(lock, kPatience) == std::cv_status::timeout) {
    is_hurried_ = true;
  }
  return true;
}

std::list<Device::Running>::iterator Device::claim_task() {
  if (shuffle_ != 0 && tasks_.size() > 1) {
    shuffle_ = scramble(shuffle_) | 1;
    tasks_.splice(tasks_.begin(), tasks_, std::next(tasks_.begin(), static_cast<i64>((shuffle_ >> 1) % tasks_.size())));
  }
  return std::ranges::find_if(tasks_, [](const Running& running) { return running.task->claim(); });
}

// Returns whether a semaphore was released. Channels that are left awake are waiting to acquire one.
bool Device::serve_channels() {
  bool any_released = false;
  for (bool again = true; again;) {
    again = false;
    for (auto token = awake_.begin(); token != awake_.end();) {
      Channel& channel = channels_.at(*token);
      const Channel::Halt halt = channel.advance();
      token = std::holds_alternative<Channel::Acquiring>(halt) ? std::next(token) : awake_.erase(token);
      start(channel, halt);
      again = channel.take_released() || again;
    }
    any_released = any_released || again;
  }
  return any_released;
}

void Device::start(Channel& channel, const Channel::Halt& halt) {
  std::unique_ptr<Task> task;
  if (const auto* transfer = std::get_if<Transfer>(&halt)) {
    task = std::make_unique<CopyTask>(*transfer, memory_, channel.id(), options_.observer);
  } else if (const auto* request = std::get_if<Channel::GridLaunch>(&halt)) {
    task = make_grid(channel, *request);
    if (request->qmd.grid.count() > request->qmd.cluster.count()) work_arrived_.notify_all();
  } else if (const auto* call = std::get_if<Channel::StandInCall>(&halt)) {
    task = make_stand_in(channel, call->token);
  } else {
    return;
  }
  if (shortcut_ != nullptr && !std::holds_alternative<Channel::GridLaunch>(halt))
    task = shortcut_->other(std::move(task));
  if (!tasks_.empty()) work_arrived_.notify_one();
  const auto later = std::ranges::find_if(tasks_, [&](const Running& other) { return other.order > channel.order(); });
  tasks_.insert(later, {std::move(task), channel.id(), channel.order()});
  busy_.insert(channel.id());
}

std::unique_ptr<Task> Device::make_grid(const Channel& channel, const Channel::GridLaunch& request) {
  const Qmd& qmd = request.qmd;
  const auto after = code_.upper_bound(qmd.program);
  const std::shared_ptr<sm::Code> code = after == code_.begin() ? nullptr : std::prev(after)->second;
  constexpr u32 kNoCode = 0xffff'ffff;
  const u32 entry = code == nullptr ? kNoCode : code->enter(qmd.program).value_or(kNoCode);
  const u64 user_shared = qmd.shared_bytes - std::min(qmd.shared_bytes, gpu_.reserved_shared_per_block());
  const u32 threads = low_word(std::min<u64>(qmd.block.count(), 0xffff'ffff));
  const u32 blocks_per_sm = gpus::occupancy(gpu_, {threads, qmd.registers, user_shared, qmd.barriers}).blocks_per_sm();
  if (entry == kNoCode || blocks_per_sm == 0 || qmd.cluster.count() == 0 || qmd.cluster.count() > 16 ||
      qmd.grid.count() < qmd.cluster.count()) {
    throw Stop({text("channel {} holds a malformed launch", channel.id()),
                "its QMD names no code, or a grid that does not fit",
                "look for a wild write to pinned memory, or a module that was unloaded while in use"});
  }

  // Clusters recognise their launch by its number, across every device of the process.
  static std::atomic<u64> launches = 0;
  sm::Launch launch{.info = {.id = ++launches,
                             .channel = channel.id(),
                             .kernel = code->function_at(entry).name,
                             .grid = qmd.grid,
                             .block = qmd.block,
                             .cluster = qmd.cluster,
                             .registers = qmd.registers,
                             .shared_bytes = qmd.shared_bytes,
                             .local_bytes = qmd.local_bytes,
                             .barriers = qmd.barriers,
                             .entry = entry,
                             .cubin = code->cubin()},
                    .cluster = qmd.cluster,
                    .code = code.get(),
                    .entry = entry,
                    .shared_bytes = qmd.shared_bytes,
                    .local_bytes = qmd.local_bytes,
                    .texture_pool = request.texture_pool,
                    .memory = &memory_,
                    .to_read = memory::reading_by(options_.ordinal),
                    .to_write = memory::writing_by(options_.ordinal),
                    .services = &listener_,
                    .observer = options_.observer,
                    .schedule = options_.schedule,
                    .group_size = std::clamp(options_.schedule->group_size(qmd.registers), 1U, sm::kMaxWarps),
                    .quantum = std::clamp(options_.schedule->quantum(), 1U, 1U << 24),
                    .is_alone = options_.threads == 1 && devices == 1,
                    .shuffle = shuffle_ == 0 ? 0 : shuffle_ = scramble(shuffle_) | 1,
                    .sm_count = gpu_.sm_count,
                    .warps_per_sm = gpu_.threads_per_sm / sm::kLanes,
                    .clock_mhz = gpu_.sm_clock_mhz,
                    .resident_blocks = u64{blocks_per_sm} * gpu_.sm_count,
                    .start_cycle = channel.time * gpu_.sm_clock_mhz / 1000};
  for (size_t i = 0; i < qmd.banks.size(); ++i) {
    const auto [address, bytes] = qmd.banks[i];
    if (const u8* data = bytes == 0 ? nullptr : memory_.translate_for_reading(address, bytes))
      launch.banks[i] = {data, bytes};
  }
  launch.info.constants = launch.banks[0];
  const auto simulate = [this, code](sm::Launch&& ready) -> std::unique_ptr<Task> {
    return std::make_unique<GridTask>(std::move(ready), code, clusters_, activity_);
  };
  if (shortcut_ != nullptr) return shortcut_->launch({std::move(launch), code, qmd.banks[0].address, simulate});
  return simulate(std::move(launch));
}

std::unique_ptr<Task> Device::make_stand_in(const Channel& channel, u32 token) {
  const auto kept = stand_ins_.extract(token);
  if (kept.empty()) {
    throw Stop({text("channel {} holds a malformed command", channel.id()), "it names no stand-in",
                "look for a wild write to pinned memory, by the host or by a kernel"});
  }
  if (kept.mapped()->parts > 1) work_arrived_.notify_all();
  return std::make_unique<StandInTask>(kept.mapped(), memory_, options_.ordinal, channel.id(), options_.observer);
}

void Device::take_turn(std::list<Running>::iterator running, std::unique_lock<std::mutex>& lock) {
  ++in_turn_;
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
  --in_turn_;
  if (stop) fail();

  if (!running->task->release()) {
    if (turn != Task::Turn::kStalled) return;
    ++running->stalls;
    running->order = next_order_++;
    tasks_.splice(tasks_.end(), tasks_, running);
    return;
  }
  const std::unique_ptr<Task> task = std::move(running->task);
  const u32 token = running->channel;
  tasks_.erase(running);
  busy_.erase(token);
  const auto channel = channels_.find(token);
  const hooks::Nanoseconds end = task->finish(*options_.timing, channel == channels_.end() ? 0 : channel->second.time);
  if (dynamic_cast<const GridTask*>(task.get()) != nullptr) records::count_ended_kernel();
  if (const std::optional<Error> error = task->error(); error && !failed_) {
    listener_.on_error(*error);
    fail();
  }
  if (failed_) return fail();
  channel->second.time = end;
  awake_.insert(token);
  has_news_ = true;
}

}  // namespace wg::device
