#include "differential/gpu.h"

#include <dlfcn.h>

#include "support/diagnostic.h"

// The driver is opened on first use, so the commands that need no GPU run without one. cuda.h renames some entry
// points with macros, which must expand before the name is quoted.
#define WG_QUOTE(name) #name
#define WG_DRIVER(context, name, ...) call<decltype(name)>(context, WG_QUOTE(name) __VA_OPT__(, ) __VA_ARGS__)

namespace wg::differential {
namespace {

constexpr size_t kMemoryBytes = kMiB;

template <class Function, class... Arguments>
void call(std::string_view context, const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  auto* function = reinterpret_cast<Function*>(driver == nullptr ? nullptr : dlsym(driver, name));
  if (function == nullptr) {
    throw Stop({text("cannot call {}", name), "no libcuda.so.1 has it", "use a machine with a GPU, or warpglass run"});
  }
  if (const CUresult result = function(arguments...); result != CUDA_SUCCESS) {
    throw Stop({text("{} failed with error {}", name, static_cast<int>(result)), std::string(context),
                "look the error up in cuda.h"});
  }
}

}  // namespace

Gpu::Gpu() {
  constexpr std::string_view kContext = "opening device 0";
  CUdevice device = 0;
  CUcontext context = nullptr;
  int major = 0, minor = 0;
  WG_DRIVER(kContext, cuInit, 0U);
  WG_DRIVER(kContext, cuDeviceGet, &device, 0);
  WG_DRIVER(kContext, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  WG_DRIVER(kContext, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  WG_DRIVER(kContext, cuDevicePrimaryCtxRetain, &context, device);
  WG_DRIVER(kContext, cuCtxSetCurrent, context);
  WG_DRIVER(kContext, cuMemAlloc, &memory_, kMemoryBytes);
  sm_ = static_cast<u32>(10 * major + minor);
}

void Gpu::load(const std::string& cubin) {
  if (module_ != nullptr) WG_DRIVER("replacing a module", cuModuleUnload, module_);
  WG_DRIVER("loading a module", cuModuleLoadData, &module_, cubin.data());
}

std::string Gpu::run(const Kernel& kernel, const Trial& trial) const {
  const std::string context = "running " + kernel.title();
  std::string buffers = trial.buffers;
  CUfunction function = nullptr;
  WG_DRIVER(context, cuModuleGetFunction, &function, module_, kernel.name.c_str());
  WG_DRIVER(context, cuMemcpyHtoD, memory_, buffers.data(), buffers.size());
  for (unsigned launch = 0; launch < kLaunches; ++launch) {
    CUdeviceptr buffer = memory_ + size_t{launch} * kernel.buffer_bytes;
    std::vector<u64> values = trial.parameters[launch];
    std::vector<void*> arguments{&buffer};
    for (u64& value : values) arguments.push_back(&value);
    WG_DRIVER(context, cuLaunchKernel, function, 1U, 1U, 1U, kernel.threads, 1U, 1U, 0U, nullptr, arguments.data(),
              nullptr);
  }
  WG_DRIVER(context, cuMemcpyDtoH, buffers.data(), memory_, buffers.size());
  return buffers;
}

}  // namespace wg::differential
