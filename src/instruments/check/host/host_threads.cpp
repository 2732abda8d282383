#include "instruments/check/host/host_threads.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <filesystem>

#include "instruments/check/host/host_output.h"

namespace wg::check {

struct HostThread {
  bool is_parent = false;
  std::atomic<u64> signals = 0, exit_number = 0;
};

namespace {

// One sleep only passes time. More are a loop round an atomic flag, whose store cannot be seen.
constexpr u64 kPolling = 2;

// The replacements run on any thread, with any lock held, so they take none, and keep their state in keys.
struct Threads {
  pthread_key_t key{}, waits_key{};
  std::atomic<u64> exits = 0, exits_told = 0;
  // Of threads that queue no work. One of those runs host functions, and so speaks for any stream.
  std::atomic<u64> other_signals = 0;
  std::atomic<bool> misses_signals = false;
};
constinit Threads threads;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

HostThread* own_thread() { return static_cast<HostThread*>(pthread_getspecific(threads.key)); }

// Whoever signals may have joined any thread that has ended.
void note_signal() {
  HostThread* own = own_thread();
  ++(own != nullptr ? own->signals : threads.other_signals);
  threads.exits_told = threads.exits.load();
}

u64 own_waits() { return address_of(pthread_getspecific(threads.waits_key)); }
void note_sleep() { pthread_setspecific(threads.waits_key, pointer_to(own_waits() + 1)); }
void note_wait() { pthread_setspecific(threads.waits_key, pointer_to(kPolling)); }

template <auto kFunction, auto kNote, class Result, class... Parameters>
u64 replacement_of(Result (* /*function*/)(Parameters...)) {
  return reinterpret_cast<u64>(+[](Parameters... arguments) {
    kNote();
    return kFunction(arguments...);
  });
}

// C++'s futures and atomic waits come this way.
i64 signal_by_system_call(i64 number, i64 a, i64 b, i64 c, i64 d, i64 e, i64 f) {
  note_signal();
  return syscall(number, a, b, c, d, e, f);
}

#define WG_REPLACE(function, note) (Redirection{#function, replacement_of<function, note>(function)})

// These runtimes signal with instructions and system calls of their own.
bool has_own_signals() {
  return has_loaded_any_of({"/libgomp", "/libomp", "/libiomp", "/libtbb", "/libpython", "/libjvm"});
}

bool follow_waits(Pointers pointers) {
  const std::array redirections{WG_REPLACE(pthread_join, note_wait), WG_REPLACE(sched_yield, note_wait),
                                WG_REPLACE(nanosleep, note_sleep), WG_REPLACE(usleep, note_sleep)};
  return redirect_imports(redirections, pointers);
}

bool follow_signals() {
  if (has_own_signals() || !follow_waits(Pointers::kChanged)) return false;
  const std::array redirections{WG_REPLACE(pthread_mutex_unlock, note_signal),
                                WG_REPLACE(pthread_rwlock_unlock, note_signal),
                                WG_REPLACE(pthread_spin_unlock, note_signal),
                                WG_REPLACE(pthread_cond_signal, note_signal),
                                WG_REPLACE(pthread_cond_broadcast, note_signal),
                                WG_REPLACE(pthread_cond_wait, note_signal),
                                WG_REPLACE(pthread_cond_timedwait, note_signal),
                                WG_REPLACE(pthread_barrier_wait, note_signal),
                                WG_REPLACE(pthread_create, note_signal),
                                WG_REPLACE(sem_post, note_signal),
                                WG_REPLACE(send, note_signal),
                                WG_REPLACE(eventfd_write, note_signal),
                                Redirection{"syscall", reinterpret_cast<u64>(&signal_by_system_call)}};
  return redirect_imports(redirections, Pointers::kChanged) && follow_output(Pointers::kChanged);
}

u64 signals_of(const HostThread& thread) { return thread.signals + threads.other_signals + writes_so_far(); }

// It is never freed, as work refers to it.
HostThread* add_this_thread(bool is_first) {
  auto* thread = new HostThread{.is_parent = is_first || gettid() == getpid()};
  pthread_setspecific(threads.key, thread);
  return thread;
}

}  // namespace

bool HostMoment::is_untold() const {
  if (thread == nullptr || threads.misses_signals || signals_of(*thread) != signals) return false;
  return thread->exit_number == 0 || thread->exit_number > threads.exits_told;
}

bool HostMoment::is_unknown_to(const HostMoment& later) const {
  if (!is_untold() || later.thread == nullptr || later.thread == thread || later.has_waited) return false;
  return thread->exit_number == 0 || !later.thread->is_parent;
}

HostThreads::HostThreads() {
  const auto note_exit = [](void* thread) { static_cast<HostThread*>(thread)->exit_number = ++threads.exits; };
  threads.misses_signals =
      pthread_key_create(&threads.key, note_exit) != 0 || pthread_key_create(&threads.waits_key, nullptr) != 0;
  if (threads.misses_signals) return;
  add_this_thread(true);
  // A thread that is inside a wait when that is redirected would never be seen to have waited.
  if (!has_own_signals()) follow_waits(Pointers::kKept);
  std::error_code error;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", error))
    older_threads_.insert(task.path().filename());
  older_threads_.erase(std::to_string(gettid()));
}

HostMoment HostThreads::now() {
  if (threads.misses_signals) return {};
  const HostThread* own = own_thread();
  if (own == nullptr) {
    own = add_this_thread(false);
    if (older_threads_.erase(std::to_string(gettid())) != 0) note_wait();
  }
  if (files_followed_ == 0 && own->is_parent) return {};
  if (const u64 files = files_loaded(); files != files_followed_) {
    // A file that has just been loaded may have signalled already.
    if (files_followed_ != 0 || !follow_signals()) threads.misses_signals = true;
    files_followed_ = files;
  }
  return {own, signals_of(*own), own_waits() >= kPolling};
}

}  // namespace wg::check
