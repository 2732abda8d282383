// The pools that the program has handles to.
#pragma once

#include "in_program/api/simulator.h"

namespace wg::api {

struct PoolTable {
  // The pools of one device, or of the host.
  struct Place {
    std::shared_ptr<driver::Pool> standard, current;
  };

  Handles<driver::Pool> handles;
  std::map<const void*, cudaMemPoolProps> properties;  // By handle.
  std::map<int, Place> places;                         // The host is -1.
};

PoolTable& pools();
std::shared_ptr<driver::Pool> pool_at(cudaMemPool_t handle);
std::shared_ptr<driver::Pool> add_pool(const cudaMemPoolProps& properties);

}  // namespace wg::api
