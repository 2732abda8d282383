// Allocating, freeing and asking about memory.
#include "api/simulator.h"

namespace wg::api {
namespace {

using driver::Allocation;
using Kind = Allocation::Kind;

constexpr u64 kPitchAlignment = 512;

// The runtime gives a null pointer for no bytes; the driver refuses.
u64 allocate(u64 bytes, Kind kind, u32 flags = 0) {
  driver::Context& owner = context();
  require(bytes != 0 || Call::current().api == Api::kRuntime);
  return bytes == 0 ? 0 : owner.memory().allocate({.size = bytes, .kind = kind, .flags = flags, .owner = &owner});
}

u64 allocate_pitched(size_t& pitch, u64 width, u64 rows) {
  require(u128{width} * rows <= low_mask(48), cudaErrorMemoryAllocation);
  pitch = round_up(width, kPitchAlignment);
  return allocate(pitch * rows, Kind::kDevice);
}

// Every pinned allocation is mapped, whether or not the program asks.
u64 allocate_pinned(u64 bytes, unsigned flags) {
  require(flags <= (cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined));
  return allocate(bytes, Kind::kPinned, flags);
}

u64 allocate_managed(u64 bytes, unsigned flags) {
  require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost);
  return allocate(bytes, Kind::kManaged);
}

// Freeing waits for the device, as queued work may still use the memory.
void free(u64 address, std::initializer_list<Kind> kinds, driver::Status otherwise = cudaErrorInvalidValue) {
  driver::Context& current = context();
  if (address == 0 && otherwise == cudaErrorInvalidValue) return;
  const Allocation* found = current.memory().find(address);
  require(found != nullptr && found->address == address && !found->is_variable &&
              std::ranges::count(kinds, found->kind) != 0,
          otherwise);
  current.synchronize();
  current.memory().free(address);
}

const Allocation& host_allocation(const void* pointer) {
  const Allocation* found = context().memory().find(address_of(pointer));
  require(found != nullptr && found->is_on_host());
  return *found;
}

void register_host(void* pointer, size_t bytes, unsigned flags) {
  driver::Context& owner = context();
  require(flags <=
          (cudaHostRegisterPortable | cudaHostRegisterMapped | cudaHostRegisterIoMemory | cudaHostRegisterReadOnly));
  owner.memory().allocate({address_of(pointer), bytes, Kind::kRegistered, flags, &owner});
}

u64 mapped_address(const void* pointer, unsigned flags) {
  require(flags == 0);
  host_allocation(pointer);
  return address_of(pointer);
}

void memory_info(size_t* available, size_t* total) {
  const driver::Memory& memory = context().memory();
  if (available != nullptr) *available = memory.available();
  if (total != nullptr) *total = memory.capacity();
}

// Managed memory is always where both sides can reach it, so advice on its place changes nothing.
void check_managed(const void* pointer, size_t bytes) {
  const Allocation* found = context().memory().find(address_of(pointer));
  require(found != nullptr && found->kind == Kind::kManaged && found->holds(address_of(pointer), bytes));
}

void check_location(cudaMemLocation location) {
  require(location.type >= cudaMemLocationTypeDevice && location.type <= cudaMemLocationTypeHostNumaCurrent);
  if (location.type == cudaMemLocationTypeDevice) simulator().gpu(location.id);
}

}  // namespace

WG_RUNTIME(cudaMalloc, void** pointer, size_t bytes) {
  void*& result = out(pointer);
  result = pointer_to(allocate(bytes, Kind::kDevice));
}
WG_RUNTIME(cudaMallocPitch, void** pointer, size_t* pitch, size_t width, size_t height) {
  void*& result = out(pointer);
  result = pointer_to(allocate_pitched(out(pitch), width, height));
}
WG_RUNTIME(cudaMalloc3D, cudaPitchedPtr* pointer, cudaExtent extent) {
  require(u128{extent.height} * extent.depth <= low_mask(48), cudaErrorMemoryAllocation);
  out(pointer) = {nullptr, 0, extent.width, extent.height};
  pointer->ptr = pointer_to(allocate_pitched(pointer->pitch, extent.width, extent.height * extent.depth));
}
WG_RUNTIME(cudaHostAlloc, void** pointer, size_t bytes, unsigned flags) {
  void*& result = out(pointer);
  result = pointer_to(allocate_pinned(bytes, flags));
}
WG_RUNTIME(cudaMallocHost, void** pointer, size_t bytes) { cudaHostAlloc_body(pointer, bytes, 0); }
WG_RUNTIME(cudaMallocManaged, void** pointer, size_t bytes, unsigned flags) {
  void*& result = out(pointer);
  result = pointer_to(allocate_managed(bytes, flags));
}
WG_RUNTIME(cudaFree, void* pointer) { free(address_of(pointer), {Kind::kDevice, Kind::kManaged}); }
WG_RUNTIME(cudaFreeHost, void* pointer) { free(address_of(pointer), {Kind::kPinned}); }
WG_RUNTIME(cudaHostRegister, void* pointer, size_t bytes, unsigned flags) { register_host(pointer, bytes, flags); }
WG_RUNTIME(cudaHostUnregister, void* pointer) {
  free(address_of(pointer), {Kind::kRegistered}, cudaErrorHostMemoryNotRegistered);
}
WG_RUNTIME(cudaHostGetFlags, unsigned* flags, void* pointer) {
  out(flags) = (host_allocation(pointer).flags & cudaHostAllocWriteCombined) | cudaHostAllocMapped;
}
WG_RUNTIME(cudaHostGetDevicePointer, void** mapped, void* pointer, unsigned flags) {
  out(mapped) = pointer_to(mapped_address(pointer, flags));
}
WG_RUNTIME(cudaMemGetInfo, size_t* available, size_t* total) { memory_info(available, total); }

WG_RUNTIME(cudaPointerGetAttributes, cudaPointerAttributes* attributes, const void* pointer) {
  const Allocation* found = context().memory().find(address_of(pointer));
  void* same = const_cast<void*>(pointer);
  if (found == nullptr) {
    out(attributes) = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, same};
  } else if (found->kind == Kind::kDevice) {
    out(attributes) = {cudaMemoryTypeDevice, 0, same, nullptr};
  } else {
    out(attributes) = {found->is_on_host() ? cudaMemoryTypeHost : cudaMemoryTypeManaged, 0, same, same};
  }
}

WG_RUNTIME(cudaMemPrefetchAsync, const void* pointer, size_t bytes, cudaMemLocation location, unsigned flags,
           cudaStream_t stream) {
  simulator().stream(stream);
  require(flags == 0);
  check_managed(pointer, bytes);
  check_location(location);
}
WG_RUNTIME(cudaMemAdvise, const void* pointer, size_t bytes, cudaMemoryAdvise advice, cudaMemLocation location) {
  require(advice >= cudaMemAdviseSetReadMostly && advice <= cudaMemAdviseUnsetAccessedBy);
  check_managed(pointer, bytes);
  if (advice == cudaMemAdviseSetPreferredLocation || advice >= cudaMemAdviseSetAccessedBy) check_location(location);
}
WG_RUNTIME(cudaStreamAttachMemAsync, cudaStream_t stream, void* pointer, size_t bytes, unsigned flags) {
  simulator().stream(stream);
  require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost || flags == cudaMemAttachSingle);
  check_managed(pointer, bytes);
}

WG_DRIVER(cuMemAlloc, CUdeviceptr* pointer, size_t bytes) {
  CUdeviceptr& result = out(pointer);
  result = allocate(bytes, Kind::kDevice);
}
WG_DRIVER(cuMemAllocPitch, CUdeviceptr* pointer, size_t* pitch, size_t width, size_t height, unsigned element_bytes) {
  CUdeviceptr& result = out(pointer);
  require(element_bytes == 4 || element_bytes == 8 || element_bytes == 16);
  result = allocate_pitched(out(pitch), width, height);
}
WG_DRIVER(cuMemAllocManaged, CUdeviceptr* pointer, size_t bytes, unsigned flags) {
  CUdeviceptr& result = out(pointer);
  result = allocate_managed(bytes, flags);
}
WG_DRIVER(cuMemAllocHost, void** pointer, size_t bytes) { cudaHostAlloc_body(pointer, bytes, 0); }
WG_DRIVER(cuMemHostAlloc, void** pointer, size_t bytes, unsigned flags) { cudaHostAlloc_body(pointer, bytes, flags); }
WG_DRIVER(cuMemFree, CUdeviceptr pointer) { cudaFree_body(pointer_to(pointer)); }
WG_DRIVER(cuMemFreeHost, void* pointer) { cudaFreeHost_body(pointer); }
WG_DRIVER(cuMemHostRegister, void* pointer, size_t bytes, unsigned flags) { register_host(pointer, bytes, flags); }
WG_DRIVER(cuMemHostUnregister, void* pointer) { cudaHostUnregister_body(pointer); }
WG_DRIVER(cuMemHostGetFlags, unsigned* flags, void* pointer) { cudaHostGetFlags_body(flags, pointer); }
WG_DRIVER(cuMemHostGetDevicePointer, CUdeviceptr* mapped, void* pointer, unsigned flags) {
  out(mapped) = mapped_address(pointer, flags);
}
WG_DRIVER(cuMemGetInfo, size_t* available, size_t* total) { memory_info(available, total); }
WG_DRIVER(cuMemGetAddressRange, CUdeviceptr* base, size_t* size, CUdeviceptr pointer) {
  const Allocation* found = context().memory().find(pointer);
  require(found != nullptr, cudaErrorSymbolNotFound);
  if (base != nullptr) *base = found->address;
  if (size != nullptr) *size = found->size;
}

}  // namespace wg::api
