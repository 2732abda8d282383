// A product of two elements is exact as a float, and a step's aligned terms are whole numbers that fit a word.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/tensor_vectors.cpp"
#include "machine/sm/isa/tensor_vectors.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/narrow_floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

// Within these exponents no step overflows or is subnormal.
constexpr int kFactorLimit = 50, kSumLimit = 2 * kFactorLimit;

struct Factor {
  Vector value, scale;
};

template <Format kFormat>
HWY_INLINE Factor factor_of(Vector bits) {
  const Vector value = kFormat == kFp32 ? bits : widened<kFormat>(bits);
  const Vector scale = hn::Max(value & splat(kFloatExponent), splat(float_power(kFormat.min_exponent())));
  return {value, hn::IfThenZeroElse(value + value == splat(0), scale)};
}

// Calls `take(index in the word, factor)` for each element of a vector of words.
template <Format kFormat, class Take>
HWY_INLINE bool widen_words(Vector words, bool negated, Take take) {
  constexpr unsigned kPerWord = kFormat == kTf32 ? 1 : 32 / kFormat.width();
  Mask moderate = hn::FirstN(kU32, kWidth);
#pragma GCC unroll 4
  for (unsigned i = 0; i < kPerWord; ++i) {
    const Factor factor =
        factor_of<kFormat>(hn::ShiftRightSame(words, static_cast<int>(32 - (kPerWord - i) * kFormat.width())));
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
                           : widen.template operator()<kE5m2>();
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

// Highway's conversion also saturates, which would double the work.
HWY_INLINE Vector truncated(Floats value) {
  using Integers = i32 __attribute__((vector_size(sizeof value)));
  return Vector{reinterpret_cast<decltype(Vector::raw)>(__builtin_convertvector(value.raw, Integers))};
}

// A lane's four sums: two columns of its upper row, and of its lower one.
using Sums = std::array<Vector, 4>;

// Calls `visit(sum, product)` for one term of each.
template <class Visit>
HWY_INLINE void for_each_product(const float* a, const float* b, Visit visit) {
  const Floats upper = hn::Load(kF32, a), lower = hn::Load(kF32, a + kLanes);
  const Floats even = hn::LoadDup128(kF32, b), odd = hn::LoadDup128(kF32, b + 4);
  visit(0, upper * even), visit(1, upper * odd), visit(2, lower * even), visit(3, lower * odd);
}

HWY_INLINE bool step(const Accumulation& mode, const RowFactors& a, const ColumnFactors& b, size_t lane, size_t first,
                     size_t end, Sums& sums) {
  Mask usable = hn::FirstN(kU32, kWidth);
  std::array<Floats, 4> largest{}, to_fixed{};
  Sums evens{}, odds{};
  const Vector least_scale = splat(float_power(std::max<int>(mode.least_exponent, -kSumLimit)));
#pragma GCC unroll 4
  for (size_t i = 0; i < sums.size(); ++i) {
    const Factor addend = mode.to_half ? factor_of<kFp16>(sums[i]) : factor_of<kFp32>(sums[i]);
    usable = hn::And(usable, is_moderate(sums[i] = addend.value, -kSumLimit, kSumLimit));
    largest[i] = as_floats(hn::Max(addend.scale, least_scale));
  }
  for (size_t term = first; term < end; ++term) {
    for_each_product(&a.scales[term][lane], b.scales[term].data(),
                     [&](size_t i, Floats scale) WG_INLINE { largest[i] = hn::Max(largest[i], scale); });
  }
  const u32 fraction = u32{mode.fraction_bits} << 23;
#pragma GCC unroll 4
  for (size_t i = 0; i < sums.size(); ++i) {
    to_fixed[i] = as_floats(splat(2 * float_power(0) + fraction) - as_words(largest[i]));
    evens[i] = truncated(as_floats(sums[i]) * to_fixed[i]);
  }
  // Half of the terms cannot overflow a word.
  for (size_t term = first; term < end; term += 2) {
    for_each_product(&a.values[term][lane], b.values[term].data(), [&](size_t i, Floats product) WG_INLINE {
      evens[i] = evens[i] + truncated(product * to_fixed[i]);
    });
    for_each_product(&a.values[term + 1][lane], b.values[term + 1].data(),
                     [&](size_t i, Floats product) WG_INLINE { odds[i] = odds[i] + truncated(product * to_fixed[i]); });
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < sums.size(); ++i) {
    // Where they overflow together, the sign comes from either half and the size still fits.
    const Vector total = evens[i] + odds[i];
    const Vector negative = sign_fill((evens[i] & odds[i]) | (total & (evens[i] ^ odds[i])));
    const Vector size = (total ^ negative) - negative;
    // Both parts convert exactly, which shows whether their sum was rounded up.
    const Floats high = hn::ConvertTo(kF32, as_signed(hn::ShiftRight<8>(size))) * hn::Set(kF32, 256);
    const Floats low = hn::ConvertTo(kF32, as_signed(size & splat(0xff))), nearest = high + low;
    const Floats kept_low = nearest - high;
    Vector cut = as_words(nearest) + hn::VecFromMask(kU32, word_mask(kept_low > low));
    if (mode.to_half) cut = cut | hn::IfThenZeroElse(word_mask(kept_low == low), splat(1));  // Rounded to odd.
    const Vector result = as_words(as_floats(cut) * as_floats(as_words(largest[i]) - splat(fraction)));
    sums[i] = mode.to_half ? narrowed<kFp16>(result) : result & splat(low_word(~low_mask(23U - mode.result_bits)));
    sums[i] = hn::IfThenZeroElse(sums[i] == splat(0), sums[i] | (negative & splat(mode.to_half ? 0x8000 : kFloatSign)));
  }
  return hn::AllTrue(kU32, usable);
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
    for (size_t first = 0; first < depth; first += mode.step) {
      if (!step(mode, a, b, lane, first, std::min(first + mode.step, depth), sums)) return false;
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
  static constexpr TensorVectors kFunctions{widen_rows, widen_columns, multiply};
  return &kFunctions;
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(tensor_vectors_for_width);

const TensorVectors& tensor_vectors() { return *HWY_DYNAMIC_DISPATCH(tensor_vectors_for_width)(); }

bool has_vector_form(const MatrixShape& shape) {
  const auto is_common = [](const ElementType& type) {
    return type.format == kFp16 || type.format == kBf16 || type.format == kTf32 || type.format == kE4m3 ||
           type.format == kE5m2;
  };
  // An aligned product is below 2^(fraction_bits + 2).
  const u64 step = std::min<u64>(shape.accumulation.step, shape.depth);
  return is_common(shape.a) && is_common(shape.b) && !shape.sparse && shape.rows == Tile::kRows && shape.depth != 0 &&
         shape.depth * shape.a.bits <= 32 * kMostTileWords &&
         step << (shape.accumulation.fraction_bits + 2) <= u64{1} << 31;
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
