// One tcgen05.mma, with all that its registers held when it was issued: where its operands lie, and how it runs.
#pragma once

#include "machine/sm/isa/tcgen05/column_mask.h"
#include "machine/sm/isa/tcgen05/common.h"
#include "machine/sm/isa/tcgen05/factors.h"
#include "machine/sm/isa/tcgen05/shared_matrix.h"

namespace wg::sm::tcgen05 {

struct Product {
  hooks::TensorWork describe(bool lists_lines) const;
  void run() const;

  ProductForm form;
  ProductShape shape;
  std::vector<Block*> blocks;  // Each has its own rows of A and D, and its share of B's columns.

  std::optional<SharedMatrix> shared_a;
  SharedMatrix b;
  Cell a, d, metadata, a_scales, b_scales;

  bool accumulates = false, shifts_a = false;
  u32 addend_shift = 0;                 // D is first divided by two to this power.
  std::array<u32, 8> disabled_lanes{};  // Four words for each block.
  ColumnMask column_mask;
};

}  // namespace wg::sm::tcgen05
