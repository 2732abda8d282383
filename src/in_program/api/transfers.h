// Copies, fills and semaphore operations as both APIs ask for them, with their arguments checked.
#pragma once

#include <span>

#include "in_program/api/simulator.h"
#include "machine/driver/copies.h"

namespace wg::api {

// Which stream the work goes to, and whether the call has the blocking form.
struct Order {
  cudaStream_t stream = nullptr;
  bool blocking = false;
};
constexpr Order kBlocking{nullptr, true};

struct Direction {
  driver::Side to = driver::Side::kUnknown, from = driver::Side::kUnknown;

  // Throws Error for a value that is no kind.
  static Direction of(cudaMemcpyKind kind);
};

inline driver::Region region_at(const void* pointer, u64 pitch = 0) { return {address_of(pointer), pitch}; }

// These check their arguments, unless the extent is empty.
driver::Copy copy_of(const driver::Region& to, const driver::Region& from, const driver::Extent& extent,
                     Direction direction);
driver::Copy copy_of(const cudaMemcpy3DParms& given);
driver::Copy copy_of(const CUDA_MEMCPY3D& given);
// `other` is the source if the symbol is the destination, and the other way round.
driver::Copy copy_of(const void* symbol, bool to_symbol, const void* other, size_t bytes, size_t offset,
                     cudaMemcpyKind kind);
driver::Fill fill_of(const driver::Region& to, const driver::Extent& extent, u32 pattern, u32 pattern_bytes);
driver::SemaphoreBatch batch_of(std::span<const CUstreamBatchMemOpParams> operations);

// An empty extent is a success that does nothing.
void submit(const driver::Copy& copy, Order order);
void submit(const driver::Fill& fill, Order order);

// Throws Error.
driver::Variable variable_at(const void* symbol);

}  // namespace wg::api
