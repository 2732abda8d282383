// Vector forms of operands and loops. Highway compiles a file that includes this once for each vector width.
#include <hwy/highway.h>

#include <cmath>

#include "machine/sm/isa/modes.h"
#include "machine/sm/isa/per_lane.h"

#if defined(WARPGLASS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPGLASS_SIMD_INL_H
#undef WARPGLASS_SIMD_INL_H
#else
#define WARPGLASS_SIMD_INL_H
#endif

#define WG_INLINE __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using WordTag = hn::CappedTag<u32, kLanes>;
constexpr WordTag kU32;
constexpr hn::Rebind<i32, WordTag> kI32;
constexpr hn::Rebind<float, WordTag> kF32;
constexpr hn::Repartition<u64, WordTag> kU64;
constexpr hn::Repartition<double, WordTag> kF64;
constexpr unsigned kWidth = hn::MaxLanes(kU32);

using Vector = hn::Vec<WordTag>;
using Floats = hn::Vec<decltype(kF32)>;
using Doubles = hn::Vec<decltype(kF64)>;
using Mask = hn::Mask<WordTag>;

HWY_INLINE Vector splat(u32 value) { return hn::Set(kU32, value); }
// For a constant factor, which GCC would turn into a longer chain of shifts and sums.
HWY_INLINE Vector opaque(u32 value) {
  asm("" : "+r"(value));
  return splat(value);
}
HWY_INLINE auto as_signed(Vector words) { return hn::BitCast(kI32, words); }
HWY_INLINE Floats as_floats(Vector words) { return hn::BitCast(kF32, words); }
template <class V>
HWY_INLINE Vector as_words(V vector) {
  return hn::BitCast(kU32, vector);
}
template <class M>
HWY_INLINE Mask word_mask(M mask) {
  return hn::RebindMask(kU32, mask);
}
HWY_INLINE Vector sign_fill(Vector words) { return as_words(hn::ShiftRight<31>(as_signed(words))); }

// A lane's number times `step`, from lane `first` on. Highway's Iota would be built on the stack at each use.
template <u32 kStep = 1>
HWY_INLINE Vector lane_numbers(size_t first = 0) {
  alignas(64) static constexpr auto kTable = lane_table([](u32 lane) { return lane * kStep; });
  return hn::Load(kU32, &kTable[first]);
}
HWY_INLINE Vector lane_bits(size_t first) {
  alignas(64) static constexpr auto kTable = lane_table([](u32 lane) { return 1U << lane; });
  return hn::Load(kU32, &kTable[first]);
}

// One vector's worth of one warp's lanes.
template <bool kWholeWarp>
struct Slot {
  size_t warp_place;  // Of lane 0.
  size_t lane;
  u32 executing;

  size_t place() const { return warp_place + lane; }
  unsigned warp() const { return static_cast<unsigned>(warp_place / kLanes); }
  // This slot's part of a warp's predicate.
  HWY_INLINE Mask select(u32 warp_mask) const {
    if constexpr (kWidth < 16) return hn::TestBit(splat(warp_mask), lane_bits(lane));
    const std::array<u8, 8> bytes = std::bit_cast<std::array<u8, 8>>(u64{warp_mask >> lane});
    return hn::LoadMaskBits(kU32, bytes.data());
  }
  // AVX2 blends by the sign bit, which one shift puts in place.
  HWY_INLINE Vector blend(u32 warp_mask, Vector yes, Vector no) const {
    if constexpr (kWidth != 8) return hn::IfThenElse(select(warp_mask), yes, no);
    alignas(64) static constexpr auto kToSign = lane_table([](u32 index) { return 31 - index; });
    const Vector signs = splat(warp_mask) << hn::Load(kU32, &kToSign[lane]);
    return as_words(hn::IfNegativeThenElse(as_signed(signs), as_signed(yes), as_signed(no)));
  }
  HWY_INLINE u32 own_lanes() const { return (executing >> lane) & low_mask(kWidth); }
  HWY_INLINE Vector read(const u32* row) const { return hn::Load(kU32, row + warp_place + lane); }
  // With another value for idle lanes.
  HWY_INLINE Vector read(const u32* row, Vector idle) const {
    return kWholeWarp ? read(row) : blend(executing, read(row), idle);
  }
  HWY_INLINE void write(u32* row, Vector value) const {
    u32* words = row + warp_place;
    if constexpr (!kWholeWarp) value = blend(executing, value, hn::Load(kU32, words + lane));
    hn::Store(value, kU32, words + lane);
  }
  // This slot's part of a warp's mask.
  template <class M>
  HWY_INLINE u32 bits(M mask) const {
    std::array<u8, 8> bytes{};
    hn::StoreMaskBits(kU32, word_mask(mask), bytes.data());
    // A load wider than that store would stall.
    return u32{load<std::conditional_t<kWidth <= 8, u8, u16>>(bytes.data())} << lane;
  }
};

// A source. Leaving out the modifiers where a decoder found none saves two operations a vector.
template <bool kModified = true>
class Input {
 public:
  HWY_INLINE Input(const Op& op, Group& group, size_t index) {
    const Source& source = op.in[index];
    const Formula& formula = group.formula(source.row);
    const bool is_row = source.kind == Source::Kind::kRow;
    if (HWY_LIKELY(is_row && (formula.unwritten == 0 || !group.is_uniform(source.row)))) {
      base_ = group.read(source.row);
      if constexpr (kModified) keep_ = source.keep, flip_ = source.flip;
      return;
    }
    const u32 known = kModified ? (formula.value.base & source.keep) ^ source.flip : formula.value.base;
    const Vector value = splat(is_row ? known : group.scalar(source));
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kLanes; lane += kWidth) hn::Store(value, kU32, &group.splats[index][lane]);
    base_ = group.splats[index].data();
    warp_mask_ = 0;
  }

  template <class S>
  HWY_INLINE Vector operator()(const S& slot) const {
    const Vector loaded = hn::Load(kU32, base_ + (slot.warp_place & warp_mask_) + slot.lane);
    if constexpr (!kModified) return loaded;
    return (loaded & splat(keep_)) ^ splat(flip_);
  }

  bool is_scalar() const { return warp_mask_ == 0; }
  // For a scalar: the same source, held in one of the host's registers.
  HWY_INLINE auto held() const {
    return [value = hn::Load(kU32, base_)](const auto& /*slot*/) WG_INLINE { return value; };
  }

 private:
  // As in Words, but as an aggregate they would be kept on the stack.
  const u32* base_ = nullptr;
  size_t warp_mask_ = ~size_t{0};
  u32 keep_ = 0xffff'ffff, flip_ = 0;
};
using PlainInput = Input<false>;

// Calls `run(b)`, or `run(b, c)`. Hosts load two vectors at a time, so an instruction gains by not loading one.
template <class B, class Run>
HWY_INLINE void with_scalar_held(const B& b, Run run) {
  b.is_scalar() ? run(b.held()) : run(b);
}
template <class B, class C, class Run>
HWY_INLINE void with_scalar_held(const B& b, const C& c, Run run) {
  if (b.is_scalar()) return run(b.held(), c);
  c.is_scalar() ? run(b, c.held()) : run(b, c);
}

// Whether no register among the sources has a modifier. Those of immediates and constants cost nothing.
inline bool has_plain_registers(const Op& op) {
  bool plain = true;
  for (const Source& source : op.in) plain = plain && (source.kind != Source::Kind::kRow || source.is_plain());
  return plain;
}

template <bool kWholeWarp, class Visit>
HWY_INLINE void for_each_slot_of(unsigned warp, u32 executing, Visit visit) {
#pragma GCC unroll 4
  for (size_t lane = 0; lane < kLanes; lane += kWidth) visit(Slot<kWholeWarp>{size_t{warp} * kLanes, lane, executing});
}

// Calls `visit(slot)` across one warp.
template <class Visit>
HWY_INLINE void for_each_slot(const Group& group, unsigned warp, Visit visit) {
  const u32 executing = group.lanes[warp];
  if (executing == kAllLanes) return for_each_slot_of<true>(warp, executing, visit);
  for_each_slot_of<false>(warp, executing, visit);
}

// Calls `visit(slot)` across a mask of warps. Two loops keep the masking of partial warps out of the common one.
template <class Visit>
HWY_INLINE void for_each_slot_among(const Group& group, u32 warps, Visit visit) {
  const u32 partial = warps & ~group.whole_warps, *lanes = group.lanes;
  for (u64 rest = warps & group.whole_warps; rest != 0;) {
    // Whole warps are nearly always neighbours, and a run of them needs only a counter.
    const u64 past = rest + (rest & (0 - rest));
    const size_t end = size_t{kLanes} * std::countr_zero(past);
    for (size_t place = size_t{kLanes} * std::countr_zero(rest); place != end; place += kLanes) {
#pragma GCC unroll 4
      for (size_t lane = 0; lane < kLanes; lane += kWidth) visit(Slot<true>{place, lane, kAllLanes});
    }
    rest &= past;
  }
  for (const unsigned warp : SetBits(partial)) for_each_slot_of<false>(warp, lanes[warp], visit);
}

// Calls `visit(slot)` across the group.
template <class Visit>
HWY_INLINE void for_each_slot(const Group& group, Visit visit) {
  for_each_slot_among(group, group.warps, visit);
}

// A word for each lane of one warp, which the compiler can keep in the host's registers.
struct WarpVectors {
  std::array<Vector, kLanes / kWidth> parts;

  template <class S>
  HWY_INLINE Vector operator[](const S& slot) const {
    return parts[slot.lane / kWidth];
  }
};

template <class Compute>
HWY_INLINE WarpVectors warp_vectors(unsigned warp, Compute compute) {
  WarpVectors result{};
  for_each_slot_of<true>(warp, kAllLanes,
                         [&](auto slot) WG_INLINE { result.parts[slot.lane / kWidth] = compute(slot); });
  return result;
}

// Picks from a table of `kSize` words, of which `part(first)` gives one vector.
template <size_t kSize, class Part>
HWY_INLINE Vector look_up_lanes(Vector indices, Part part) {
  const auto within = hn::IndicesFromVec(kU32, indices & splat(kWidth - 1));
  Vector result = hn::TableLookupLanes(part(0), within);
#pragma GCC unroll 8
  for (size_t first = kWidth; first < kSize; first += kWidth) {
    const Mask reaches = word_mask(as_signed(indices) > as_signed(splat(low_word(first) - 1)));
    result = hn::IfThenElse(reaches, hn::TableLookupLanes(part(first), within), result);
  }
  return result;
}

// Plane::above_base, for every lane.
HWY_INLINE WarpVectors lane_parts(const Plane& plane, Affine value) {
  return warp_vectors(0, [&](auto slot) WG_INLINE {
    const Vector lanes = lane_numbers(slot.lane), y = lanes >> splat(plane.width_bits());
    return splat(value.x) * (lanes - (y << splat(plane.width_bits()))) + splat(value.y) * y;
  });
}

// Writes `compute(slot)` to the destination register in every executing lane of the group.
template <class Compute>
HWY_INLINE void assign(const Op& op, const Group& group, Compute compute) {
  u32* out = group.overwrite(op.out[0]);
  for_each_slot(group, [&](auto slot) WG_INLINE { slot.write(out, compute(slot)); });
}

// Writes one value to every executing lane.
HWY_INLINE void assign_uniform(const Group& group, Row row, u32 value) {
  if (group.may_define()) return group.define(row, {value});
  u32* out = group.overwrite(row);
  for_each_slot(group, [&](auto slot) WG_INLINE { slot.write(out, splat(value)); });
}

// The lanes of a warp in which `test(slot)` holds.
template <class Test>
HWY_INLINE u32 lanes_where(unsigned warp, Test test) {
#if HWY_TARGET == HWY_AVX2
  // Narrowing to bytes first takes half the instructions. It leaves runs of four lanes out of order.
  const auto [a, b, c, d] =
      warp_vectors(warp, [&](auto slot) WG_INLINE { return hn::VecFromMask(kU32, word_mask(test(slot))); }).parts;
  const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(a.raw, b.raw), _mm256_packs_epi32(c.raw, d.raw));
  return static_cast<u32>(
      _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))));
#else
  u32 truths = 0;
  for_each_slot_of<true>(warp, kAllLanes, [&](auto slot) WG_INLINE { truths |= slot.bits(test(slot)); });
  return truths;
#endif
}

// A predicate is a word for each warp, so one vector holds it for several. In these slots a lane stands for a warp.
using WarpSlot = Slot<false>;

template <class Visit>
HWY_INLINE void for_each_warp_slot(u32 warps, Visit visit) {
  for (u32 rest = warps; rest != 0;) {
    const unsigned first = lowest_bit(rest) / kWidth * kWidth;
    const u32 own = rest & (low_word(low_mask(kWidth)) << first);
    visit(WarpSlot{0, first, own});
    rest ^= own;
  }
}
template <class Visit>
HWY_INLINE void for_each_warp_slot(const Group& group, Visit visit) {
  for_each_warp_slot(group.warps, visit);
}

HWY_INLINE Vector predicates(const Group& group, const WarpSlot& slot, Predicate which) {
  return slot.read(group.block.predicates[which.index].data()) ^ splat(0 - u32{which.negated});
}

// Writes the executing lanes.
HWY_INLINE void set_predicates(const Group& group, const WarpSlot& slot, u8 index, Vector value) {
  if (index == kSinkPredicate) return;
  u32* masks = group.block.predicates[index].data() + slot.lane;
  const Vector lanes = hn::IfThenElseZero(slot.select(slot.executing), hn::LoadU(kU32, group.lanes + slot.lane));
  const Vector old = hn::Load(kU32, masks);
  hn::Store(old ^ ((old ^ value) & lanes), kU32, masks);
}

HWY_INLINE void fill_predicate(const Group& group, u8 index, bool value) {
  if (index == kSinkPredicate) return;
  for_each_warp_slot(group, [&](auto slot) WG_INLINE { set_predicates(group, slot, index, splat(0 - u32{value})); });
}

// The value of a predicate, if it is the same in every executing lane.
HWY_INLINE std::optional<bool> agreed(const Group& group, Predicate which) {
  if (which.index == kTruePredicate) return !which.negated;
  u32 all = 0, none = 0;
  for_each_warp_slot(group, [&](auto slot) WG_INLINE {
    const Vector lanes = hn::LoadU(kU32, group.lanes + slot.lane), holding = predicates(group, slot, which) & lanes;
    all |= slot.bits(holding == lanes);
    none |= slot.bits(holding == splat(0));
  });
  if ((group.warps & ~all) == 0) return true;
  return (group.warps & ~none) == 0 ? std::optional(false) : std::nullopt;
}

// `masks` with one warp's word, which was 0, set.
HWY_INLINE Vector with_mask(Vector masks, unsigned warp, u32 mask) {
  alignas(64) static constexpr auto kOneHot = lane_table([](u32 lane) { return lane == kWidth - 1 ? kAllLanes : 0; });
  return masks | (splat(mask) & hn::LoadU(kU32, &kOneHot[kWidth - 1 - warp % kWidth]));
}

// The first destination gets the comparison and the second its opposite, each joined with the incoming predicate.
HWY_INLINE void set_comparisons(const Op& op, const Group& group, const WarpSlot& slot, Join join, Vector truths) {
  const Vector incoming = predicates(group, slot, op.in_predicate[0]);
  const auto joined = [&](Vector a) WG_INLINE {
    return join == Join::kAnd ? a & incoming : join == Join::kOr ? a | incoming : a ^ incoming;
  };
  set_predicates(group, slot, op.out_predicate[0], joined(truths));
  set_predicates(group, slot, op.out_predicate[1], joined(hn::Not(truths)));
}

// The same, where `truths_of(warp)` gives the lanes in which the comparison holds.
template <class TruthsOf>
HWY_INLINE void assign_comparison(const Op& op, const Group& group, Join join, TruthsOf truths_of) {
  alignas(64) std::array<u32, kMaxWarps> truths{};
  for (const unsigned warp : SetBits(group.warps)) truths[warp] = truths_of(warp);
  for_each_warp_slot(group,
                     [&](auto slot) WG_INLINE { set_comparisons(op, group, slot, join, slot.read(truths.data())); });
}

// 64-bit values lie in two rows. Even and odd lanes each make a vector of them, with no shuffles.
struct Pair {
  Vector low, high;

  HWY_INLINE auto even() const { return hn::BitCast(kU64, hn::OddEven(as_words(hn::ShiftLeft<32>(wide(high))), low)); }
  HWY_INLINE auto odd() const { return hn::BitCast(kU64, hn::OddEven(high, as_words(hn::ShiftRight<32>(wide(low))))); }
  template <class V>
  HWY_INLINE static Pair from(V even, V odd) {
    return {hn::OddEven(as_words(hn::ShiftLeft<32>(wide(odd))), as_words(even)),
            hn::OddEven(as_words(odd), as_words(hn::ShiftRight<32>(wide(even))))};
  }
  template <class V>
  HWY_INLINE static hn::Vec<decltype(kU64)> wide(V vector) {
    return hn::BitCast(kU64, vector);
  }
};

// As `assign`, for a pair of registers.
template <class Compute>
HWY_INLINE void assign_pair(const Op& op, const Group& group, Compute compute) {
  u32 *low = group.overwrite(op.out[0]), *high = group.overwrite(op.out[0] + 1);
  for_each_slot(group, [&](auto slot) WG_INLINE {
    const Pair result = compute(slot);
    slot.write(low, result.low);
    slot.write(high, result.high);
  });
}

// One rounding on every host: Highway's MulAdd rounds twice where the processor has no FMA.
template <class V>
HWY_INLINE V fused(V a, V b, V c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  const hn::DFromV<V> tag;
  std::array<std::array<hn::TFromV<V>, hn::MaxLanes(tag)>, 3> lanes{};
  hn::StoreU(a, tag, lanes[0].data());
  hn::StoreU(b, tag, lanes[1].data());
  hn::StoreU(c, tag, lanes[2].data());
  for (size_t i = 0; i < lanes[0].size(); ++i) lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::LoadU(tag, lanes[0].data());
#endif
}

// Whether one of a set of relations holds between floats or doubles. None does for a NaN.
template <u8 kRelations, class V>
HWY_INLINE auto related(V a, V b) {
  if constexpr (kRelations == (kLess | kEqual)) return a <= b;
  if constexpr (kRelations == (kGreater | kEqual)) return a >= b;
  auto result = hn::FirstN(hn::DFromV<V>(), 0);
  if constexpr ((kRelations & kLess) != 0) result = hn::Or(result, a < b);
  if constexpr ((kRelations & kEqual) != 0) result = hn::Or(result, a == b);
  if constexpr ((kRelations & kGreater) != 0) result = hn::Or(result, a > b);
  return result;
}

// Highway's conversion also saturates, which would double the work.
HWY_INLINE Vector truncated(Floats value) {
  using Integers = i32 __attribute__((vector_size(sizeof value)));
  return Vector{reinterpret_cast<decltype(Vector::raw)>(__builtin_convertvector(value.raw, Integers))};
}

// Subnormal floats become zeros of the same sign.
HWY_INLINE Vector flushed(Vector words) {
  return hn::IfThenElse((words & splat(0x7f80'0000)) == splat(0), words & splat(0x8000'0000), words);
}

template <bool kModified>
void move(const Op& op, Group& group) {
  const Input<kModified> value(op, group, 0);
  assign(op, group, [&](auto slot) WG_INLINE { return value(slot); });
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Ends a family's file: defines `name()` as the rows of the best width that the host supports.
#undef WG_EXPORT_FAMILY
#if HWY_ONCE
#define WG_EXPORT_FAMILY(name)                                     \
  namespace wg::sm {                                               \
  HWY_EXPORT(name##_for_width);                                    \
  Rows name() { return HWY_DYNAMIC_DISPATCH(name##_for_width)(); } \
  }
#else
#define WG_EXPORT_FAMILY(name)
#endif
