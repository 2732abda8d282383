// Copies and fills as both APIs ask for them.
#pragma once

#include "api/simulator.h"
#include "driver/copies.h"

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

// These check their arguments. An empty extent is a success that does nothing.
void copy(const driver::Region& to, const driver::Region& from, const driver::Extent& extent, Direction direction,
          Order order);
void fill(const driver::Region& to, const driver::Extent& extent, u32 pattern, u32 pattern_bytes, Order order);

inline driver::Region region_at(const void* pointer, u64 pitch = 0) { return {address_of(pointer), pitch}; }

}  // namespace wg::api
