// This is linked into libraries that have no C++ runtime.
#include "in_program/inject/forward.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <span>

#include "records/alarm.h"

namespace {

using EntryPoint = void* (*)(const char*);

// As records::stop_process, which is in the core.
[[noreturn]] void stop(const char* what, const char* cause, const char* remedy) {
  const auto* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  if (!wg::records::raise_alarm(std::getenv(wg::records::kAlarmVariable), {"stop", what, cause, remedy, program}))
    dprintf(STDERR_FILENO, "warpglass: %s\n  cause:  %s\n  remedy: %s\n", what, cause, remedy);
  _exit(125);
}

// Such a program has no loader to audit it, but finds our libcuda on LD_LIBRARY_PATH.
bool is_statically_linked() {
  const auto* first = reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR));  // NOLINT(performance-no-int-to-ptr)
  for (const ElfW(Phdr) & segment : std::span(first, getauxval(AT_PHNUM))) {
    if (segment.p_type == PT_INTERP) return false;
  }
  return true;
}

// The core lies beside this library. It belongs in the program's namespace, which an auditor is not in.
EntryPoint load_core() {
  if (is_statically_linked()) {
    stop("a statically linked executable cannot be simulated", "warpglass enters a process through the dynamic loader",
         "link it without -static; the static CUDA runtime, which is nvcc's default, is fine");
  }
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(load_core), &self);
  const char* slash = std::strrchr(self.dli_fname, '/');
  std::array<char, PATH_MAX> path{};
  const int folder_length = slash == nullptr ? 0 : static_cast<int>(slash + 1 - self.dli_fname);
  static_cast<void>(std::snprintf(path.data(), path.size(), "%.*slibwarpglass-core.so", folder_length, self.dli_fname));
  void* core = dlmopen(LM_ID_BASE, path.data(), RTLD_NOW | RTLD_LOCAL);
  void* entry_point = core == nullptr ? nullptr : dlsym(core, "warpglass_entry_point");
  if (entry_point == nullptr) {
    const char* problem = dlerror();
    stop("cannot load its core library", problem != nullptr ? problem : path.data(),
         "reinstall warpglass, where the user that the program runs as can read it");
  }
  return reinterpret_cast<EntryPoint>(entry_point);
}

// In the loader's order: the global scope, then the libraries that the importer needs.
void* defined_elsewhere(const wg::inject::Slot& slot) {
  if (slot.importer == nullptr) return nullptr;
  for (const char* scope : {"", slot.importer}) {
    void* file = dlmopen(LM_ID_BASE, scope, RTLD_LAZY | RTLD_NOLOAD);
    if (file == nullptr) continue;
    void* function = dlsym(file, slot.symbol);
    dlclose(file);
    if (function != nullptr) return function;
  }
  return nullptr;
}

}  // namespace

// Threads that race here store the same value.
extern "C" __attribute__((used)) void warpglass_fill_slot(wg::inject::Slot* slot) {
  void* function = defined_elsewhere(*slot);
  if (function == nullptr) function = load_core()(slot->symbol);
  __atomic_store_n(&slot->target, reinterpret_cast<void (*)()>(function), __ATOMIC_RELEASE);
}

// Every register that can hold an argument is kept. rax counts a variadic call's floating-point arguments.
asm(R"(
  .text
  .globl warpglass_resolve
  .hidden warpglass_resolve
  .type warpglass_resolve, @function
warpglass_resolve:
  .cfi_startproc
  .irp saved, rdi, rsi, rdx, rcx, r8, r9, rax, r11
  push %\saved
  .cfi_adjust_cfa_offset 8
  .endr
  sub $136, %rsp
  .cfi_adjust_cfa_offset 136
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movups %xmm\n, 16 * \n(%rsp)
  .endr
  mov %r11, %rdi
  call warpglass_fill_slot
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movups 16 * \n(%rsp), %xmm\n
  .endr
  add $136, %rsp
  .cfi_adjust_cfa_offset -136
  .irp saved, r11, rax, r9, r8, rcx, rdx, rsi, rdi
  pop %\saved
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *(%r11)
  .cfi_endproc
  .size warpglass_resolve, . - warpglass_resolve
)");
