#include "in_program/api/entry.h"

#include <pthread.h>

#include <unordered_map>

#include "in_program/api/checkpoint.h"
#include "in_program/api/entry_names.h"
#include "in_program/api/failed_calls.h"
#include "in_program/api/host_time.h"
#include "in_program/api/simulator.h"
#include "machine/driver/host.h"
#include "records/spool.h"

namespace wg::api {
namespace {

struct Implementation {
  void *plain = nullptr, *per_thread = nullptr, *body = nullptr;
  const char* same_as = nullptr;
};

std::unordered_map<std::string_view, Implementation>& registry() {
  static auto* const table = new std::unordered_map<std::string_view, Implementation>;
  return *table;
}

const Implementation* look_up(std::string_view symbol) {
  const auto found = registry().find(symbol);
  if (found == registry().end()) return nullptr;
  return found->second.same_as != nullptr ? look_up(found->second.same_as) : &found->second;
}

thread_local const Call* current_call = nullptr;
thread_local const void* current_entry_point = nullptr;  // Or an address in it.

// A child of a process that has used the GPU has none of the device's threads, and on the card no context either.
bool forked_after_use = false;

[[maybe_unused]] const int kForkHandlers = pthread_atfork(
    [] {
      driver::driver_mutex().lock();
      if (!forked_after_use && simulator().is_initialised()) instruments().tell(&hooks::DriverWatcher::forking);
    },
    [] { driver::driver_mutex().unlock(); },
    [] {
      forked_after_use = Simulator::get().is_initialised();
      if (forked_after_use) call_observer = nullptr;  // A device's thread may have held one of its locks.
      driver::driver_mutex().unlock();
    });

void settle_devices() {
  const driver::Unlocked unlocked;
  for (const std::shared_ptr<driver::Context>& context : this_thread().contexts_in_use) context->device().settle();
}

// The codes from 5 to 99 are the runtime's own.
driver::Status for_driver_api(driver::Status status) {
  if (status == cudaErrorInvalidDeviceFunction) return cudaErrorInvalidResourceHandle;
  return status > cudaErrorCudartUnloading && status < cudaErrorNoDevice ? cudaErrorInvalidValue : status;
}

template <u32 kMajor>
void refuse_runtime() {
  const gpus::DriverRelease release = chosen_driver().value_or(gpus::DriverRelease::standard());
  throw driver::Error(
      cudaErrorInsufficientDriver,
      Diagnostic{text("driver {} is too old for {}", release.branch, file_holding(Call::current().caller).string()),
                 text("it uses the runtime of CUDA {}, and that driver knows CUDA up to {}", kMajor,
                      gpus::cuda_version_text(release.cuda)),
                 text("build it with an older toolkit, or use driver {} or later",
                      gpus::DriverRelease::branch_for_runtime(kMajor))});
}

}  // namespace

Registrar::Registrar(std::string_view symbol, void* plain, void* per_thread, void* body) noexcept {
  registry()[symbol] = {plain, per_thread, body};
}

Registrar::Registrar(std::string_view symbol, const char* same_as) noexcept {
  registry()[symbol] = {.same_as = same_as};
}

void* Registrar::body_of(std::string_view symbol) { return registry().at(symbol).body; }

void* find_entry_point(std::string_view symbol) {
  const size_t slash = std::min(symbol.find('/'), symbol.size());
  const u32 major = slash == symbol.size() ? 13 : low_word(parse_unsigned(symbol.substr(slash + 1)).value_or(0));
  symbol = symbol.substr(0, slash);
  const bool per_thread = symbol.ends_with("_ptsz") || symbol.ends_with("_ptds");
  if (per_thread) symbol.remove_suffix(5);

  // A symbol means what it does in the next release, unless it is registered for its own.
  std::string versioned;
  for (u32 release = major; release < 13 && !registry().contains(versioned); ++release)
    versioned = text("{}/{}", symbol, release);
  const Implementation* found = look_up(registry().contains(versioned) ? versioned : symbol);
  if (found == nullptr) return nullptr;

  const bool needs_driver = found->body != nullptr && (symbol.starts_with("cuda") || symbol.starts_with("__cuda")) &&
                            !symbol.ends_with("GetVersion");
  if (const auto& release = chosen_driver(); needs_driver && release && !release->takes_runtime(major)) {
    return reinterpret_cast<void*>(major == 13 ? Guarded<refuse_runtime<13>>::enter<Api::kRuntime, false>
                                               : Guarded<refuse_runtime<12>>::enter<Api::kRuntime, false>);
  }
  return named(symbol, per_thread ? found->per_thread : found->plain);
}

Call::Call(Api of_api, bool per_thread, const void* from) : api(of_api), per_thread_stream(per_thread), caller(from) {
  driver::driver_mutex().lock();
  current_call = this;
}

Call::~Call() {
  this_thread().contexts_in_use.clear();
  current_call = nullptr;
  current_entry_point = nullptr;
  driver::driver_mutex().unlock();
}

driver::Status Call::make(Api api, bool per_thread_stream, const void* caller, void (*body)(const void*),
                          const void* arguments, const void* entry_point, PackArguments pack) noexcept {
  const void* inside = entry_point != nullptr ? entry_point : __builtin_return_address(0);
  const auto returned = [&](driver::Status status) {
    if (api == Api::kRuntime && status != cudaSuccess && status != cudaErrorNotReady) this_thread().last_error = status;
    return api == Api::kDriver ? for_driver_api(status) : status;
  };
  if (const driver::Status refused = api == Api::kNvml ? cudaSuccess : refusal(); refused != cudaSuccess) {
    record_failure(api, entry_point_name(inside), refused, std::nullopt);
    return returned(refused);
  }
  return observed({inside, per_thread_stream, arguments, pack}, [&] {
    driver::Status status = cudaSuccess;
    const TimedCall timed(inside);
    const Call call(api, per_thread_stream, caller);
    current_entry_point = inside;
    try {
      body(arguments);
    } catch (...) {
      status = handle_exception();
      note_failure(status);
    }
    if (instruments().needs().settled_calls) settle_devices();
    return returned(status);
  });
}

const Call& Call::current() { return *current_call; }

driver::Status Call::refusal() {
  if (forked_after_use) return cudaErrorInitializationError;
  return driver::HostFunctions::is_running_on_this_thread() ? cudaErrorNotPermitted : cudaSuccess;
}

driver::Status Call::handle_exception() noexcept {
  const std::string_view name = entry_point_name(current_entry_point);
  try {
    throw;
  } catch (const driver::Error& error) {
    const Api api = current_call != nullptr ? current_call->api : Api::kRuntime;
    const driver::Status code = api == Api::kDriver ? for_driver_api(error.status()) : error.status();
    record_failure(api, name, code, error.explanation());
    return error.status();
  } catch (const Failure& failure) {
    records::stop_process(failure.diagnostic(), name);
  } catch (const std::bad_alloc&) {
    return cudaErrorMemoryAllocation;
  } catch (const std::exception& error) {
    records::stop_process({"the simulator failed", error.what(),
                           "check the host's limits on threads and memory, or report this as a bug"});
  }
}

}  // namespace wg::api
