#include "instruments/check/host/fault_guard.h"

#include <unistd.h>

namespace wg::check {
namespace {

FaultGuard* living = nullptr;

}  // namespace

FaultGuard::FaultGuard() : thread_(gettid()) {
  living = this;
  struct sigaction ours {};
  ours.sa_sigaction = on_fault;
  ours.sa_flags = SA_SIGINFO | SA_NODEFER;  // The jump out of the handler restores no mask.
  sigaction(SIGSEGV, &ours, &before_);
}

FaultGuard::~FaultGuard() { sigaction(SIGSEGV, &before_, nullptr); }

void FaultGuard::on_fault(int /*signal*/, siginfo_t* information, void* /*context*/) {
  if (gettid() != living->thread_ || living->is_reading_ == 0) {
    sigaction(SIGSEGV, &living->before_, nullptr);  // The instruction faults again.
    return;
  }
  living->is_reading_ = 0;
  living->fault_ = address_of(information->si_addr);
  siglongjmp(living->way_back_, 1);
}

}  // namespace wg::check
