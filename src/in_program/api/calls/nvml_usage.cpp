// NVML's questions about what a card is doing. Each process has GPUs of its own, so only its own use counts.
#include <unistd.h>

#include "in_program/api/nvml_calls.h"
#include "in_program/api/simulator.h"

namespace wg::api::nvml {
namespace {

using gpus::Card;

// Empty if this process has no context on the card.
std::optional<u64> bytes_in_use(const Card& card) {
  for (const auto& [handle, context] : simulator().contexts) {
    const Device& device = simulator().hardware().devices[context->ordinal()];
    if (device.card.slot == card.slot) return simulator().memory().heap({device.ordinal}).used();
  }
  return std::nullopt;
}

nvmlMemory_v2_t memory_of(const Card& card) {
  supported_if(!card.gpu.integrated);
  const u64 usable = card.gpu.memory_bytes(), reserved = card.gpu.reserved_mib * kMiB;
  const u64 used = bytes_in_use(card).value_or(0);
  return {nvmlMemory_v2, usable + reserved, reserved, usable - used, used};
}

template <class Info>
void compute_processes(nvmlDevice_t device, unsigned* count, Info* processes) {
  const std::optional<u64> used = bytes_in_use(card_at(device));
  insist(count != nullptr);
  const unsigned room = std::exchange(*count, used ? 1U : 0U);
  if (!used) return;
  insist(room != 0, NVML_ERROR_INSUFFICIENT_SIZE);
  Info process{.pid = static_cast<unsigned>(getpid()), .usedGpuMemory = *used};
  if constexpr (requires { process.gpuInstanceId; }) process.gpuInstanceId = process.computeInstanceId = ~0U;
  answer(processes, process);
}

void no_processes(nvmlDevice_t device, unsigned* count) {
  card_at(device);
  answer(count, 0U);
}

// The counts that a field can ask for too. Empty for any other field.
std::optional<u32> value_of_field(const Card& card, unsigned field) {
  const bool is_ecc_mode = field == NVML_FI_DEV_ECC_CURRENT || field == NVML_FI_DEV_ECC_PENDING;
  if (is_ecc_mode && card.gpu.ecc) return 1;
  if (field == NVML_FI_DEV_NVLINK_LINK_COUNT && !machine().nvlink_peers(card).empty()) return card.gpu.nvlinks;
  return std::nullopt;
}

[[maybe_unused]] const bool kUsageIsRegistered = [] {
  constexpr auto kFirstForm = compute_processes<nvmlProcessInfo_v1_t>;
  constexpr auto kLaterForm = compute_processes<nvmlProcessInfo_t>;
  Registrar::of<Api::kNvml, kFirstForm>("nvmlDeviceGetComputeRunningProcesses", kFirstForm);
  for (const char* symbol : {"nvmlDeviceGetComputeRunningProcesses_v2", "nvmlDeviceGetComputeRunningProcesses_v3"})
    Registrar::of<Api::kNvml, kLaterForm>(symbol, kLaterForm);
  for (const char* symbol :
       {"nvmlDeviceGetGraphicsRunningProcesses", "nvmlDeviceGetGraphicsRunningProcesses_v2",
        "nvmlDeviceGetGraphicsRunningProcesses_v3", "nvmlDeviceGetMPSComputeRunningProcesses",
        "nvmlDeviceGetMPSComputeRunningProcesses_v2", "nvmlDeviceGetMPSComputeRunningProcesses_v3"})
    Registrar::of<Api::kNvml, no_processes>(symbol, no_processes);
  return true;
}();

}  // namespace

// The first form counts what the driver reserves as used.
WG_NVML(nvmlDeviceGetMemoryInfo, nvmlDevice_t device, nvmlMemory_t* memory) {
  const nvmlMemory_v2_t whole = memory_of(card_at(device));
  answer(memory, nvmlMemory_t{whole.total, whole.free, whole.used + whole.reserved});
}
WG_NVML(nvmlDeviceGetMemoryInfo_v2, nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  const nvmlMemory_v2_t whole = memory_of(card_at(device));
  insist(memory != nullptr);
  insist(memory->version == whole.version, NVML_ERROR_FUNCTION_NOT_FOUND);
  *memory = whole;
}

// Simulated time is no share of the host's, so a card always seems idle.
WG_NVML(nvmlDeviceGetUtilizationRates, nvmlDevice_t device, nvmlUtilization_t* rates) {
  card_at(device);
  answer(rates, nvmlUtilization_t{});
}
WG_NVML(nvmlDeviceGetEncoderUtilization, nvmlDevice_t device, unsigned* percent, unsigned* period_us) {
  card_at(device);
  answer(percent, 0U);
  answer(period_us, 100'000U);
}
WG_AS(kNvml, nvmlDeviceGetDecoderUtilization, nvmlDeviceGetEncoderUtilization_body);

// The call succeeds, and each field has a status of its own.
WG_NVML(nvmlDeviceGetFieldValues, nvmlDevice_t device, int count, nvmlFieldValue_t* fields) {
  const Card& card = card_at(device);
  insist(count >= 0 && fields != nullptr);
  for (nvmlFieldValue_t& field : std::span(fields, static_cast<size_t>(count))) {
    const std::optional<u32> value = value_of_field(card, field.fieldId);
    field = {.fieldId = field.fieldId,
             .scopeId = field.scopeId,
             .valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG,
             .nvmlReturn = value ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED,
             .value = {.ullVal = value.value_or(0)}};
  }
}

}  // namespace wg::api::nvml
