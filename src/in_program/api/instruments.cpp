#include "in_program/api/instruments.h"

#include <ctime>

#include "in_program/api/submissions.h"
#include "instruments/perf/profiler.h"
#include "instruments/trace/host_tracer.h"
#include "instruments/trace/narrator.h"
#include "instruments/trace/nvtx.h"
#include "instruments/trace/tracer.h"
#include "records/settings.h"

namespace wg::api {
namespace {

using hooks::Nanoseconds;

[[maybe_unused]] const bool kObservesHost = [] {
  const std::optional<std::string> command = environment(records::kInstrumentVariable);
  if (command == "trace" || command == "explain") driver::host_observer = &trace::host_tracer();
  return true;
}();

struct EntryPoints {
  std::mutex mutex;
  std::map<const void*, std::string> names;
};

EntryPoints& entry_points() {
  static EntryPoints& instance = *new EntryPoints;
  return instance;
}

// The thread's own processor time, which neither the simulator's threads nor other processes add to.
Nanoseconds thread_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<Nanoseconds>(now.tv_sec) * 1'000'000'000 + static_cast<Nanoseconds>(now.tv_nsec);
}

// What a thread did before its first call is left out, as that holds our own start-up.
thread_local Nanoseconds left_us_at = 0;

Nanoseconds add_computation() {
  const Nanoseconds computed = left_us_at == 0 ? 0 : thread_time() - left_us_at;
  driver::host_clock::spend(computed);
  driver::host_observer->computed(driver::host_clock::now() - computed, driver::host_clock::now());
  return driver::host_clock::now();
}

Nanoseconds now_for_nvtx() {
  add_computation();
  left_us_at = thread_time();
  return driver::host_clock::now();
}

}  // namespace

device::MakeInstrument chosen_instrument() {
  const std::optional<std::string> command = environment(records::kInstrumentVariable);
  if (command == "compare") return capture_submissions();
  return command == "profile"   ? perf::make_profiler
         : command == "trace"   ? trace::make_tracer
         : command == "explain" ? trace::make_narrator
                                : nullptr;
}

void* named(std::string_view symbol, void* entry_point) {
  const std::scoped_lock lock(entry_points().mutex);
  entry_points().names.try_emplace(entry_point, symbol);
  return entry_point;
}

// The entry point is the last that starts at or before the address.
std::string_view entry_point_name(const void* inside) {
  const std::scoped_lock lock(entry_points().mutex);
  const auto after = entry_points().names.upper_bound(inside);
  if (after == entry_points().names.begin()) return {};
  return std::prev(after)->second;
}

void ObservedCall::start() noexcept { driver::host_observer->call_started(add_computation()); }

void ObservedCall::end() const noexcept {
  const std::string_view name = entry_point_name(inside_);
  if (!name.empty()) driver::host_observer->call_ended(name, driver::host_clock::now());
  left_us_at = thread_time();
}

}  // namespace wg::api

// NVTX's headers load the library that NVTX_INJECTION64_PATH names, and call this.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(wg::trace::NvtxExportTables tables) {
  return wg::driver::host_observer != nullptr && wg::trace::attach_to_nvtx(tables, wg::api::now_for_nvtx) ? 1 : 0;
}
