// Choosing among the devices, their primary contexts, and access from one to another.
#include "in_program/api/simulator.h"

namespace wg::api {
namespace {

int number_of(const Device& device) { return static_cast<int>(device.ordinal); }

bool can_reach(const Device& device, const Device& peer) {
  return &device != &peer && device.card.can_reach(peer.card);
}

// They say how the host waits, which changes no result.
void set_primary_flags(Device& device, unsigned flags) {
  require(flags <= (is_runtime_call() ? cudaDeviceMask : CU_CTX_FLAGS_MASK) &&
          std::popcount(flags & cudaDeviceScheduleMask) <= 1);
  device.primary_flags = flags & ~cudaDeviceMapHost;
  if (const auto active = simulator().contexts.find(device.primary)) active->flags = flags | cudaDeviceMapHost;
}

// Access is kept by device, so it covers every context of the two.
void set_peer_access(const Device& peer, bool is_wanted) {
  const Device& own = simulator().device(static_cast<int>(context().ordinal()));
  require(!is_wanted || can_reach(own, peer), cudaErrorPeerAccessUnsupported);
  memory::Heap& heap = simulator().memory().heap({peer.ordinal});
  const bool is_enabled = &own != &peer && (heap.rights() & memory::use_by(own.ordinal)) != 0;
  require(is_enabled != is_wanted, is_wanted ? cudaErrorPeerAccessAlreadyEnabled : cudaErrorPeerAccessNotEnabled);
  heap.set_rights(heap.rights() ^ memory::use_by(own.ordinal));
}

const Device& device_of(CUcontext handle) {
  require(handle != nullptr, cudaErrorDeviceUninitialized);
  return simulator().device(static_cast<int>(simulator().context_at(handle).ordinal()));
}

}  // namespace

WG_BOTH(cudaGetDeviceCount, cuDeviceGetCount, int* count) {
  out(count) = 0;
  *count = static_cast<int>(simulator().hardware().devices.size());
}
WG_BOTH(cudaGetDevice, cuCtxGetDevice, int* device) { out(device) = number_of(simulator().current_device()); }
WG_DRIVER(cuDeviceGet, CUdevice* device, int ordinal) { out(device) = number_of(simulator().device(ordinal)); }
WG_RUNTIME(cudaSetDevice, int ordinal) {
  Device& device = simulator().device(ordinal);
  simulator().activate_primary(device);
  std::vector<CUcontext>& stack = this_thread().contexts;
  (stack.empty() ? stack.emplace_back() : stack.back()) = device.primary;
}
WG_RUNTIME(cudaInitDevice, int ordinal, unsigned device_flags, unsigned flags) {
  Device& device = simulator().device(ordinal);
  require(flags <= cudaInitDeviceFlagsAreValid);
  if (flags != 0) set_primary_flags(device, device_flags);
  simulator().activate_primary(device);
}
WG_RUNTIME(cudaSetValidDevices, int* ordinals, int count) {
  require(static_cast<size_t>(count) <= simulator().hardware().devices.size());
  for (const int ordinal : listed(ordinals, static_cast<size_t>(count))) simulator().device(ordinal);
  this_thread().first_device = count == 0 ? 0 : ordinals[0];
}
// The first of those that meet the most wishes.
WG_RUNTIME(cudaChooseDevice, int* ordinal, const cudaDeviceProp* properties) {
  const cudaDeviceProp& wanted = out(properties);
  const auto wishes_met = [&](const Device& device) {
    const gpus::Gpu& gpu = device.card.gpu;
    return int{gpu.name == std::string_view(wanted.name, strnlen(wanted.name, sizeof wanted.name))} +
           int{static_cast<int>(gpu.sm) >= wanted.major * 10 + wanted.minor} +
           int{gpu.memory_bytes() >= wanted.totalGlobalMem};
  };
  out(ordinal) = number_of(*std::ranges::max_element(simulator().hardware().devices, {}, wishes_met));
}
WG_RUNTIME(cudaDeviceReset) { simulator().destroy_context(simulator().current_device().primary); }
WG_RUNTIME(cudaSetDeviceFlags, unsigned flags) { set_primary_flags(simulator().current_device(), flags); }
WG_RUNTIME(cudaGetDeviceFlags, unsigned* flags) {
  out(flags) = simulator().current_device().primary_flags | cudaDeviceMapHost;
}

WG_BOTH(cudaDeviceGetPCIBusId, cuDeviceGetPCIBusId, char* address, int length, int ordinal) {
  const std::string whole = simulator().device(ordinal).card.pci_address(4);
  require(address != nullptr && length > 0);
  address[whole.copy(address, static_cast<size_t>(length) - 1)] = '\0';
  require(whole.size() < static_cast<size_t>(length));
}
WG_BOTH(cudaDeviceGetByPCIBusId, cuDeviceGetByPCIBusId, int* ordinal, const char* address) {
  const std::vector<Device>& devices = simulator().hardware().devices;
  require(address != nullptr && devices.front().card.is_at(address).has_value());
  const auto found =
      std::ranges::find_if(devices, [&](const Device& device) { return device.card.is_at(address) == true; });
  require(found != devices.end(), cudaErrorInvalidDevice);
  out(ordinal) = number_of(*found);
}

WG_DRIVER(cuDevicePrimaryCtxRetain, CUcontext* handle, CUdevice ordinal) {
  Device& device = simulator().device(ordinal);
  out(handle) = device.primary;
  simulator().activate_primary(device);
  ++device.primary_retains;
}
// The runtime, if it is in use, holds the context too.
WG_DRIVER(cuDevicePrimaryCtxRelease, CUdevice ordinal) {
  Device& device = simulator().device(ordinal);
  require(device.primary_retains != 0, cudaErrorDeviceUninitialized);
  if (--device.primary_retains == 0 && !device.is_used_by_runtime) simulator().destroy_context(device.primary);
}
WG_DRIVER(cuDevicePrimaryCtxReset, CUdevice ordinal) {
  simulator().destroy_context(simulator().device(ordinal).primary);
}
WG_DRIVER(cuDevicePrimaryCtxSetFlags, CUdevice ordinal, unsigned flags) {
  set_primary_flags(simulator().device(ordinal), flags);
}
WG_DRIVER(cuDevicePrimaryCtxGetState, CUdevice ordinal, unsigned* flags, int* active) {
  const Device& device = simulator().device(ordinal);
  out(flags) = device.primary_flags;
  out(active) = simulator().contexts.find(device.primary) != nullptr ? 1 : 0;
}

WG_BOTH(cudaDeviceCanAccessPeer, cuDeviceCanAccessPeer, int* can, int device, int peer) {
  out(can) = can_reach(simulator().device(device), simulator().device(peer)) ? 1 : 0;
}
// Atomics are native across NVLink, and not across PCIe.
WG_BOTH(cudaDeviceGetP2PAttribute, cuDeviceGetP2PAttribute, int* value, cudaDeviceP2PAttr attribute, int device,
        int peer) {
  const bool is_supported = can_reach(simulator().device(device), simulator().device(peer));
  require(device != peer, cudaErrorInvalidDevice);
  require(attribute >= cudaDevP2PAttrPerformanceRank && attribute <= cudaDevP2PAttrOnlyPartialNativeAtomicSupported);
  const bool asks_for_support =
      attribute >= cudaDevP2PAttrAccessSupported && attribute <= cudaDevP2PAttrCudaArrayAccessSupported;
  const bool has_nvlink = simulator().device(device).card.nvlinks_to(simulator().device(peer).card) != 0;
  const bool lacks_atomics = attribute == cudaDevP2PAttrNativeAtomicSupported && !has_nvlink;
  out(value) = asks_for_support && is_supported && !lacks_atomics ? 1 : 0;
}
WG_RUNTIME(cudaDeviceEnablePeerAccess, int peer, unsigned flags) {
  require(flags == 0);
  set_peer_access(simulator().device(peer), true);
}
WG_RUNTIME(cudaDeviceDisablePeerAccess, int peer) { set_peer_access(simulator().device(peer), false); }
WG_DRIVER(cuCtxEnablePeerAccess, CUcontext peer, unsigned flags) {
  cudaDeviceEnablePeerAccess_body(number_of(device_of(peer)), flags);
}
WG_DRIVER(cuCtxDisablePeerAccess, CUcontext peer) { set_peer_access(device_of(peer), false); }

}  // namespace wg::api
