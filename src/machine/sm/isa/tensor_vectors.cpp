#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/tensor_vectors.cpp"
#include "machine/sm/isa/tensor_vectors.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/tensor_step-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

// A shortfall times one of these fills the bytes of the sums that its element has a part in.
constexpr u32 kInUpperRow = 0x0000'0101, kInLowerRow = 0x0101'0000;
constexpr u32 kInEvenColumn = 0x0001'0001, kInOddColumn = 0x0100'0100;

struct Element {
  Vector value, shortfall;
};

template <Format kFormat>
class Widener {
 public:
  static constexpr unsigned kSlot = std::bit_ceil(std::max(kFormat.width(), 8U)), kPerWord = 32 / kSlot;

  HWY_INLINE explicit Widener(bool negated) : negation_(splat(negated ? kFloatSign : 0)) {}

  HWY_INLINE Element element(Vector words, unsigned index) {
    // TF32 lies at the top of its word, and FP4 in the middle of its byte.
    constexpr unsigned kPadding = kFormat == kTf32 ? 13 : kFormat == kE2m1 ? 2 : 0;
    const Vector at_top = hn::ShiftLeftSame(words, static_cast<int>(32 - kFormat.width() - index * kSlot - kPadding));
    const Vector sign = (at_top & splat(kFloatSign)) ^ negation_;
    const Vector size =
        hn::ShiftRight<8 - kFormat.exponent_bits>(at_top & splat(kFormat.nan() << (32 - kFormat.width())));
    largest_ = hn::Max(largest_, size);
    if constexpr (kFormat.exponent_bits == 8) {
      least_ = hn::Min(least_, size - splat(1));
      return {size | sign, shortfall_of(size)};
    } else {
      // Read as a normal number, a subnormal one is half-way between its value and the least normal one.
      const Floats as_normal = as_floats(size + splat(float_power(kFormat.min_exponent() - 1)));
      const Floats least_normal = as_floats(splat(float_power(kFormat.min_exponent())));
      const Vector value = as_words(hn::Min(as_normal, as_normal + as_normal - least_normal));
      return {value | sign,
              shortfall_of(hn::IfThenZeroElse(size == splat(0), as_words(hn::Max(as_normal, least_normal))))};
    }
  }

  // Every finite element of a narrow range is moderate.
  HWY_INLINE bool all_were_moderate() const {
    constexpr u32 kLargest = kFormat.exponent_bits == 8 ? float_power(kFactorLimit + 1) - 1
                                                        : low_word(kFormat.largest() << (23 - kFormat.fraction_bits));
    return hn::AllFalse(kU32, hn::Or(largest_ > splat(kLargest), least_ < splat(float_power(-kFactorLimit) - 1)));
  }

 private:
  Vector negation_, largest_ = splat(0), least_ = splat(0xffff'ffff);
};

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
    Widener<kFormat> widener(negated);
    constexpr unsigned kPerWord = Widener<kFormat>::kPerWord;
    for (size_t index = 0, count = shape.a_registers(); index < count; index += 2) {
      for (size_t lane = 0; lane < kLanes; lane += kWidth) {
#pragma GCC unroll 4
        for (unsigned i = 0; i < kPerWord; ++i) {
          const Element upper = widener.element(hn::Load(kU32, &words[index][lane]), i);
          const Element lower = widener.element(hn::Load(kU32, &words[index + 1][lane]), i);
          const Vector shortfalls = upper.shortfall * splat(kInUpperRow) + lower.shortfall * splat(kInLowerRow);
          const auto spread = [&]<int kMember>() WG_INLINE {
            const size_t term = (2 * index + kMember) * kPerWord + i;
            hn::Store(hn::Broadcast<kMember>(as_floats(upper.value)), kF32, &a.values[term][lane]);
            hn::Store(hn::Broadcast<kMember>(as_floats(lower.value)), kF32, &a.values[term][kLanes + lane]);
            hn::Store(hn::Broadcast<kMember>(shortfalls), kU32, &a.shortfalls[term][lane]);
          };
          spread.template operator()<0>(), spread.template operator()<1>();
          spread.template operator()<2>(), spread.template operator()<3>();
        }
      }
    }
    return widener.all_were_moderate();
  });
}

bool widen_columns(const MatrixShape& shape, const ColumnWords& words, bool negated, ColumnFactors& b) {
  return with_format(*shape.b.format, [&]<Format kFormat>() WG_INLINE {
    Widener<kFormat> widener(negated);
    constexpr unsigned kPerWord = Widener<kFormat>::kPerWord;
    for (size_t at = 0, end = size_t{shape.depth} * shape.b.bits / 32 * kPairs; at < end; at += kWidth) {
#pragma GCC unroll 4
      for (unsigned i = 0; i < kPerWord; ++i) {
        const Element even = widener.element(hn::Load(kU32, &words.even[at]), i);
        const Element odd = widener.element(hn::Load(kU32, &words.odd[at]), i);
        const Vector shortfalls = even.shortfall * splat(kInEvenColumn) + odd.shortfall * splat(kInOddColumn);
        const auto store_quads = [&](Vector quads, auto& terms, size_t place) WG_INLINE {
          const auto parts = std::bit_cast<std::array<std::array<u32, kPairs>, kWidth / kPairs>>(quads);
#pragma GCC unroll 4
          for (size_t quad = 0; quad < parts.size(); ++quad)
            store(&terms[(at / kPairs + quad) * kPerWord + i][place], parts[quad]);
        };
        store_quads(even.value, b.values, 0);
        store_quads(odd.value, b.values, kPairs);
        store_quads(shortfalls, b.shortfalls, 0);
      }
    }
    return widener.all_were_moderate();
  });
}

// `exponents` repeat along the values. Even the least scale leaves an element exact, as a subnormal float. `in_first`
// and `in_second` are the bytes in which the two halves of the values count.
template <size_t kLength>
HWY_INLINE bool scale_factors(Factors<kLength>& factors, size_t depth,
                              const std::array<u32, size_t{2} * kLanes>& exponents, u32 in_first, u32 in_second) {
  constexpr int kSubnormalBinades = 3;  // By so many, the scale of an element of one byte may exceed it.
  Mask moderate = hn::FirstN(kU32, kWidth);
  for (size_t at = 0; at < depth * 2 * kLength; at += kWidth) {
    const Vector exponent = hn::LoadU(kU32, &exponents[at % exponents.size()]);
    float* values = &factors.values[at / (2 * kLength)][at % (2 * kLength)];
    const Floats value = hn::Load(kF32, values) * as_floats(hn::Max(hn::ShiftLeft<23>(exponent), splat(1U << 22)));
    moderate = hn::And(moderate, is_moderate(as_words(value), -kFactorLimit, kFactorLimit - kSubnormalBinades));
    hn::Store(value, kF32, values);
  }
  std::array<u32, kLanes> rises{};
  for (size_t at = 0; at < kLanes; ++at)
    rises[at] = exponents[at % kLength] * in_first + exponents[kLength + at % kLength] * in_second;
  for (size_t at = 0; at < depth * kLength; at += kWidth) {
    u32* shortfalls = &factors.shortfalls[at / kLength][at % kLength];
    const auto old = hn::BitCast(kU8, hn::Load(kU32, shortfalls));
    const auto rise = hn::BitCast(kU8, hn::LoadU(kU32, &rises[at % kLanes])) - hn::Set(kU8, 127);
    hn::Store(as_words(hn::IfThenElse(old == hn::Set(kU8, 0xff), old, old - rise)), kU32, shortfalls);
  }
  return hn::AllTrue(kU32, moderate);
}

bool scale(const ScaleWords& scales, size_t depth, RowFactors& a, ColumnFactors& b) {
  std::array<u32, size_t{2} * kLanes> of_rows{}, of_columns{};
  for (unsigned at = 0; at < 2 * kLanes; ++at) {
    of_rows[at] = scales.rows[at / 4] & 0xff;
    of_columns[at] = scales.columns[at % kPairs * 2 + at / kPairs % 2] & 0xff;
  }
  return scale_factors(a, depth, of_rows, kInUpperRow, kInLowerRow) &&
         scale_factors(b, depth, of_columns, kInEvenColumn, kInOddColumn);
}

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
    const auto shortfalls = [&](size_t term) WG_INLINE {
      return product_shortfalls(hn::Load(kU32, &a.shortfalls[term][lane]),
                                hn::LoadDup128(kU32, b.shortfalls[term].data()));
    };
    const auto values = [&](size_t term, auto visit)
                            WG_INLINE { for_each_product(&a.values[term][lane], b.values[term].data(), visit); };
    for (size_t first = 0; first < depth; first += mode.step) {
      const size_t end = std::min(first + mode.step, depth);
      if (!step(mode, largest_scales(shortfalls, first, end), values, first, end, sums)) return false;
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
    for (unsigned lane = 0; lane < kLanes; ++lane) words.at(index * 4 + lane % 4, lane / 4) = lanes[lane];
  }
  return words;
}

}  // namespace wg::sm
#endif
