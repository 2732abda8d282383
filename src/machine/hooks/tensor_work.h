// What one tcgen05 instruction does. Most of it is in descriptors, and so is known only as the instruction runs.
#pragma once

#include <array>
#include <vector>

#include "support/bits.h"

namespace wg::hooks {

constexpr u32 kTensorLanes = 128, kTensorColumns = 512;
// ptxas keeps a block's allocations of tensor memory in these bytes of the system's part of shared memory.
constexpr u32 kAllocatorStart = 0x40, kAllocatorBytes = 0x40;

// A rectangle of one block's tensor memory.
struct TensorCells {
  enum class Use : u8 { kAllocate, kFree, kRead, kWrite, kAccumulate };

  Use use = Use::kRead;
  u32 rank = 0;
  u32 first_column = 0, columns = 0;
  u32 first_lane = 0, lanes = kTensorLanes;
};

struct TensorWork {
  std::vector<TensorCells> cells;  // Those that it reads come first.
  // The 16-byte lines of shared memory that it reads, of A and of B. Each address has a rank, as in Reach.
  std::array<std::vector<u32>, 2> lines;
  u8 blocks = 1;

  // Of a product, in each block: the rows of D, its columns, and the depth as if A were dense.
  u32 rows = 0, columns = 0, depth = 0;
};

}  // namespace wg::hooks
