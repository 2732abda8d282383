// What block scaling adds to a warp's product: each stretch of a row of A, and of a column of B, has a scale of its
// own.
#pragma once

#include "machine/sm/isa/fragments.h"

namespace wg::sm {

struct ScaleOperands {
  u8 count = 0;  // For each row and column; 0 if the product is not scaled.
  bool is_ue4m3 = false;
  Row a = kZeroRow, b = kZeroRow, selectors = kZeroRow;
};

// One warp's scales. The low byte of each word is that of the first stretch.
struct ScaleWords {
  ScaleWords(const ScaleOperands& operands, const Group& group, unsigned warp);

  std::array<u32, Tile::kRows> rows{};
  std::array<u32, Tile::kColumns> columns{};
};

// For elements in bytes, whose one scale only moves their exponents.
void apply_scales(const ScaleWords& scales, unsigned depth, Tile& tile);

struct Fp4Product {
  Row a = kZeroRow, b = kZeroRow, c = kZeroRow, out = kZeroRow;
  std::optional<Row> metadata;  // Of a sparse A.
  ScaleOperands scales;
};
void multiply_fp4(const Fp4Product& product, const Group& group, unsigned warp);

}  // namespace wg::sm
