// How a warp's registers hold the matrices of a tile. Lane 4g + t serves row g (and g + 8) of A and column g of B.
#pragma once

#include "machine/sm/isa/tensor_core.h"

namespace wg::sm {

// Everything that the modifiers of a matrix instruction say.
struct MatrixShape {
  ElementType a, b;
  Accumulation accumulation;
  bool sparse = false;
  u8 rows = 16;
  u16 columns = 8, depth = 0;

  unsigned terms() const { return sparse ? depth / 2U : depth; }
  unsigned a_registers() const { return rows * terms() / a.per_word() / kLanes; }
  unsigned b_registers() const { return Tile::kColumns * depth / b.per_word() / kLanes; }
  // For every eight columns.
  unsigned sum_registers() const { return rows / (accumulation.to_half ? 8U : 4U); }
};

enum class MatrixFamily : u8 { kHalf, kQuarter, kInteger, kBit };
void decode_shape(Decoder& decoder, MatrixShape& shape);
void declare_product(Decoder& decoder, const MatrixShape& shape, Number factors, Number sums);
// Reads the types that follow the shape, and chooses the accumulation.
void decode_matrix_types(Decoder& decoder, MatrixFamily family, MatrixShape& shape);

// The registers of one operand. RZ stands for any number of zeros.
struct Fragment {
  Row first = kZeroRow;
  bool negated = false;
};
Fragment decode_fragment(Decoder& decoder, unsigned registers);

// Two of every four elements of a sparse A are present. The metadata says which, and the selector who holds it.
struct Sparsity {
  Row metadata = kZeroRow;
  u8 selector = 0;
};
Sparsity decode_sparsity(Decoder& decoder);

class WarpTile {
 public:
  WarpTile(const Group& group, unsigned warp, const MatrixShape& shape, Sparsity sparsity);

  void read_a(Fragment fragment);
  void read_b(Fragment fragment);
  void read_sums(Fragment fragment);
  void write_sums(Row first) const;

  Tile tile;

 private:
  u32 word(Row first, unsigned index, unsigned lane) const;

  const Group& group_;
  size_t place_;
  const MatrixShape& shape_;
};

}  // namespace wg::sm
