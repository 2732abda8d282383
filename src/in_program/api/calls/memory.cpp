// Allocating and freeing memory.
#include "in_program/api/host_faults.h"
#include "in_program/api/simulator.h"
#include "support/host_mappings.h"

namespace wg::api {
namespace {

using driver::Allocation;
using Kind = driver::Allocation::Kind;

constexpr u64 kPitchAlignment = 512;

// No bytes get a null pointer, except that the driver API refuses them on a device.
void* allocate(u64 bytes, Kind kind, u32 flags = 0) {
  driver::Context& owner = context();
  simulator().check_unsafe_call();
  require(bytes != 0 || is_runtime_call() || kind == Kind::kPinned);
  return bytes == 0 ? nullptr : pointer_to(owner.allocate({.size = bytes, .kind = kind, .flags = flags}));
}

// Freeing waits for the device, as queued work may still use the memory.
void free(const void* pointer, std::initializer_list<Kind> kinds, driver::Status otherwise = cudaErrorInvalidValue) {
  // The driver API frees in the allocation's own context, and needs no current one.
  const bool has_context = is_runtime_call() || !this_thread().contexts.empty();
  driver::Context* current = has_context ? &context() : nullptr;
  driver::Memory& memory = simulator().memory();
  simulator().check_unsafe_call();
  if (pointer == nullptr && otherwise == cudaErrorInvalidValue) return;
  const u64 address = address_of(pointer);
  const auto checked = [&]() -> const Allocation& {
    const Allocation* found = memory.find(address);
    if (found == nullptr) instruments().tell(&hooks::DriverWatcher::refused, address, 0, hooks::AccessKind::kStore);
    require(found != nullptr && found->address == address && !found->is_variable &&
                std::ranges::count(kinds, found->kind) != 0,
            otherwise);
    return *found;
  };
  if (const driver::Context* owner = checked().owner; owner != nullptr && owner != current)
    simulator().context_at(static_cast<CUcontext>(owner->handle)).synchronize();
  if (current != nullptr) current->synchronize();

  const Allocation& allocation = checked();  // Another thread may have freed it meanwhile.
  if (allocation.kind == Kind::kGraph)
    return require(std::exchange(simulator().hardware().graph_memory.block_at(address)->is_allocated, false));
  if (allocation.kind == Kind::kPooled)
    return std::static_pointer_cast<driver::Pool>(allocation.source)->free_now(address);
  memory.remove(address);
}

const Allocation& host_allocation(const void* pointer) {
  const Allocation* found = context().memory().find(address_of(pointer));
  require(found != nullptr && found->is_on_host());
  return *found;
}

}  // namespace

WG_BOTH(cudaMalloc, cuMemAlloc, void** pointer, size_t bytes) {
  void*& result = out(pointer);
  if (is_runtime_call()) result = nullptr;  // It stays so if the call fails.
  result = allocate(bytes, Kind::kDevice);
  if (result != nullptr) note_allocating_call(address_of(result));
}
WG_RUNTIME(cudaMallocPitch, void** pointer, size_t* pitch, size_t width, size_t height) {
  const u128 padded = (u128{width} + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment;
  require(padded <= SIZE_MAX && padded * height <= SIZE_MAX);
  out(pitch) = height == 0 ? 0 : static_cast<u64>(padded);
  cudaMalloc_body(pointer, *pitch * height);
  instruments().tell(&hooks::DriverWatcher::pitched, address_of(*pointer), width, *pitch);
}
WG_DRIVER(cuMemAllocPitch, CUdeviceptr* pointer, size_t* pitch, size_t width, size_t height, unsigned element_bytes) {
  require(element_bytes == 4 || element_bytes == 8 || element_bytes == 16);
  cudaMallocPitch_body(reinterpret_cast<void**>(pointer), pitch, width, height);
}
WG_RUNTIME(cudaMalloc3D, cudaPitchedPtr* pointer, cudaExtent extent) {
  require(u128{extent.height} * extent.depth <= low_mask(48), cudaErrorMemoryAllocation);
  out(pointer) = {nullptr, 0, extent.width, extent.height};
  cudaMallocPitch_body(&pointer->ptr, &pointer->pitch, extent.width, extent.height * extent.depth);
}
// Every pinned allocation is mapped and portable, whether or not the program asks.
WG_BOTH(cudaHostAlloc, cuMemHostAlloc, void** pointer, size_t bytes, unsigned flags) {
  void*& result = out(pointer);
  require(flags <= (cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined));
  result = allocate(bytes, Kind::kPinned, flags);
}
WG_BOTH(cudaMallocHost, cuMemAllocHost, void** pointer, size_t bytes) { cudaHostAlloc_body(pointer, bytes, 0); }
WG_BOTH(cudaMallocManaged, cuMemAllocManaged, void** pointer, size_t bytes, unsigned flags) {
  void*& result = out(pointer);
  require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost);
  result = allocate(bytes, Kind::kManaged);
}
WG_BOTH(cudaFree, cuMemFree, void* pointer) {
  free(pointer, {Kind::kDevice, Kind::kManaged, Kind::kPooled, Kind::kGraph, Kind::kImportedFromPool});
}
WG_BOTH(cudaFreeHost, cuMemFreeHost, void* pointer) { free(pointer, {Kind::kPinned}); }

WG_BOTH(cudaHostRegister, cuMemHostRegister, void* pointer, size_t bytes, unsigned flags) {
  driver::Context& owner = context();
  simulator().check_unsafe_call();
  require(flags <=
          (cudaHostRegisterPortable | cudaHostRegisterMapped | cudaHostRegisterIoMemory | cudaHostRegisterReadOnly));
  // No device of the host's has memory here.
  require((flags & cudaHostRegisterIoMemory) == 0);
  const bool is_read_only = (flags & cudaHostRegisterReadOnly) != 0;
  const u64 address = address_of(pointer);
  require(process_may_access(address, bytes, is_read_only ? HostAccess::kRead : HostAccess::kReadAndWrite));
  owner.allocate({address, bytes, Kind::kRegistered, flags});
  if (is_read_only) owner.memory().space().set_rights(address, bytes, memory::kAnyReading);
}
WG_BOTH(cudaHostUnregister, cuMemHostUnregister, void* pointer) {
  const bool is_known = pointer == nullptr || simulator().memory().find(address_of(pointer)) != nullptr;
  free(pointer, {Kind::kRegistered}, is_known ? cudaErrorInvalidValue : cudaErrorHostMemoryNotRegistered);
  require(pointer != nullptr);
}
WG_BOTH(cudaHostGetFlags, cuMemHostGetFlags, unsigned* flags, void* pointer) {
  const Allocation& found = host_allocation(pointer);
  const unsigned kept = found.kind == Kind::kRegistered ? cudaHostRegisterPortable : cudaHostAllocWriteCombined;
  out(flags) = (found.flags & kept) | cudaHostAllocMapped;
}
WG_BOTH(cudaHostGetDevicePointer, cuMemHostGetDevicePointer, void** mapped, void* pointer, unsigned flags) {
  require(flags == 0);
  host_allocation(pointer);
  out(mapped) = pointer;
}
WG_BOTH(cudaMemGetInfo, cuMemGetInfo, size_t* available, size_t* total) {
  const memory::Heap& heap = simulator().memory().heap({context().ordinal()});
  give(available, heap.capacity() - heap.used());
  give(total, heap.capacity());
}

}  // namespace wg::api
