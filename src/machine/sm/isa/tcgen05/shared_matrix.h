// The 16-byte lines of a matrix in shared memory, behind a descriptor of tcgen05.
#pragma once

#include "machine/sm/access.h"
#include "machine/sm/isa/matrix_layout.h"

namespace wg::sm::tcgen05 {

constexpr u32 kLineBytes = 16;

class SharedMatrix {
 public:
  // `name` says which operand it is, for messages. Throws Fault if the descriptor is not valid.
  SharedMatrix(std::string_view name, u64 descriptor, bool is_transposed, u32 thread);

  bool is_transposed() const { return layout_.is_transposed(); }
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
  MatrixLayout layout_;
};

}  // namespace wg::sm::tcgen05
