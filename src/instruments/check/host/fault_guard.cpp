#include "instruments/check/host/fault_guard.h"

#include <ucontext.h>
#include <unistd.h>

namespace wg::check {
namespace {

FaultGuard* living = nullptr;

}  // namespace

FaultGuard::FaultGuard() : thread_(gettid()) {
  living = this;
  struct sigaction ours {};
  ours.sa_sigaction = on_fault;
  ours.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &ours, &before_);
}

FaultGuard::~FaultGuard() { sigaction(SIGSEGV, &before_, nullptr); }

void FaultGuard::on_fault(int /*signal*/, siginfo_t* information, void* context) {
  if (gettid() != living->thread_ || living->is_reading_ == 0) {
    sigaction(SIGSEGV, &living->before_, nullptr);  // The instruction faults again.
    return;
  }
  living->is_reading_ = 0;
  living->fault_ = address_of(information->si_addr);
  // The jump restores no mask, as saving one would cost each read a system call.
  pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
  siglongjmp(living->way_back_, 1);
}

}  // namespace wg::check
