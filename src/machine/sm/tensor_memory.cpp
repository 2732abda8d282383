#include "machine/sm/tensor_memory.h"

#include "machine/memory/address_space.h"
#include "machine/sm/fault.h"
#include "support/text.h"

namespace wg::sm {

std::optional<u32> TensorMemory::find(u32 units) const {
  for (u32 first = 0; first + units <= kUnits; first += std::bit_ceil(units)) {
    if ((allocated_ >> first & low_mask(units)) == 0) return first;
  }
  return std::nullopt;
}

void TensorMemory::allocate(u32 first_unit, u32 units) {
  constexpr size_t kBytes = size_t{kTensorColumns} * kTensorLanes * sizeof(u32);
  if (storage_.reserve(kBytes)) memory::fill_fresh({storage_.data(), kBytes}, 0);
  allocated_ |= low_word(low_mask(units)) << first_unit;
  failed_allocations = 0;
}

void TensorMemory::check(std::string_view instruction, bool reads, u32 first_column, u32 columns, u32 thread) const {
  const u32 last = first_column + columns - 1;
  if (last < kTensorColumns) {
    const u64 needed = low_mask(last / kUnitColumns + 1) & ~low_mask(first_column / kUnitColumns);
    if ((needed & ~u64{allocated_}) == 0) return;
  }
  throw Fault(Fault::Kind::kTensorMemory,
              text("{} {} columns {} to {} of tensor memory, but the block has allocated {}", instruction,
                   reads ? "reads" : "writes", first_column, last, describe_allocated()),
              thread);
}

std::string TensorMemory::describe_allocated() const {
  std::vector<std::string> runs;
  for (u32 rest = allocated_; rest != 0;) {
    const u32 first = lowest_bit(rest), end = first + lowest_bit(~(rest >> first));
    runs.push_back(text("{} to {}", first * kUnitColumns, end * kUnitColumns - 1));
    rest &= ~low_word(low_mask(end));
  }
  return runs.empty() ? "none" : "columns " + joined(runs, " and ");
}

}  // namespace wg::sm
