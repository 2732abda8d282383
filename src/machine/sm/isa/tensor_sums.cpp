#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/tensor_sums.cpp"
#include "machine/sm/isa/tensor_sums.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/tensor_step-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

// Two strips then fit the host's first cache.
constexpr size_t kStripDepth = 128;
constexpr size_t kColumns = std::tuple_size_v<Sums>;

// One vector's worth of a panel's lines.
struct alignas(64) Strip {
  std::array<std::array<float, kWidth>, kStripDepth> values;
  // As a row has its shortfall in all four bytes of a word, and as four columns share one.
  std::array<std::array<u32, kWidth>, kStripDepth> row_shortfalls;
  std::array<std::array<u8, kWidth>, kStripDepth> column_shortfalls;
  u64 immoderate_steps;  // A bit for each.
  u32 least_scale;

  // Any scale will do for an infinity, but an infinite one.
  Tile::Factor factor(size_t term, size_t line) const {
    const float value = values[term][line];
    const u32 scale = std::clamp(bits_of(value) & kFloatExponent, least_scale, float_power(127));
    return {value, value == 0 ? 0 : as_float(scale)};
  }
};

void fill(Strip& strip, const Panel& panel, size_t first_line, size_t all_lines, size_t first_term, size_t terms,
          size_t step) {
  const size_t lines = std::min<size_t>(kWidth, all_lines - first_line), padded = divide_up(terms, step) * step;
  const double* first = panel.first + first_line * panel.line_step + first_term * panel.term_step;
  if (lines < kWidth || terms < padded) std::memset(&strip.values, 0, padded * sizeof strip.values[0]);
  if (panel.line_step == 1 && lines == kWidth) {
    for (size_t term = 0; term < terms; ++term) {
      constexpr hn::Half<decltype(kF32)> kHalf;
      const double* from = first + term * panel.term_step;
      for (const unsigned line : {0U, kWidth / 2})
        hn::StoreU(hn::DemoteTo(kHalf, hn::LoadU(kF64, from + line)), kHalf, &strip.values[term][line]);
    }
  } else {
    for (size_t line = 0; line < lines; ++line) {
      for (size_t term = 0; term < terms; ++term)
        strip.values[term][line] = static_cast<float>(first[line * panel.line_step + term * panel.term_step]);
    }
  }
  strip.least_scale = float_power(panel.format.min_exponent());
  strip.immoderate_steps = 0;
  for (size_t term = 0; term < padded; ++term) {
    const Vector value = as_words(hn::Load(kF32, strip.values[term].data()));
    const Vector shortfall = shortfall_of(scale_of(value, splat(strip.least_scale)));
    constexpr hn::Rebind<u8, WordTag> kNarrow;
    hn::Store(shortfall * splat(0x0101'0101), kU32, strip.row_shortfalls[term].data());
    hn::StoreU(hn::TruncateTo(kNarrow, shortfall), kNarrow, strip.column_shortfalls[term].data());
    if (!hn::AllTrue(kU32, is_moderate(value, -kFactorLimit, kFactorLimit)))
      strip.immoderate_steps |= u64{1} << (term / step);
  }
}

[[gnu::noinline]] Sums step_by_definition(const Accumulation& mode, const Strip& a, const Strip& b, size_t column,
                                          size_t first, Sums sums) {
  Tile tile;  // NOLINT(cppcoreguidelines-pro-type-member-init): it is large, and is filled before it is read.
  tile.rows = kColumns;
  tile.terms = mode.step;
  std::array<std::array<u32, std::max(kWidth, Tile::kColumns)>, kColumns> bits{};
  for (size_t row = 0; row < kColumns; ++row) {
    hn::StoreU(sums[row], kU32, bits[row].data());
    for (unsigned k = 0; k < tile.terms; ++k) {
      tile.a[row][k] = b.factor(first + k, column + row);
      tile.a_depths[row][k] = static_cast<u8>(k);
    }
  }
  // The tile has the product's transpose.
  for (size_t lane = 0; lane < kWidth; lane += Tile::kColumns) {
    for (unsigned k = 0; k < tile.terms; ++k) {
      for (unsigned i = 0; i < Tile::kColumns; ++i) tile.set_b(k, i, a.factor(first + k, (lane + i) % kWidth));
    }
    for (size_t row = 0; row < kColumns; ++row) std::copy_n(&bits[row][lane], Tile::kColumns, tile.sums[row].begin());
    multiply(tile, mode);
    for (size_t row = 0; row < kColumns; ++row) std::ranges::copy(tile.sums[row], &bits[row][lane]);
  }
  for (size_t row = 0; row < kColumns; ++row) sums[row] = hn::LoadU(kU32, bits[row].data());
  return sums;
}

// Even 32 products of FP8 fit the words of a step, as each is well below 4 times its scale.
template <bool kToHalf>
void add_strips(const Accumulation& given, const Strip& a, const Strip& b, size_t column, size_t terms, u32* bits,
                size_t pitch) {
  Accumulation mode = given;
  mode.to_half = kToHalf;
  const auto shortfalls = [&](size_t term) WG_INLINE {
    return product_shortfalls(hn::Load(kU32, a.row_shortfalls[term].data()),
                              splat(load<u32>(&b.column_shortfalls[term][column])));
  };
  const auto values = [&](size_t term, auto visit) WG_INLINE {
    const Floats rows = hn::Load(kF32, a.values[term].data());
#pragma GCC unroll 4
    for (size_t i = 0; i < kColumns; ++i) visit(i, rows * hn::Set(kF32, b.values[term][column + i]));
  };
  Sums sums;
  for (size_t i = 0; i < kColumns; ++i) sums[i] = hn::LoadU(kU32, bits + i * pitch);
  u64 immoderate = a.immoderate_steps | b.immoderate_steps;
  for (size_t first = 0; first < terms; first += mode.step, immoderate >>= 1) {
    Sums next = sums;
    const bool is_done = !bit(immoderate, 0) && step(mode, largest_scales(shortfalls, first, first + mode.step), values,
                                                     first, first + mode.step, next);
    sums = is_done ? next : step_by_definition(given, a, b, column, first, sums);
  }
  for (size_t i = 0; i < kColumns; ++i) hn::StoreU(sums[i], kU32, bits + i * pitch);
}

}  // namespace

void add_panels(const Accumulation& mode, const Panel& a, size_t rows, const Panel& b, size_t columns, size_t depth,
                u32* bits, size_t pitch) {
  const size_t strips = divide_up(columns, size_t{kWidth});
  const auto of_b = std::make_unique_for_overwrite<Strip[]>(strips);  // NOLINT(modernize-avoid-c-arrays)
  Strip of_a;                                                         // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (size_t first = 0; first < depth; first += kStripDepth) {
    const size_t terms = std::min(kStripDepth, depth - first);
    for (size_t i = 0; i < strips; ++i) fill(of_b[i], b, i * kWidth, columns, first, terms, mode.step);
    for (size_t row = 0; row < rows; row += kWidth) {
      fill(of_a, a, row, rows, first, terms, mode.step);
      for (size_t column = 0; column < columns; column += kColumns) {
        (mode.to_half ? add_strips<true> : add_strips<false>)(mode, of_a, of_b[column / kWidth], column % kWidth, terms,
                                                              bits + column * pitch + row, pitch);
      }
    }
  }
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(add_panels);

Accumulation dense_accumulation(u32 sm, Format format, bool to_half) {
  const ElementType type{static_cast<u8>(format == kTf32 ? 32 : format.width()), false, format};
  const unsigned depth = (sm < 80 ? 128U : 256U) / type.bits;
  Accumulation mode = float_accumulation(sm, type, to_half, false, depth);
  mode.step = static_cast<u8>(std::min<unsigned>(mode.step, depth));
  return mode;
}

// Lines are an odd number of the widest vectors apart, which spreads them over the host's cache.
TensorSums::TensorSums(const Accumulation& mode, size_t rows, size_t columns)
    : mode_(mode),
      is_turned_(rows < columns),
      long_side_(std::max(rows, columns)),
      short_side_(std::min(rows, columns)),
      pitch_((divide_up(long_side_, size_t{16}) | 1) * 16),
      bits_(pitch_ * divide_up(short_side_, size_t{4}) * 4) {}

void TensorSums::add_products(const Panel& a, const Panel& b, size_t depth) {
  HWY_DYNAMIC_DISPATCH(add_panels)
  (mode_, is_turned_ ? b : a, long_side_, is_turned_ ? a : b, short_side_, depth, bits_.data(), pitch_);
}

}  // namespace wg::sm
#endif
