#include "code/listing/demangler.h"

#include <sys/time.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>

#include "support/bits.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace wg::listing {
namespace {

constexpr size_t kLongest = 64 * kKiB;
constexpr suseconds_t kMostMicroseconds = 20'000;
constexpr int kMostTimeouts = 25;

// libiberty's callback interface keeps all its state on the stack, so it is safe to jump out of.
struct {
  std::array<char, kLongest> letters;
  size_t size = 0;
  int timeouts = 0;
  sigjmp_buf give_up;
} state;

void append(const char* piece, size_t size, void* /*context*/) {
  if (size > kLongest - state.size) siglongjmp(state.give_up, 1);
  std::copy_n(piece, size, state.letters.data() + state.size);
  state.size += size;
}

// It searches a pack expansion without printing, so a limit on the output is not enough. 0 clears the alarm.
void set_alarm(suseconds_t microseconds) {
  struct sigaction action {};
  action.sa_flags = SA_NODEFER;
  action.sa_handler = [](int /*signal*/) {
    ++state.timeouts;
    siglongjmp(state.give_up, 1);
  };
  [[maybe_unused]] static const int installed = sigaction(SIGVTALRM, &action, nullptr);
  const itimerval alarm{.it_value = {.tv_usec = microseconds}};
  setitimer(ITIMER_VIRTUAL, &alarm, nullptr);
}

bool run_demangler(const char* symbol, int options) {
  state.size = 0;
  if (sigsetjmp(state.give_up, 0) != 0) {
    set_alarm(0);
    return false;
  }
  set_alarm(kMostMicroseconds);
  const bool succeeded = cplus_demangle_v3_callback(symbol, options, append, nullptr) != 0;
  set_alarm(0);
  return succeeded;
}

// libiberty leaves a symbol of more than 1,024 letters alone, and CUTLASS makes longer ones. It takes stack for each
// letter, and for each pair of a template (I) and a reference (R, O).
bool fits_the_stack(const std::string& symbol) {
  const auto count = [&](char letter) { return std::ranges::count(symbol, letter); };
  return symbol.size() <= 8 * kKiB && count('I') * (count('R') + count('O')) <= 32768;
}

}  // namespace

std::string demangle(const std::string& symbol, Parameters parameters) {
  // With -rdc=true, a static kernel's symbol is "__nv_static_" and the file's identity, then the C++ symbol.
  const size_t start = symbol.starts_with("__nv_static_") ? symbol.find("_Z") : 0;
  if (start == std::string::npos || symbol.compare(start, 2, "_Z") != 0) return symbol;
  // After many timeouts, only symbols with too few back-references (S) to be slow are tried.
  if (state.timeouts >= kMostTimeouts && std::ranges::count(symbol, 'S') > 10) return symbol;
  const int options = DMGL_ANSI | (parameters == Parameters::kKeep ? DMGL_PARAMS : 0) |
                      (fits_the_stack(symbol) ? DMGL_NO_RECURSE_LIMIT : 0);
  return run_demangler(&symbol[start], options) ? std::string(state.letters.data(), state.size) : symbol;
}

}  // namespace wg::listing
