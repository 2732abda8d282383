#include "in_program/api/host_faults.h"

#include <ucontext.h>

#include <thread>

#include "in_program/api/simulator.h"
#include "machine/driver/host.h"
#include "records/fault_watcher.h"
#include "records/spool.h"

namespace wg::api {
namespace {

using records::Record;

constexpr u64 kMostNoted = 128;

struct AllocatingCall {
  u64 id = 0;
  records::RawStack stack;
};

// These need the driver's lock, but for the first, which is set before any fault is watched.
driver::Memory* watched_memory = nullptr;
std::vector<AllocatingCall>& allocating_calls() {
  static auto* const calls = new std::vector<AllocatingCall>;
  return *calls;
}

// It may be this very thread that has the lock.
std::unique_lock<std::mutex> lock_if_possible() {
  std::unique_lock lock(driver::driver_mutex(), std::defer_lock);
  for (int tries = 0; tries < 100 && !lock.try_lock(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return lock;
}

void explain(u64 address, bool writes, const records::RawStack& stack) {
  const std::unique_lock<std::mutex> lock = lock_if_possible();
  const driver::Allocation* found = lock.owns_lock() ? watched_memory->find(address) : nullptr;
  const std::string_view verb = writes ? "writes" : "reads";
  Record record{
      .diagnostic = {text("the host {} device memory at {:#x}", verb, address), "only GPUs can reach that memory",
                     "copy it with cudaMemcpy, or allocate it with cudaMallocManaged or cudaMallocHost; an MPI that is "
                     "not CUDA-aware needs a buffer on the host too"},
      .places = {{text("the host {} it", verb), records::frames_of(stack)}}};
  if (found != nullptr) {
    record.diagnostic.cause = text("that is byte {} of an allocation of {} bytes on GPU {}, which only GPUs can reach",
                                   address - found->address, found->size, found->location.device);
    const auto call = std::ranges::find(allocating_calls(), found->id, &AllocatingCall::id);
    if (call != allocating_calls().end())
      record.places.push_back({"it was allocated", records::frames_of(call->stack)});
  }
  records::append(std::move(record));
}

// The program's handler may have a stack of a few KiB, on which this runs too. So a thread does most of the work.
void on_fault(int /*signal*/, siginfo_t* information, void* context) {
  const u64 address = address_of(information->si_addr);
  const memory::AddressSpace& space = watched_memory->space();
  if (!space.contains(address) || space.rights(address, 1) == 0 || space.is_on_host(address)) return;
  static std::atomic_flag has_explained;
  if (has_explained.test_and_set()) return;

  constexpr greg_t kWriteFault = 2;
  const auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const records::RawStack stack = records::this_stack(static_cast<u64>(registers[REG_RIP]));
  std::thread(explain, address, (registers[REG_ERR] & kWriteFault) != 0, std::cref(stack)).join();
}

}  // namespace

void watch_host_faults() {
  watched_memory = &simulator().memory();
  struct sigaction action {};
  action.sa_sigaction = on_fault;
  sigaction(records::kWatchFaults, &action, nullptr);
}

void note_allocating_call(u64 address) {
  if (allocating_calls().size() < kMostNoted)
    allocating_calls().push_back({watched_memory->find(address)->id, records::this_stack()});
}

}  // namespace wg::api
