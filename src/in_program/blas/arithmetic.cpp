#include "in_program/blas/arithmetic.h"

#include <span>

#include "in_program/blas/job.h"
#include "machine/sm/isa/tensor_sums.h"

namespace wg::blas {
namespace {

// After so many terms, sums of FP8 leave the tensor cores and are added in FP32. Scales by blocks have this depth too.
constexpr i64 kPromotionDepth = 128;

double single(double value) { return static_cast<float>(value); }

void for_each(const Matrix& values, auto visit) {
  for (i64 column = 0; column < values.columns(); ++column) {
    for (i64 row = 0; row < values.rows(); ++row) visit(row, column, values.data(row, column));
  }
}

sm::Format format_of(Number number, u32 sm) {
  switch (number) {
    case Number::kFp32: return sm >= 80 ? sm::kTf32 : sm::kFp16;
    case Number::kBf16: return sm::kBf16;
    case Number::kE4m3: return sm::kE4m3;
    case Number::kE5m2: return sm::kE5m2;
    default: return sm::kFp16;
  }
}

// Ties go to even, which is not how cvt.rna rounds.
double rounded_to_tf32(double value) {
  constexpr unsigned kDropped = sm::kFp32.fraction_bits - sm::kTf32.fraction_bits;
  const u32 bits = sm::bits_of(static_cast<float>(value));
  const u32 carried = bits + low_word(low_mask(kDropped - 1)) + u32{bit(bits, kDropped)};
  return sm::kFp32.is_nan(bits) ? value : sm::as_float(carried >> kDropped << kDropped);
}

// A has its terms along a row, and so has the transpose of B.
sm::Panel panel_of(const Matrix& lines, sm::Format format) {
  return {format, lines.data(), static_cast<size_t>(lines.row_step()), static_cast<size_t>(lines.column_step())};
}

// Each part of a complex product takes two real instructions in turn. This gives a real matrix with the terms of both.
Matrix interleaved(const Matrix& lines, int first_part, double second_sign) {
  constexpr i64 kDepth = 8;
  const Matrix both(lines.rows(), (lines.columns() + kDepth - 1) / kDepth * kDepth * 2, false);
  for_each(lines, [&](i64 line, i64 term, const double* parts) {
    const i64 place = term + term / kDepth * kDepth;
    *both.data(line, place) = parts[first_part];
    *both.data(line, place + kDepth) = second_sign * parts[1 - first_part];
  });
  return both;
}

// The factors of a scale for some lines at one depth.
std::vector<double> factors_of(const Member& member, const BlockScale* scale, bool is_of_b, i64 first, i64 count,
                               i64 term) {
  std::vector<double> factors(static_cast<size_t>(count), 1);
  if (scale == nullptr) return factors;
  const i64 lines = is_of_b ? scale->columns : scale->rows, terms = is_of_b ? scale->rows : scale->columns;
  const Matrix blocks = member.load(is_of_b ? scale->factors.transposed() : scale->factors,
                                    {first / lines, term / terms, (first + count - 1) / lines - first / lines + 1, 1});
  for (i64 i = 0; i < count; ++i) factors[static_cast<size_t>(i)] = *blocks.data((first + i) / lines - first / lines);
  return factors;
}

class TileSum {
 public:
  TileSum(const Arithmetic& arithmetic, const Member& member, Side a, Side b, const Tile& tile, Matrix sums)
      : arithmetic_(arithmetic), member_(member), a_(a), b_(b), tile_(tile), sums_(std::move(sums)) {}

  void in_fused_halves() const {
    walk_depth(longest_run(), [&](const Matrix& a, const Matrix& b, i64 /*from*/) {
      for_each(sums_, [&](i64 row, i64 column, double* sum) {
        for (i64 k = 0; k < a.columns(); ++k)
          *sum = Arithmetic::rounded_to_half(*sum + *a.data(row, k) * *b.data(column, k));
      });
    });
  }

  void in_complex() const {
    sm::TensorSums real = zeros(), imaginary = zeros();
    walk_depth(longest_run(), [&](const Matrix& a, const Matrix& b, i64 /*from*/) {
      add(real, interleaved(a, 0, -1), interleaved(b, 0, 1));
      add(imaginary, interleaved(a, 1, 1), interleaved(b, 0, 1));
    });
    sums_.update([&](i64 i, i64 j, Complex /*zero*/) { return Complex(at(real, i, j), at(imaginary, i, j)); });
  }

  void in_real() const {
    const bool has_blocks = (a_.scale != nullptr && a_.scale->columns != Operand::kAll) ||
                            (b_.scale != nullptr && b_.scale->rows != Operand::kAll);
    const bool promotes = has_blocks || (mode_.result_bits < sm::kFp32.fraction_bits && !arithmetic_.accumulates_fast);
    sm::TensorSums partial = zeros();
    walk_depth(promotes ? kPromotionDepth : longest_run(), [&](const Matrix& a, const Matrix& b, i64 from) {
      add(partial, a, b);
      if (promotes) promote(partial, has_blocks, from);
    });
    if (!promotes) for_each(sums_, [&](i64 row, i64 column, double* sum) { *sum = at(partial, row, column); });
    if (has_blocks || (a_.scale == nullptr && b_.scale == nullptr) || a_.operand.columns() == 0) return;
    const Scales scales = scales_at(0, true);
    for_each(sums_, [&](i64 row, i64 column, double* sum) {
      *sum = single(single(*sum * scales.of_row(row)) * scales.of_column(column));
    });
  }

 private:
  struct Scales {
    double of_row(i64 row) const { return rows[static_cast<size_t>(row)]; }
    double of_column(i64 column) const { return columns[static_cast<size_t>(column)]; }

    std::vector<double> rows, columns;
  };

  Scales scales_at(i64 term, bool applies) const {
    return {factors_of(member_, applies ? a_.scale : nullptr, false, tile_.row, tile_.rows, term),
            factors_of(member_, applies ? b_.scale : nullptr, true, tile_.column, tile_.columns, term)};
  }

  void promote(sm::TensorSums& partial, bool has_blocks, i64 term) const {
    const Scales scales = scales_at(term, has_blocks);
    for_each(sums_, [&](i64 row, i64 column, double* sum) {
      *sum = single(*sum + single(at(partial, row, column) * scales.of_column(column)) * scales.of_row(row));
    });
    partial.clear();
  }

  // A whole number of steps, of which the host holds about half a tile.
  i64 longest_run() const {
    const i64 terms = Tiling::kSide * Tiling::kSide / 2 / std::max(tile_.rows, tile_.columns);
    return std::max<i64>(terms / kPromotionDepth, 1) * kPromotionDepth;
  }

  // Calls `take(rows of A, columns of B as rows, first term)`.
  void walk_depth(i64 run, auto take) const {
    for (i64 from = 0, depth = a_.operand.columns(), length = 0; from < depth; from += length) {
      length = std::min(run, depth - from);
      const Matrix a = factors(a_.operand, {tile_.row, from, tile_.rows, length});
      take(a, factors(b_.operand.transposed(), {tile_.column, from, tile_.columns, length}), from);
    }
  }

  Matrix factors(const Operand& operand, const Tile& tile) const {
    const Matrix values = member_.load(operand, tile);
    if (operand.type.number != Number::kFp32) return values;
    // What has just been loaded has no gaps, whichever way it is turned.
    const bool to_half = a_format_ == sm::kFp16;
    for (double& x : std::span(values.data(), static_cast<size_t>(tile.rows * tile.columns) * operand.type.parts()))
      x = to_half ? Arithmetic::rounded_to_half(x) : rounded_to_tf32(x);
    return values;
  }

  sm::TensorSums zeros() const { return {mode_, static_cast<size_t>(tile_.rows), static_cast<size_t>(tile_.columns)}; }

  void add(sm::TensorSums& sums, const Matrix& a, const Matrix& b) const {
    sums.add_products(panel_of(a, a_format_), panel_of(b, b_format_), static_cast<size_t>(a.columns()));
  }

  static double at(const sm::TensorSums& sums, i64 row, i64 column) {
    return sums.at(static_cast<size_t>(row), static_cast<size_t>(column));
  }

  const Arithmetic& arithmetic_;
  const Member& member_;
  Side a_, b_;
  Tile tile_;
  Matrix sums_;
  sm::Format a_format_ = format_of(a_.operand.type.number, arithmetic_.sm);
  sm::Format b_format_ = format_of(b_.operand.type.number, arithmetic_.sm);
  sm::Accumulation mode_ = sm::dense_accumulation(arithmetic_.sm, a_format_, arithmetic_.in_half);
};

}  // namespace

[[gnu::flatten]] double Arithmetic::rounded_to_half(double value) {
  return sm::widen(sm::kFp16, sm::narrow(sm::kFp16, value));
}

void sum_as_on_card(const Arithmetic& arithmetic, const Member& member, Side a, Side b, const Tile& tile,
                    const Matrix& sums) {
  const TileSum sum(arithmetic, member, a, b, tile, sums);
  if (arithmetic.kind == Arithmetic::Kind::kFusedHalves) return sum.in_fused_halves();
  sums.is_complex() ? sum.in_complex() : sum.in_real();
}

}  // namespace wg::blas
