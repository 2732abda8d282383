#include "in_program/api/libraries/device_memory.h"

#include "in_program/api/entry.h"

namespace wg::api::libraries {

void* allocate_on_device(u64 bytes) {
  void* pointer = nullptr;
  WG_BODY(cudaMalloc)(&pointer, bytes);
  return pointer;
}

void free_on_device(void* pointer) { WG_BODY(cudaFree)(pointer); }

}  // namespace wg::api::libraries
