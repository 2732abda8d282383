// A product of floats is one step of tensor_core.h, with any scale folded into its elements.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/tcgen05/factors.cpp"
#include "machine/sm/isa/tcgen05/factors.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/tensor_step-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

using tcgen05::kStripLines;
using tcgen05::OperandType;
using tcgen05::ProductShape;
using tcgen05::Strip;

constexpr u32 kColumnsAtOnce = std::tuple_size_v<Sums>;

// A scale that is not moderate is cut to one that keeps its products finite, and spoils the strip.
template <Format kFormat>
void widen_floats(const ProductShape& shape, bool is_negated, u32 terms, Strip& strip) {
  constexpr u32 kPadding = kFormat == kTf32 ? 13 : 0, kBias = 127, kMostShift = 32;
  const Vector sign = splat(is_negated ? kFloatSign : 0);
  alignas(64) std::array<float, kStripLines> scales{};
  for (u32 line = 0; line < kStripLines; ++line) {
    const u32 code = shape.scales == 1 ? strip.scale_bits[0][line] : kBias;
    const u32 moderate = std::clamp(code, kBias - kMostShift, kBias + kMostShift);
    strip.is_moderate &= code == moderate;
    scales[line] = as_float(moderate << 23);
  }
  Mask moderate = hn::FirstN(kU32, kWidth);
  for (u32 term = 0; term < terms; ++term) {
    for (u32 line = 0; line < kStripLines; line += kWidth) {
      const Floats scale = hn::Load(kF32, &scales[line]);
      const Factor factor = factor_of<kFormat>(hn::ShiftRight<kPadding>(hn::Load(kU32, &strip.bits[term][line])));
      hn::Store(as_floats(factor.value ^ sign) * scale, kF32, &strip.values[term][line]);
      hn::Store(as_floats(factor.scale) * scale, kF32, &strip.powers[term][line]);
      moderate = hn::And(moderate, is_moderate(factor.value, -kFactorLimit, kFactorLimit));
    }
  }
  strip.is_moderate &= hn::AllTrue(kU32, moderate);
}

Tile::Factor exact_factor(const ProductShape& shape, const OperandType& type, const Strip& strip, u32 term, u32 line) {
  const Format format = *type.format;
  const u32 bits = strip.bits[term][line] >> (format == kTf32 ? 13 : 0);
  const double value = widen(format, bits),
               power = format.magnitude(bits) == 0 ? 0 : power_of_two(format.exponent(bits));
  const Tile::Factor scale = shape.scales == 0 ? Tile::Factor{1, 1} : strip.scale(shape, 0, line);
  return {(type.is_negated ? -value : value) * scale.value, power * scale.scale};
}

// For kWidth rows from `row`, and four columns from `column`.
[[gnu::noinline]] void add_by_definition(const ProductShape& shape, const Strip& a, u32 row, const Strip& b, u32 column,
                                         u32* sums) {
  Tile tile;  // NOLINT(cppcoreguidelines-pro-type-member-init): it is large, and is filled before it is read.
  tile.rows = kWidth;
  tile.terms = shape.terms();
  for (u32 i = 0; i < kWidth; ++i) {
    for (u32 term = 0; term < tile.terms; ++term) {
      tile.a[i][term] = exact_factor(shape, shape.a, a, term, row + i);
      tile.a_depths[i][term] = shape.is_sparse ? a.depths[term][row + i] : static_cast<u8>(term);
    }
    for (u32 j = 0; j < Tile::kColumns; ++j) tile.sums[i][j] = sums[j % kColumnsAtOnce * kTensorLanes + i];
  }
  for (u32 k = 0; k < shape.depth; ++k) {
    for (u32 j = 0; j < Tile::kColumns; ++j)
      tile.set_b(k, j, exact_factor(shape, shape.b, b, k, column + j % kColumnsAtOnce));
  }
  multiply(tile, shape.accumulation);
  for (u32 i = 0; i < kWidth; ++i) {
    for (u32 j = 0; j < kColumnsAtOnce; ++j) sums[j * kTensorLanes + i] = tile.sums[i][j];
  }
}

// Calls `visit(i, product)` for one term of four columns. Each row of a sparse A has its own element of B.
template <bool kIsSparse>
struct Products {
  const Strip& a;
  const Strip::ByTerm<float>&of_a, &of_b;
  u32 row, column;

  WG_INLINE void operator()(size_t term, auto visit) const {
    const Floats rows = hn::Load(kF32, &of_a[term][row]);
    const hn::Rebind<u8, decltype(kU32)> bytes;
    const auto places = as_signed(hn::ShiftLeft<4>(hn::PromoteTo(kU32, hn::LoadU(bytes, &a.depths[term][row]))));
#pragma GCC unroll 4
    for (size_t i = 0; i < kColumnsAtOnce; ++i) {
      visit(i, rows * (kIsSparse ? hn::GatherIndex(kF32, &of_b[0][column + i], places)
                                 : hn::Set(kF32, of_b[term][column + i])));
    }
  }
};

template <bool kIsSparse, bool kToHalf>
void add_floats(const ProductShape& shape, const Strip& a, u32 row, const Strip& b, u32 column, u32* cells) {
  Accumulation mode = shape.accumulation;
  mode.to_half = kToHalf;
  Sums sums;
  for (size_t i = 0; i < kColumnsAtOnce; ++i) sums[i] = hn::Load(kU32, cells + i * kTensorLanes);
  const Products<kIsSparse> powers{a, a.powers, b.powers, row, column}, values{a, a.values, b.values, row, column};
  // Scales take these beyond the range of shortfalls.
  ProductScales largest{};
  for (size_t term = 0, terms = shape.terms(); term < terms; ++term)
    powers(term,
           [&](size_t i, Floats power) WG_INLINE { largest[i] = as_words(hn::Max(as_floats(largest[i]), power)); });
  if (!a.is_moderate || !b.is_moderate || !step(mode, largest, values, 0, shape.terms(), sums))
    return add_by_definition(shape, a, row, b, column, cells);
  for (size_t i = 0; i < kColumnsAtOnce; ++i) hn::Store(sums[i], kU32, cells + i * kTensorLanes);
}

// The products of one instruction add up exactly in a float.
template <bool kIsSparse>
void add_integers(const ProductShape& shape, const Strip& a, u32 row, const Strip& b, u32 column, u32* cells) {
  std::array<Floats, kColumnsAtOnce> totals{};
  const Products<kIsSparse> products{a, a.values, b.values, row, column};
  for (u32 term = 0, terms = shape.terms(); term < terms; ++term)
    products(term, [&](size_t i, Floats product) WG_INLINE { totals[i] = totals[i] + product; });
  for (size_t i = 0; i < kColumnsAtOnce; ++i) {
    const Vector old = hn::Load(kU32, cells + i * kTensorLanes), added = truncated(totals[i]);
    Vector sum = old + added;
    if (shape.accumulation.kind == Accumulation::Kind::kSaturatingInteger) {
      const Mask overflows = hn::MaskFromVec(sign_fill((old ^ sum) & (added ^ sum)));
      sum = hn::IfThenElse(overflows, sign_fill(old) ^ splat(0x7fff'ffff), sum);
    }
    hn::Store(sum, kU32, cells + i * kTensorLanes);
  }
}

}  // namespace

void widen_tcgen05_strip(const ProductShape& shape, const OperandType& type, u32 terms, Strip& strip) {
  strip.is_moderate = true;
  if (!type.format) {
    const u32 sign = type.is_signed ? 0x80 : 0;
    for (u32 term = 0; term < terms; ++term) {
      for (u32 line = 0; line < kStripLines; ++line)
        strip.values[term][line] = static_cast<float>(static_cast<i32>((strip.bits[term][line] ^ sign) - sign));
    }
    return;
  }
  const Format format = *type.format;
  const auto run = format == kFp16   ? widen_floats<kFp16>
                   : format == kBf16 ? widen_floats<kBf16>
                   : format == kTf32 ? widen_floats<kTf32>
                   : format == kE4m3 ? widen_floats<kE4m3>
                   : format == kE5m2 ? widen_floats<kE5m2>
                   : format == kE2m3 ? widen_floats<kE2m3>
                   : format == kE3m2 ? widen_floats<kE3m2>
                                     : widen_floats<kE2m1>;
  run(shape, type.is_negated, terms, strip);
}

template <bool kIsSparse>
auto adder_for(const Accumulation& mode) {
  if (mode.kind != Accumulation::Kind::kFloat) return add_integers<kIsSparse>;
  return mode.to_half ? add_floats<kIsSparse, true> : add_floats<kIsSparse, false>;
}

void add_tcgen05_product(const ProductShape& shape, const Strip& a, const Strip* b, u32 first_column, u32 columns,
                         u32* sums) {
  const auto add = shape.is_sparse ? adder_for<true>(shape.accumulation) : adder_for<false>(shape.accumulation);
  for (u32 i = 0; i < columns; i += kColumnsAtOnce) {
    const u32 column = first_column + i;
    for (u32 row = 0; row < kStripLines; row += kWidth)
      add(shape, a, row, b[column / kStripLines], column % kStripLines, sums + size_t{i} * kTensorLanes + row);
  }
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(widen_tcgen05_strip);
HWY_EXPORT(add_tcgen05_product);

void tcgen05::widen_strip(const ProductShape& shape, const OperandType& type, u32 terms, Strip& strip) {
  HWY_DYNAMIC_DISPATCH(widen_tcgen05_strip)(shape, type, terms, strip);
}

void tcgen05::add_product(const ProductShape& shape, const Strip& a, const Strip* b, u32 first_column, u32 columns,
                          u32* sums) {
  HWY_DYNAMIC_DISPATCH(add_tcgen05_product)(shape, a, b, first_column, columns, sums);
}

}  // namespace wg::sm
#endif
