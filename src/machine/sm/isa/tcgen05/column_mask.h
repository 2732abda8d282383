// The zero-column mask descriptor of tcgen05.mma.ws: which columns of B count as zeros, and where B starts.
#pragma once

#include "machine/sm/isa/tcgen05/instruction_descriptor.h"
#include "machine/sm/tensor_memory.h"

namespace wg::sm::tcgen05 {

struct ColumnMask {
  static constexpr u32 kLongestShift = 32;

  u32 shift() const { return low_word(field(descriptor, 61, 56)); }
  bool has_zeros() const { return bit(descriptor, 39); }

  // Each run of lanes has its own share of the columns, in which spans that are skipped and used take turns.
  // The manual's table swaps the meanings of the two lengths; this follows its examples.
  bool is_zero(const ProductShape& shape, u32 column) const {
    const u32 share = shape.columns * shape.rows / kTensorLanes, part = column / share;
    const u64 skipped = field(descriptor, 47, 40) + 1, used = field(descriptor, 55, 48) + 1;
    const u64 place = (column % share + field(descriptor, 8 * part + 7, 8 * part)) % (skipped + used);
    return has_zeros() && (bit(descriptor, 32 + part) ? place < skipped : place >= used);
  }

  u64 descriptor = 0;
};

}  // namespace wg::sm::tcgen05
