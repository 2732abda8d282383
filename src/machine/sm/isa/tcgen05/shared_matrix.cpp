#include "machine/sm/isa/tcgen05/shared_matrix.h"

#include "machine/sm/tensor_map.h"
#include "support/text.h"

namespace wg::sm::tcgen05 {

SharedMatrix::SharedMatrix(std::string_view name, u64 descriptor, bool is_transposed, u32 thread)
    : name_(name),
      descriptor_(descriptor),
      thread_(thread),
      start_(low_word(field(descriptor, 13, 0)) << 4),
      leading_(low_word(field(descriptor, 29, 16)) << 4),
      stride_(low_word(field(descriptor, 45, 32)) << 4),
      phase_(low_word(field(descriptor, 51, 49)) << 7),
      is_transposed_(is_transposed),
      is_leading_absolute_(bit(descriptor, 52)) {
  const u32 mode = low_word(field(descriptor, 63, 61));
  if (mode > 1 && mode % 2 != 0)
    fail(Fault::Kind::kIllegalInstruction, text("has the swizzle mode {}, and not 0, 1, 2, 4 or 6", mode));
  has_wide_atoms_ = mode == 1;
  swizzle_ = has_wide_atoms_ ? 3 : (4 - mode / 2) % 4;
}

u32 SharedMatrix::offset_of(const Block& block, u32 along, u32 across) const {
  constexpr u32 kAddressMask = low_mask(18);
  const u32 span = kLineBytes << swizzle_, bytes = along * kLineBytes;
  const unsigned row_bits = has_wide_atoms_ ? 2 : 3;
  const bool is_exchanged = is_transposed_ && swizzle_ == 0;
  u32 address = start_ + (bytes & (span - 1)) + (along >> swizzle_) * (is_exchanged ? stride_ : leading_);
  if (is_leading_absolute_ && start_ % 128 + bytes >= 128) address = leading_ + (start_ + bytes) % 128;
  address +=
      (across & low_word(low_mask(row_bits))) * span + (across >> row_bits) * (is_exchanged ? leading_ : stride_);
  address -= phase_;
  address = ((has_wide_atoms_ ? address ^ (address >> 2 & 0x60) : swizzled(address, swizzle_)) + phase_) & kAddressMask;
  if (address + kLineBytes <= block.launch->shared_bytes) return address;
  fail(Fault::Kind::kIllegalAddress,
       text("reaches shared address {:#x}, which is outside the {} bytes that the block has", address,
            block.launch->shared_bytes));
}

void SharedMatrix::list_lines(const Block& block, u32 along, u32 across, std::vector<u32>& lines) const {
  for (u32 row = 0; row < across; ++row) {
    for (u32 line = 0; line < along; ++line)
      lines.push_back(block.rank << kSharedOffsetBits | offset_of(block, line, row));
  }
}

void SharedMatrix::fail(Fault::Kind kind, const std::string& problem) const {
  throw Fault(kind, text("the matrix descriptor of {}, {:#018x}, {}", name_, descriptor_, problem), thread_);
}

}  // namespace wg::sm::tcgen05
