#include "in_program/api/pool_table.h"

#include "in_program/api/access_rights.h"

namespace wg::api {

using driver::Pool;

PoolTable& pools() {
  static auto* const all = new PoolTable;
  return *all;
}

std::shared_ptr<Pool> pool_at(cudaMemPool_t handle) {
  simulator().hardware();
  return pools().handles.get(handle, cudaErrorInvalidValue);
}

std::shared_ptr<Pool> add_pool(const cudaMemPoolProps& properties) {
  const auto pool = std::make_shared<Pool>(simulator().memory(), location_of(properties.location), properties.maxSize);
  pool->handle = pools().handles.add<void*>(pool);
  pools().properties[pool->handle] = properties;
  return simulator().hardware().pools.emplace_back(pool);
}

}  // namespace wg::api
