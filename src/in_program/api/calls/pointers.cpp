// What an address says of itself.
#include "in_program/api/access_rights.h"
#include "in_program/api/newer_calls.h"
#include "in_program/api/shared_memory.h"
#include "machine/driver/copies.h"

namespace wg::api {
namespace {

using driver::Allocation;
using Kind = driver::Allocation::Kind;

constexpr u32 kLocalityDomainOrdinal = 22;

void* pool_of(const Allocation& allocation) {
  if (allocation.kind == Kind::kImportedFromPool) return import_of(allocation).pool;
  return allocation.kind == Kind::kPooled ? std::static_pointer_cast<driver::Pool>(allocation.source)->handle : nullptr;
}

// `known` is null for an address that CUDA has no memory at. Returns false if the attribute has no value there.
bool write_attribute(void* place, CUpointer_attribute attribute, u64 address, const Allocation* known) {
  require(place != nullptr);
  const Allocation found = known != nullptr ? *known : Allocation{};
  const bool is_known = known != nullptr, is_managed = found.kind == Kind::kManaged;
  const bool host_sees_it = !is_known || is_managed || found.is_on_host();
  Hardware& hardware = simulator().hardware();
  const auto range =
      hardware.virtual_memory.reservation_at(address).value_or(driver::VirtualMemory::Range{found.address, found.size});
  const auto wide = [&](u64 value) { store(place, value); };
  const auto narrow = [&](u32 value) { store(place, value); };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: wide(found.owner != nullptr ? address_of(found.owner->handle) : 0); break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      narrow(!is_known ? 0 : found.is_on_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
      break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: wide(is_known ? address : 0); break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: wide(host_sees_it ? address : 0); return is_known && host_sees_it;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: narrow(found.has_blocking_copies || is_managed); break;
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: wide(found.id); break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: narrow(is_managed); break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      narrow(is_known ? found.location.device : static_cast<u32>(CU_DEVICE_INVALID));
      break;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE: narrow(is_known && found.kind == Kind::kDevice); break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: wide(range.start); break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: wide(range.size); break;
    case CU_POINTER_ATTRIBUTE_MAPPED: narrow(is_known); break;
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
      wide(found.kind == Kind::kMapped &&
           std::static_pointer_cast<driver::PhysicalMemory>(found.source)->is_exportable());
      break;
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: narrow(0); break;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: {
      const memory::Rights registered = is_read_only(found) ? memory::kAnyReading : memory::kAllRights;
      const memory::Rights rights =
          found.kind == Kind::kRegistered ? registered : hardware.memory.space().rights(address, 1);
      const u32 device = this_thread().contexts.empty() ? found.location.device : simulator().current_device().ordinal;
      narrow(is_known ? access_of(rights, found.location, {device}) : 0);
      break;
    }
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: wide(address_of(pool_of(found))); break;
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: wide(found.size); break;
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: wide(found.address); break;
    default:
      // CUDA 13.4 asks for the locality domain, and no memory here is in one.
      require(attribute == kLocalityDomainOrdinal && driver_knows(13040));
      store(place, -1);
  }
  return is_known;
}

}  // namespace

WG_RUNTIME(cudaPointerGetAttributes, cudaPointerAttributes* attributes, const void* pointer) {
  const Allocation* found = context().memory().find(address_of(pointer));
  void* same = const_cast<void*>(pointer);
  if (found == nullptr) {
    out(attributes) = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, same};
    return;
  }
  const cudaMemoryType type = found->kind == Kind::kManaged ? cudaMemoryTypeManaged
                              : found->is_on_host()         ? cudaMemoryTypeHost
                                                            : cudaMemoryTypeDevice;
  out(attributes) = {type, static_cast<int>(found->location.device), same,
                     type == cudaMemoryTypeDevice ? nullptr : same};
}
WG_DRIVER(cuPointerGetAttribute, void* value, CUpointer_attribute attribute, CUdeviceptr pointer) {
  const Allocation* found = simulator().memory().find(pointer);
  require(found != nullptr && write_attribute(value, attribute, pointer, found));
}
// Here an unknown pointer is no error.
WG_DRIVER(cuPointerGetAttributes, unsigned count, CUpointer_attribute* attributes, void** values, CUdeviceptr pointer) {
  const Allocation* found = simulator().memory().find(pointer);
  require(values != nullptr);
  for (const CUpointer_attribute attribute : listed(attributes, count))
    write_attribute(*values++, attribute, pointer, found);
}
WG_DRIVER(cuPointerSetAttribute, const void* value, CUpointer_attribute attribute, CUdeviceptr pointer) {
  Allocation* found = simulator().memory().find(pointer);
  require(found != nullptr && value != nullptr && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
  found->has_blocking_copies = load<u32>(value) != 0;
}
WG_DRIVER(cuMemGetAddressRange, CUdeviceptr* base, size_t* size, CUdeviceptr pointer) {
  const Allocation* found = context().memory().find(pointer);
  require(found != nullptr, cudaErrorSymbolNotFound);
  give(base, found->address);
  give(size, found->size);
}

}  // namespace wg::api
