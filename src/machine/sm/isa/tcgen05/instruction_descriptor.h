// What the instruction descriptor of a tcgen05.mma says, with the instruction's own modifiers.
#pragma once

#include "machine/sm/isa/tensor_core.h"

namespace wg::sm::tcgen05 {

// .kind::f16 and .kind::tf32 are one opcode. Only the last kind packs two elements into a byte.
enum class Family : u8 { kHalf, kQuarter, kInteger, kFp4 };

struct ProductForm {
  Family family = Family::kHalf;
  bool is_pair = false, is_weight_stationary = false;
  bool is_scaled = false, has_short_blocks = false;  // The second is for a scale to every 16 elements, not 32.
};

struct OperandType {
  std::optional<Format> format;  // Integers have none.
  bool is_signed = false;
  bool is_negated = false, is_transposed = false;
  u8 scale_byte = 0;  // Where its scales start in their word.

  // Without padding.
  unsigned bits() const { return !format ? 8 : *format == kTf32 ? 32 : format->width(); }
};

struct ProductShape {
  OperandType a, b;
  Accumulation accumulation;
  u32 rows = 0;  // In each block.
  u32 columns = 0, depth = 0;
  u32 slot_bits = 0;  // An element with its padding.
  bool is_sparse = false;
  u32 metadata_column = 0;
  u32 scales = 0;                 // Of each row and column.
  bool has_power_scales = false;  // UE8M0, and not UE4M3.

  u32 terms() const { return is_sparse ? depth / 2 : depth; }
};

// Throws Fault if the manual does not allow it.
ProductShape read_instruction_descriptor(u32 descriptor, const ProductForm& form, u32 sm, u32 thread);

}  // namespace wg::sm::tcgen05
