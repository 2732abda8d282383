#include "api/entry.h"

#include <pthread.h>

#include <set>
#include <unordered_map>

#include "api/simulator.h"
#include "driver/host.h"
#include "records/spool.h"

namespace wg::api {
namespace {

struct Implementations {
  void *plain, *per_thread;
};

std::unordered_map<std::string_view, Implementations>& registry() {
  static auto* const table = new std::unordered_map<std::string_view, Implementations>;
  return *table;
}

thread_local const Call* current_call = nullptr;

// A child of a process that has used the GPU has none of the device's threads, and on the card no context either.
bool forked_after_use = false;

[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { driver::driver_mutex().lock(); }, [] { driver::driver_mutex().unlock(); },
                   [] {
                     forked_after_use = Simulator::get().is_initialised();
                     driver::driver_mutex().unlock();
                   });

// A program that retries in a loop gets each explanation once.
void explain(const Diagnostic& diagnostic) {
  static auto* const given = new std::set<std::string>;
  if (given->insert(diagnostic.what + diagnostic.cause).second)
    records::append(records::Record::Kind::kNotice, diagnostic);
}

}  // namespace

Registrar::Registrar(std::string_view symbol, void* plain, void* per_thread) noexcept {
  registry()[symbol] = {plain, per_thread};
}

void* find_entry_point(std::string_view symbol) {
  const bool per_thread = symbol.ends_with("_ptsz") || symbol.ends_with("_ptds");
  if (per_thread) symbol.remove_suffix(5);
  const auto found = registry().find(symbol);
  return found == registry().end() ? nullptr : per_thread ? found->second.per_thread : found->second.plain;
}

Call::Call(Api of_api, bool per_thread, const void* from) : api(of_api), per_thread_stream(per_thread), caller(from) {
  driver::driver_mutex().lock();
  current_call = this;
}

Call::~Call() {
  this_thread().context_in_use.reset();
  current_call = nullptr;
  driver::driver_mutex().unlock();
}

const Call& Call::current() { return *current_call; }

driver::Status Call::refusal() {
  if (forked_after_use) return cudaErrorInitializationError;
  return driver::HostFunctions::is_running_on_this_thread() ? cudaErrorNotPermitted : cudaSuccess;
}

driver::Status Call::handle_exception() noexcept {
  try {
    throw;
  } catch (const driver::Error& error) {
    if (error.explanation()) explain(*error.explanation());
    return error.status();
  } catch (const Failure& failure) {
    records::stop_process(failure.diagnostic());
  } catch (const std::bad_alloc&) {
    return cudaErrorMemoryAllocation;
  } catch (const std::exception& error) {
    records::stop_process({"the simulator failed", error.what(),
                           "check the host's limits on threads and memory, or report this as a bug"});
  }
}

void Call::note_result(Api api, driver::Status status) {
  if (api == Api::kRuntime && status != cudaErrorNotReady) this_thread().last_error = status;
}

}  // namespace wg::api
