// The device runtime's launches, streams and events.
#include "machine/driver/context.h"
#include "machine/driver/launch.h"
#include "machine/driver/operations.h"
#include "machine/driver/runtime_of_grid.h"
#include "machine/sm/fault.h"

namespace wg::driver {
namespace {

// As the headers number them.
constexpr u64 kLegacyStream = 1, kPerThreadStream = 2, kTailStream = 3, kFireAndForgetStream = 4;
constexpr u64 kEventsForEachLaunch = 2;

Diagnostic in_a_kernel(Diagnostic diagnostic) {
  diagnostic.what = text("in a kernel, {}", diagnostic.what);
  return diagnostic;
}

// The device runtime has one code for every bad shape.
void check_launch(KernelLaunch& launch) {
  try {
    check_configuration(launch);
    check_resources(launch);
  } catch (const RefusedLaunch& refusal) {
    throw Error(refusal.status() == cudaErrorInvalidValue ? cudaErrorInvalidConfiguration : refusal.status(),
                in_a_kernel(refusal.explanation().value_or(Diagnostic{})));
  }
  launch.shape = shape_of(launch);
}

}  // namespace

std::shared_ptr<Kernel> RuntimeOfGrid::kernel_at(u64 function) const {
  std::shared_ptr<Kernel> kernel = module_.kernel_at(function);
  if (kernel != nullptr) return kernel;
  throw sm::Fault(
      sm::Fault::Kind::kIllegalAddress,
      text("it gives the device runtime {:#x} for a kernel, which is none of its module's; take the address "
           "in device code",
           function),
      caller_->thread());
}

RuntimeOfGrid::Configuration RuntimeOfGrid::next_shape(u64 function) const {
  return {function, next<Dim3>(), next<Dim3>(), next<u32>()};
}

u64 RuntimeOfGrid::lend_arguments(u64 bytes, const Configuration& configuration) {
  Arena::Lease buffer = state_.arguments.lend(bytes);
  if (buffer == nullptr)
    throw not_modelled("dynamic parallelism with over 16 MiB of arguments that await their launch");
  const Arena::Part part = *buffer;
  tell([&](hooks::ParentWatcher& watcher) { watcher.lent(part.address, part.bytes); });
  arguments_[part.address] = {std::move(buffer), configuration};
  return part.address;
}

u64 RuntimeOfGrid::get_parameter_buffer() {
  next<u64>();  // Every buffer has the largest alignment.
  return lend_arguments(next<u64>(), {});
}

u64 RuntimeOfGrid::get_configured_buffer() {
  const Configuration configuration = next_shape(next<u64>());
  return lend_arguments(kernel_at(configuration.function)->info.parameter_bytes, configuration);
}

u64 RuntimeOfGrid::launch() {
  const u64 function = next<u64>(), buffer = next<u64>();
  const Configuration configuration = next_shape(function);
  queue_grid(configuration, buffer, next<u64>());
  return cudaSuccess;
}

u64 RuntimeOfGrid::launch_configured() {
  const u64 buffer = next<u64>();
  const auto arguments = arguments_.find(buffer);
  require(arguments != arguments_.end());
  queue_grid(Configuration(arguments->second.configuration), buffer, next<u64>());
  return cudaSuccess;
}

void RuntimeOfGrid::queue_grid(const Configuration& configuration, u64 buffer, u64 stream) {
  KernelLaunch launch{.kernel = kernel_at(configuration.function),
                      .grid = configuration.grid,
                      .block = configuration.block,
                      .dynamic_shared_bytes = configuration.shared_bytes};
  launch.parameters.resize(launch.kernel->info.parameter_bytes);
  if (const auto arguments = arguments_.extract(buffer)) {
    const std::span<const u8> given = state_.arguments.bytes_of(*arguments.mapped().buffer);
    std::copy_n(given.begin(), std::min(given.size(), launch.parameters.size()), launch.parameters.begin());
  } else {
    require(launch.parameters.empty());
  }
  check_launch(launch);
  module_.code()->enter(launch.kernel->address);

  const auto kept = std::make_shared<const KernelLaunch>(std::move(launch));
  const hooks::LaunchFacts facts = facts_of(*kept);
  const auto describe = [&context = context_, &banks = state_.banks, kept, bank = Arena::Lease()]() mutable {
    bank = banks.lend(launch_data_bytes(*kept));
    if (bank == nullptr) throw not_modelled("dynamic parallelism with so many grids running at once");
    return write_launch_data(context, *kept, bank->address);
  };
  queue({.kind = hooks::Operation::Kind::kKernel}, &facts, {.describe = describe}, stream);
}

// On the card, short children end about as fast as one thread can launch them. So a lone launcher that fills the pool
// lets them run, while many threads at once overflow it.
std::shared_ptr<void> RuntimeOfGrid::take_slot() {
  const u64 pending = ++state_.pending;
  std::shared_ptr<void> slot(&state_, [](RuntimeState* state) { --state->pending; });
  if (pending > most_pending_) {
    throw Error(cudaErrorLaunchPendingCountExceeded,
                in_a_kernel({"a launch was refused, as too many are pending",
                             text("{} launches by kernels have not completed, which is the limit", most_pending_),
                             "raise cudaLimitDevRuntimePendingLaunchCount with cudaDeviceSetLimit, or launch fewer"}));
  }
  const bool is_alone = std::exchange(last_launcher_, this_thread()) == this_thread();
  if (is_alone && pending == most_pending_) caller_->yield();
  return slot;
}

void RuntimeOfGrid::queue(hooks::Operation operation, const hooks::LaunchFacts* facts, device::ChildWork work,
                          u64 stream) {
  Queue own{.id = ++queues_};
  Queue& chosen = stream == kTailStream || stream == kFireAndForgetStream ? own : stream_at(stream);
  work.slot = take_slot();
  hooks::Child child{.operation = operation,
                     .thread = caller_->thread(),
                     .stream = chosen.id,
                     .after = std::move(chosen.after),
                     .is_tail = stream == kTailStream};
  chosen.after = {grid_.add(std::move(child), facts, std::move(work))};
}

// A stream belongs to the grid that made it, and the card lets it be used after it is destroyed.
RuntimeOfGrid::Queue& RuntimeOfGrid::stream_at(u64 handle) {
  Queue* found = nullptr;
  if (handle <= kPerThreadStream) {
    ThreadKey key = this_thread();
    if (handle == kLegacyStream || (handle == 0 && !has_per_thread_stream_)) key.back() = kWholeBlock;
    found = &default_streams_[key];
  } else if (high_word(handle) == serial_ && low_word(handle) < streams_made_) {
    found = &named_streams_[handle];
  } else {
    throw Error(cudaErrorInvalidValue, in_a_kernel({"work was refused, as its stream is not of that grid",
                                                    "a kernel can use no stream that the host or another grid has made",
                                                    "create the stream in the kernel that uses it"}));
  }
  if (found->id == 0) found->id = ++queues_;
  return *found;
}

RuntimeOfGrid::Predecessors& RuntimeOfGrid::event_at(u64 handle) {
  const auto found = events_.find(handle);
  require(found != events_.end());
  return found->second;
}

u64 RuntimeOfGrid::create_stream() {
  const u64 result = next<u64>();
  require(next<u32>() <= cudaStreamNonBlocking);
  give(result, new_handle(streams_made_++));
  return cudaSuccess;
}

u64 RuntimeOfGrid::destroy_stream() {
  const u64 handle = next<u64>();
  require(high_word(handle) == serial_ && low_word(handle) < streams_made_);
  return cudaSuccess;
}

u64 RuntimeOfGrid::wait_for_event() {
  Predecessors& after = stream_at(next<u64>()).after;
  for (const u64 child : event_at(next<u64>())) {
    if (std::ranges::count(after, child) == 0) after.push_back(child);
  }
  return cudaSuccess;
}

u64 RuntimeOfGrid::create_event() {
  const u64 result = next<u64>();
  require((next<u32>() & cudaEventDisableTiming) != 0);
  require(events_.size() < kEventsForEachLaunch * most_pending_, cudaErrorMemoryAllocation);
  give(result, new_handle(events_made_));
  events_[new_handle(events_made_++)] = {};
  return cudaSuccess;
}

u64 RuntimeOfGrid::record_event() {
  Predecessors& event = event_at(next<u64>());
  event = stream_at(next<u64>()).after;
  return cudaSuccess;
}

u64 RuntimeOfGrid::destroy_event() {
  require(events_.erase(next<u64>()) != 0);
  return cudaSuccess;
}

}  // namespace wg::driver
