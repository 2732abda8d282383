#include "in_program/native/card.h"

#include <cuda.h>
#include <nvml.h>

#include <chrono>

#include "code/toolkit/tools.h"
#include "support/diagnostic.h"

#define DRIVER(...) WG_CALL(driver_, CUDA_ERROR_NOT_FOUND, __VA_ARGS__)
#define NVML(...) (WG_CALL(nvml_, NVML_ERROR_FUNCTION_NOT_FOUND, __VA_ARGS__) == NVML_SUCCESS)

namespace wg::native {
namespace {

constexpr double kWarmUpMilliseconds = 300;

// The store never happens, but the compiler cannot know that.
constexpr const char* kBusyKernel = R"(
.version 6.3
.target sm_75
.address_size 64
.visible .entry busy(.param .u64 out) {
  .reg .pred %p;
  .reg .u32 %n;
  .reg .u64 %out;
  .reg .f32 %x;
  mov.u32 %n, %tid.x;
  cvt.rn.f32.u32 %x, %n;
  mov.u32 %n, 100000;
again:
  fma.rn.f32 %x, %x, 0f3F000000, 0f3F800000;
  sub.u32 %n, %n, 1;
  setp.ne.u32 %p, %n, 0;
  @%p bra again;
  setp.lt.f32 %p, %x, 0f00000000;
  ld.param.u64 %out, [out];
  @%p st.global.f32 [%out], %x;
  ret;
})";

// An idle card, and clocks that the user has set, are no throttling.
constexpr std::pair<u64, const char*> kThrottling[] = {{nvmlClocksEventReasonSwPowerCap, "power cap"},
                                                       {nvmlClocksThrottleReasonHwSlowdown, "hardware slowdown"},
                                                       {nvmlClocksEventReasonSwThermalSlowdown, "temperature"},
                                                       {nvmlClocksThrottleReasonHwThermalSlowdown, "temperature"},
                                                       {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "power brake"}};

[[noreturn]] void refuse(const std::string& cause) {
  throw BadInput({"--gpu native finds no real GPU on this machine", cause,
                  "run it where nvidia-smi lists a card, or choose a simulated one, as --gpu h100"});
}

std::string find_cupti() {
  if (const std::optional<std::string> chosen = environment(records::kCuptiVariable)) return *chosen;
  std::string name = text("libcupti.so.{}", CUDA_VERSION / 1000);
  for (const char* tool : {"nvcc", "nvdisasm"}) {
    const std::optional<Path> path = toolkit::find_tool(tool);
    for (const char* folder : {"lib", "lib64", "extras/CUPTI/lib64"}) {
      const Path candidate =
          path ? std::filesystem::weakly_canonical(*path).parent_path().parent_path() / folder / name : Path();
      if (std::filesystem::exists(candidate)) return candidate;
    }
  }
  return name;
}

}  // namespace

Card::Card() : driver_("libcuda.so.1"), nvml_("libnvidia-ml.so.1") {
  if (environment("LD_AUDIT").value_or("").find("libwarpglass") != std::string::npos)
    refuse("this shell is simulated, by warpglass env or an enclosing command");
  if (!driver_.is_loaded()) refuse("NVIDIA's driver, libcuda.so.1, is not installed");
  const CUresult status = DRIVER(cuInit, 0U);
  if (status != CUDA_SUCCESS || DRIVER(cuDeviceGet, &device_, 0) != CUDA_SUCCESS) {
    const char* reason = "no device";
    DRIVER(cuGetErrorString, status == CUDA_SUCCESS ? CUDA_ERROR_NO_DEVICE : status, &reason);
    refuse(text("the driver answers: {}", reason == nullptr ? "an unknown error" : reason));
  }
  std::array<char, 256> words{};
  DRIVER(cuDeviceGetName, words.data(), static_cast<int>(words.size()), device_);
  name_ = words.data();
  int major = 0, minor = 0;
  DRIVER(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_);
  DRIVER(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_);
  sm_ = static_cast<u32>(10 * major + minor);

  nvmlDevice_t monitored = nullptr;
  DRIVER(cuDeviceGetPCIBusId, words.data(), static_cast<int>(words.size()), device_);
  if (NVML(nvmlInit) && NVML(nvmlDeviceGetHandleByPciBusId, words.data(), &monitored)) monitored_ = monitored;
}

void Card::warm_up() {
  const auto check = [](CUresult status) {
    if (status != CUDA_SUCCESS)
      throw Stop({"cannot warm the card up", text("the driver answers with error {}", static_cast<int>(status)),
                  "check that it is free, with nvidia-smi"});
  };
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  int sms = 0, mode = 0;
  check(DRIVER(cuDevicePrimaryCtxRetain, &context, device_));
  check(DRIVER(cuCtxSetCurrent, context));
  check(DRIVER(cuModuleLoadData, &module, kBusyKernel));
  check(DRIVER(cuModuleGetFunction, &kernel, module, "busy"));
  check(DRIVER(cuDeviceGetAttribute, &sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device_));
  check(DRIVER(cuDeviceGetAttribute, &mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, device_));

  u64 nowhere = 0;
  std::array<void*, 1> arguments{&nowhere};
  const auto start = std::chrono::steady_clock::now();
  for (warm_up_milliseconds_ = 0; warm_up_milliseconds_ < kWarmUpMilliseconds;) {
    check(DRIVER(cuLaunchKernel, kernel, static_cast<u32>(8 * sms), 1U, 1U, 256U, 1U, 1U, 0U, nullptr, arguments.data(),
                 nullptr));
    check(DRIVER(cuCtxSynchronize));
    warm_up_milliseconds_ = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  // An idle context keeps the clocks up between runs, but on an exclusive card it would lock the programs out.
  holds_context_ = mode == CU_COMPUTEMODE_DEFAULT;
  if (!holds_context_) check(DRIVER(cuDevicePrimaryCtxRelease, device_));
}

// Newer drivers have newer names for two of these calls, and older ones lack them.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
void Card::observe(records::Conditions& conditions) const {
  conditions.gpu = name_;
  conditions.warm_up_milliseconds = warm_up_milliseconds_;
  if (monitored_ == nullptr) return;
  auto* const card = static_cast<nvmlDevice_t>(monitored_);
  std::array<char, NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE> version{};
  if (NVML(nvmlSystemGetDriverVersion, version.data(), low_word(version.size()))) conditions.driver = version.data();
  unsigned value = 0;
  if (NVML(nvmlDeviceGetClockInfo, card, NVML_CLOCK_SM, &value)) conditions.sm_mhz.add(value);
  if (NVML(nvmlDeviceGetClockInfo, card, NVML_CLOCK_MEM, &value)) conditions.memory_mhz.add(value);
  if (NVML(nvmlDeviceGetTemperature, card, NVML_TEMPERATURE_GPU, &value)) conditions.celsius.add(value);
  if (NVML(nvmlDeviceGetPowerUsage, card, &value)) conditions.watts.add(value / 1e3);
  unsigned long long reasons = 0;
  if (NVML(nvmlDeviceGetCurrentClocksThrottleReasons, card, &reasons)) {
    for (const auto& [mask, name] : kThrottling) {
      if ((reasons & mask) != 0) conditions.throttling.insert(name);
    }
  }
  // In a container the numbers of processes are the host's, so ours is known only by the count.
  std::array<nvmlProcessInfo_t, 256> processes{};
  value = processes.size();
  if (NVML(nvmlDeviceGetComputeRunningProcesses, card, &value, processes.data()))
    conditions.other_processes.add(value - std::min(value, holds_context_ ? 1U : 0U));
}

std::map<std::string, std::string> reporting_environment(const Path& library_folder) {
  const Path library = library_folder / "libwarpglass-native.so";
  if (!std::filesystem::exists(library))
    throw Stop({text("cannot find {}", library.string()), "--gpu native loads it into the program",
                "install the whole of warpglass"});
  return {{"CUDA_INJECTION64_PATH", library}, {records::kCuptiVariable, find_cupti()}};
}

}  // namespace wg::native
