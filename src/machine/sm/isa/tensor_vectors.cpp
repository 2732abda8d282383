#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/tensor_vectors.cpp"
#include "machine/sm/isa/tensor_vectors.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/tensor_step-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

// Calls `take(index in the word, factor)` for each element of a vector of words.
template <Format kFormat, class Take>
HWY_INLINE bool widen_words(Vector words, bool negated, Take take) {
  constexpr unsigned kSlot = std::bit_ceil(std::max(kFormat.width(), 8U)), kPerWord = 32 / kSlot;
  // TF32 lies at the top of its word, and FP4 in the middle of its byte.
  constexpr unsigned kPadding = kFormat == kTf32 ? 13 : kFormat == kE2m1 ? 2 : 0;
  Mask moderate = hn::FirstN(kU32, kWidth);
#pragma GCC unroll 4
  for (unsigned i = 0; i < kPerWord; ++i) {
    const Factor factor = factor_of<kFormat>(hn::ShiftRightSame(words, static_cast<int>(i * kSlot + kPadding)));
    moderate = hn::And(moderate, is_moderate(factor.value, -kFactorLimit, kFactorLimit));
    take(i, kPerWord, Factor{factor.value ^ splat(negated ? kFloatSign : 0), factor.scale});
  }
  return hn::AllTrue(kU32, moderate);
}

template <class Widen>
HWY_INLINE bool with_format(Format format, Widen widen) {
  return format == kFp16   ? widen.template operator()<kFp16>()
         : format == kBf16 ? widen.template operator()<kBf16>()
         : format == kTf32 ? widen.template operator()<kTf32>()
         : format == kE4m3 ? widen.template operator()<kE4m3>()
         : format == kE5m2 ? widen.template operator()<kE5m2>()
         : format == kE3m2 ? widen.template operator()<kE3m2>()
         : format == kE2m3 ? widen.template operator()<kE2m3>()
                           : widen.template operator()<kE2m1>();
}

// The four lanes of a quad share their rows, and each holds a quarter of them.
bool widen_rows(const MatrixShape& shape, const RowWords& words, bool negated, RowFactors& a) {
  return with_format(*shape.a.format, [&]<Format kFormat>() WG_INLINE {
    bool moderate = true;
    for (size_t index = 0, count = shape.a_registers(); index < count; ++index) {
      for (size_t lane = 0; lane < kLanes; lane += kWidth) {
        moderate &= widen_words<kFormat>(
            hn::Load(kU32, &words[index][lane]), negated, [&](size_t i, size_t per_word, Factor factor) WG_INLINE {
              const auto spread = [&]<int kMember>() WG_INLINE {
                const size_t term = (index / 2 * 4 + kMember) * per_word + i, at = index % 2 * kLanes + lane;
                hn::Store(hn::Broadcast<kMember>(as_floats(factor.value)), kF32, &a.values[term][at]);
                hn::Store(hn::Broadcast<kMember>(as_floats(factor.scale)), kF32, &a.scales[term][at]);
              };
              spread.template operator()<0>(), spread.template operator()<1>();
              spread.template operator()<2>(), spread.template operator()<3>();
            });
      }
    }
    return moderate;
  });
}

HWY_INLINE void store_columns(Vector words, std::array<float, Tile::kColumns>* term, size_t place, size_t per_word) {
#if HWY_MAX_BYTES == 64
  constexpr hn::Half<decltype(kF32)> kHalf;
  hn::Store(hn::LowerHalf(kHalf, as_floats(words)), kHalf, &term[0][place]);
  hn::Store(hn::UpperHalf(kHalf, as_floats(words)), kHalf, &term[per_word][place]);
#else
  std::ignore = per_word;
  hn::Store(as_floats(words), kF32, &term[0][place]);
#endif
}

bool widen_columns(const MatrixShape& shape, const ColumnWords& words, bool negated, ColumnFactors& b) {
  return with_format(*shape.b.format, [&]<Format kFormat>() WG_INLINE {
    bool moderate = true;
    for (size_t at = 0, end = size_t{shape.depth} * shape.b.bits / 32 * Tile::kColumns; at < end; at += kWidth) {
      const size_t word = at / Tile::kColumns, place = at % Tile::kColumns;
      moderate &= widen_words<kFormat>(hn::Load(kU32, &words[word][place]), negated,
                                       [&](size_t i, size_t per_word, Factor factor) WG_INLINE {
                                         store_columns(factor.value, &b.values[word * per_word + i], place, per_word);
                                         store_columns(factor.scale, &b.scales[word * per_word + i], place, per_word);
                                       });
    }
    return moderate;
  });
}

// `by` repeats along the terms. Even the least scale leaves an element exact, as a subnormal float.
template <size_t kLength, size_t kPeriod>
HWY_INLINE bool scale_factors(Factors<kLength>& factors, size_t depth, const std::array<u32, kPeriod>& by) {
  Mask moderate = hn::FirstN(kU32, kWidth);
  for (size_t at = 0; at < depth * kLength; at += kWidth) {
    const Vector exponent = hn::LoadU(kU32, &by[at % kPeriod]) & splat(0xff);
    const Floats power = as_floats(hn::Max(hn::ShiftLeft<23>(exponent), splat(1U << 22)));
    float *values = &factors.values[at / kLength][at % kLength], *scales = &factors.scales[at / kLength][at % kLength];
    const Floats value = hn::Load(kF32, values) * power;
    moderate = hn::And(moderate, is_moderate(as_words(value), -kFactorLimit, kFactorLimit));
    hn::Store(value, kF32, values);
    hn::Store(hn::Load(kF32, scales) * power, kF32, scales);
  }
  return hn::AllTrue(kU32, moderate);
}

bool scale(const ScaleWords& scales, size_t depth, RowFactors& a, ColumnFactors& b) {
  std::array<u32, size_t{2} * kLanes> of_rows{};
  std::array<u32, size_t{2} * Tile::kColumns> of_columns{};  // Twice over, to fill the widest vector.
  for (unsigned at = 0; at < of_rows.size(); ++at) of_rows[at] = scales.rows[at / 4];
  for (unsigned column = 0; column < Tile::kColumns; ++column)
    of_columns[column_place(column)] = of_columns[Tile::kColumns + column_place(column)] = scales.columns[column];
  return scale_factors(a, depth, of_rows) && scale_factors(b, depth, of_columns);
}

// A lane's four sums are two columns of its upper row, and of its lower one.
template <class Visit>
HWY_INLINE void for_each_product(const float* a, const float* b, Visit visit) {
  const Floats upper = hn::Load(kF32, a), lower = hn::Load(kF32, a + kLanes);
  const Floats even = hn::LoadDup128(kF32, b), odd = hn::LoadDup128(kF32, b + 4);
  visit(0, upper * even), visit(1, upper * odd), visit(2, lower * even), visit(3, lower * odd);
}

bool multiply(const MatrixShape& shape, const RowFactors& a, const ColumnFactors& b, const Group& group, unsigned warp,
              Row first_sum, Row out) {
  const Accumulation mode = shape.accumulation;
  const size_t place = size_t{warp} * kLanes, depth = shape.depth, registers = mode.to_half ? 2 : 4;
  std::array<Sums, kLanes / kWidth> results;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (size_t lane = 0; lane < kLanes; lane += kWidth) {
    const auto read = [&](size_t i) WG_INLINE {
      return hn::Load(kU32, group.read(static_cast<Row>(first_sum + i)) + place + lane);
    };
    Sums sums = mode.to_half ? Sums{read(0), hn::ShiftRight<16>(read(0)), read(1), hn::ShiftRight<16>(read(1))}
                             : Sums{read(0), read(1), read(2), read(3)};
    const auto scales = [&](size_t term, auto visit)
                            WG_INLINE { for_each_product(&a.scales[term][lane], b.scales[term].data(), visit); };
    const auto values = [&](size_t term, auto visit)
                            WG_INLINE { for_each_product(&a.values[term][lane], b.values[term].data(), visit); };
    for (size_t first = 0; first < depth; first += mode.step) {
      if (!step(mode, scales, values, first, std::min(first + mode.step, depth), sums)) return false;
    }
    if (mode.to_half) sums = {sums[0] | hn::ShiftLeft<16>(sums[1]), sums[2] | hn::ShiftLeft<16>(sums[3])};
    results[lane / kWidth] = sums;
  }
  for (size_t i = 0; i < registers; ++i) {
    u32* words = group.row(static_cast<Row>(out + i)) + place;
    for (size_t lane = 0; lane < kLanes; lane += kWidth) hn::Store(results[lane / kWidth][i], kU32, words + lane);
  }
  return true;
}

}  // namespace

const TensorVectors* tensor_vectors_for_width() {
  static constexpr TensorVectors kFunctions{widen_rows, widen_columns, scale, multiply};
  return &kFunctions;
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(tensor_vectors_for_width);

const TensorVectors& tensor_vectors() { return *HWY_DYNAMIC_DISPATCH(tensor_vectors_for_width)(); }

bool has_vector_form(const MatrixShape& shape) {
  // An aligned product is below 2^(fraction_bits + 2). Those of bytes are so far below it that twice as many fit.
  const u64 step = std::min<u64>(shape.accumulation.step, shape.depth);
  return shape.a.format && shape.b.format && !shape.sparse && shape.rows == Tile::kRows && shape.depth != 0 &&
         shape.depth * shape.a.bits <= 32 * kMostTileWords &&
         step << (shape.accumulation.fraction_bits + 2) <= u64{1} << (shape.a.bits == 8 ? 32 : 31);
}

RowWords row_words(const MatrixShape& shape, const Group& group, unsigned warp, Row first) {
  RowWords words{};
  for (unsigned index = 0, count = shape.a_registers(); index < count; ++index)
    std::memcpy(&words[index], group.read(static_cast<Row>(first + index)) + size_t{warp} * kLanes,
                sizeof words[index]);
  return words;
}

ColumnWords column_words(const MatrixShape& shape, const Group& group, unsigned warp, Row first) {
  ColumnWords words{};
  for (unsigned index = 0, count = shape.b_registers(); index < count; ++index) {
    const u32* lanes = group.read(static_cast<Row>(first + index)) + size_t{warp} * kLanes;
#pragma GCC unroll 32
    for (unsigned lane = 0; lane < kLanes; ++lane) words[index * 4 + lane % 4][column_place(lane / 4)] = lanes[lane];
  }
  return words;
}

}  // namespace wg::sm
#endif
