#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/double_mma.cpp"
#include "machine/sm/isa/double_mma.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

constexpr unsigned kMostRows = 16, kMostDepth = 16;

struct DoubleMma {
  unsigned halves = 1, depth = 4;  // A half has eight rows.
  Fragment a, b, c;
  Rounding rounding = Rounding::kNearest;
};

// A pair of registers. Lane 4g + t has term t of row or column g of a factor, and column 2t or 2t + 1 of a row of sums.
struct alignas(64) LaneDoubles : std::array<double, kLanes> {};

HWY_INLINE void read_doubles(const Group& group, unsigned warp, Fragment fragment, std::span<LaneDoubles> out) {
  const Vector sign = splat(fragment.negated ? 0x8000'0000 : 0);
  for (size_t index = 0; index < out.size(); ++index) {
    const auto row = static_cast<Row>(fragment.first == kZeroRow ? kZeroRow : fragment.first + 2 * index);
    const u32 *low = group.read(row), *high = group.read(row + 1);
    for_each_slot_of<true>(warp, kAllLanes, [&](auto slot) WG_INLINE {
      hn::StoreInterleaved2(slot.read(low), slot.read(high) ^ sign, kU32,
                            reinterpret_cast<u32*>(&out[index][slot.lane]));
    });
  }
}

HWY_INLINE void write_doubles(const Group& group, unsigned warp, Row first, std::span<const LaneDoubles> values) {
  for (size_t index = 0; index < values.size(); ++index) {
    u32 *low = group.row(static_cast<Row>(first + 2 * index)),
        *high = group.row(static_cast<Row>(first + 2 * index + 1));
    for_each_slot_of<true>(warp, kAllLanes, [&](auto slot) WG_INLINE {
      Vector lows = splat(0), highs = lows;
      hn::LoadInterleaved2(kU32, reinterpret_cast<const u32*>(&values[index][slot.lane]), lows, highs);
      slot.write(low, lows);
      slot.write(high, highs);
    });
  }
}

struct Operands {
  std::array<LaneDoubles, kMostRows / 8 * kMostDepth / 4> a;
  std::array<LaneDoubles, kMostDepth / 4> b;
  std::array<LaneDoubles, kMostRows / 8 * 2> c, d;
};

// A NaN comes through as in DFMA.
double multiply_add(double a, double b, double c) {
  const double result = std::fma(a, b, c);
  if (!std::isnan(result)) return result;
  for (const double source : {b, c, a}) {
    if (std::isnan(source)) return as_double(bits_of(source) | (u64{1} << 51));
  }
  return as_double(0xfff8'0000'0000'0000);
}

HWY_NOINLINE void multiply_by_lane(const DoubleMma& mode, Operands& tile) {
  for (unsigned index = 0; index < 2 * mode.halves; ++index) {
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      const unsigned column = lane % 4 * 2 + index % 2;
      double sum = tile.c[index][lane];
      for (unsigned k = 0; k < mode.depth; ++k) {
        sum = multiply_add(tile.a[k / 4 * mode.halves + index / 2][lane / 4 * 4 + k % 4],
                           tile.b[k / 4][column * 4 + k % 4], sum);
      }
      tile.d[index][lane] = sum;
    }
  }
}

// It declines if a result is a NaN.
HWY_INLINE bool multiply_in_vectors(const DoubleMma& mode, Operands& tile) {
  constexpr hn::CappedTag<double, 4> kQuad;
  // By term: the even columns, and then the odd ones.
  alignas(64) std::array<std::array<double, 8>, kMostDepth> columns;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (unsigned k = 0; k < mode.depth; ++k) {
#pragma GCC unroll 8
    for (unsigned column = 0; column < 8; ++column)
      columns[k][column % 2 * 4 + column / 2] = tile.b[k / 4][column * 4 + k % 4];
  }
  auto total = hn::Zero(kQuad);
  for (unsigned half = 0; half < mode.halves; ++half) {
    for (unsigned lane = 0; lane < kLanes; lane += hn::MaxLanes(kQuad)) {
      auto even = hn::Load(kQuad, &tile.c[2 * half][lane]), odd = hn::Load(kQuad, &tile.c[2 * half + 1][lane]);
      for (unsigned first = 0; first < mode.depth; first += 4) {
        const double* row = &tile.a[first / 4 * mode.halves + half][lane / 4 * 4];
#pragma GCC unroll 4
        for (unsigned k = 0; k < 4; ++k) {
          even = fused(hn::Set(kQuad, row[k]), hn::Load(kQuad, &columns[first + k][lane % 4]), even);
          odd = fused(hn::Set(kQuad, row[k]), hn::Load(kQuad, &columns[first + k][4 + lane % 4]), odd);
        }
      }
      hn::Store(even, kQuad, &tile.d[2 * half][lane]);
      hn::Store(odd, kQuad, &tile.d[2 * half + 1][lane]);
      total = total + (even + odd);
    }
  }
  return hn::AllFalse(kQuad, hn::IsNaN(total));
}

// As on the card, it does nothing unless all 32 lanes execute it.
void multiply_doubles(const Op& op, Group& group) {
  const auto mode = op.mode<DoubleMma>();
  const HostRounding rounding(mode.rounding);
  Operands tile;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (const unsigned warp : SetBits(group.whole_warps)) {
    read_doubles(group, warp, mode.a, std::span(tile.a).first(mode.halves * mode.depth / 4));
    read_doubles(group, warp, mode.b, std::span(tile.b).first(mode.depth / 4));
    read_doubles(group, warp, mode.c, std::span(tile.c).first(2 * mode.halves));
    if (!multiply_in_vectors(mode, tile)) multiply_by_lane(mode, tile);
    write_doubles(group, warp, op.out[0], std::span(tile.d).first(2 * mode.halves));
  }
}

}  // namespace

void decode_double_mma_for_width(Decoder& decoder) {
  MatrixShape shape;
  decode_shape(decoder, shape);
  if (shape.depth % 4 != 0 || shape.depth > kMostDepth || shape.rows > kMostRows)
    Decoder::refuse("its row does not know its shape");
  DoubleMma mode{.halves = shape.rows / 8U, .depth = shape.depth, .rounding = decode_rounding(decoder)};
  shape.a.bits = 64;
  declare_product(decoder, shape, Number::kF64, Number::kF64);
  decoder.out(4 * mode.halves);
  mode.a = decode_fragment(decoder, mode.halves * mode.depth / 2);
  mode.b = decode_fragment(decoder, mode.depth / 2);
  mode.c = decode_fragment(decoder, 4 * mode.halves);
  decoder.run(multiply_doubles, mode);
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(decode_double_mma_for_width);

void decode_double_mma(Decoder& decoder) { HWY_DYNAMIC_DISPATCH(decode_double_mma_for_width)(decoder); }

}  // namespace wg::sm
#endif
