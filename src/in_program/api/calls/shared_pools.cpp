// Pools whose allocations other processes can import. A pool's descriptor only names it: the memory goes by way of each
// pointer's own data.
#include <random>

#include "in_program/api/pool_table.h"
#include "in_program/api/shared_memory.h"

namespace wg::api {
namespace {

using driver::Allocation;
using driver::Pool;

// All that is in the file.
struct PoolFile {
  static constexpr u32 kKind = 0x5747'5031;

  u64 name = 0;
  u32 slot = 0, kind = 0;
};

void check_type(cudaMemAllocationHandleType type, unsigned flags) {
  if (type == cudaMemHandleTypeFabric) throw not_modelled("a fabric handle to a pool");
  require(type == cudaMemHandleTypePosixFileDescriptor && flags == 0);
}

}  // namespace

static void export_pool(void* descriptor, cudaMemPool_t handle, cudaMemAllocationHandleType type, unsigned flags) {
  Pool& pool = *pool_at(handle);
  require(descriptor != nullptr && (pools().properties.at(handle).handleTypes & type) != 0 && !pool.is_imported);
  check_type(type, flags);
  if (pool.location().on_host) throw not_modelled("sharing a pool of the host's memory");
  std::random_device entropy;
  if (pool.shared_name == 0) pool.shared_name = join(entropy() | 1, entropy());

  const PoolFile content{pool.shared_name, simulator().hardware().devices[pool.location().device].card.slot,
                         PoolFile::kKind};
  Descriptor file = driver::make_shareable_file();
  require(write(file.number(), &content, sizeof content) == sizeof content, cudaErrorOperatingSystem);
  store(descriptor, file.release());
}

static void import_pool(cudaMemPool_t* handle, void* descriptor, cudaMemAllocationHandleType type, unsigned flags) {
  require(handle != nullptr);
  check_type(type, flags);
  PoolFile content;
  const ssize_t got = pread(static_cast<int>(address_of(descriptor)), &content, sizeof content, 0);
  require(got == sizeof content && content.kind == PoolFile::kKind, cudaErrorUnknown);
  const Device* holder = device_in_slot(content.slot);
  require(holder != nullptr, cudaErrorInvalidDevice);

  const std::shared_ptr<Pool> pool =
      add_pool({cudaMemAllocationTypePinned, type, {cudaMemLocationTypeDevice, static_cast<int>(holder->ordinal)}});
  pool->shared_name = content.name;
  pool->is_imported = true;
  *handle = static_cast<cudaMemPool_t>(pool->handle);
}

WG_AS(kRuntime, cudaMemPoolExportToShareableHandle, export_pool);
WG_AS(kRuntime, cudaMemPoolImportFromShareableHandle, import_pool);
WG_DRIVER(cuMemPoolExportToShareableHandle, void* descriptor, CUmemoryPool pool, CUmemAllocationHandleType type,
          unsigned long long flags) {
  export_pool(descriptor, pool, static_cast<cudaMemAllocationHandleType>(type), flags != 0 ? 1 : 0);
}
WG_DRIVER(cuMemPoolImportFromShareableHandle, CUmemoryPool* pool, void* descriptor, CUmemAllocationHandleType type,
          unsigned long long flags) {
  import_pool(pool, descriptor, static_cast<cudaMemAllocationHandleType>(type), flags != 0 ? 1 : 0);
}

WG_BOTH(cudaMemPoolExportPointer, cuMemPoolExportPointer, cudaMemPoolPtrExportData* data, void* pointer) {
  Allocation* found = simulator().memory().find(address_of(pointer));
  require(data != nullptr && found != nullptr && found->kind == Allocation::Kind::kPooled &&
          found->address == address_of(pointer));
  const u64 pool = std::static_pointer_cast<Pool>(found->source)->shared_name;
  require(pool != 0);
  *data = opaque<cudaMemPoolPtrExportData>(export_memory(*found, pool));
}
WG_BOTH(cudaMemPoolImportPointer, cuMemPoolImportPointer, void** pointer, cudaMemPool_t pool_handle,
        cudaMemPoolPtrExportData* data) {
  Pool& pool = *pool_at(pool_handle);
  const auto handle = load<driver::ExportHandle>(&out(data));
  require(pointer != nullptr && pool.is_imported && handle.is_well_formed() && handle.pool == pool.shared_name);
  const Allocation* imported = find_import(handle);
  if (imported == nullptr) {
    const Allocation wanted{.kind = Allocation::Kind::kImportedFromPool, .location = pool.location()};
    imported = simulator().memory().find(import_memory(handle, wanted, pool.rights()));
    pool.add_import(std::static_pointer_cast<driver::Import>(imported->source));
  }
  *pointer = pointer_to(imported->address);
}

}  // namespace wg::api
