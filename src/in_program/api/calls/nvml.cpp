// NVML's questions about the driver, and about what each card is.

// Programs still make the calls that later headers deprecate.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#include "in_program/api/nvml_calls.h"

namespace wg::api::nvml {
namespace {

using gpus::Card;

void find_card(nvmlDevice_t* handle, const std::function<bool(const Card&)>& is_wanted,
               nvmlReturn_t otherwise = NVML_ERROR_NOT_FOUND) {
  const auto found = std::ranges::find_if(machine().cards, is_wanted);
  insist(found != machine().cards.end(), otherwise);
  answer(handle, handle_of(*found));
}

nvmlEnableState_t state_of(bool is_on) { return is_on ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED; }

// Each also has a form with no version, which is called alike.
constexpr auto kUnversioned = std::to_array<std::pair<const char*, const char*>>({
    {"nvmlInit", "nvmlInit_v2"},
    {"nvmlDeviceGetCount", "nvmlDeviceGetCount_v2"},
    {"nvmlDeviceGetHandleByIndex", "nvmlDeviceGetHandleByIndex_v2"},
    {"nvmlDeviceGetHandleByPciBusId", "nvmlDeviceGetHandleByPciBusId_v2"},
    {"nvmlSystemGetCudaDriverVersion", "nvmlSystemGetCudaDriverVersion_v2"},
});

[[maybe_unused]] const bool kAreRegistered = [] {
  for (const auto& [symbol, same_as] : kUnversioned) const Registrar registered(symbol, same_as);
  return true;
}();

}  // namespace

WG_NVML(nvmlInit_v2) { initialise(); }
WG_NVML(nvmlInitWithFlags, unsigned /*flags*/) { initialise(); }
WG_NVML(nvmlShutdown) { shut_down(); }
WG_PLAIN(const char*, nvmlErrorString, nvmlReturn_t code) {
  // The simulator returns only the first few, but a program may ask for any.
  constexpr std::array kWords{"Success",
                              "Uninitialized",
                              "Invalid Argument",
                              "Not Supported",
                              "Insufficient Permissions",
                              "Already Initialized",
                              "Not Found",
                              "Insufficient Size",
                              "Insufficient External Power",
                              "Driver Not Loaded",
                              "Timeout",
                              "Interrupt Request Issue",
                              "NVML Shared Library Not Found",
                              "Function Not Found"};
  return static_cast<size_t>(code) < kWords.size() ? kWords[code] : "Unknown Error";
}

WG_NVML(nvmlSystemGetDriverVersion, char* version, unsigned size) {
  answer_text(version, size, machine().driver.version);
}
WG_NVML(nvmlSystemGetNVMLVersion, char* version, unsigned size) {
  answer_text(version, size, text("{}.{}", machine().driver.cuda / 1000, machine().driver.version));
}
WG_NVML(nvmlSystemGetCudaDriverVersion_v2, int* version) { answer(version, static_cast<int>(machine().driver.cuda)); }

WG_NVML(nvmlDeviceGetCount_v2, unsigned* count) { answer(count, low_word(machine().cards.size())); }
WG_NVML(nvmlDeviceGetHandleByIndex_v2, unsigned index, nvmlDevice_t* device) {
  find_card(
      device, [&](const Card& card) { return card.slot == index; }, NVML_ERROR_INVALID_ARGUMENT);
}
WG_NVML(nvmlDeviceGetHandleByUUID, const char* uuid, nvmlDevice_t* device) {
  insist(uuid != nullptr);
  find_card(device, [&](const Card& card) { return card.uuid_text() == uuid; });
}
WG_NVML(nvmlDeviceGetHandleByPciBusId_v2, const char* address, nvmlDevice_t* device) {
  insist(address != nullptr);
  find_card(device, [&](const Card& card) { return card.is_at(address) == true; });
}

WG_NVML(nvmlDeviceGetName, nvmlDevice_t device, char* name, unsigned size) {
  answer_text(name, size, card_at(device).gpu.name);
}
WG_NVML(nvmlDeviceGetUUID, nvmlDevice_t device, char* uuid, unsigned size) {
  answer_text(uuid, size, card_at(device).uuid_text());
}
WG_NVML(nvmlDeviceGetIndex, nvmlDevice_t device, unsigned* index) { answer(index, card_at(device).slot); }
WG_AS(kNvml, nvmlDeviceGetMinorNumber, nvmlDeviceGetIndex_body);
WG_NVML(nvmlDeviceGetCudaComputeCapability, nvmlDevice_t device, int* major, int* minor) {
  answer(major, static_cast<int>(card_at(device).gpu.major()));
  answer(minor, static_cast<int>(card_at(device).gpu.minor()));
}
WG_NVML(nvmlDeviceGetArchitecture, nvmlDevice_t device, nvmlDeviceArchitecture_t* architecture) {
  const u32 sm = card_at(device).gpu.sm;
  answer(architecture, sm >= 100  ? NVML_DEVICE_ARCH_BLACKWELL
                       : sm >= 90 ? NVML_DEVICE_ARCH_HOPPER
                       : sm == 89 ? NVML_DEVICE_ARCH_ADA
                       : sm >= 80 ? NVML_DEVICE_ARCH_AMPERE
                                  : NVML_DEVICE_ARCH_TURING);
}
WG_NVML(nvmlDeviceGetBrand, nvmlDevice_t device, nvmlBrandType_t* brand) {
  const gpus::Gpu& gpu = card_at(device).gpu;
  const bool is_rtx = gpu.name.starts_with("NVIDIA RTX");
  answer(brand, gpu.is_geforce() ? NVML_BRAND_GEFORCE : is_rtx ? NVML_BRAND_NVIDIA_RTX : NVML_BRAND_NVIDIA);
}
WG_NVML(nvmlDeviceGetNumGpuCores, nvmlDevice_t device, unsigned* cores) {
  const gpus::Gpu& gpu = card_at(device).gpu;
  answer(cores, gpu.sm_count * (gpu.sm > 80 ? 128 : 64));
}
WG_NVML(nvmlDeviceGetMemoryBusWidth, nvmlDevice_t device, unsigned* bits) {
  answer(bits, card_at(device).gpu.memory_bus_bits);
}

// A simulated card is always at full speed.
WG_NVML(nvmlDeviceGetMaxClockInfo, nvmlDevice_t device, nvmlClockType_t clock, unsigned* mhz) {
  const gpus::Gpu& gpu = card_at(device).gpu;
  insist(clock < NVML_CLOCK_COUNT);
  supported_if(clock <= NVML_CLOCK_MEM);
  answer(mhz, clock == NVML_CLOCK_MEM ? gpu.memory_clock_mhz : gpu.sm_clock_mhz);
}
WG_AS(kNvml, nvmlDeviceGetClockInfo, nvmlDeviceGetMaxClockInfo_body);
WG_AS(kNvml, nvmlDeviceGetApplicationsClock, nvmlDeviceGetMaxClockInfo_body);
WG_AS(kNvml, nvmlDeviceGetDefaultApplicationsClock, nvmlDeviceGetMaxClockInfo_body);
WG_NVML(nvmlDeviceGetClock, nvmlDevice_t device, nvmlClockType_t clock, nvmlClockId_t which, unsigned* mhz) {
  insist(which < NVML_CLOCK_ID_COUNT);
  nvmlDeviceGetMaxClockInfo_body(device, clock, mhz);
}
WG_AS(kNvml, nvmlDeviceGetPerformanceState, constant<NVML_PSTATE_0>);
WG_NVML(nvmlDeviceGetCurrentClocksEventReasons, nvmlDevice_t device, unsigned long long* reasons) {
  card_at(device);
  answer(reasons, nvmlClocksEventReasonNone);
}
WG_AS(kNvml, nvmlDeviceGetCurrentClocksThrottleReasons, nvmlDeviceGetCurrentClocksEventReasons_body);

WG_NVML(nvmlDeviceGetEnforcedPowerLimit, nvmlDevice_t device, unsigned* milliwatts) {
  const u32 watts = card_at(device).gpu.power_limit_w;
  supported_if(watts != 0);
  answer(milliwatts, watts * 1000);
}
WG_AS(kNvml, nvmlDeviceGetPowerManagementLimit, nvmlDeviceGetEnforcedPowerLimit_body);
WG_AS(kNvml, nvmlDeviceGetPowerManagementDefaultLimit, nvmlDeviceGetEnforcedPowerLimit_body);

WG_NVML(nvmlDeviceGetEccMode, nvmlDevice_t device, nvmlEnableState_t* now, nvmlEnableState_t* after_restart) {
  const gpus::Gpu& gpu = card_at(device).gpu;
  supported_if(gpu.ecc || !(gpu.is_geforce() || gpu.integrated));
  answer(now, state_of(gpu.ecc));
  answer(after_restart, *now);
}
WG_NVML(nvmlDeviceGetTotalEccErrors, nvmlDevice_t device, nvmlMemoryErrorType_t /*kind*/,
        nvmlEccCounterType_t /*since*/, unsigned long long* count) {
  supported_if(card_at(device).gpu.ecc);
  answer(count, 0U);
}

// A card is whole, shows nothing, and is open to every process.
WG_NVML(nvmlDeviceGetMigMode, nvmlDevice_t device, unsigned* now, unsigned* after_restart) {
  supported_if(card_at(device).gpu.mig);
  answer(now, unsigned{NVML_DEVICE_MIG_DISABLE});
  answer(after_restart, *now);
}
WG_NVML(nvmlDeviceGetMigDeviceHandleByIndex, nvmlDevice_t device, unsigned /*index*/, nvmlDevice_t* /*instance*/) {
  supported_if(card_at(device).gpu.mig);
  insist(false, NVML_ERROR_NOT_FOUND);
}
WG_AS(kNvml, nvmlDeviceGetMaxMigDeviceCount, constant<0>);
WG_AS(kNvml, nvmlDeviceIsMigDeviceHandle, constant<0>);
WG_AS(kNvml, nvmlDeviceGetMultiGpuBoard, constant<0>);
WG_AS(kNvml, nvmlDeviceGetVirtualizationMode, constant<NVML_GPU_VIRTUALIZATION_MODE_NONE>);
WG_AS(kNvml, nvmlDeviceGetDisplayActive, constant<NVML_FEATURE_DISABLED>);
WG_AS(kNvml, nvmlDeviceGetComputeMode, constant<NVML_COMPUTEMODE_DEFAULT>);
WG_AS(kNvml, nvmlDeviceGetPersistenceMode, constant<NVML_FEATURE_ENABLED>);
WG_AS(kNvml, nvmlDeviceGetAccountingMode, constant<NVML_FEATURE_DISABLED>);
WG_AS(kNvml, nvmlDeviceGetNumFans, constant<0>);

}  // namespace wg::api::nvml
