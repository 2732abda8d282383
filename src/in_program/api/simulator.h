// One process's simulator: its GPUs, its contexts and the objects that the program holds handles to.
// The runtime and driver APIs share it. Everything here needs the driver's lock.
#pragma once

#include "in_program/api/entry.h"
#include "in_program/api/handles.h"
#include "in_program/api/instruments.h"
#include "in_program/api/program_code.h"
#include "machine/driver/context.h"
#include "machine/driver/graph/capture.h"
#include "machine/driver/virtual_memory.h"
#include "machine/gpus/machine.h"

namespace wg::driver {
class Instance;
}

namespace wg::api {

using driver::Event;

// The release of the headers that this is built with.
constexpr int kCudaVersion = 13000;

// Empty unless the user has chosen one. Throws BadInput.
const std::optional<gpus::DriverRelease>& chosen_driver();

struct ArrayObject {
  driver::Context* context;
  driver::Array array;
  cudaChannelFormatDesc format;
  std::vector<cudaArray_t> levels;  // Of a mipmap.
};

// A GPU that the process can see.
struct Device {
  gpus::Card card;
  u32 ordinal = 0;
  CUcontext primary = static_cast<CUcontext>(driver::next_handle());  // It stays the same when the context is reset.
  unsigned primary_retains = 0, primary_flags = 0;
  bool is_used_by_runtime = false;
};

struct ThreadState {
  struct Configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
  };

  driver::Status last_error = cudaSuccess;
  std::vector<CUcontext> contexts;  // The last is current.
  int first_device = 0;             // The one that the runtime takes if there is no current context.
  std::vector<Configuration> configurations;
  std::map<const void*, cudaStream_t> own_streams;  // By context.
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
  // Keeps contexts alive while a call blocks, whatever other threads do.
  std::vector<std::shared_ptr<driver::Context>> contexts_in_use;
};

ThreadState& this_thread();

// What is made when CUDA is first used.
struct Hardware {
  Hardware(const std::vector<gpus::Card>& cards, u64 seed);

  std::vector<Device> devices;
  driver::Memory memory;
  driver::VirtualMemory virtual_memory{memory};
  driver::GraphMemory graph_memory{memory};
  std::vector<std::shared_ptr<driver::Pool>> pools;  // Also those that only their allocations or frees keep alive.
};

class Simulator {
 public:
  // Made on first use and never destroyed: programs call CUDA from static constructors and destructors.
  static Simulator& get();

  // Every card, whatever CUDA_VISIBLE_DEVICES says. Asking starts nothing, so a process may still fork.
  const gpus::Machine& machine();
  bool is_initialised() const { return hardware_ != nullptr; }
  // Those that it can see, once it is initialised.
  const std::vector<Device>& devices() const { return hardware_->devices; }
  // Throws Error if CUDA_VISIBLE_DEVICES hides every GPU.
  void initialise();
  // These initialise for the runtime API; the driver API must have called cuInit.
  Hardware& hardware();
  Device& device(int ordinal);
  // That of the calling thread's context, which need not be active.
  Device& current_device();
  driver::Memory& memory() { return hardware().memory; }

  driver::Context& activate_primary(Device& device);
  CUcontext create_context(const Device& device, unsigned flags);
  void destroy_context(CUcontext handle);

  // The calling thread's. The runtime API falls back on a primary context. Throws the context's sticky error.
  driver::Context& context();
  // As `context`, but an earlier fault is no error.
  driver::Context& context_even_if_failed();
  // Null means the calling thread's.
  driver::Context& context_at(CUcontext handle);
  // The calling thread's if it is on that device, or else the primary one.
  driver::Context& context_on(Device& device);
  // For questions about a library, which need no current context.
  driver::Context& any_context() {
    return this_thread().contexts.empty() ? context_on(device(this_thread().first_device)) : context();
  }

  // Resolves the default streams too. Only those need a current context.
  std::shared_ptr<driver::Stream> stream(cudaStream_t handle);
  std::shared_ptr<Event> event(cudaEvent_t handle);
  // From a host stub, a CUkernel or a CUfunction.
  std::shared_ptr<driver::Kernel> kernel(const void* handle, driver::Context& context);
  std::shared_ptr<driver::Kernel> kernel(const void* handle) { return kernel(handle, context()); }

  // For a call that may wait for the device, which a capture can forbid.
  void check_unsafe_call() { captures.check_unsafe_call(this_thread().capture_mode); }
  // Pools give back what they hold beyond their thresholds.
  void after_synchronising();

  Handles<driver::Context> contexts;
  Handles<driver::Stream> streams;
  Handles<Event> events;
  Handles<ArrayObject> arrays;
  Handles<CodeUnit> units;
  Handles<CodeSymbol> kernels, variables;
  Handles<driver::Graph> graphs;  // Those that the program owns.
  Handles<driver::Instance> instances;
  driver::Captures captures;

 private:
  Simulator() = default;
  gpus::Gpu gpu_with_native_code();
  driver::Context& start_context(const Device& device, void* handle, unsigned flags);

  std::optional<gpus::Machine> machine_;
  device::Options options_;
  std::unique_ptr<Hardware> hardware_;
};

inline Simulator& simulator() { return Simulator::get(); }
inline driver::Context& context() { return simulator().context(); }

}  // namespace wg::api
