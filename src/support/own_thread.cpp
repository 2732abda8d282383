#include "support/own_thread.h"

#include <pthread.h>

#include <cfenv>
#include <csignal>
#include <thread>

namespace wg {

void isolate_thread() {
  std::fesetenv(FE_DFL_ENV);
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int synchronous : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, synchronous);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  pthread_setname_np(pthread_self(), kOwnThreadName);
}

void start_own_thread(std::function<void()> work) {
  std::thread([work = std::move(work)] {
    isolate_thread();
    work();
  }).detach();
}

}  // namespace wg
