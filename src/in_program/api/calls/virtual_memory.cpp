// The driver API's virtual memory management.
#include "in_program/api/access_rights.h"

namespace wg::api {
namespace {

using driver::PhysicalMemory;

// The program's references to physical memory. Mappings hold it too, and can give a reference back.
struct References {
  std::shared_ptr<PhysicalMemory> memory;
  u64 count = 0;
};

Handles<References>& references() {
  static auto* const all = new Handles<References>;
  return *all;
}

driver::VirtualMemory& virtual_memory() { return simulator().hardware().virtual_memory; }

References& references_at(CUmemGenericAllocationHandle handle) {
  simulator().hardware();
  return *references().get(pointer_to(handle), cudaErrorInvalidValue);
}

CUmemGenericAllocationHandle retain(const std::shared_ptr<PhysicalMemory>& memory) {
  if (memory->handle == nullptr) memory->handle = driver::next_handle();
  if (references().find(memory->handle) == nullptr)
    references().add_at(memory->handle, std::make_shared<References>(References{memory}));
  ++references().get(memory->handle)->count;
  return address_of(memory->handle);
}

driver::Location checked_location(const CUmemAllocationProp* properties) {
  require(out(properties).type == CU_MEM_ALLOCATION_TYPE_PINNED);
  return location_of(std::bit_cast<cudaMemLocation>(properties->location));
}

const driver::Allocation& mapping_at(u64 address) {
  const driver::Allocation* found = simulator().memory().find(address);
  require(found != nullptr && found->kind == driver::Allocation::Kind::kMapped);
  return *found;
}

}  // namespace

WG_DRIVER(cuMemGetAllocationGranularity, size_t* bytes, const CUmemAllocationProp* properties,
          CUmemAllocationGranularity_flags which) {
  simulator().hardware();
  require(properties != nullptr && which <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
  out(bytes) = memory::kPageSize;
}
// The address that the program would like is a hint, which the card too may pass over.
WG_DRIVER(cuMemAddressReserve, CUdeviceptr* address, size_t size, size_t alignment, CUdeviceptr /*hint*/,
          unsigned long long flags) {
  require(address != nullptr && flags == 0);
  *address = virtual_memory().reserve(size, alignment);
}
WG_DRIVER(cuMemAddressFree, CUdeviceptr address, size_t size) { virtual_memory().release(address, size); }

// Compression and RDMA are requests, and neither is granted.
WG_DRIVER(cuMemCreate, CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* properties,
          unsigned long long flags) {
  const driver::Location location = checked_location(properties);
  require(handle != nullptr && flags == 0);
  require(properties->requestedHandleTypes <= CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, cudaErrorNotPermitted);
  const bool exportable = properties->requestedHandleTypes != CU_MEM_HANDLE_TYPE_NONE;
  *handle = retain(std::make_shared<PhysicalMemory>(simulator().memory(), location, size, exportable));
}
WG_DRIVER(cuMemRelease, CUmemGenericAllocationHandle handle) {
  if (--references_at(handle).count == 0) references().remove(pointer_to(handle));
}
WG_DRIVER(cuMemRetainAllocationHandle, CUmemGenericAllocationHandle* handle, void* address) {
  CUmemGenericAllocationHandle& result = out(handle);
  result = retain(std::static_pointer_cast<PhysicalMemory>(mapping_at(address_of(address)).source));
}
WG_DRIVER(cuMemGetAllocationPropertiesFromHandle, CUmemAllocationProp* properties,
          CUmemGenericAllocationHandle handle) {
  const PhysicalMemory& memory = *references_at(handle).memory;
  out(properties) = {CU_MEM_ALLOCATION_TYPE_PINNED,
                     memory.is_exportable() ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE,
                     {memory.location().on_host ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE,
                      static_cast<int>(memory.location().device)}};
}
WG_DRIVER(cuMemExportToShareableHandle, void* descriptor, CUmemGenericAllocationHandle handle,
          CUmemAllocationHandleType type, unsigned long long flags) {
  require(descriptor != nullptr && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && flags == 0);
  store(descriptor, references_at(handle).memory->export_descriptor());
}
// The file does not say which device it came from, so it counts as the importer's.
WG_DRIVER(cuMemImportFromShareableHandle, CUmemGenericAllocationHandle* handle, void* descriptor,
          CUmemAllocationHandleType type) {
  require(handle != nullptr && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  const driver::Location location{this_thread().contexts.empty() ? 0 : simulator().current_device().ordinal};
  *handle = retain(
      std::make_shared<PhysicalMemory>(simulator().memory(), location, static_cast<int>(address_of(descriptor))));
}

WG_DRIVER(cuMemMap, CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
          unsigned long long flags) {
  require(flags == 0);
  require(offset == 0, cudaErrorNotSupported);
  virtual_memory().map(address, size, references_at(handle).memory);
}
WG_DRIVER(cuMemUnmap, CUdeviceptr address, size_t size) { virtual_memory().unmap(address, size); }
WG_DRIVER(cuMemSetAccess, CUdeviceptr address, size_t size, const CUmemAccessDesc* descriptions, size_t count) {
  static_assert(sizeof(CUmemAccessDesc) == sizeof(cudaMemAccessDesc));
  require(count != 0);
  const RightsChange change =
      change_of(listed(reinterpret_cast<const cudaMemAccessDesc*>(descriptions), count), mapping_at(address).location);
  virtual_memory().set_rights(address, size, change.which, change.given);
}
WG_DRIVER(cuMemGetAccess, unsigned long long* flags, const CUmemLocation* location, CUdeviceptr address) {
  out(flags) = access_of(simulator().memory().space().rights(address, 1), mapping_at(address).location,
                         location_of(std::bit_cast<cudaMemLocation>(out(location))));
}

}  // namespace wg::api
