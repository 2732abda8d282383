// The common case of tensor_core.h, in vectors of floats: dense tiles of finite floats that are neither tiny nor huge.
// Each function says whether its operands are such. If not, it has changed no register.
#pragma once

#include "machine/sm/isa/scaled_mma.h"

namespace wg::sm {

// Each row of A and each column of B is then at most eight words.
constexpr unsigned kMostTileWords = 8, kMostVectorTerms = 32;
constexpr unsigned kPairs = Tile::kColumns / 2;

bool has_vector_form(const MatrixShape& shape);

// Elements as floats, by term. A lane's four sums are two columns of its upper row and two of its lower one, and a word
// of `shortfalls` has a byte for each, as tensor_step-inl.h defines it.
template <size_t kLength>
struct alignas(64) Factors {
  std::array<std::array<float, 2 * kLength>, kMostVectorTerms> values;
  std::array<std::array<u32, kLength>, kMostVectorTerms> shortfalls;
};

// What each lane multiplies for its upper row, and then for its lower one.
using RowFactors = Factors<kLanes>;
// The even columns, and then the odd ones.
using ColumnFactors = Factors<kPairs>;

// The bits of A, in the layout of its registers.
struct alignas(64) RowWords : std::array<std::array<u32, kLanes>, kMostTileWords / 2> {};
// Those of B, by depth and then by pair of columns.
struct alignas(64) ColumnWords {
  u32& at(unsigned word, unsigned column) { return (column % 2 == 0 ? even : odd)[word * kPairs + column / 2]; }

  std::array<u32, size_t{kMostTileWords} * kPairs> even, odd;
};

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
