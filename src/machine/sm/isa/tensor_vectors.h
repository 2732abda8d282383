// The common case of tensor_core.h, in vectors of floats: dense tiles of finite floats that are neither tiny nor huge.
// Each function says whether its operands are such. If not, it has changed no register.
#pragma once

#include "machine/sm/isa/scaled_mma.h"

namespace wg::sm {

// Each row of A and each column of B is then at most eight words.
constexpr unsigned kMostTileWords = 8, kMostVectorTerms = 32;

bool has_vector_form(const MatrixShape& shape);

// Elements as floats, each with the power of two that its exponent stands for.
template <size_t kLength>
struct alignas(64) Factors {
  std::array<std::array<float, kLength>, kMostVectorTerms> values, scales;
};

// By term, what each lane multiplies for its upper row and then for its lower one.
using RowFactors = Factors<size_t{2} * kLanes>;
// By term, the even columns and then the odd ones.
using ColumnFactors = Factors<Tile::kColumns>;

// The bits of A in the layout of its registers, and those of B by depth and then by `column_place`.
struct alignas(64) RowWords : std::array<std::array<u32, kLanes>, kMostTileWords / 2> {};
struct alignas(64) ColumnWords : std::array<std::array<u32, Tile::kColumns>, kMostTileWords> {};
constexpr unsigned column_place(unsigned column) { return column % 2 * 4 + column / 2; }

struct TensorVectors {
  bool (*widen_rows)(const MatrixShape& shape, const RowWords& words, bool negated, RowFactors& a);
  bool (*widen_columns)(const MatrixShape& shape, const ColumnWords& words, bool negated, ColumnFactors& b);
  bool (*scale)(const ScaleWords& scales, size_t depth, RowFactors& a, ColumnFactors& b);
  bool (*multiply)(const MatrixShape& shape, const RowFactors& a, const ColumnFactors& b, const Group& group,
                   unsigned warp, Row sums, Row out);
};
const TensorVectors& tensor_vectors();

RowWords row_words(const MatrixShape& shape, const Group& group, unsigned warp, Row first);
ColumnWords column_words(const MatrixShape& shape, const Group& group, unsigned warp, Row first);

}  // namespace wg::sm
