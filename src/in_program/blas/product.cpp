#include "in_program/blas/product.h"

#include <cmath>
#include <numbers>

namespace wg::blas {
namespace {

using Activation = Epilogue::Activation;
using Summed = Epilogue::Summed;

// cuBLASLt's GELU is the approximation by tanh.
constexpr double kGeluSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi, kGeluCubic = 0.044715;

double gelu_tanh(double x) { return std::tanh(kGeluSlope * (x + kGeluCubic * x * x * x)); }
double gelu(double x) { return x * (1 + gelu_tanh(x)) / 2; }
double gelu_derivative(double x) {
  const double t = gelu_tanh(x);
  return (1 + t) / 2 + x * (1 - t * t) * kGeluSlope * (1 + 3 * kGeluCubic * x * x) / 2;
}

void for_each_element(const Matrix& values, auto visit) {
  for (i64 column = 0; column < values.columns(); ++column) {
    for (i64 row = 0; row < values.rows(); ++row) visit(row, column, *values.data(row, column));
  }
}

// The amax of each output, which the members of a batch share.
struct Largest {
  double d = 0, aux = 0;
};

// What one member of a batch gathers over its tiles.
class ProductComputation {
 public:
  ProductComputation(const Product& product, const Member& member, Largest& largest)
      : product_(product), member_(member), largest_(largest) {}

  void compute(const Tile& tile) {
    if (product_.d.is_blank(tile)) return;
    const Factors alpha = factors_for(product_.alpha, tile), beta = factors_for(product_.beta, tile);
    const Matrix result(tile.rows, tile.columns, product_.d.type.is_complex);
    if (!alpha.are_zero()) {
      if (arithmetic_.kind == Arithmetic::Kind::kFp64) {
        accumulate(tile, result);
      } else {
        accumulate_as_on_card(tile, alpha, result);
      }
      result.update([&](i64 row, i64 /*column*/, Complex sum) { return times(alpha[row], sum); });
      if (product_.adds_transpose) add_transpose(tile, alpha[0], result);
    }
    if (!beta.are_zero()) {
      const Matrix c = scaled(product_.c, product_.c_scale, tile);
      result.update([&](i64 row, i64 column, Complex sum) {
        return sum + arithmetic_.rounded(times(beta[row], c.at(row, column)));
      });
    }
    round(result);  // The product with alpha is fused with that sum.
    apply_epilogue(tile, result);
    member_.store(product_.d, result, tile.row, tile.column);
  }

  // After the last tile.
  void store_totals() const {
    const Epilogue& epilogue = product_.epilogue;
    if (epilogue.d_largest) member_.store_scalar(*epilogue.d_largest, largest_.d);
    if (epilogue.aux_largest) member_.store_scalar(*epilogue.aux_largest, largest_.aux);
    if (!epilogue.sums) return;
    const Matrix sums(epilogue.sums->rows(), 1, false);
    if (epilogue.summed == Summed::kD) {
      std::ranges::copy(row_sums_, sums.data());
    } else {
      const bool of_a = epilogue.summed == Summed::kA;
      const Operand input = of_a ? product_.a : product_.b.transposed();
      const Tiling tiles(input.whole());
      for (i64 index = 0; index < tiles.count(); ++index) {
        const Tile tile = tiles[index];
        for_each_element(member_.load(input, tile),
                         [&](i64 row, i64 /*column*/, double x) { *sums.data(tile.row + row) += x; });
      }
    }
    member_.store(*epilogue.sums, sums);
  }

 private:
  struct Factors {
    Matrix values;

    Complex operator[](i64 row) const { return values.at(values.rows() == 1 ? 0 : row, 0); }
    bool are_zero() const { return values.rows() == 1 && values.at(0, 0) == 0.0; }
  };

  Factors factors_for(const Operand& factors, const Tile& tile) const {
    return {factors.rows() == 1 ? member_.load(factors) : member_.load(factors, {tile.row, 0, tile.rows, 1})};
  }

  Matrix scaled(const Operand& operand, const std::optional<BlockScale>& scale, const Tile& tile) const {
    const Matrix values = member_.load(operand, tile);
    if (!scale) return values;
    const auto block_row = [&](i64 row) { return (tile.row + row) / scale->rows - tile.row / scale->rows; };
    const auto block_column = [&](i64 column) {
      return (tile.column + column) / scale->columns - tile.column / scale->columns;
    };
    const Matrix factors =
        member_.load(scale->factors, {tile.row / scale->rows, tile.column / scale->columns,
                                      block_row(tile.rows - 1) + 1, block_column(tile.columns - 1) + 1});
    for_each_element(values,
                     [&](i64 row, i64 column, double& x) { x *= *factors.data(block_row(row), block_column(column)); });
    return values;
  }

  // The order of the sums depends on the sizes alone.
  void accumulate(const Tile& tile, const Matrix& sum) const {
    const i64 depth = product_.a.columns();
    const i64 stride =
        std::max(Tiling::kSide * Tiling::kSide / 2 / std::max(tile.rows, tile.columns), Tiling::kSide / 2);
    for (i64 from = 0, length = 0; from < depth; from += length) {
      length = std::min(stride, depth - from);
      const Tile of_a{tile.row, from, tile.rows, length}, of_b{from, tile.column, length, tile.columns};
      if (product_.a.is_blank(of_a) || product_.b.is_blank(of_b)) continue;
      if (const std::optional<Microscales>& scales = product_.microscales) {
        const Matrix a = scales->load(member_, product_.a, false, of_a);
        multiply_add(1, a, scales->load(member_, product_.b.transposed(), true, of_b.transposed()).transposed(), sum);
        continue;
      }
      const Matrix a = scaled(product_.a, product_.a_scale, of_a);
      multiply_add(1, a, scaled(product_.b, product_.b_scale, of_b), sum);
    }
  }

  // Scales of whole matrices are multiplied into alpha.
  void accumulate_as_on_card(const Tile& tile, const Factors& alpha, const Matrix& sum) const {
    double factor = 1;
    const auto side = [&](const Operand& operand, const std::optional<BlockScale>& scale) {
      if (!scale || !scale->is_one_factor()) return Side{operand, scale ? &*scale : nullptr};
      factor = arithmetic_.rounded(factor * member_.scalar(scale->factors).real());
      return Side{operand, nullptr};
    };
    const Side a = side(product_.a, product_.a_scale), b = side(product_.b, product_.b_scale);
    alpha.values.scale(factor);
    round(alpha.values);
    sum_as_on_card(arithmetic_, member_, a, b, tile, sum);
  }

  void round(const Matrix& values) const {
    if (arithmetic_.kind == Arithmetic::Kind::kFp64) return;
    values.update([&](i64 /*row*/, i64 /*column*/, Complex value) { return arithmetic_.rounded(value); });
  }

  void add_transpose(const Tile& tile, Complex alpha, const Matrix& result) const {
    const Matrix mirror(tile.columns, tile.rows, result.is_complex());
    accumulate(tile.transposed(), mirror);
    result.update([&](i64 i, i64 j, Complex sum) {
      const Complex term = times(alpha, mirror.at(j, i));
      return sum + (product_.d.has_real_diagonal ? std::conj(term) : term);
    });
  }

  static void note_largest(const Matrix& values, double& largest) {
    for_each_element(values, [&](i64 /*row*/, i64 /*column*/, double x) { largest = std::max(largest, std::abs(x)); });
  }

  // Tiles start at a multiple of 8 rows, so no two share a byte.
  static Tile mask_of(const Tile& tile) { return {tile.row / 8, tile.column, (tile.rows + 7) / 8, tile.columns}; }

  void keep_input(const Tile& tile, const Matrix& input) {
    const Epilogue& epilogue = product_.epilogue;
    if (epilogue.activation == Activation::kRelu) {
      const Tile bytes = mask_of(tile);
      const Matrix mask(bytes.rows, bytes.columns, false);
      for_each_element(
          input, [&](i64 row, i64 column, double x) { *mask.data(row / 8, column) += x >= 0 ? 1 << (row % 8) : 0; });
      return member_.store(*epilogue.aux, mask, bytes.row, bytes.column);
    }
    const Matrix kept = input.copy();
    note_largest(kept, largest_.aux);
    if (epilogue.aux_scale) kept.scale(member_.scalar(*epilogue.aux_scale));
    member_.store(*epilogue.aux, kept, tile.row, tile.column);
  }

  void activate(const Tile& tile, const Matrix& values) {
    const Epilogue& epilogue = product_.epilogue;
    if (epilogue.activation == Activation::kReluGradient) {
      const Matrix mask = member_.load(*epilogue.aux, mask_of(tile));
      for_each_element(values, [&](i64 row, i64 column, double& x) {
        if (!bit(static_cast<u64>(*mask.data(row / 8, column)), static_cast<unsigned>(row % 8))) x = 0;
      });
    } else if (epilogue.activation == Activation::kGeluGradient) {
      const Matrix input = member_.load(*epilogue.aux, tile);
      for_each_element(values, [&](i64 row, i64 column, double& x) { x *= gelu_derivative(*input.data(row, column)); });
    } else {
      if (epilogue.aux) keep_input(tile, values);
      const bool is_relu = epilogue.activation == Activation::kRelu;
      for_each_element(values,
                       [&](i64 /*row*/, i64 /*column*/, double& x) { x = is_relu ? std::max(x, 0.0) : gelu(x); });
    }
  }

  void apply_epilogue(const Tile& tile, const Matrix& values) {
    const Epilogue& epilogue = product_.epilogue;
    if (epilogue.bias) {
      const Matrix bias = member_.load(*epilogue.bias, {tile.row, 0, tile.rows, 1});
      for_each_element(values,
                       [&](i64 row, i64 /*column*/, double& x) { x = arithmetic_.rounded(x + *bias.data(row)); });
    }
    if (epilogue.activation != Activation::kNone) {
      activate(tile, values);
      round(values);
    }
    if (epilogue.summed == Summed::kD) {
      row_sums_.resize(std::max(row_sums_.size(), static_cast<size_t>(tile.row + tile.rows)));
      for_each_element(values,
                       [&](i64 row, i64 /*column*/, double x) { row_sums_[static_cast<size_t>(tile.row + row)] += x; });
    }
    if (epilogue.d_largest) note_largest(values, largest_.d);
    if (!epilogue.d_scale) return;
    values.scale(member_.scalar(*epilogue.d_scale));
    round(values);
  }

  const Product& product_;
  const Arithmetic& arithmetic_ = product_.arithmetic;
  const Member& member_;
  Largest& largest_;
  std::vector<double> row_sums_;
};

}  // namespace

Job multiply(Product product) {
  const Operand &a = product.a, &b = product.b, &d = product.d;
  const Tiling tiles(d.whole(), product.overwrites == Product::Overwrites::kB ? d.rows() : Tiling::kSide,
                     product.overwrites == Product::Overwrites::kA ? d.columns() : Tiling::kSide);
  const Epilogue& epilogue = product.epilogue;
  const bool has_amax = epilogue.d_largest || epilogue.aux_largest, has_totals = has_amax || epilogue.sums;
  // The members that one part goes through.
  const i64 together = has_amax ? std::max<i64>(product.batch, 1) : 1;
  const double depth = a.stored_elements() * (a.is_mirrored ? 2 : 1) / std::max(static_cast<double>(a.rows()), 1.0);
  const double packing = product.is_fp4() ? 2 : 1;  // Two of FP4 cost what one of FP8 does.
  const auto members = static_cast<double>(together);
  Job job{.batch = product.batch / together,
          .parts = has_totals ? std::min<i64>(tiles.count(), 1) : tiles.count(),
          .multiply_adds = members * d.stored_elements() * depth * (product.adds_transpose ? 2 : 1) / packing,
          .bytes = members * (bytes_of({&a, &b}) / packing + bytes_of({&d})),
          .type = a.type};
  job.run = [product = std::move(product), tiles, has_totals, together](const Member& first, i64 part) {
    Largest largest;
    if (!has_totals) return ProductComputation(product, first, largest).compute(tiles[part]);
    for (i64 later = 0; later < together; ++later) {
      const Member member = later == 0 ? first : Member(first.memory(), later);
      ProductComputation computation(product, member, largest);
      for (i64 index = 0; index < tiles.count(); ++index) computation.compute(tiles[index]);
      computation.store_totals();
    }
  };
  return job;
}

}  // namespace wg::blas
