#include "machine/driver/limits.h"

#include "machine/driver/context.h"
#include "machine/driver/launch_rules.h"

namespace wg::driver {
namespace {

// An H100 grants no more than these.
constexpr u64 kLargestHeap = 17'681'179'680, kMostPendingLaunches = 599'186;

memory::Heap& device_memory(const Context& context) { return context.memory().heap({context.ordinal()}); }
u64 free_mib(const Context& context) {
  const memory::Heap& memory = device_memory(context);
  return (memory.capacity() - memory.used()) / kMiB;
}

u64 l2_slice(const gpus::Gpu& gpu) { return u64{gpu.l2_kib} * kKiB / 16; }

// From compute capability 9.0, a kernel cannot wait for those that it launches.
void require_sync_depth(const gpus::Gpu& gpu) { require(gpu.sm < 90, cudaErrorUnsupportedLimit); }

void require_unused(bool is_used, std::string_view limit, std::string_view function) {
  if (!is_used) return;
  throw Error(cudaErrorInvalidValue,
              Diagnostic{text("{} can no longer be set", limit),
                         text("a kernel that calls {} has been launched, which fixes the size", function),
                         "set the limit before the first such launch"});
}

}  // namespace

Limits::Limits(Context& context, Services& services)
    : context_(context),
      services_(services),
      printf_bytes_(std::max(u64{32} * context.gpu().sm_count * context.gpu().threads_per_sm, kMiB)),
      persisting_l2_bytes_(context.gpu().sm >= 80 ? 3 * l2_slice(context.gpu()) : 0) {}

Limits::~Limits() { device_memory(context_).refund(reserved_for_stacks_); }

u64 Limits::get(cudaLimit which) const {
  switch (which) {
    case cudaLimitStackSize: return stack_bytes_;
    case cudaLimitPrintfFifoSize: return printf_bytes_;
    case cudaLimitMallocHeapSize: return heap_bytes_;
    case cudaLimitDevRuntimeSyncDepth: require_sync_depth(context_.gpu()); return sync_depth_;
    case cudaLimitDevRuntimePendingLaunchCount: return pending_launches_;
    case cudaLimitMaxL2FetchGranularity: return l2_fetch_bytes_;
    case cudaLimitPersistingL2CacheSize:
      require(context_.gpu().sm >= 80, cudaErrorUnsupportedLimit);
      return persisting_l2_bytes_;
    default: throw Error(cudaErrorUnsupportedLimit);
  }
}

void Limits::set(cudaLimit which, u64 wanted) {
  const gpus::Gpu& gpu = context_.gpu();
  switch (which) {
    case cudaLimitStackSize:
      require(wanted <= gpus::kMaxStackBytes);
      require(reserve_stacks(round_up(wanted, 16)), cudaErrorMemoryAllocation);
      break;
    case cudaLimitPrintfFifoSize:
      require_unused(has_printf_buffer_, "cudaLimitPrintfFifoSize", "printf");
      require(wanted <= low_mask(48), cudaErrorMemoryAllocation);
      printf_bytes_ = std::max(round_up(wanted, 256), 512 * kKiB);
      break;
    case cudaLimitMallocHeapSize:
      require_unused(has_heap_, "cudaLimitMallocHeapSize", "malloc");
      heap_bytes_ = std::clamp(round_up(std::min(wanted, kLargestHeap), 64 * kKiB), 4 * kMiB, kLargestHeap);
      break;
    case cudaLimitDevRuntimeSyncDepth:
      require_sync_depth(gpu);
      require(wanted <= 24);
      sync_depth_ = wanted;
      break;
    case cudaLimitDevRuntimePendingLaunchCount:
      pending_launches_ = std::clamp<u64>(wanted, 32, kMostPendingLaunches);
      break;
    case cudaLimitMaxL2FetchGranularity:
      require(wanted <= 128);
      l2_fetch_bytes_ = wanted;
      break;
    case cudaLimitPersistingL2CacheSize:
      require(gpu.sm >= 80, cudaErrorUnsupportedLimit);
      require(wanted <= gpu.most_persisting_l2_bytes());
      persisting_l2_bytes_ = divide_up(wanted, l2_slice(gpu)) * l2_slice(gpu);
      break;
    default: throw Error(cudaErrorUnsupportedLimit);
  }
}

// Every thread that can be resident has a stack. The default size is among what a context costs, which is not counted.
u64 Limits::memory_for_stacks(u64 bytes_each) const {
  const u64 threads = u64{context_.gpu().sm_count} * context_.gpu().threads_per_sm;
  return threads * (std::max(bytes_each, kDefaultStack) - kDefaultStack);
}

// The old stacks go first. If the new ones do not fit, the next launch takes the old again.
bool Limits::reserve_stacks(u64 bytes_each) {
  const u64 needed = memory_for_stacks(bytes_each);
  if (needed != reserved_for_stacks_) {
    device_memory(context_).refund(reserved_for_stacks_);
    reserved_for_stacks_ = 0;
    if (!device_memory(context_).charge(needed)) return false;
    reserved_for_stacks_ = needed;
  }
  stack_bytes_ = bytes_each;
  return true;
}

void Limits::create_heap(const Kernel& kernel) {
  try {
    constexpr u64 kSpread = 2, kLargestSpreadHeap = 2 * kGiB;
    const u64 address = context_.allocate({.size = heap_bytes_, .is_variable = true});
    if (context_.instruments().needs().redzones && heap_bytes_ <= kLargestSpreadHeap) {
      spread_heap_ = context_.memory().device_buffer(kSpread * heap_bytes_);
      services_.set_heap(spread_heap_->address(), heap_bytes_, kSpread);
    } else {
      services_.set_heap(address, heap_bytes_, 1);
    }
  } catch (const Error&) {
    throw RefusedLaunch(kernel,
                        {"the heap for its malloc does not fit",
                         text("the heap takes {} MiB, and {} MiB are free", heap_bytes_ / kMiB, free_mib(context_)),
                         "lower cudaLimitMallocHeapSize, or free some memory first", cudaErrorLaunchOutOfResources});
  }
  has_heap_ = true;
}

void Limits::provide_for(const Kernel& kernel) {
  const u64 stack = std::max(stack_bytes_, round_up(kernel.info.stack_bytes, 16));
  if (!reserve_stacks(stack)) {
    throw RefusedLaunch(
        kernel, {"its threads' stacks do not fit in memory",
                 text("a stack of {} bytes for every thread that {} can hold takes {} MiB, and {} MiB are free", stack,
                      context_.gpu().name, memory_for_stacks(stack) / kMiB, free_mib(context_)),
                 "make the kernel's local arrays smaller, or free some memory first", cudaErrorMemoryAllocation});
  }
  if (kernel.uses_heap && !has_heap_) create_heap(kernel);
  if (kernel.uses_printf) has_printf_buffer_ = true;
}

}  // namespace wg::driver
