// The elements of one tcgen05.mma, gathered from wherever they lie, and the arithmetic on them.
#pragma once

#include "machine/sm/isa/tcgen05/instruction_descriptor.h"
#include "machine/sm/tensor_memory.h"

namespace wg::sm::tcgen05 {

constexpr u32 kStripLines = 16, kMostTerms = 128, kMostScales = 6;

// Sixteen rows of A, or columns of B.
struct alignas(64) Strip {
  template <class T>
  using ByTerm = std::array<std::array<T, kStripLines>, kMostTerms>;

  ByTerm<u32> bits;
  ByTerm<u8> depths;  // Where in the depth each term of A lies.
  std::array<std::array<u8, kStripLines>, kMostScales> scale_bits;

  // `widen_strip` fills these in. They are as in Tile::Factor, with a lone scale folded in.
  alignas(64) ByTerm<float> values, powers;
  bool is_moderate;

  // What a scale stands for, and the power of two of its exponent.
  Tile::Factor scale(const ProductShape& shape, u32 index, u32 line) const {
    const u32 code = scale_bits[index][line];
    return shape.has_power_scales ? power_scale(code) : Tile::factor({8, false, kE4m3}, code & 0x7f);
  }
};

void widen_strip(const ProductShape& shape, const OperandType& type, u32 terms, Strip& strip);

// Adds the product of a strip of A and some of B's columns to 16 lanes of tensor memory.
void add_product(const ProductShape& shape, const Strip& a, const Strip* b, u32 first_column, u32 columns, u32* sums);

// The same for packed FP4, whose blocks each have a scale.
void add_fp4_product(const ProductShape& shape, const Strip& a, const Strip* b, u32 first_column, u32 columns,
                     u32* sums);

}  // namespace wg::sm::tcgen05
