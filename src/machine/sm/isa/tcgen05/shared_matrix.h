// A matrix in shared memory, as a descriptor of tcgen05 lays it out. It is made of 16-byte lines, which run along the
// depth, or across it if the matrix is transposed. A swizzle joins lines into rows of 32, 64 or 128 bytes.
#pragma once

#include "machine/sm/access.h"

namespace wg::sm::tcgen05 {

constexpr u32 kLineBytes = 16;

class SharedMatrix {
 public:
  // `name` says which operand it is, for messages. Throws Fault if the descriptor is not valid.
  SharedMatrix(std::string_view name, u64 descriptor, bool is_transposed, u32 thread);

  bool is_transposed() const { return is_transposed_; }
  // The offset of a line: number `along` of the row, or if transposed of the term, that `across` names. Throws Fault
  // if it is outside the block's shared memory.
  u32 offset_of(const Block& block, u32 along, u32 across) const;
  u128 line(const Block& block, u32 along, u32 across) const {
    return load<u128>(block.shared() + offset_of(block, along, across));
  }
  // Adds the address of each line below those two bounds.
  void list_lines(const Block& block, u32 along, u32 across, std::vector<u32>& lines) const;

 private:
  [[noreturn]] void fail(Fault::Kind kind, const std::string& problem) const;

  std::string_view name_;
  u64 descriptor_;
  u32 thread_;
  u32 start_, leading_, stride_, phase_;
  unsigned swizzle_ = 0;         // As in sm/tensor_map.h.
  bool has_wide_atoms_ = false;  // The swizzle moves 32 bytes at a time, and repeats after four rows.
  bool is_transposed_;
  bool is_leading_absolute_;  // A row that crosses a multiple of 128 bytes goes on at the address `leading_`.
};

}  // namespace wg::sm::tcgen05
