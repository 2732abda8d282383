#include "in_program/api/simulator.h"

#include <pthread.h>

#include "in_program/api/cupti/instrument.h"
#include "in_program/api/host_faults.h"
#include "in_program/api/runtime_facts.h"
#include "machine/driver/graph/instance.h"
#include "machine/driver/host.h"
#include "machine/driver/library.h"
#include "machine/gpus/catalog.h"
#include "machine/repeats/skipper.h"
#include "machine/sm/table.h"
#include "records/settings.h"
#include "records/standing.h"
#include "support/host_limits.h"

namespace wg::api {
namespace {

using records::number_from;

std::vector<gpus::Gpu> gpus_of(const std::vector<gpus::Card>& cards) {
  std::vector<gpus::Gpu> models;
  models.reserve(cards.size());
  for (const gpus::Card& card : cards) models.push_back(card.gpu);
  return models;
}

device::Options device_options() {
  const u64 every_core = std::min(usable_cores(), records::kMostThreads);
  device::Options options{.threads =
                              low_word(number_from(records::kThreadsVariable, every_core, 1, records::kMostThreads))};
  if (environment(records::kScheduleVariable))
    options.schedule = new hooks::ShuffledSchedule(number_from(records::kScheduleVariable, 0, 0, ~u64{0}));
  // A command's instrument accounts for every launch, and another schedule is asked for in order to run each anew.
  if (instrument_settings().instruments.empty() && options.schedule == nullptr)
    options.make_launch_cache = repeats::chosen_launch_cache();
  if (const std::optional<u64> count = parse_unsigned(environment(records::kDeadlineVariable).value_or("")))
    options.deadline = {std::chrono::steady_clock::time_point(std::chrono::nanoseconds(*count)), &sink()};
  return options;
}

// A library's destructor runs after the program's own static destructors, which may still free memory.
[[gnu::destructor]] void tell_of_exit() {
  if (Call::refusal() != cudaErrorInitializationError && simulator().is_initialised())
    instruments().tell(&hooks::DriverWatcher::exiting);
}

driver::Context& in_use(driver::Context& context) {
  std::vector<std::shared_ptr<driver::Context>>& held = this_thread().contexts_in_use;
  if (held.empty() || held.back().get() != &context) held.push_back(context.shared_from_this());
  return context;
}

driver::Context& without_fault(driver::Context& context) {
  if (context.status() != cudaSuccess) context.check();  // With the error comes what the kernel printed.
  return context;
}

void end_thread(void* data) {
  const std::unique_ptr<ThreadState> state(static_cast<ThreadState*>(data));
  if (Call::refusal() != cudaSuccess) return;
  const std::scoped_lock lock(driver::driver_mutex());
  for (const auto& [context, stream] : state->own_streams) {
    if (simulator().streams.find(stream) != nullptr) simulator().streams.remove(stream);
  }
}

}  // namespace

const std::optional<gpus::DriverRelease>& chosen_driver() {
  static const auto* const release = [] {
    const std::optional<std::string> spelling = environment(gpus::MachineChoices::kDriverVariable);
    return new std::optional(spelling ? std::optional(gpus::DriverRelease::parse(*spelling)) : std::nullopt);
  }();
  return *release;
}

Hardware::Hardware(const std::vector<gpus::Card>& cards, u64 seed) : memory(gpus_of(cards), seed, instruments()) {
  for (const gpus::Card& card : cards) devices.push_back({card, low_word(devices.size())});
}

// A thread_local would be destroyed before the static destructors that still call CUDA.
ThreadState& this_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    pthread_key_create(&made, end_thread);
    return made;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new ThreadState);
  return *static_cast<ThreadState*>(pthread_getspecific(key));
}

Simulator& Simulator::get() {
  static auto* const instance = new Simulator;
  return *instance;
}

// With no --gpu, the one that has native code in the most of the program's fat binaries. Ties go to an exact match of
// architecture, and then to the default. A framework has a few that are for one architecture alone, which count for
// nothing against the default.
gpus::Gpu Simulator::gpu_with_native_code() {
  const auto merit = [&](const gpus::Gpu& gpu) {
    std::array<u32, 4> score{0, 0, gpu.id == gpus::kDefaultGpu, gpu.sm_count};
    if (chosen_driver() && !chosen_driver()->knows_gpu(gpu.sm)) return decltype(score){};
    for (const auto& [handle, unit] : units) {
      try {
        const binary::Image* image = binary::choose_image(unit->images(), gpu.sm).image;
        if (image == nullptr || image->kind != binary::ImageKind::kCubin) continue;
        ++score[0];
        score[1] += image->target.sm == gpu.sm ? 1 : 0;
      } catch (const driver::Error&) {  // A corrupt one is reported when it is used.
      }
    }
    return score;
  };
  const gpus::Gpu best = std::ranges::max(gpus::representatives(), {}, merit);
  const gpus::Gpu usual = *std::ranges::find(gpus::built_in(), gpus::kDefaultGpu, &gpus::Gpu::id);
  constexpr u32 kManyBinaries = 100;
  const u32 most = merit(best)[0];
  return most >= kManyBinaries && merit(usual)[0] >= most - most / 10 ? usual : best;
}

const gpus::Machine& Simulator::machine() {
  if (!machine_)
    machine_ = gpus::Machine::from(gpus::MachineChoices{}.or_environment(), [&] { return gpu_with_native_code(); });
  return *machine_;
}

void Simulator::initialise() {
  if (is_initialised()) return;
  const std::optional<std::vector<gpus::Card>> visible = machine().visible(std::getenv("CUDA_VISIBLE_DEVICES"));
  if (!visible) throw driver::Error(cudaErrorInvalidDevice);
  require(!visible->empty(), cudaErrorNoDevice);
  sm::instruction_table();
  options_ = device_options();
  if (!instrument_settings().instruments.empty()) sink().open_early();
  hardware_ = std::make_unique<Hardware>(*visible, number_from(records::kSeedVariable, 0, 0, ~u64{0}));
  watch_host_faults();
}

Hardware& Simulator::hardware() {
  if (!is_initialised() && is_runtime_call()) initialise();
  require(is_initialised(), cudaErrorInitializationError);
  return *hardware_;
}

Device& Simulator::device(int ordinal) {
  std::vector<Device>& devices = hardware().devices;
  require(static_cast<size_t>(ordinal) < devices.size(), cudaErrorInvalidDevice);
  return devices[static_cast<size_t>(ordinal)];
}

Device& Simulator::current_device() {
  std::vector<Device>& devices = hardware().devices;
  const ThreadState& thread = this_thread();
  if (thread.contexts.empty()) {
    require(is_runtime_call(), cudaErrorDeviceUninitialized);
    return device(thread.first_device);
  }
  const auto owner = std::ranges::find(devices, thread.contexts.back(), &Device::primary);
  if (owner != devices.end()) return *owner;
  return devices[contexts.get(thread.contexts.back(), cudaErrorContextIsDestroyed)->ordinal()];
}

driver::Context& Simulator::start_context(const Device& device, void* handle, unsigned flags) {
  device::Options options = options_;
  options.ordinal = device.ordinal;
  const auto made = std::make_shared<driver::Context>(device.card.gpu, memory(), options);
  made->handle = contexts.add_at(handle, made);
  made->flags = flags;
  made->runtime_facts = [](u32 /*ordinal*/) { return runtime_facts(); };
  cupti::note_context(*made);
  return *made;
}

CUcontext Simulator::create_context(const Device& device, unsigned flags) {
  return static_cast<CUcontext>(start_context(device, driver::next_handle(), flags).handle);
}

driver::Context& Simulator::activate_primary(Device& device) {
  device.is_used_by_runtime = device.is_used_by_runtime || is_runtime_call();
  if (const std::shared_ptr<driver::Context> active = contexts.find(device.primary)) return in_use(*active);
  driver::Context& made = start_context(device, device.primary, device.primary_flags | CU_CTX_MAP_HOST);
  for (const auto& [handle, unit] : units) {
    try {
      if (driver::loads_eagerly() && unit->home == nullptr) unit->module_in(made);
    } catch (const driver::Error&) {  // It comes back when the program uses that module.
    }
  }
  return in_use(made);
}

void Simulator::destroy_context(CUcontext handle) {
  const std::shared_ptr<driver::Context> doomed = contexts.find(handle);
  if (doomed == nullptr) return;
  try {
    doomed->synchronize();
  } catch (const driver::Error&) {  // Destroying a context is how a program gets rid of its error.
  }
  contexts.remove(handle, cudaErrorDeviceUninitialized);
  captures.abandon(*doomed);
  instances.remove_if([&](const driver::Instance& instance) { return instance.graph().uses(*doomed); });
  graphs.remove_if([&](const driver::Graph& graph) { return graph.uses(*doomed); });
  streams.remove_if([&](const driver::Stream& stream) { return &stream.context() == doomed.get(); });
  events.remove_if([&](const Event& event) { return event.context == doomed.get(); });
  arrays.remove_if([&](const ArrayObject& array) { return array.context == doomed.get(); });
  kernels.remove_if([&](const CodeSymbol& kernel) { return kernel.unit->home == doomed.get(); });
  units.remove_if([&](const CodeUnit& unit) { return unit.home == doomed.get(); });
  for (const auto& [key, unit] : units) unit->unload_from(*doomed);

  // Peer access ends with the last context at either end.
  const u32 ordinal = doomed->ordinal();
  if (std::ranges::any_of(contexts, [&](const auto& entry) { return entry.second->ordinal() == ordinal; })) return;
  for (const Device& other : hardware_->devices) {
    memory::Heap& heap = memory().heap({other.ordinal});
    heap.set_rights(other.ordinal == ordinal ? memory::use_by(ordinal) : heap.rights() & ~memory::use_by(ordinal));
  }
}

driver::Context& Simulator::context_even_if_failed() {
  Device& device = current_device();
  ThreadState& thread = this_thread();
  if (is_runtime_call()) {
    if (thread.contexts.empty()) thread.contexts.push_back(device.primary);
    if (thread.contexts.back() == device.primary) return activate_primary(device);
  }
  return in_use(*contexts.get(thread.contexts.back(), cudaErrorContextIsDestroyed));
}

driver::Context& Simulator::context() { return without_fault(context_even_if_failed()); }

driver::Context& Simulator::context_at(CUcontext handle) {
  if (handle == nullptr) return context();
  hardware();
  return without_fault(in_use(*contexts.get(handle, cudaErrorDeviceUninitialized)));
}

driver::Context& Simulator::context_on(Device& device) {
  const std::vector<CUcontext>& stack = this_thread().contexts;
  const std::shared_ptr<driver::Context> current = stack.empty() ? nullptr : contexts.find(stack.back());
  return current != nullptr && current->ordinal() == device.ordinal ? in_use(*current) : activate_primary(device);
}

std::shared_ptr<driver::Stream> Simulator::stream(cudaStream_t handle) {
  if (handle == nullptr) handle = Call::current().per_thread_stream ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle == cudaStreamLegacy) return context().legacy_stream().shared_from_this();
  if (handle == cudaStreamPerThread) {
    driver::Context& current = context();
    cudaStream_t& own = this_thread().own_streams[current.handle];
    if (streams.find(own) == nullptr)
      own = streams.add<cudaStream_t>(current.create_stream(driver::Stream::Kind::kBlocking));
    return streams.get(own);
  }
  is_runtime_call() ? void(context_even_if_failed()) : void(hardware());
  std::shared_ptr<driver::Stream> found = streams.get(handle);
  without_fault(in_use(found->context()));
  return found;
}

std::shared_ptr<Event> Simulator::event(cudaEvent_t handle) {
  hardware();
  std::shared_ptr<Event> found = events.get(handle);
  without_fault(in_use(*found->context));
  return found;
}

std::shared_ptr<driver::Kernel> Simulator::kernel(const void* handle, driver::Context& context) {
  const auto symbol =
      kernels.get(handle, handle == nullptr ? cudaErrorInvalidDeviceFunction : cudaErrorInvalidResourceHandle);
  std::shared_ptr<driver::Kernel> found = symbol->unit->module_in(context).kernel(symbol->name);
  require(found != nullptr, cudaErrorSymbolNotFound);
  return found;
}

void Simulator::after_synchronising() {
  std::erase_if(hardware().pools, [](const std::shared_ptr<driver::Pool>& pool) {
    pool->trim_to_threshold();
    return pool.use_count() == 1 && !pool->is_waiting_for_streams();
  });
}

}  // namespace wg::api
