// How the card's library sums a product, where that loses more than FP32 or FP64 would.
#pragma once

#include "in_program/blas/operand.h"

namespace wg::blas {

// One factor for each block of `rows` by `columns` elements of a matrix.
struct BlockScale {
  bool is_one_factor() const { return rows == Operand::kAll && columns == Operand::kAll; }

  Operand factors;
  i64 rows = Operand::kAll, columns = Operand::kAll;
};

struct Arithmetic {
  enum class Kind : u8 {
    kFp64,         // Sums and all that follows are in FP64, whatever the types.
    kTensorCores,  // FP32 factors are rounded to TF32 or, where the GPU has none, to FP16.
    kFusedHalves,  // A chain of FP16 multiply-adds.
  };

  // To the type in which alpha, beta and the bias are applied.
  double rounded(double value) const {
    return kind == Kind::kFp64 ? value : in_half ? rounded_to_half(value) : static_cast<float>(value);
  }
  Complex rounded(Complex value) const { return {rounded(value.real()), rounded(value.imag())}; }
  static double rounded_to_half(double value);

  Kind kind = Kind::kFp64;
  u32 sm = 0;
  bool in_half = false;
  bool accumulates_fast = false;  // Sums of FP8 stay in the tensor cores to the end.
};

// One side of a product. A scale that is one factor is left to the caller.
struct Side {
  const Operand& operand;
  const BlockScale* scale;
};

// Fills `sums`, which start as zeros, with a tile of A * B. Not for Kind::kFp64.
void sum_as_on_card(const Arithmetic& arithmetic, const Member& member, Side a, Side b, const Tile& tile,
                    const Matrix& sums);

}  // namespace wg::blas
