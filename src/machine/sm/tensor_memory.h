// The tensor memory of one block: 128 lanes by 512 columns of words, allocated in units of 32 columns. A card's blocks
// share that of their SM. Here each has it all, so an allocation waits only for the block's own.
#pragma once

#include <optional>

#include "machine/hooks/tensor_work.h"
#include "machine/sm/pages.h"

namespace wg::sm {

using hooks::kTensorColumns;
using hooks::kTensorLanes;

class TensorMemory {
 public:
  static constexpr u32 kUnitColumns = 32, kUnits = kTensorColumns / kUnitColumns;

  static constexpr bool is_on(u32 sm) { return sm >= 100 && sm < 120; }

  void reset() { allocated_ = failed_allocations = 0; }
  // A bit for each unit.
  u32 allocated() const { return allocated_; }
  // The first unit of the lowest free run that is aligned to its size.
  std::optional<u32> find(u32 units) const;
  void allocate(u32 first_unit, u32 units);
  void free(u32 units) { allocated_ &= ~units; }

  // Throws Fault unless they are all allocated. `instruction` is its name in PTX.
  void check(std::string_view instruction, bool reads, u32 first_column, u32 columns, u32 thread) const;
  // The lanes of a column lie together, and the next column follows.
  u32* column(u32 index) const { return reinterpret_cast<u32*>(storage_.data()) + size_t{index} * kTensorLanes; }

  // "columns 0 to 63 and 128 to 159".
  std::string describe_allocated() const;

  u32 failed_allocations = 0;  // Since the last one that succeeded.

 private:
  Pages storage_;
  u32 allocated_ = 0;
};

}  // namespace wg::sm
