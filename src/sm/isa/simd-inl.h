// Vector forms of operands and loops. Highway compiles a file that includes this once for each vector width.
#include <hwy/highway.h>

#include <cmath>

#include "sm/isa/modes.h"
#include "sm/isa/per_lane.h"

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
  HWY_INLINE Mask select(u32 warp_mask) const { return hn::TestBit(splat(warp_mask), lane_bits(lane)); }
  HWY_INLINE void write(u32* row, Vector value) const {
    u32* words = row + warp_place;
    if constexpr (!kWholeWarp) value = hn::IfThenElse(select(executing), value, hn::Load(kU32, words + lane));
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
    if (source.kind == Source::Kind::kRow) {
      words_ = {group.row(source.row), ~size_t{0}, source.keep, source.flip};
      return;
    }
    const Vector value = splat(group.scalar(source));
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kLanes; lane += kWidth) hn::Store(value, kU32, &group.splats[index][lane]);
    words_ = {group.splats[index].data(), 0, 0xffff'ffff, 0};
  }

  template <class S>
  HWY_INLINE Vector operator()(const S& slot) const {
    const Vector loaded = hn::Load(kU32, words_.of_warp(slot.warp_place) + slot.lane);
    if constexpr (!kModified) return loaded;
    return (loaded & splat(words_.keep)) ^ splat(words_.flip);
  }

 private:
  Words words_{};
};
using PlainInput = Input<false>;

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

// Calls `visit(slot)` across the group. Two loops keep the masking of partial warps out of the common one.
template <class Visit>
HWY_INLINE void for_each_slot(const Group& group, Visit visit) {
  const u32 partial = group.warps & ~group.whole_warps;
  for (const unsigned warp : SetBits(group.whole_warps)) for_each_slot_of<true>(warp, kAllLanes, visit);
  for (const unsigned warp : SetBits(partial)) for_each_slot_of<false>(warp, group.lanes[warp], visit);
}

// Writes `compute(slot)` to the destination register in every executing lane of the group.
template <class Compute>
HWY_INLINE void assign(const Op& op, const Group& group, Compute compute) {
  u32* out = group.row(op.out[0]);
  for_each_slot(group, [&](auto slot) WG_INLINE { slot.write(out, compute(slot)); });
}

// The lanes of a warp in which `test(slot)` holds.
template <class Test>
HWY_INLINE u32 lanes_where(unsigned warp, Test test) {
  u32 truths = 0;
  for_each_slot_of<true>(warp, kAllLanes, [&](auto slot) WG_INLINE { truths |= slot.bits(test(slot)); });
  return truths;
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
  u32* low = group.row(op.out[0]);
  u32* high = low + group.stride();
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
