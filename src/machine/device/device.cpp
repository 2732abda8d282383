#include "machine/device/device.h"

#include <atomic>

namespace wg::device {
namespace {

std::atomic<u32> devices = 0;  // That the process has made.

}  // namespace

Device::Device(gpus::Gpu gpu, const memory::AddressSpace& memory, Listener& listener,
               const hooks::Instruments& instruments, const Options& options)
    : gpu_(std::move(gpu)),
      memory_(memory),
      listener_(listener),
      instruments_(instruments),
      options_(options),
      watchers_(instruments.watch_device(gpu_, options.ordinal)),
      estimate_(gpu_) {
  ++devices;
  for (const auto& watcher : watchers_) {
    if (timing_ == &estimate_ && watcher->timing() != nullptr) timing_ = watcher->timing();
  }
  if (options_.make_launch_cache != nullptr)
    launch_cache_ = options_.make_launch_cache([this] { work_arrived_.notify_all(); });
  if (instruments.needs().schedule != nullptr) options_.schedule = instruments.needs().schedule;
  if (options_.schedule == nullptr) options_.schedule = &default_schedule_;
  shuffle_ = options_.schedule->seed();
  if (is_shuffled()) options_.threads = 1;
  try {
    for (u32 i = 0; i < options_.threads; ++i) threads_.emplace_back([this] { work_or_stop(); });
  } catch (const std::exception&) {
    if (threads_.empty()) throw;  // The host allows no more threads, and any number gives the same results.
  }
}

bool Device::is_only_device() { return devices == 1; }

// The lock is held for a few microseconds at a time, which is less than it costs to sleep and be woken.
void Device::lock_eagerly(Lock& lock) {
  constexpr int kTries = 200;
  for (int tries = 0; tries < kTries; ++tries) {
    if (lock.try_lock()) return;
    __builtin_ia32_pause();
  }
  lock.lock();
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
  // An instrument on several devices tells their channels apart by number.
  static std::atomic<u32> channels = 0;
  const u32 token = ++channels;
  channels_.try_emplace(token, token, layout, memory_, Generation::of(gpu_.sm), watchers_);
  return token;
}

void Device::close_channel(u32 token) {
  Lock lock(mutex_);
  // An aborted task still tells its channel's watchers of its end.
  interrupt_.wait(lock, [&] { return !busy_.contains(token); });
  late_doorbells_.close(next_order_);
  channels_.erase(token);
  awake_.erase(token);
}

SharedWatchers Device::watch_launch(const hooks::Operation& operation, const hooks::LaunchFacts& facts) const {
  Watchers wanting;
  for (const auto& device : watchers_) {
    if (auto watcher = device->watch_launch(operation, facts)) wanting.of_launch.push_back(std::move(watcher));
  }
  return wanting.of_launch.empty() ? nullptr : std::make_shared<Watchers>(std::move(wanting));
}

SharedWatchers Device::watch_transfer(const hooks::Operation& operation) const {
  Watchers wanting;
  for (const auto& device : watchers_) {
    if (auto watcher = device->watch_transfer(operation)) wanting.of_transfer.push_back(std::move(watcher));
  }
  return wanting.of_transfer.empty() ? nullptr : std::make_shared<Watchers>(std::move(wanting));
}

void Device::ring_doorbell(u32 token, hooks::Nanoseconds now, Escort escort) {
  escort.is_timed = times_submissions_;
  if (late_doorbells_.leave(token, now, escort)) return;
  std::unique_lock lock(mutex_, std::defer_lock);
  lock_eagerly(lock);
  late_doorbells_.close(next_order_);
  if (const auto found = channels_.find(token); found != channels_.end() && !failed_) {
    Channel& channel = found->second;
    channel.ring({channel.read_put(), next_order_++, now, std::move(escort)});
    if (busy_.contains(token)) return late_doorbells_.open(channel);  // It advances when its task ends.
    awake_.insert(token);
  }
  has_news_ = true;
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

void Device::load_code(const std::shared_ptr<sm::Code>& code, u64 address) {
  if (code->try_to_enter(address)) return;
  const std::scoped_lock lock(mutex_);
  late_doorbells_.close(next_order_);
  if (!failed_) awaited_code_.add({code, address, next_order_});
}

void Device::hurry_awaited_code() {
  awaited_code_.hurry();
  if (awaited_code_.needs_thread()) work_arrived_.notify_all();
}

u32 Device::hand_over(std::shared_ptr<const hooks::StandIn> stand_in) {
  std::unique_ptr<hooks::Exchange> exchange = stand_in->make_exchange ? stand_in->make_exchange() : nullptr;
  const std::scoped_lock lock(mutex_);
  stand_ins_[++last_stand_in_] = {std::move(stand_in), std::move(exchange)};
  return last_stand_in_;
}

bool Device::wait_until(const std::function<bool()>& done) {
  std::unique_lock lock(mutex_);
  const auto own = awaited_.insert(awaited_.end(), &done);
  hurry_awaited_code();
  while (failed_ ? !tasks_.empty() : !done()) {
    if (is_shuffled() && !is_awaited_) {
      is_awaited_ = true;
      work_arrived_.notify_all();
    }
    interrupt_.wait(lock);
  }
  awaited_.erase(own);
  return !failed_;
}

bool Device::has_only_parked_tasks() const {
  return std::ranges::all_of(tasks_, [](const Running& running) { return running.task->is_parked(); });
}

// A task that is merely slow stalls too. One that waits has also polled since the last look, whose count is `polled`.
bool Device::has_settled(u64& polled) const {
  if (failed_) return tasks_.empty();
  if (!awaited_code_.is_empty()) return false;
  if (has_only_parked_tasks()) return !has_news_;

  const u64 polls = instruments_.polls();
  const bool has_polled = polls != polled;
  polled = polls;
  // A task's first stall may have come before its last change.
  const bool all_stall = std::ranges::all_of(
      tasks_, [](const Running& running) { return running.stalls >= 2 || running.task->is_parked(); });
  return has_polled && all_stall && !has_news_;
}

void Device::settle() {
  hurry();
  Lock lock(mutex_);
  ++settling_;
  u64 polled = instruments_.polls();
  interrupt_.wait(lock, [&] { return has_settled(polled); });
  --settling_;
}

bool Device::is_blocked() {
  const std::scoped_lock lock(mutex_);
  const auto waits_for_program = [&](u32 token) { return channels_.at(token).awaits_program(); };
  return !has_news_ && awaited_code_.is_empty() && has_only_parked_tasks() &&
         std::ranges::none_of(awake_, waits_for_program);
}

// The threads that stood back go on when the lock is free.
std::unique_lock<std::mutex> Device::pause() {
  Lock lock(mutex_);
  ++pausing_;
  interrupt_.wait(lock, [&] { return turns_ == 0; });
  --pausing_;
  work_arrived_.notify_all();
  return lock;
}

void Device::hurry() {
  if (!is_shuffled() && awaited_code_.is_empty()) return;
  const std::scoped_lock lock(mutex_);
  hurry_awaited_code();
  if (!is_shuffled()) return;
  is_hurried_ = true;
  work_arrived_.notify_all();
}

void Device::interrupt_host() {
  const std::scoped_lock lock(mutex_);
  interrupt_.notify_all();
}

void Device::fail() {
  failed_ = true;
  late_doorbells_.close(next_order_);
  awake_.clear();
  awaited_code_.abandon();
  for (const Running& running : tasks_) running.task->abort();
  work_arrived_.notify_all();
  interrupt_.notify_all();
}

}  // namespace wg::device
