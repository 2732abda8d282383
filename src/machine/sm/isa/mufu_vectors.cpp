// The commonest functions have a vector form for ordinary arguments. Every other case goes to math/mufu.h,
// which the tests hold these to.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/mufu_vectors.cpp"
#include "machine/sm/isa/mufu_vectors.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/simd-inl.h"
#include "machine/sm/math/mufu.h"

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

// The bits that the card's truncated squarer adds for the low half of a position: for each of its bits 8 down to 2, the
// top seven bits shifted right by 0 to 6. Those terms are bytes, so a word takes four at once.
HWY_INLINE Vector cross_terms(Vector k) {
  constexpr hn::Repartition<u8, WordTag> kBytes;
  const Vector shifted = (hn::ShiftRight<10>(k) * opaque(0x0020'4081)) & splat(0x0f1f'3f7f);
  const auto choosers = hn::BitCast(kBytes, (hn::ShiftRight<2>(k) & splat(0x7f)) * opaque(0x0101'0101));
  const auto chosen = [&](Vector terms, u32 bits) WG_INLINE {
    const auto unset = (choosers & hn::BitCast(kBytes, splat(bits))) == hn::Zero(kBytes);
    return as_words(hn::IfThenZeroElse(unset, hn::BitCast(kBytes, terms)));
  };
  const Vector sums = chosen(shifted, 0x0810'2040) + chosen(hn::ShiftRight<4>(shifted) & splat(0x01'0307), 0x01'0204);
  return hn::ShiftRight<24>(sums * opaque(0x0101'0101));
}

// The four words of a segment lie together, except for the widest vectors.
constexpr int kSegmentShift = kWidth < 16 ? 2 : 0;

// Where each lane stands in a table. The work is one long chain, and the host overlaps more of it if this first part is
// done for all lanes before the rest.
struct Places {
  alignas(64) std::array<u32, size_t{kMaxWarps} * kLanes> segments, positions, squares;

  template <class S>
  HWY_INLINE void set(const S& slot, Vector place) {
    const Vector k = place & splat(low_mask(kPositionBits)), top = hn::ShiftRight<9>(k);
    slot.write(segments.data(), hn::ShiftLeft<kSegmentShift>(hn::ShiftRight<kPositionBits>(place)));
    slot.write(positions.data(), k);
    slot.write(squares.data(), hn::ShiftRight<1>(top * top) + cross_terms(k));
  }
};

class Quadratics {
 public:
  explicit Quadratics(std::span<const mufu::Segment> segments) {
    for (size_t i = 0; i < segments.size(); ++i) {
      const mufu::Segment& segment = segments[i];
      const std::array<u32, 4> words{static_cast<u32>(segment.c0 >> kPositionBits),
                                     low_word(segment.c0 & low_mask(kPositionBits)), static_cast<u32>(segment.c1),
                                     static_cast<u32>(segment.c2)};
      for (size_t word = 0; word < 4; ++word) words_[kWidth < 16 ? i * 4 + word : word * kSegments + i] = words[word];
    }
  }

  // The sum is taken in two parts so that it fits in 32 bits.
  template <class S>
  HWY_INLINE LongSum at(const Places& places, const S& slot) const {
    const Vector k = slot.read(places.positions.data()), square = slot.read(places.squares.data());
    const Coefficients c = coefficients(&places.segments[slot.place()]);
    const Vector fine = c.below + c.slope * (k & splat(0xff)) + c.curve * square;
    const Vector coarse = c.slope * hn::ShiftRight<8>(k) + shifted_down(fine, 8);
    return {c.whole + shifted_down(coarse, 9), hn::ShiftLeft<8>(coarse & splat(0x1ff)) | (fine & splat(0xff))};
  }

 private:
  static constexpr size_t kSegments = 128;
  struct Coefficients {
    Vector whole, below, slope, curve;
  };

  // Gathers are slow. The widest vectors pick from the eight that hold a coefficient; others load each lane's segment.
  HWY_INLINE Coefficients coefficients(const u32* starts) const {
#if HWY_MAX_BYTES == 64
    const Vector segments = hn::Load(kU32, starts);
    const auto pick = [&](size_t word) WG_INLINE {
      return look_up_lanes<kSegments>(
          segments, [&](size_t first) WG_INLINE { return hn::Load(kU32, &words_[word * kSegments + first]); });
    };
    return {pick(0), pick(1), pick(2), pick(3)};
#else
    const auto load = [&](size_t lane) WG_INLINE {
      const auto of = [&](size_t index) WG_INLINE { return hn::Load(hn::Full128<u32>(), &words_[starts[index]]); };
#if HWY_MAX_BYTES == 32
      return hn::Combine(kU32, of(lane + 4), of(lane));
#else
      return of(lane);
#endif
    };
    const Vector a = load(0), b = load(1), c = load(2), d = load(3);
    const Vector low_ac = hn::InterleaveLower(kU32, a, c), low_bd = hn::InterleaveLower(kU32, b, d);
    const Vector high_ac = hn::InterleaveUpper(kU32, a, c), high_bd = hn::InterleaveUpper(kU32, b, d);
    return {hn::InterleaveLower(kU32, low_ac, low_bd), hn::InterleaveUpper(kU32, low_ac, low_bd),
            hn::InterleaveLower(kU32, high_ac, high_bd), hn::InterleaveUpper(kU32, high_ac, high_bd)};
#endif
  }

  alignas(64) std::array<u32, 4 * kSegments> words_{};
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

// A vector form takes the arguments whose bits, under `kMask`, lie from `kLowest` up to `kEnd`. It finds an argument's
// place in its table, and makes the result from the sum there.
struct Reciprocal {
  static constexpr u32 kMask = 0x7fff'ffff, kLowest = 0x0080'0000, kEnd = 0x7e80'0000;
  const Quadratics table{mufu::reciprocal_table()};

  HWY_INLINE static Vector place(Vector x) { return (x + x) & splat(kUnity - 1); }
  HWY_INLINE static Vector result(Vector x, LongSum sum) {
    const Vector whole = hn::IfThenElse(place(x) == splat(0), splat(kUnity), sum.whole);
    return to_float(whole, splat(0) - exponent_of(x)) | hn::AndNot(splat(kMask), x);
  }
};

template <bool kInverse>
struct Root {
  static constexpr u32 kMask = 0xffff'ffff, kLowest = 0x0080'0000, kEnd = 0x7f80'0000;
  const Quadratics table{kInverse ? mufu::inverse_root_table() : mufu::root_table()};

  HWY_INLINE static Vector place(Vector x) { return (x & splat(kUnity - 1)) ^ splat(kMantissa + 1); }
  HWY_INLINE static Vector result(Vector x, LongSum sum) {
    const Vector half = shifted_down(x - splat(kFp32.one()), 24);
    return to_float(hn::IfThenElse(place(x) == splat(0), splat(kUnity), sum.whole), kInverse ? splat(0) - half : half);
  }
};

struct Power {
  static constexpr u32 kMask = 0x7fff'ffff, kLowest = 0, kEnd = 0x42fa'0000;  // Up to 125.
  const Quadratics table{mufu::exp2_table()};

  HWY_INLINE static Vector fixed(Vector x) {
    const Vector scaled = truncated(as_floats(x) * hn::Set(kF32, 0x1p23F));
    return scaled + hn::IfThenZeroElse((scaled & splat(kMantissa)) == splat(0), sign_fill(scaled));
  }
  HWY_INLINE static Vector place(Vector x) { return fixed(x) & splat(kMantissa); }
  HWY_INLINE static Vector result(Vector x, LongSum sum) { return to_float(sum.whole, shifted_down(fixed(x), 23)); }
};

struct Logarithm {
  static constexpr u32 kMask = 0xffff'ffff, kLowest = 0x0080'0000, kEnd = 0x7f00'0000;
  const Quadratics table{mufu::log2_table()};

  HWY_INLINE static Vector place(Vector x) { return x & splat(kMantissa); }
  HWY_INLINE static Vector result(Vector x, LongSum sum) {
    const Vector whole = sum.whole + hn::ShiftLeft<24>(exponent_of(x)), negative = sign_fill(whole);
    const Vector size = to_float({whole ^ negative, sum.below ^ (negative & splat(low_mask(kPositionBits)))}, 31);
    return hn::IfThenZeroElse(x == splat(kFp32.one()), size | hn::ShiftLeft<31>(negative));
  }
};

template <bool kCosine>
struct Wave {
  static constexpr u32 kMask = 0x7fff'ffff, kLowest = 0, kEnd = 0x4280'0000;  // Up to 64 turns.
  const Quadratics table{mufu::sine_table()};

  HWY_INLINE static Vector phase(Vector x) {
    return truncated(as_floats(x & splat(kMask)) * hn::Set(kF32, 0x1p25F)) + splat(kCosine ? 1U << 23 : 0);
  }
  HWY_INLINE static Vector place(Vector x) {
    const Vector backwards = sign_fill(hn::ShiftLeft<8>(phase(x)));
    return (phase(x) ^ backwards) & splat(kMantissa);
  }
  HWY_INLINE static Vector result(Vector x, LongSum sum) {
    return to_float(sum, 15) | hn::AndNot(splat(kMask), hn::ShiftLeft<7>(phase(x)) ^ (kCosine ? splat(0) : x));
  }
};

HWY_NOINLINE Vector in_each_lane(MufuFunction function, Vector arguments, u32 wanted) {
  std::array<u32, kWidth> lanes{};
  hn::StoreU(arguments, kU32, lanes.data());
  for (const unsigned lane : SetBits(wanted)) lanes[lane] = function(lanes[lane]);
  return hn::LoadU(kU32, lanes.data());
}

void evaluate_by_lane(const Op& op, Group& group) {
  const Input<> input(op, group, 0);
  assign(op, group,
         [&](auto slot) WG_INLINE { return in_each_lane(op.mode<MufuFunction>(), input(slot), slot.own_lanes()); });
}

// A vector form is safe on any argument, so it runs on whole warps, and only the ordinary lanes take its results.
// A lone lane is quicker without it, and so is a warp that agrees, as in a division by a sum.
template <class VectorForm>
void evaluate(const Op& op, Group& group) {
  static const VectorForm form;
  const Input<> input(op, group, 0);
  u32* out = group.overwrite(op.out[0]);
  Places places;                        // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::array<u32, kMaxWarps> ordinary;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  u32 placed_warps = 0;
  for (const unsigned warp : SetBits(group.warps)) {
    const WarpVectors arguments = warp_vectors(warp, [&](auto slot) WG_INLINE { return input(slot); });
    const u32 lanes = group.lanes[warp], first = hn::GetLane(arguments.parts[0]);
    const auto distance = [&](auto slot) WG_INLINE {
      return (arguments[slot] & splat(VectorForm::kMask)) - splat(VectorForm::kLowest);
    };
    constexpr u32 kFarthest = VectorForm::kEnd - VectorForm::kLowest - 1;
    Vector differences = splat(0), farthest = splat(kFarthest);
    for_each_slot_of<true>(warp, lanes, [&](auto slot) WG_INLINE {
      differences = differences | (arguments[slot] ^ splat(first));
      farthest = hn::Max(farthest, distance(slot));
    });
    if (hn::AllTrue(kU32, differences == splat(0))) {
      const Vector result = splat(op.mode<MufuFunction>()(first));
      for_each_slot(group, warp, [&](auto slot) WG_INLINE { slot.write(out, result); });
      continue;
    }
    u32 unusual = std::has_single_bit(lanes) ? lanes : 0;
    if (HWY_UNLIKELY(!hn::AllTrue(kU32, farthest == splat(kFarthest))))
      unusual |= lanes & lanes_where(warp, [&](auto slot) WG_INLINE { return distance(slot) > splat(kFarthest); });
    if (HWY_LIKELY(unusual != lanes)) {
      for_each_slot_of<true>(warp, lanes,
                             [&](auto slot) WG_INLINE { places.set(slot, VectorForm::place(arguments[slot])); });
      ordinary[warp] = lanes ^ unusual;
      placed_warps |= 1U << warp;
    }
    if (HWY_LIKELY(unusual == 0)) continue;
    for_each_slot_of<false>(warp, unusual, [&](auto slot) WG_INLINE {
      slot.write(out, in_each_lane(op.mode<MufuFunction>(), input(slot), slot.own_lanes()));
    });
  }
  for (const unsigned warp : SetBits(placed_warps)) {
    const auto finish = [&](auto slot) WG_INLINE {
      slot.write(out, VectorForm::result(input(slot), form.table.at(places, slot)));
    };
    ordinary[warp] == kAllLanes ? for_each_slot_of<true>(warp, kAllLanes, finish)
                                : for_each_slot_of<false>(warp, ordinary[warp], finish);
  }
}

}  // namespace

Handler handler_for_width(MufuFunction function) {
  if (function == mufu::reciprocal) return evaluate<Reciprocal>;
  if (function == mufu::inverse_root) return evaluate<Root<true>>;
  if (function == mufu::root) return evaluate<Root<false>>;
  if (function == mufu::log2) return evaluate<Logarithm>;
  if (function == mufu::sine) return evaluate<Wave<false>>;
  if (function == mufu::cosine) return evaluate<Wave<true>>;
  return function == mufu::exp2 ? evaluate<Power> : evaluate_by_lane;
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(handler_for_width);

Handler special_function_handler(MufuFunction function) { return HWY_DYNAMIC_DISPATCH(handler_for_width)(function); }

}  // namespace wg::sm
#endif
