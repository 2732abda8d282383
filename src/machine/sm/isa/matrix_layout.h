// Where a descriptor of wgmma or tcgen05 puts a matrix in shared memory. It is made of 16-byte lines, which run along
// the depth, or across it if the matrix is transposed. A swizzle joins lines into rows of 32, 64 or 128 bytes.
#pragma once

#include "machine/sm/tensor_map.h"

namespace wg::sm {

class MatrixLayout {
 public:
  MatrixLayout(u64 descriptor, bool is_transposed)
      : start_(low_word(field(descriptor, 13, 0)) << 4),
        leading_(low_word(field(descriptor, 29, 16)) << 4),
        stride_(low_word(field(descriptor, 45, 32)) << 4),
        phase_(low_word(field(descriptor, 51, 49)) << 7),
        swizzle_((4 - low_word(field(descriptor, 63, 62))) % 4),
        is_transposed_(is_transposed) {}

  // These two are tcgen05's. The swizzle moves 32 bytes at a time, and repeats after four rows.
  void use_wide_atoms() {
    has_wide_atoms_ = true;
    swizzle_ = 3;
  }
  // A row that crosses a multiple of 128 bytes goes on at the address that the leading dimension gives.
  void use_absolute_leading() { is_leading_absolute_ = true; }

  bool is_transposed() const { return is_transposed_; }

  // Of byte `along` of the row, or if transposed of the term, that `across` names.
  u32 address_of(u32 along, u32 across) const {
    const unsigned span_bits = 4 + swizzle_, row_bits = has_wide_atoms_ ? 2 : 3;
    const bool is_exchanged = is_transposed_ && swizzle_ == 0;
    u32 address =
        start_ + (along & low_word(low_mask(span_bits))) + (along >> span_bits) * (is_exchanged ? stride_ : leading_);
    if (is_leading_absolute_ && start_ % 128 + along >= 128) address = leading_ + (start_ + along) % 128;
    address += ((across & low_word(low_mask(row_bits))) << span_bits) +
               (across >> row_bits) * (is_exchanged ? leading_ : stride_) - phase_;
    return (has_wide_atoms_ ? address ^ (address >> 2 & 0x60) : swizzled(address, swizzle_)) + phase_;
  }

 private:
  u32 start_, leading_, stride_, phase_;
  unsigned swizzle_;  // As in sm/tensor_map.h.
  bool is_transposed_, has_wide_atoms_ = false, is_leading_absolute_ = false;
};

}  // namespace wg::sm
