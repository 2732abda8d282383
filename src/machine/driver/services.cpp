#include "machine/driver/services.h"

#include <cstdio>

#include "records/spool.h"

namespace wg::driver {
namespace {

using FaultKind = sm::Fault::Kind;

constexpr u64 kHeapAlignment = 16;

struct Verdict {
  Status status;
  std::string_view what, remedy;
};

Verdict verdict_on(FaultKind kind) {
  constexpr std::string_view kCheckPointers = "check the pointers passed to the kernel, and its index arithmetic";
  switch (kind) {
    case FaultKind::kIllegalAddress: return {cudaErrorIllegalAddress, "illegal address", kCheckPointers};
    case FaultKind::kMisalignedAddress:
      return {cudaErrorMisalignedAddress, "misaligned address",
              "align the pointer to the size of the type that it is read as"};
    case FaultKind::kInvalidAddressSpace: return {cudaErrorInvalidAddressSpace, "wrong kind of memory", kCheckPointers};
    case FaultKind::kIllegalInstruction:
      return {cudaErrorIllegalInstruction, "illegal instruction", "check the instruction's arguments"};
    case FaultKind::kInvalidPc:
      return {cudaErrorInvalidPc, "wild jump", "check the kernel's function pointers and virtual calls"};
    case FaultKind::kTrap: return {cudaErrorLaunchFailure, "trap", "find out why the kernel gets there"};
    case FaultKind::kAssertion: return {cudaErrorAssert, "failed assertion", "find out why the condition is false"};
    case FaultKind::kTensorMemory:
      return {cudaErrorIllegalInstruction, "misuse of tensor memory",
              "allocate enough columns with tcgen05.alloc, and add offsets to the address that it returns"};
    case FaultKind::kTensorMemoryLeak:
      return {cudaErrorTensorMemoryLeak, "leak of tensor memory",
              "let the warp that allocated call tcgen05.dealloc before the block exits"};
    case FaultKind::kDeadlock:
      return {cudaSuccess, "deadlock", "make every thread that a barrier counts on reach it; a real GPU would hang"};
    default:
      return {cudaSuccess, "an instruction is not modelled",
              "avoid what needs it, try a newer warpglass, or run this program on a real GPU"};
  }
}

}  // namespace

void Services::flush_output() {
  std::unique_lock lock(mutex_);
  if (printed_.empty() && assertions_.empty()) return;
  const std::string printed = std::exchange(printed_, {}), assertions = std::exchange(assertions_, {});
  lock.unlock();
  instruments_.tell(&hooks::DriverWatcher::flushed);
  std::ignore = std::fwrite(printed.data(), 1, printed.size(), stdout);
  std::ignore = std::fwrite(assertions.data(), 1, assertions.size(), stderr);
}

// The card's buffer would wrap round and lose the oldest output. Here it is written out early instead.
void Services::print(std::string_view message) {
  std::unique_lock lock(mutex_);
  printed_ += message;
  if (printed_.size() < 8 * kMiB) return;
  lock.unlock();
  flush_output();
}

void Services::report_assertion(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  assertions_ += message;
}

void Services::set_heap(u64 address, u64 size, u64 spread) {
  const std::scoped_lock lock(mutex_);
  heap_start_ = address;
  spread_ = spread;
  heap_.release(address, size);
}

u64 Services::allocate(u64 bytes) {
  if (bytes == 0 || bytes > low_mask(48)) return 0;
  const std::scoped_lock lock(mutex_);
  const u64 size = round_up(bytes, kHeapAlignment), packed = heap_.take(size, kHeapAlignment).value_or(0);
  if (packed == 0) return 0;
  const u64 address = heap_start_ + (packed - heap_start_) * spread_;
  heap_sizes_[address] = size;

  return address;
}

bool Services::free(u64 address) {
  const std::scoped_lock lock(mutex_);
  const auto entry = heap_sizes_.extract(address);
  if (!entry.empty()) heap_.release(heap_start_ + (address - heap_start_) / spread_, entry.mapped());
  return !entry.empty();
}

void Services::note_unconfirmed(std::string_view feature) {
  if (has_noted_unconfirmed_.load(std::memory_order_relaxed) || has_noted_unconfirmed_.exchange(true)) return;
  records::append(records::Record::Kind::kNotice,
                  {text("kernels use forms whose model rests on documents, such as {}", feature),
                   "no Blackwell card has run them beside warpglass; docs/fidelity.md says which match published bits",
                   "confirm on a card what depends on their last bits or on their time"});
}

void Services::on_error(const device::Error& error) {
  const Verdict verdict = verdict_on(error.kind);
  const Diagnostic diagnostic{text("{} in {}", verdict.what, error.place), error.cause, std::string(verdict.remedy)};
  if (verdict.status == cudaSuccess) return on_stop(diagnostic);
  records::append(records::Record::Kind::kFault, diagnostic);
  status_ = verdict.status;
  instruments_.tell(&hooks::DriverWatcher::faulted);
  after_fault();
}

void Services::on_stop(const Diagnostic& diagnostic) {
  flush_output();
  records::stop_process(diagnostic);
}

}  // namespace wg::driver
