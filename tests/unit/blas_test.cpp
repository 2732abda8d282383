// Seeded cases against naive references. Each operand is built from the manual's formula for its form, in memory that
// is otherwise NaN, and every byte that a routine reaches must be one of an operand's.
#include <gtest/gtest.h>

#include <list>
#include <random>

#include "in_program/blas/elementwise.h"
#include "in_program/blas/product.h"
#include "in_program/blas/solvers.h"
#include "in_program/lapack/lu.h"
#include "in_program/lapack/reflectors.h"
#include "machine/gpus/catalog.h"

namespace wg::blas {
namespace {

constexpr Type kReal{Number::kFp64}, kComplex{Number::kFp64, true};

struct Dense {
  Dense(i64 height, i64 width) : rows(height), columns(width), values(static_cast<size_t>(height * width)) {}
  Complex& operator()(i64 row, i64 column) { return values[static_cast<size_t>(row + column * rows)]; }

  Dense transposed(bool conjugates) {
    Dense turned(columns, rows);
    for (i64 i = 0; i < rows; ++i) {
      for (i64 j = 0; j < columns; ++j) turned(j, i) = conjugates ? std::conj((*this)(i, j)) : (*this)(i, j);
    }
    return turned;
  }

  i64 rows, columns;
  std::vector<Complex> values;
};

Dense operator*(Dense a, Dense b) {
  Dense product(a.rows, b.columns);
  for (i64 i = 0; i < a.rows; ++i) {
    for (i64 j = 0; j < b.columns; ++j) {
      for (i64 k = 0; k < a.columns; ++k) product(i, j) += a(i, k) * b(k, j);
    }
  }
  return product;
}

// NaN if either has one.
double distance(const Dense& a, const Dense& b) {
  double sum = 0;
  for (size_t i = 0; i < a.values.size(); ++i) sum += std::abs(a.values[i] - b.values.at(i));
  return sum;
}

enum class Form : u8 {
  kFull,
  kTriangle,
  kSymmetric,
  kBand,
  kTriangularBand,
  kPackedTriangle,
  kPackedSymmetric,
  kCount
};

struct Sample {
  Operand operand;
  Dense dense;
};

class Blas : public testing::Test, private hooks::StandInMemory {
 protected:
  void start(u32 seed) {
    random_.seed(seed);
    type = seed % 2 == 0 ? kReal : kComplex;
    stores_.clear();
  }
  i64 between(i64 lowest, i64 highest) {
    return lowest + static_cast<i64>(random_() % static_cast<u64>(highest - lowest + 1));
  }
  bool coin() { return between(0, 1) == 1; }
  // Small whole numbers, so that sums are exact in any order.
  Complex number() { return {double(between(-3, 3)), type.is_complex ? double(between(-3, 3)) : 0}; }
  Operand scalar(Complex value) const { return Operand::on_host(type, 1, &value); }

  // `diagonal` is added to the main one. A triangle's other elements are then small, so that it is well conditioned.
  Sample sample(i64 rows, i64 columns, Form form = Form::kFull, double diagonal = 0) {
    const bool is_band = form == Form::kBand || form == Form::kTriangularBand,
               is_packed = form >= Form::kPackedTriangle;
    const bool is_mirrored = form == Form::kSymmetric || form == Form::kPackedSymmetric,
               is_hermitian = is_mirrored && coin();
    const bool is_half = form != Form::kFull && form != Form::kBand, is_upper = coin(),
               is_unit = is_half && !is_mirrored && coin();
    const i64 below = is_half && is_upper ? 0 : is_band ? between(0, 3) : rows;
    const i64 above = is_half && !is_upper ? 0 : is_band ? between(0, 3) : columns;
    const i64 leading = (is_band ? below + above + 1 : std::max<i64>(rows, 1)) + between(0, 2);
    Store& store = make_store(leading * columns);
    Sample made{Operand::matrix("M", type, store.values.data(), rows, columns, leading), {rows, columns}};
    i64 packed_so_far = 0;
    for (i64 j = 0; j < columns; ++j) {
      for (i64 i = std::max<i64>(j - above, 0); i <= std::min(j + below, rows - 1); ++i) {
        const i64 place = is_packed ? packed_so_far++ : is_band ? above + i - j + j * leading : i + j * leading;
        const Complex value = i == j ? number() + diagonal : number() / (diagonal != 0 && is_half ? 4096.0 : 1.0);
        if (i != j || !is_unit) put(store, place, value);
        made.dense(i, j) = i != j ? value : is_unit ? 1 : is_hermitian ? value.real() : value;
        if (is_mirrored && i != j) made.dense(j, i) = is_hermitian ? std::conj(value) : value;
      }
    }
    if (is_band) made.operand = made.operand.band(below, above);
    if (is_packed) made.operand = made.operand.packed();
    if (is_half)
      made.operand =
          is_mirrored ? made.operand.symmetric(is_upper, is_hermitian) : made.operand.triangle({is_upper, is_unit});
    return made;
  }

  // The same, stored transposed or conjugated by chance.
  Sample input(i64 rows, i64 columns, Form form = Form::kFull, double diagonal = 0) {
    if (coin()) return sample(rows, columns, form, diagonal);
    Sample stored = sample(columns, rows, form, diagonal);
    const bool conjugates = coin();
    return {stored.operand.transposed(conjugates), stored.dense.transposed(conjugates)};
  }

  Sample vector(i64 length) {
    const i64 step = between(1, 3), increment = coin() ? step : -step;
    Store& store = make_store(length * step);
    Sample made{Operand::vector("x", type, store.values.data(), length, increment), {length, 1}};
    for (i64 i = 0; i < length; ++i)
      put(store, (increment > 0 ? i : length - 1 - i) * step, made.dense(i, 0) = number());
    return made;
  }

  // The parts run backwards, as no order is promised.
  void run(Job job) {
    const hooks::StandIn stand_in = roofline_.stand_in("test", std::move(job), false);
    for (u64 part = stand_in.parts; part-- > 0;) stand_in.run(part, *this);
  }

  Dense content(const Operand& operand) {
    const Matrix values = Member(*this, 0).load(operand);
    Dense dense(values.rows(), values.columns());
    for (i64 i = 0; i < dense.rows; ++i) {
      for (i64 j = 0; j < dense.columns; ++j) dense(i, j) = values.at(i, j);
    }
    return dense;
  }

  Type type;

 private:
  struct Store {
    std::vector<double> values;
    std::vector<bool> is_used;
  };

  Store& make_store(i64 elements) {
    const auto count = static_cast<size_t>(elements) * type.parts();
    return stores_.emplace_back(Store{std::vector<double>(count, NAN), std::vector<bool>(count)});
  }
  void put(Store& store, i64 place, Complex value) const {
    for (size_t part = 0; part < type.parts(); ++part) {
      store.values.at(static_cast<size_t>(place) * type.parts() + part) = part == 0 ? value.real() : value.imag();
      store.is_used[static_cast<size_t>(place) * type.parts() + part] = true;
    }
  }

  u8* reach(const hooks::Lines& lines) override {
    const auto store = std::ranges::find_if(stores_, [&](const Store& each) {
      return lines.address - address_of(each.values.data()) < each.values.size() * sizeof(double);
    });
    if (store == stores_.end()) throw std::out_of_range("it reaches no operand");
    for (u64 line = 0; line < lines.count; ++line) {
      const u64 first = (lines.address + line * lines.pitch - address_of(store->values.data())) / sizeof(double);
      for (u64 i = 0; i < lines.bytes / sizeof(double); ++i) {
        if (!store->is_used.at(first + i)) throw std::out_of_range("it reaches a gap");
      }
    }
    return pointer_to<u8>(lines.address);
  }

  std::mt19937 random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): each case seeds it.
  std::list<Store> stores_;
  Roofline roofline_{gpus::built_in().front()};
};

TEST_F(Blas, ProductsEqualTheNaiveSumsWhicheverSizeSpansTiles) {
  for (u32 seed = 0; seed < 90; ++seed) {
    start(seed);
    std::array sizes{between(1, 6), between(1, 6), between(0, 6)};
    if (seed % 5 < 3) sizes[seed % 5] = Tiling::kSide + between(-1, 20);
    const auto [m, n, k] = sizes;
    Sample a = input(m, k, coin() ? Form::kBand : Form::kFull), b = input(k, n), c = sample(m, n);
    const Complex alpha = number(), beta = number();
    // What a factor of zero multiplies must not be read.
    if (alpha == 0.0) a.operand.address = b.operand.address = 0;
    run(multiply({a.operand, b.operand, beta == 0.0 ? Operand{} : c.operand, c.operand, scalar(alpha), scalar(beta)}));
    Dense expected = a.dense * b.dense;
    for (size_t i = 0; i < expected.values.size(); ++i)
      expected.values[i] = alpha * expected.values[i] + beta * c.dense.values[i];
    EXPECT_EQ(distance(content(c.operand), expected), 0) << "seed " << seed;
  }
}

TEST_F(Blas, FactorsMayDifferByRowAndByBlock) {
  start(0);
  const i64 m = Tiling::kSide + 9, k = 7, block = 3;
  Sample a = input(m, k), b = input(k, 2), c = sample(m, 2), alpha = vector(m), beta = vector(m),
         scales = sample(m / block + 1, 3);
  run(multiply({.a = a.operand,
                .b = b.operand,
                .c = c.operand,
                .d = c.operand,
                .alpha = alpha.operand,
                .beta = beta.operand,
                .a_scale = BlockScale{scales.operand, block, block}}));
  for (i64 i = 0; i < m; ++i) {
    for (i64 j = 0; j < k; ++j) a.dense(i, j) *= alpha.dense(i, 0) * scales.dense(i / block, j / block);
  }
  Dense expected = a.dense * b.dense;
  for (i64 i = 0; i < 2 * m; ++i) expected(i % m, i / m) += beta.dense(i % m, 0) * c.dense(i % m, i / m);
  EXPECT_EQ(distance(content(c.operand), expected), 0);
}

TEST_F(Blas, EveryFormMultipliesAVectorInPlace) {
  constexpr u32 kForms = static_cast<u32>(Form::kCount);
  for (u32 seed = 0; seed < 21 * kForms; ++seed) {
    start(seed);
    const i64 n = seed < kForms ? Tiling::kSide + 3 : between(1, 9);
    const Sample a = input(n, n, static_cast<Form>(seed % kForms)), x = vector(n);
    run(multiply({.a = a.operand,
                  .b = x.operand,
                  .d = x.operand,
                  .alpha = scalar(1),
                  .beta = scalar(0),
                  .overwrites = Product::Overwrites::kB}));
    EXPECT_EQ(distance(content(x.operand), a.dense * x.dense), 0) << "seed " << seed;
  }
}

TEST_F(Blas, AnUpdateOfRankTwoTouchesOneTriangle) {
  for (u32 seed = 0; seed < 40; ++seed) {
    start(seed);
    const i64 n = seed == 0 ? Tiling::kSide + 2 : between(1, 8);
    Sample x = vector(n), y = vector(n), c = sample(n, n, coin() ? Form::kSymmetric : Form::kPackedSymmetric);
    const bool is_hermitian = c.operand.has_real_diagonal;
    Operand half = c.operand;
    half.is_mirrored = false;
    const Complex alpha = number();
    run(multiply({.a = x.operand,
                  .b = y.operand.transposed(is_hermitian),
                  .c = half,
                  .d = half,
                  .alpha = scalar(alpha),
                  .beta = scalar(1),
                  .adds_transpose = true}));
    Dense term = x.dense * y.dense.transposed(is_hermitian);
    for (Complex& value : term.values) value *= alpha;
    const Dense mirror = term.transposed(is_hermitian);
    for (size_t i = 0; i < term.values.size(); ++i) c.dense.values[i] += term.values[i] + mirror.values[i];
    EXPECT_EQ(distance(content(c.operand), c.dense), 0) << "seed " << seed;
  }
}

TEST_F(Blas, TriangularSolutionsSatisfyTheirSystems) {
  for (u32 seed = 0; seed < 90; ++seed) {
    start(seed);
    const i64 n = seed < 6 ? Tiling::kSide + 5 : between(1, 9), count = seed == 6 ? Tiling::kSide + 1 : between(1, 2);
    const Sample a =
        input(n, n, std::array{Form::kTriangle, Form::kTriangularBand, Form::kPackedTriangle}[seed % 3], 8);
    Sample b = sample(count, n);
    b = coin() ? Sample{b.operand.transposed(), b.dense.transposed(false)} : sample(n, count);
    run(solve_triangular(scalar(1), a.operand, b.operand, 1));
    EXPECT_LT(distance(a.dense * content(b.operand), b.dense), 1e-9) << "seed " << seed;
  }
}

TEST_F(Blas, LuSolvesAndInverts) {
  for (u32 seed = 0; seed < 60; ++seed) {
    start(seed);
    const i64 n = between(1, 12);
    Sample a = sample(n, n, Form::kFull, 0.37), b = sample(n, between(1, 3)), inverse = sample(n, n);
    const Operand pivots = Operand::on_host({Number::kInt32}, n), info = Operand::on_host({Number::kInt32}, 1);
    run(lapack::factor_lu(a.operand, pivots, {1, info}));
    EXPECT_EQ(content(info)(0, 0), 0.0);
    const bool transposes = coin(), conjugates = coin();
    run(lapack::solve_lu(transposes ? a.operand.transposed(conjugates) : a.operand, pivots, b.operand, {}));
    EXPECT_LT(distance((transposes ? a.dense.transposed(conjugates) : a.dense) * content(b.operand), b.dense), 1e-8)
        << "seed " << seed;
    run(lapack::invert_lu(a.operand, pivots, inverse.operand, {1, info}));
    EXPECT_LT(distance(content(inverse.operand) * a.dense * b.dense, b.dense), 1e-8) << "seed " << seed;
  }
}

TEST_F(Blas, LeastSquaresSatisfiesTheNormalEquations) {
  for (u32 seed = 0; seed < 60; ++seed) {
    start(seed);
    const i64 n = between(1, 6), m = n + between(0, 6);
    Sample a = sample(m, n, Form::kFull, 0.37), b = sample(m, 2);
    run(lapack::solve_least_squares(a.operand, b.operand, {}));
    b.operand.stored_rows = n;
    const Dense adjoint = a.dense.transposed(true);
    EXPECT_LT(distance(adjoint * a.dense * content(b.operand), adjoint * b.dense), 1e-8) << "seed " << seed;
  }
}

TEST_F(Blas, EpiloguesGatherAcrossTiles) {
  start(0);
  const i64 m = Tiling::kSide + 11, n = 3;
  Sample a = input(m, 2), b = input(2, n), d = sample(m, n), bias = vector(m), sums = vector(m);
  const Operand largest = Operand::on_host(kReal, 1);
  Operand mask = Operand::matrix("mask", {Number::kUint8}, nullptr, (m + 7) / 8, n, 80);
  mask.host_bytes = std::make_shared<std::vector<u8>>(80 * n);
  Product product{.a = a.operand, .b = b.operand, .d = d.operand, .alpha = scalar(1), .beta = scalar(0)};
  product.epilogue = {
      .bias = bias.operand, .activation = Epilogue::Activation::kRelu, .aux = mask, .d_largest = largest};
  run(multiply(product));
  Dense forward = content(d.operand), plain = a.dense * b.dense, expected_sums(m, 1);
  product.epilogue = {.activation = Epilogue::Activation::kReluGradient,
                      .aux = mask,
                      .summed = Epilogue::Summed::kD,
                      .sums = sums.operand};
  run(multiply(product));
  double expected_largest = 0;
  for (i64 i = 0; i < m; ++i) {
    for (i64 j = 0; j < n; ++j) {
      const double input = (plain(i, j) + bias.dense(i, 0)).real();
      ASSERT_EQ(forward(i, j), std::max(input, 0.0));
      expected_largest = std::max(expected_largest, input);
      expected_sums(i, 0) += input >= 0 ? plain(i, j) : 0;
    }
  }
  EXPECT_EQ(content(largest)(0, 0), expected_largest);
  EXPECT_EQ(distance(content(sums.operand), expected_sums), 0);
}

TEST_F(Blas, ANormNeitherOverflowsNorUnderflows) {
  for (const double unit : {0x1p1000, 0x1p-1060}) {
    const std::array sides{3 * unit, -4 * unit};
    const Operand result = Operand::on_host(kReal, 1);
    run(reduce(Reduction::kNorm, Operand::on_host(kReal, 2, sides.data()), result));
    EXPECT_EQ(content(result)(0, 0), 5 * unit);
  }
}

TEST(BlasNumbers, RoundOnceAndSaturateOnlyInEightBits) {
  const auto stored = [](Number number, double value) {
    std::array<u8, 8> bits{};
    narrow(number, &value, bits.data(), 1);
    widen(number, bits.data(), &value, 1);
    return value;
  };
  // By way of FP32, these would round down to 1.
  EXPECT_EQ(stored(Number::kFp16, 1 + 0x1p-11 + 0x1p-40), 1 + 0x1p-10);
  EXPECT_EQ(stored(Number::kBf16, 1 + 0x1p-8 + 0x1p-40), 1 + 0x1p-7);
  EXPECT_EQ(stored(Number::kFp16, 1e5), INFINITY);
  EXPECT_EQ(stored(Number::kE4m3, -1e5), -448);
  EXPECT_EQ(stored(Number::kE5m2, 1e9), 57344);
  EXPECT_EQ(stored(Number::kInt8, 300), 127);
  EXPECT_EQ(stored(Number::kInt8, 2.5), 2);
  EXPECT_EQ(stored(Number::kInt32, 0x1p31), -0x1p31);
}

}  // namespace
}  // namespace wg::blas
