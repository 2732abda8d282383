// What a kernel can ask the device runtime. The answers are an H200's, where they differ from the host's API.
#include "machine/driver/context.h"
#include "machine/driver/launch_rules.h"
#include "machine/driver/runtime_of_grid.h"

namespace wg::driver {
namespace {

constexpr int kRuntimeVersion = 6000;
constexpr u32 kSharedMemoryLimit = 7;  // Only the driver API has a name for it.

// The start of cudaFuncAttributes. The rest is left as it was.
struct FunctionSizes {
  u64 shared_bytes, constant_bytes, local_bytes;
};
struct FunctionNumbers {
  u32 max_threads, registers, virtual_sm, sm;
};

}  // namespace

u64 RuntimeOfGrid::get_device() {
  give(next<u64>(), context_.ordinal());
  return cudaSuccess;
}

u64 RuntimeOfGrid::get_device_count() {
  give(next<u64>(), state_.facts.devices);
  return cudaSuccess;
}

u64 RuntimeOfGrid::get_version() {
  give(next<u64>(), kRuntimeVersion);
  return cudaSuccess;
}

// An attribute that does not exist is no error.
u64 RuntimeOfGrid::get_attribute() {
  const u64 result = next<u64>();
  const int which = next<int>(), device = next<int>();
  require(device >= 0 && device < state_.facts.devices, cudaErrorInvalidDevice);
  int value = 0;
  try {
    value = state_.facts.attribute(which, device);
  } catch (const Error&) {
    value = 0;
  }
  give(result, value);
  return cudaSuccess;
}

u64 RuntimeOfGrid::get_limit() {
  const u64 result = next<u64>();
  const u32 which = next<u32>();
  give(result, ~u64{0});
  require(which <= kSharedMemoryLimit, cudaErrorUnsupportedLimit);
  give(result, which == kSharedMemoryLimit ? u64{context_.gpu().max_shared_per_block()}
                                           : context_.limits().get(static_cast<cudaLimit>(which)));
  return cudaSuccess;
}

u64 RuntimeOfGrid::get_cache_config() {
  give(next<u64>(), context_.cache_preference);
  return cudaSuccess;
}

u64 RuntimeOfGrid::get_shared_config() {
  constexpr u32 kFourByteBanks = 1;
  give(next<u64>(), kFourByteBanks);
  return cudaSuccess;
}

u64 RuntimeOfGrid::get_function_attributes() {
  const u64 result = next<u64>();
  const std::shared_ptr<Kernel> kernel = kernel_at(next<u64>());
  const binary::Cubin& cubin = module_.cubin();
  give(result, FunctionSizes{kernel->static_shared_bytes, module_.facts().constant_bytes, kernel->info.stack_bytes});
  give(result + sizeof(FunctionSizes),
       FunctionNumbers{kernel->max_threads(), kernel->info.registers, cubin.virtual_sm(), cubin.target().sm});
  return cudaSuccess;
}

// Its flags change no answer.
u64 RuntimeOfGrid::get_occupancy() {
  const u64 result = next<u64>();
  KernelLaunch launch{.kernel = kernel_at(next<u64>())};
  const int threads = next<int>();
  launch.dynamic_shared_bytes = next<u64>();
  const bool fits = threads > 0 && static_cast<u32>(threads) <= gpus::kMaxThreadsPerBlock;
  give(result, fits ? occupancy_of(launch, static_cast<u32>(threads)).blocks_per_sm() : 0);
  require(threads > 0);
  return cudaSuccess;
}

u64 RuntimeOfGrid::get_error_name() { return state_.address_of_text(state_.facts.error_name(next<int>())); }

u64 RuntimeOfGrid::get_error_text() { return state_.address_of_text(state_.facts.error_text(next<int>())); }

}  // namespace wg::driver
