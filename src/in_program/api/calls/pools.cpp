// Stream-ordered allocation, and its pools.
#include "in_program/api/access_rights.h"
#include "in_program/api/newer_calls.h"
#include "in_program/api/pool_table.h"

namespace wg::api {
namespace {

using driver::Pool;
using Place = PoolTable::Place;
using Kind = driver::Allocation::Kind;

Place& place_at(driver::Location location) {
  Place& place = pools().places[location.on_host ? -1 : static_cast<int>(location.device)];
  if (place.standard != nullptr) return place;
  const cudaMemLocation named{location.on_host ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice,
                              static_cast<int>(location.device)};
  place.current = place.standard = add_pool({.allocType = cudaMemAllocationTypePinned, .location = named});
  return place;
}

// Most calls on pools have this code for a device that does not exist.
void check_device(int ordinal) { require(static_cast<size_t>(ordinal) < simulator().hardware().devices.size()); }

void check_allocation_type(cudaMemAllocationType type) {
  if (type == cudaMemAllocationTypeManaged) throw not_modelled("a pool of managed memory");
  require(type == cudaMemAllocationTypePinned);
}

Place& place_at(const cudaMemLocation* location, cudaMemAllocationType type) {
  check_allocation_type(type);
  return place_at(location_of(out(location)));
}

void* allocate_from_pool(u64 bytes, Pool& pool, driver::Stream& stream) {
  require(!pool.is_imported);
  if (bytes == 0) return nullptr;
  simulator().captures.check_use(stream);
  if (driver::CapturingStream* captured = simulator().captures.find(stream)) {
    require(!pool.location().on_host, cudaErrorNotSupported);
    const driver::GraphBlock wanted{.size = bytes, .device = pool.location().device, .rights = pool.rights()};
    const driver::Node& node =
        captured->graph().add_allocation(simulator().hardware().graph_memory, wanted, captured->frontier);
    captured->advance_to(node);
    return pointer_to(std::get<driver::GraphAllocation>(node.work).block->address);
  }
  simulator().check_unsafe_call();
  std::optional<u64> address = pool.allocate(bytes, stream);
  if (!address) {
    for (const std::shared_ptr<Pool>& other : simulator().hardware().pools) other->trim_to(0);
    address = pool.allocate(bytes, stream);
  }
  if (!address) throw driver::Error(cudaErrorMemoryAllocation);
  return pointer_to(*address);
}

// The host has one NUMA node, and only a pool that names it can be exported.
void check_properties(const cudaMemPoolProps& given) {
  check_allocation_type(given.allocType);
  const cudaMemLocationType place = given.location.type;
  if (place == cudaMemLocationTypeDevice) check_device(given.location.id);
  require(place != cudaMemLocationTypeHostNuma || given.location.id == 0);
  require(place != cudaMemLocationTypeHostNumaCurrent);
  const unsigned exportable = cudaMemHandleTypePosixFileDescriptor | cudaMemHandleTypeFabric;
  require((load<u32>(&given.handleTypes) & ~(place == cudaMemLocationTypeHost ? 0 : exportable)) == 0);
}

// CUDA 13.2 added attributes that tell how a pool was made, and 13.4 one more. Returns false for any other.
bool give_property(const cudaMemPoolProps& made, u32 attribute, void* value) {
  enum : u8 { kType = 9, kHandleTypes, kLocationId, kLocationType, kMaxSize, kDecompression, kLocalityDomain };
  if (!driver_knows(attribute == kLocalityDomain ? 13040 : 13020)) return false;
  switch (attribute) {
    case kType: store(value, made.allocType); return true;
    case kHandleTypes: store(value, made.handleTypes); return true;
    case kLocationId: store(value, made.location.id); return true;
    case kLocationType: store(value, made.location.type); return true;
    case kMaxSize: store(value, round_up(made.maxSize, Pool::kGranule)); return true;
    case kDecompression: store(value, 0); return true;
    case kLocalityDomain: store(value, -1); return true;
    default: return false;
  }
}

// Null for an attribute that is no 64-bit figure.
u64* figure_of(Pool& pool, cudaMemPoolAttr attribute) {
  switch (attribute) {
    case cudaMemPoolAttrReleaseThreshold: return &pool.release_threshold;
    case cudaMemPoolAttrReservedMemCurrent: return &pool.reserved.now;
    case cudaMemPoolAttrReservedMemHigh: return &pool.reserved.high;
    case cudaMemPoolAttrUsedMemCurrent: return &pool.used.now;
    case cudaMemPoolAttrUsedMemHigh: return &pool.used.high;
    default:
      require(attribute >= cudaMemPoolReuseFollowEventDependencies &&
              attribute <= cudaMemPoolReuseAllowInternalDependencies);
      return nullptr;
  }
}

}  // namespace

WG_BOTH(cudaMallocFromPoolAsync, cuMemAllocFromPoolAsync, void** pointer, size_t bytes, cudaMemPool_t pool,
        cudaStream_t stream) {
  void*& result = out(pointer);
  result = allocate_from_pool(bytes, *pool_at(pool), *simulator().stream(stream));
}
WG_BOTH(cudaMallocAsync, cuMemAllocAsync, void** pointer, size_t bytes, cudaStream_t stream) {
  const Pool& pool = *place_at({simulator().stream(stream)->context().ordinal()}).current;
  cudaMallocFromPoolAsync_body(pointer, bytes, static_cast<cudaMemPool_t>(pool.handle), stream);
}
WG_BOTH(cudaFreeAsync, cuMemFreeAsync, void* pointer, cudaStream_t handle) {
  const std::shared_ptr<driver::Stream> stream = simulator().stream(handle);
  if (pointer == nullptr) return;
  simulator().captures.check_use(*stream);
  Hardware& hardware = simulator().hardware();
  const u64 address = address_of(pointer);
  if (driver::CapturingStream* captured = simulator().captures.find(*stream))
    return captured->advance_to(
        captured->graph().add_free(hardware.graph_memory.block_at(address), captured->frontier));
  const driver::Allocation* found = hardware.memory.find(address);
  if (found == nullptr) instruments().tell(&hooks::DriverWatcher::refused, address, 0, hooks::AccessKind::kStore);
  require(found != nullptr && found->address == address && !found->is_variable);
  switch (found->kind) {
    case Kind::kPooled: return std::static_pointer_cast<Pool>(found->source)->free(address, *stream);
    case Kind::kDevice:
    case Kind::kImportedFromPool:
      stream->announce_use(hooks::Operation::Kind::kFree, address, found->size);
      return stream->keep_until_done(hardware.memory.remove(address).source);
    case Kind::kGraph: {
      const std::shared_ptr<driver::GraphBlock> block = hardware.graph_memory.block_at(address);
      require(block->is_allocated);
      block->last_use = stream->record();
      block->is_allocated = false;
      return;
    }
    default: throw driver::Error(found->kind == Kind::kManaged ? cudaErrorNotSupported : cudaErrorInvalidValue);
  }
}

WG_BOTH(cudaMemPoolCreate, cuMemPoolCreate, cudaMemPool_t* handle, const cudaMemPoolProps* properties) {
  check_properties(out(properties));
  cudaMemPool_t& result = out(handle);
  result = static_cast<cudaMemPool_t>(add_pool(*properties)->handle);
}
// Its allocations stay until they are freed.
WG_BOTH(cudaMemPoolDestroy, cuMemPoolDestroy, cudaMemPool_t handle) {
  const std::shared_ptr<Pool> pool = pool_at(handle);
  Place& place = place_at(pool->location());
  require(pool != place.standard);
  if (place.current == pool) place.current = place.standard;
  pools().handles.remove(handle);
  pools().properties.erase(handle);
  pool->release_threshold = 0;
  pool->trim_to(0);
}
WG_BOTH(cudaMemPoolTrimTo, cuMemPoolTrimTo, cudaMemPool_t pool, size_t bytes) {
  require(!pool_at(pool)->is_imported);
  pool_at(pool)->trim_to(bytes);
}
WG_BOTH(cudaMemPoolGetAttribute, cuMemPoolGetAttribute, cudaMemPool_t handle, cudaMemPoolAttr attribute, void* value) {
  Pool& pool = *pool_at(handle);
  require(value != nullptr);
  if (give_property(pools().properties.at(handle), attribute, value)) return;
  if (const u64* figure = figure_of(pool, attribute)) return store(value, *figure);
  store(value, int{pool.reuse_policies[attribute - 1]});
}
// Setting a high-water mark to 0 brings it down to the present figure.
WG_BOTH(cudaMemPoolSetAttribute, cuMemPoolSetAttribute, cudaMemPool_t handle, cudaMemPoolAttr attribute, void* value) {
  Pool& pool = *pool_at(handle);
  require(value != nullptr);
  u64* figure = figure_of(pool, attribute);
  if (figure == nullptr) {
    pool.reuse_policies[attribute - 1] = load<int>(value) != 0;
  } else if (figure == &pool.release_threshold) {
    *figure = load<u64>(value);
  } else {
    require((figure == &pool.reserved.high || figure == &pool.used.high) && load<u64>(value) == 0);
    *figure = figure == &pool.used.high ? pool.used.now : pool.reserved.now;
  }
}
WG_BOTH(cudaMemPoolSetAccess, cuMemPoolSetAccess, cudaMemPool_t handle, const cudaMemAccessDesc* descriptions,
        size_t count) {
  Pool& pool = *pool_at(handle);
  const memory::Rights rights = change_of(listed(descriptions, count), pool.location()).applied_to(pool.rights());
  for (const cudaMemAccessDesc& given : listed(descriptions, count))
    require(given.flags != cudaMemAccessFlagsProtRead, cudaErrorNotSupported);
  require((rights & pool.location().own_rights()) == pool.location().own_rights(), cudaErrorInvalidDevice);
  pool.set_rights(rights);
}
WG_BOTH(cudaMemPoolGetAccess, cuMemPoolGetAccess, cudaMemAccessFlags* flags, cudaMemPool_t handle,
        cudaMemLocation* location) {
  const Pool& pool = *pool_at(handle);
  out(flags) = access_of(pool.rights(), pool.location(), location_of(out(location)));
}

WG_BOTH(cudaMemGetDefaultMemPool, cuMemGetDefaultMemPool, cudaMemPool_t* pool, cudaMemLocation* location,
        cudaMemAllocationType type) {
  out(pool) = static_cast<cudaMemPool_t>(place_at(location, type).standard->handle);
}
WG_BOTH(cudaMemGetMemPool, cuMemGetMemPool, cudaMemPool_t* pool, cudaMemLocation* location,
        cudaMemAllocationType type) {
  out(pool) = static_cast<cudaMemPool_t>(place_at(location, type).current->handle);
}
WG_BOTH(cudaMemSetMemPool, cuMemSetMemPool, cudaMemLocation* location, cudaMemAllocationType type,
        cudaMemPool_t handle) {
  Place& place = place_at(location, type);
  const std::shared_ptr<Pool> pool = pool_at(handle);
  require(&place == &place_at(pool->location()) && !pool->is_imported);
  place.current = pool;
}
WG_BOTH(cudaDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool, cudaMemPool_t* pool, int device) {
  cudaMemLocation location{cudaMemLocationTypeDevice, device};
  cudaMemGetDefaultMemPool_body(pool, &location, cudaMemAllocationTypePinned);
}
WG_BOTH(cudaDeviceGetMemPool, cuDeviceGetMemPool, cudaMemPool_t* pool, int device) {
  check_device(device);
  cudaMemLocation location{cudaMemLocationTypeDevice, device};
  cudaMemGetMemPool_body(pool, &location, cudaMemAllocationTypePinned);
}
WG_BOTH(cudaDeviceSetMemPool, cuDeviceSetMemPool, int device, cudaMemPool_t pool) {
  check_device(device);
  cudaMemLocation location{cudaMemLocationTypeDevice, device};
  cudaMemSetMemPool_body(&location, cudaMemAllocationTypePinned, pool);
}

WG_BOTH(cudaDeviceGraphMemTrim, cuDeviceGraphMemTrim, int device) {
  simulator().hardware().graph_memory.trim(simulator().device(device).ordinal);
}
// The card counts all that is reserved as used.
WG_BOTH(cudaDeviceGetGraphMemAttribute, cuDeviceGetGraphMemAttribute, int device, cudaGraphMemAttributeType attribute,
        void* value) {
  const driver::Gauge& usage = simulator().hardware().graph_memory.usage(simulator().device(device).ordinal);
  require(value != nullptr && attribute <= cudaGraphMemAttrReservedMemHigh);
  store(value, attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh ? usage.high
                                                                                                        : usage.now);
}
WG_BOTH(cudaDeviceSetGraphMemAttribute, cuDeviceSetGraphMemAttribute, int device, cudaGraphMemAttributeType attribute,
        void* value) {
  driver::Gauge& usage = simulator().hardware().graph_memory.usage(simulator().device(device).ordinal);
  require(value != nullptr && load<u64>(value) == 0 &&
          (attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh));
  usage.high = usage.now;
}

}  // namespace wg::api
