// NVML's questions about what joins the cards: PCIe and NVLink. All of them hang on one host bridge.
#include "in_program/api/nvml_calls.h"

namespace wg::api::nvml {
namespace {

using gpus::Card;

// The first form of the struct ends before the longer text of the address.
constexpr size_t kOlderPciInfo = offsetof(nvmlPciInfo_t, busId);

nvmlPciInfo_t pci_info_of(const Card& card) {
  nvmlPciInfo_t pci{.bus = card.pci_bus(),
                    .pciDeviceId = card.gpu.pci_device_and_vendor(),
                    .pciSubSystemId = card.gpu.pci_subsystem_and_vendor()};
  answer_text(pci.busIdLegacy, sizeof pci.busIdLegacy, card.pci_address(4));
  answer_text(pci.busId, sizeof pci.busId, card.pci_address(8));
  return pci;
}

void older_pci_info(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  const nvmlPciInfo_t whole = pci_info_of(card_at(device));
  insist(pci != nullptr);
  std::memcpy(pci, &whole, kOlderPciInfo);
}

const gpus::Gpu& gpu_on_pcie(nvmlDevice_t device) {
  const gpus::Gpu& gpu = card_at(device).gpu;
  supported_if(!gpu.integrated);
  return gpu;
}

// The cards that a link leads to.
std::vector<Card> peers_over(nvmlDevice_t device, unsigned link) {
  std::vector<Card> peers = machine().nvlink_peers(card_at(device));
  supported_if(!peers.empty());
  insist(link < card_at(device).gpu.nvlinks);
  return peers;
}

bool has_peer_feature(const Card& card, const Card& peer, nvmlGpuP2PCapsIndex_t feature) {
  const bool needs_nvlink = feature == NVML_P2P_CAPS_INDEX_NVLINK || feature == NVML_P2P_CAPS_INDEX_ATOMICS;
  return needs_nvlink ? card.nvlinks_to(peer) != 0 : card.can_reach(peer);
}

[[maybe_unused]] const std::array kOlderForms{
    Registrar::of<Api::kNvml, older_pci_info>("nvmlDeviceGetPciInfo", older_pci_info),
    Registrar::of<Api::kNvml, older_pci_info>("nvmlDeviceGetPciInfo_v2", older_pci_info)};

}  // namespace

WG_NVML(nvmlDeviceGetPciInfo_v3, nvmlDevice_t device, nvmlPciInfo_t* pci) { answer(pci, pci_info_of(card_at(device))); }
WG_NVML(nvmlDeviceGetBusType, nvmlDevice_t device, nvmlBusType_t* type) {
  gpu_on_pcie(device);
  answer(type, nvmlBusType_t{NVML_BUS_TYPE_PCIE});
}
WG_NVML(nvmlDeviceGetMaxPcieLinkGeneration, nvmlDevice_t device, unsigned* generation) {
  answer(generation, gpu_on_pcie(device).pcie_generation);
}
WG_AS(kNvml, nvmlDeviceGetCurrPcieLinkGeneration, nvmlDeviceGetMaxPcieLinkGeneration_body);
WG_AS(kNvml, nvmlDeviceGetGpuMaxPcieLinkGeneration, nvmlDeviceGetMaxPcieLinkGeneration_body);
// The speeds are numbered as the generations are.
WG_AS(kNvml, nvmlDeviceGetPcieLinkMaxSpeed, nvmlDeviceGetMaxPcieLinkGeneration_body);
WG_NVML(nvmlDeviceGetPcieSpeed, nvmlDevice_t device, unsigned* megabits) {
  answer(megabits, 1000U << gpu_on_pcie(device).pcie_generation);
}
WG_NVML(nvmlDeviceGetMaxPcieLinkWidth, nvmlDevice_t device, unsigned* lanes) {
  answer(lanes, gpu_on_pcie(device).pcie_lanes);
}
WG_AS(kNvml, nvmlDeviceGetCurrPcieLinkWidth, nvmlDeviceGetMaxPcieLinkWidth_body);
WG_NVML(nvmlDeviceGetC2cModeInfoV, nvmlDevice_t device, nvmlC2cModeInfo_v1_t* mode) {
  const gpus::Gpu& gpu = card_at(device).gpu;
  supported_if(gpu.sm >= 90);
  answer(mode, nvmlC2cModeInfo_v1_t{gpu.host_link_gb_per_s != 0 ? 1U : 0U});
}

WG_NVML(nvmlDeviceGetTopologyCommonAncestor, nvmlDevice_t device, nvmlDevice_t peer, nvmlGpuTopologyLevel_t* level) {
  answer(level, &card_at(device) == &card_at(peer) ? NVML_TOPOLOGY_INTERNAL : NVML_TOPOLOGY_HOSTBRIDGE);
}
WG_NVML(nvmlDeviceGetP2PStatus, nvmlDevice_t device, nvmlDevice_t peer, nvmlGpuP2PCapsIndex_t feature,
        nvmlGpuP2PStatus_t* status) {
  const bool is_there = has_peer_feature(card_at(device), card_at(peer), feature);
  insist(feature < NVML_P2P_CAPS_INDEX_UNKNOWN);
  answer(status, is_there ? NVML_P2P_STATUS_OK : NVML_P2P_STATUS_NOT_SUPPORTED);
}

WG_NVML(nvmlDeviceGetNvLinkState, nvmlDevice_t device, unsigned link, nvmlEnableState_t* state) {
  peers_over(device, link);
  answer(state, NVML_FEATURE_ENABLED);
}
WG_NVML(nvmlDeviceGetNvLinkCapability, nvmlDevice_t device, unsigned link, nvmlNvLinkCapability_t capability,
        unsigned* has_it) {
  peers_over(device, link);
  insist(capability < NVML_NVLINK_CAP_COUNT);
  const bool is_among_peers = capability == NVML_NVLINK_CAP_P2P_SUPPORTED || capability == NVML_NVLINK_CAP_P2P_ATOMICS;
  answer(has_it, is_among_peers || capability == NVML_NVLINK_CAP_VALID ? 1U : 0U);
}
WG_NVML(nvmlDeviceGetNvLinkRemoteDeviceType, nvmlDevice_t device, unsigned link, nvmlIntNvLinkDeviceType_t* type) {
  answer(type, peers_over(device, link).size() == 1 ? NVML_NVLINK_DEVICE_TYPE_GPU : NVML_NVLINK_DEVICE_TYPE_SWITCH);
}
// A switch is on no bus of the host.
WG_NVML(nvmlDeviceGetNvLinkRemotePciInfo_v2, nvmlDevice_t device, unsigned link, nvmlPciInfo_t* pci) {
  const std::vector<Card> peers = peers_over(device, link);
  supported_if(peers.size() == 1);
  answer(pci, pci_info_of(peers.front()));
}

// No card is part of a fabric of several machines, and all zeros say so. The version's low bits are the struct's size.
WG_NVML(nvmlDeviceGetGpuFabricInfoV, nvmlDevice_t device, nvmlGpuFabricInfoV_t* fabric) {
  supported_if(card_at(device).gpu.sm >= 90 && card_at(device).gpu.mig);
  insist(fabric != nullptr);
  const u32 version = fabric->version;
  insist(version == nvmlGpuFabricInfo_v2 || version == nvmlGpuFabricInfo_v3, NVML_ERROR_FUNCTION_NOT_FOUND);
  std::memset(fabric, 0, field(version, 23, 0));
  fabric->version = version;
}

}  // namespace wg::api::nvml
