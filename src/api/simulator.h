// One process's simulator: its GPU, its contexts and the objects that the program holds handles to.
// The runtime and driver APIs share it. Everything here needs the driver's lock.
#pragma once

#include "api/entry.h"
#include "api/handles.h"
#include "api/program_code.h"
#include "driver/context.h"

namespace wg::api {

// What the simulated driver and runtime report, as in CUDA_VERSION.
constexpr int kCudaVersion = 13000;

struct Event {
  driver::Context* context;
  unsigned flags;
  driver::Marker marker;  // Null until it is recorded.
};

struct ArrayObject {
  driver::Context* context;
  driver::Array array;
  cudaChannelFormatDesc format;
  std::vector<cudaArray_t> levels;  // Of a mipmap.
};

struct ThreadState {
  struct Configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
  };

  driver::Status last_error = cudaSuccess;
  std::vector<CUcontext> contexts;  // The last is current.
  std::vector<Configuration> configurations;
  std::map<CUcontext, cudaStream_t> own_streams;
  // Keeps the context alive while a call blocks, whatever other threads do.
  std::shared_ptr<driver::Context> context_in_use;
};

ThreadState& this_thread();

class Simulator {
 public:
  // Made on first use and never destroyed: programs call CUDA from static constructors and destructors.
  static Simulator& get();

  bool is_initialised() const { return memory_ != nullptr; }
  // Chooses the GPU. Throws Error if CUDA_VISIBLE_DEVICES hides it.
  void initialise();
  // These two initialise for the runtime API; the driver API must have called cuInit.
  const gpus::Gpu& gpu(int ordinal = 0);
  driver::Memory& memory();

  // The handle stays the same when the context is reset.
  CUcontext primary_handle() const { return primary_; }
  void activate_primary();
  CUcontext create_context();
  void destroy_context(CUcontext handle);

  // The calling thread's. The runtime API falls back on the primary context. Throws the context's sticky error.
  driver::Context& context();
  // As `context`, but an earlier fault is no error.
  driver::Context& context_even_if_failed();

  // Resolves the default streams too.
  std::shared_ptr<driver::Stream> stream(cudaStream_t handle);
  // From a host stub, a CUkernel or a CUfunction.
  std::shared_ptr<driver::Kernel> kernel(const void* handle);

  Handles<driver::Context> contexts;
  Handles<driver::Stream> streams;
  Handles<Event> events;
  Handles<ArrayObject> arrays;
  Handles<CodeUnit> units;
  Handles<CodeSymbol> kernels, variables;
  unsigned primary_retains = 0, primary_flags = 0;
  bool runtime_is_used = false;

 private:
  Simulator() = default;
  void require_initialised();
  gpus::Gpu choose_gpu();

  gpus::Gpu gpu_;
  device::Options options_;
  std::unique_ptr<driver::Memory> memory_;
  CUcontext primary_ = pointer_to<CUctx_st>(next_handle());
};

inline Simulator& simulator() { return Simulator::get(); }
inline driver::Context& context() { return simulator().context(); }

}  // namespace wg::api
