#include "in_program/inject/auditor/share_faults.h"

#include <unistd.h>

#include <cerrno>

#include "in_program/inject/auditor/c_library.h"
#include "records/fault_watcher.h"

namespace wg::inject {
namespace {

using Action = struct sigaction;

// Of the program's C library: what its `sigaction` calls once it has checked the signal, and its errno.
int (*set_action)(int, const Action*, Action*) = nullptr;
int* (*program_errno)() = nullptr;

// Until there is a watcher, and in any child of its process, the program's action is the real one.
void (*watcher)(int, siginfo_t*, void*) = nullptr;
pid_t watched_process = 0;
Action programs_action{};

bool has_handler(const Action& action) { return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN; }

void on_fault(int signal, siginfo_t* information, void* context);

// The kernel treats our handler as the program has asked it to treat its own.
void install() {
  Action ours = programs_action;
  ours.sa_sigaction = on_fault;
  ours.sa_flags = static_cast<int>((static_cast<u32>(ours.sa_flags) | SA_SIGINFO) & ~SA_RESETHAND);
  set_action(SIGSEGV, &ours, nullptr);
}

void on_fault(int signal, siginfo_t* information, void* context) {
  const bool was_sent = information->si_code <= 0;
  if (!was_sent && getpid() == watched_process) watcher(signal, information, context);
  const Action action = programs_action;
  if (has_handler(action)) {
    if ((static_cast<u32>(action.sa_flags) & SA_RESETHAND) != 0) programs_action.sa_handler = SIG_DFL;
    return (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(signal, information, context)
                                               : action.sa_handler(signal);
  }
  if (was_sent && action.sa_handler == SIG_IGN) return;
  // The instruction faults again, and that ends the process.
  const Action fatal{};
  set_action(SIGSEGV, &fatal, nullptr);
  if (was_sent) std::ignore = raise(SIGSEGV);
}

int shared_sigaction(int signal, const Action* wanted, Action* before) {
  if (signal == records::kWatchFaults) {
    if (watcher == nullptr) set_action(SIGSEGV, nullptr, &programs_action);
    watcher = wanted->sa_sigaction;
    watched_process = getpid();
    install();
    return 0;
  }
  // The library keeps the first two real-time signals for its threads.
  if (signal <= 0 || signal >= NSIG || signal == __SIGRTMIN || signal == __SIGRTMIN + 1) {
    *program_errno() = EINVAL;
    return -1;
  }
  if (signal != SIGSEGV || watcher == nullptr) return set_action(signal, wanted, before);

  Action present{};
  set_action(SIGSEGV, nullptr, &present);
  if (present.sa_sigaction == on_fault) present = programs_action;
  // The child of a vfork has its parent's variables.
  if (wanted != nullptr && getpid() != watched_process) {
    set_action(SIGSEGV, wanted, nullptr);
  } else if (wanted != nullptr) {
    programs_action = *wanted;
    install();
  }
  if (before != nullptr) *before = present;
  return 0;
}

}  // namespace

void share_faults(const LoadedFile& c_library) {
  const u64 inner = address_in(c_library, "__libc_sigaction"),
            errno_location = address_in(c_library, "__errno_location");
  if (set_action != nullptr || inner == 0 || errno_location == 0) return;
  set_action = reinterpret_cast<decltype(set_action)>(pointer_to(inner));
  program_errno = reinterpret_cast<decltype(program_errno)>(pointer_to(errno_location));
  replace(c_library, "sigaction", reinterpret_cast<u64>(shared_sigaction));
}

}  // namespace wg::inject
