#include "machine/sm/isa/tcgen05/shared_matrix.h"

#include "support/text.h"

namespace wg::sm::tcgen05 {

SharedMatrix::SharedMatrix(std::string_view name, u64 descriptor, bool is_transposed, u32 thread)
    : name_(name), descriptor_(descriptor), thread_(thread), layout_(descriptor, is_transposed) {
  const u32 mode = low_word(field(descriptor, 63, 61));
  if (mode > 1 && mode % 2 != 0)
    fail(Fault::Kind::kIllegalInstruction, text("has the swizzle mode {}, and not 0, 1, 2, 4 or 6", mode));
  if (mode == 1) layout_.use_wide_atoms();
  if (bit(descriptor, 52)) layout_.use_absolute_leading();
}

u32 SharedMatrix::offset_of(const Block& block, u32 along, u32 across) const {
  constexpr u32 kAddressMask = low_mask(18);
  const u32 address = layout_.address_of(along * kLineBytes, across) & kAddressMask;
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
