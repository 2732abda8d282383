// The commonest functions have a vector form for ordinary arguments. Every other case goes to math/mufu.h,
// which the tests hold these to.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sm/isa/mufu_vectors.cpp"
#include "sm/isa/mufu_vectors.h"

#include <hwy/foreach_target.h>

#include "sm/isa/simd-inl.h"
#include "sm/math/mufu.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

using mufu::kPositionBits;
constexpr u32 kMantissa = 0x7f'ffff, kUnity = 1 << 24;

HWY_INLINE Vector shifted_down(Vector words, int count) {
  return as_words(hn::ShiftRightSame(as_signed(words), count));
}

// A sum in units of 2^-24, rounded down, and the 17 bits below those.
struct LongSum {
  Vector whole, below;
};

// A table in three words a segment, which is one gather fewer than its coefficients would take. Every c2 is even.
class Quadratics {
 public:
  explicit Quadratics(std::span<const mufu::Segment> segments) {
    for (size_t i = 0; i < segments.size(); ++i) {
      whole_[i] = static_cast<u32>(segments[i].c0 >> kPositionBits);
      slope_[i] = static_cast<u32>(segments[i].c1);
      rest_[i] =
          (static_cast<u32>(segments[i].c2 / 2) << kPositionBits) | low_word(segments[i].c0 & low_mask(kPositionBits));
    }
  }

  HWY_INLINE Vector at(Vector place) const { return long_at(place).whole; }

  // The sum is taken in two parts so that it fits in 32 bits.
  HWY_INLINE LongSum long_at(Vector place) const {
    const Vector segment = hn::ShiftRight<kPositionBits>(place);
    const Vector k = place & splat(low_mask(kPositionBits)), top = hn::ShiftRight<9>(k);
    Vector square = hn::ShiftRight<1>(top * top);
#pragma GCC unroll 7
    for (int low = 2; low < 9; ++low)
      square = square + (sign_fill(hn::ShiftLeftSame(k, 31 - low)) & hn::ShiftRightSame(k, 18 - low));
    const Vector slope = entries(slope_, segment), rest = entries(rest_, segment);
    const Vector fine = (rest & splat(low_mask(kPositionBits))) + slope * (k & splat(0xff)) +
                        shifted_down(rest, kPositionBits) * (square + square);
    const Vector coarse = slope * hn::ShiftRight<8>(k) + shifted_down(fine, 8);
    return {entries(whole_, segment) + shifted_down(coarse, 9),
            hn::ShiftLeft<8>(coarse & splat(0x1ff)) | (fine & splat(0xff))};
  }

 private:
  using Table = std::array<u32, 128>;

  // A table is only eight of the widest vectors, and picking from them is quicker than a gather.
  HWY_INLINE static Vector entries(const Table& table, Vector segment) {
    if constexpr (kWidth < 16) return hn::GatherIndex(kU32, table.data(), as_signed(segment));
    return look_up_lanes<Table().size()>(segment,
                                         [&](size_t first) WG_INLINE { return hn::Load(kU32, &table[first]); });
  }

  alignas(64) Table whole_{}, slope_{}, rest_{};
};

// sum * 2^(scale - 24), cut to 24 bits.
HWY_INLINE Vector to_float(Vector sum, Vector scale) {
  return as_words(hn::ConvertTo(kF32, as_signed(hn::AndNot(hn::ShiftRight<24>(sum) & splat(1), sum)))) +
         hn::ShiftLeft<23>(scale - splat(24));
}

// Cut to 24 bits. Both parts convert exactly, which shows whether their sum was rounded up.
HWY_INLINE Vector to_float(LongSum sum, u32 ignored_bits) {
  const Vector low_bits =
      hn::ShiftLeft<kPositionBits>(sum.whole & splat(0xff)) | hn::AndNot(splat(ignored_bits), sum.below);
  const Floats high = hn::ConvertTo(kF32, as_signed(hn::ShiftRight<8>(sum.whole))) * hn::Set(kF32, 0x1p-16F);
  const Floats low = hn::ConvertTo(kF32, as_signed(low_bits)) * hn::Set(kF32, 0x1p-41F), nearest = high + low;
  return as_words(nearest) + hn::VecFromMask(kU32, word_mask(nearest - high > low));
}

HWY_INLINE Vector exponent_of(Vector x) { return (hn::ShiftRight<23>(x) & splat(0xff)) - splat(127); }

// A vector form takes the arguments whose bits, under `kMask`, lie from `kLowest` up to `kEnd`.
struct Reciprocal {
  static constexpr u32 kMask = 0x7fff'ffff, kLowest = 0x0080'0000, kEnd = 0x7e80'0000;
  const Quadratics table{mufu::reciprocal_table()};

  HWY_INLINE Vector operator()(Vector x) const {
    const Vector mantissa = x & splat(kMantissa);
    const Vector sum = hn::IfThenElse(mantissa == splat(0), splat(kUnity), table.at(mantissa + mantissa));
    return to_float(sum, splat(0) - exponent_of(x)) | hn::AndNot(splat(kMask), x);
  }
};

template <bool kInverse>
struct Root {
  static constexpr u32 kMask = 0xffff'ffff, kLowest = 0x0080'0000, kEnd = 0x7f80'0000;
  const Quadratics table{kInverse ? mufu::inverse_root_table() : mufu::root_table()};

  HWY_INLINE Vector operator()(Vector x) const {
    const Vector place = (x & splat(kUnity - 1)) ^ splat(kMantissa + 1), half = shifted_down(exponent_of(x), 1);
    return to_float(hn::IfThenElse(place == splat(0), splat(kUnity), table.at(place)),
                    kInverse ? splat(0) - half : half);
  }
};

struct Power {
  static constexpr u32 kMask = 0x7fff'ffff, kLowest = 0, kEnd = 0x42fa'0000;  // Up to 125.
  const Quadratics table{mufu::exp2_table()};

  HWY_INLINE Vector operator()(Vector x) const {
    const Vector size = as_words(hn::ConvertTo(kI32, as_floats(x & splat(kMask)) * hn::Set(kF32, 0x1p23F)));
    const Vector negative = sign_fill(x), whole = hn::VecFromMask(kU32, (size & splat(kMantissa)) == splat(0));
    const Vector fixed = (size ^ negative) - (negative & whole);
    return to_float(table.at(fixed & splat(kMantissa)), shifted_down(fixed, 23));
  }
};

struct Logarithm {
  static constexpr u32 kMask = 0xffff'ffff, kLowest = 0x0080'0000, kEnd = 0x7f00'0000;
  const Quadratics table{mufu::log2_table()};

  HWY_INLINE Vector operator()(Vector x) const {
    const LongSum sum = table.long_at(x & splat(kMantissa));
    const Vector whole = sum.whole + hn::ShiftLeft<24>(exponent_of(x)), negative = sign_fill(whole);
    const Vector size = to_float({whole ^ negative, sum.below ^ (negative & splat(low_mask(kPositionBits)))}, 31);
    return hn::IfThenZeroElse(x == splat(kFp32.one()), size | hn::ShiftLeft<31>(negative));
  }
};

template <bool kCosine>
struct Wave {
  static constexpr u32 kMask = 0x7fff'ffff, kLowest = 0, kEnd = 0x4280'0000;  // Up to 64 turns.
  const Quadratics table{mufu::sine_table()};

  HWY_INLINE Vector operator()(Vector x) const {
    const Vector turned = as_words(hn::ConvertTo(kI32, as_floats(x & splat(kMask)) * hn::Set(kF32, 0x1p25F)));
    const Vector phase = turned + splat(kCosine ? 1U << 23 : 0), backwards = sign_fill(hn::ShiftLeft<8>(phase));
    const Vector sign = hn::AndNot(splat(kMask), hn::ShiftLeft<7>(phase) ^ (kCosine ? splat(0) : x));
    return to_float(table.long_at((phase ^ backwards) & splat(kMantissa)), 15) | sign;
  }
};

// Lanes often share an argument, as in a division by a parameter, so a result serves until the argument changes.
template <class VectorForm>
void evaluate(const Op& op, Group& group) {
  const auto function = op.mode<MufuFunction>();
  const Input<> input(op, group, 0);
  u32 argument = 0, result = function(argument);
  assign(op, group, [&](auto slot) WG_INLINE {
    const Vector x = input(slot);
    if (hn::AllTrue(kU32, x == splat(argument))) return splat(result);
    if constexpr (!std::is_void_v<VectorForm>) {
      static const VectorForm form;
      const Vector above_lowest = (x & splat(VectorForm::kMask)) - splat(VectorForm::kLowest);
      const bool varied = !hn::AllTrue(kU32, x == splat(hn::GetLane(x)));
      if (varied && hn::AllTrue(kU32, above_lowest < splat(VectorForm::kEnd - VectorForm::kLowest))) return form(x);
    }
    std::array<u32, kWidth> lanes{};
    hn::StoreU(x, kU32, lanes.data());
    for (u32& lane : lanes) lane = lane == argument ? result : (result = function(argument = lane));
    return hn::LoadU(kU32, lanes.data());
  });
}

}  // namespace

Handler handler_for_width(MufuFunction function) {
  if (function == mufu::reciprocal) return evaluate<Reciprocal>;
  if (function == mufu::inverse_root) return evaluate<Root<true>>;
  if (function == mufu::root) return evaluate<Root<false>>;
  if (function == mufu::log2) return evaluate<Logarithm>;
  if (function == mufu::sine) return evaluate<Wave<false>>;
  if (function == mufu::cosine) return evaluate<Wave<true>>;
  return function == mufu::exp2 ? evaluate<Power> : evaluate<void>;
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(handler_for_width);

Handler special_function_handler(MufuFunction function) { return HWY_DYNAMIC_DISPATCH(handler_for_width)(function); }

}  // namespace wg::sm
#endif
