// Moves the elements of a load or store between memory and the registers of a warp, in one of several patterns.
#include "machine/sm/isa/simd-inl.h"

#if defined(WARPGLASS_ELEMENTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPGLASS_ELEMENTS_INL_H
#undef WARPGLASS_ELEMENTS_INL_H
#else
#define WARPGLASS_ELEMENTS_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {

// Other blocks and the host may watch an element change, so even 16 bytes move in one access.
using Quad = u32 __attribute__((vector_size(16)));

template <class T>
constexpr unsigned kWords = (sizeof(T) + 3) / 4;

template <class T>
HWY_INLINE std::array<u32, kWords<T>> load_words(const u8* memory) {
  const T element = *reinterpret_cast<const volatile T*>(memory);
  if constexpr (sizeof(T) <= 4) {
    return {static_cast<u32>(element)};  // NOLINT(bugprone-signed-char-misuse)
  } else {
    return std::bit_cast<std::array<u32, kWords<T>>>(element);
  }
}

// The registers that the lanes' elements are in.
template <class T, bool kStore>
class Elements {
 public:
  // A load gives up the old values, so take the addresses first.
  HWY_INLINE Elements(const Group& group, Row first) {
#pragma GCC unroll 4
    for (unsigned i = 0; i < kWords<T>; ++i) {
      if constexpr (kStore) rows_[i] = group.read(static_cast<Row>(first + i));
      if constexpr (!kStore) rows_[i] = group.overwrite(static_cast<Row>(first + i));
    }
  }

  HWY_INLINE auto* row(unsigned word) const { return rows_[word]; }

  HWY_INLINE void move_one(u8* memory, size_t place) const {
    std::array<u32, kWords<T>> words{};
    if constexpr (!kStore) words = load_words<T>(memory);
#pragma GCC unroll 4
    for (unsigned i = 0; i < kWords<T>; ++i) {
      if constexpr (kStore) words[i] = rows_[i][place];
      if constexpr (!kStore) rows_[i][place] = words[i];
    }
    auto* element = reinterpret_cast<volatile T*>(memory);
    if constexpr (kStore && sizeof(T) <= 4) *element = static_cast<T>(words[0]);
    if constexpr (kStore && sizeof(T) > 4) *element = std::bit_cast<T>(words);
  }

  // The memory of idle lanes must be mapped too.
  template <bool kWholeWarp>
  HWY_INLINE void move_contiguous(u8* memory, const Slot<kWholeWarp>& slot) const {
    if constexpr (!kStore) {
      load_contiguous(memory, slot);
    } else if (kWholeWarp || slot.own_lanes() == low_mask(kWidth)) {
      store_contiguous(memory, slot.place());
    } else if constexpr (sizeof(T) == 4) {
      hn::BlendedStore(slot.read(rows_[0]), slot.select(slot.executing), kU32, reinterpret_cast<u32*>(memory));
    } else {
      for (const unsigned lane : SetBits(slot.own_lanes())) move_one(memory + lane * sizeof(T), slot.place() + lane);
    }
  }

  // For shared memory, which no other host thread sees, and which has room on both sides. Idle lanes' elements are
  // written back as they were: on some hosts, masked stores are many times slower.
  template <bool kWholeWarp>
  HWY_INLINE void move_contiguous_shared(u8* memory, const Slot<kWholeWarp>& slot) const {
    auto* words = reinterpret_cast<u32*>(memory);
    const auto over = [&](unsigned i, Vector old) WG_INLINE { return slot.read(rows_[i], old); };
    if constexpr (kStore && !kWholeWarp && sizeof(T) == 4) {
      hn::StoreU(over(0, hn::LoadU(kU32, words)), kU32, words);
    } else if constexpr (kStore && !kWholeWarp && sizeof(T) == 8) {
      Vector low = splat(0), high = low;
      hn::LoadInterleaved2(kU32, words, low, high);
      hn::StoreInterleaved2(over(0, low), over(1, high), kU32, words);
    } else {
      move_contiguous(memory, slot);
    }
  }

  template <class S>
  HWY_INLINE void broadcast(const u8* memory, const S& slot) const {
    const auto words = load_words<T>(memory);
#pragma GCC unroll 4
    for (unsigned i = 0; i < kWords<T>; ++i) slot.write(rows_[i], splat(words[i]));
  }

  // No other host thread writes shared memory, so the words of a wide element may be loaded one by one.
  template <class S>
  HWY_INLINE void broadcast_shared(const u8* memory, const S& slot) const {
#pragma GCC unroll 4
    for (unsigned i = 0; i < kWords<T>; ++i) slot.write(rows_[i], splat(load<u32>(memory + i * sizeof(u32))));
  }

  // The host's own gather is slower than loads from its nearer caches, but keeps more misses in flight.
  // `memory` is the first lane's, and `offsets` are by place.
  HWY_INLINE void gather(unsigned warp, const u8* memory, const u32* offsets) const {
    const Vector first = splat(offsets[size_t{warp} * kLanes]);
    for_each_slot_of<true>(warp, kAllLanes, [&](auto slot) WG_INLINE {
      const auto distances = as_signed(slot.read(offsets) - first);
      slot.write(rows_[0], hn::GatherOffset(kU32, reinterpret_cast<const u32*>(memory), distances));
    });
  }

  // `memory_of(lane)` is asked only for the lanes in the mask.
  template <class MemoryOf>
  HWY_INLINE void move_each(unsigned warp, u32 lanes, MemoryOf memory_of) const {
    const size_t first = size_t{warp} * kLanes;
    if (lanes != kAllLanes) {
      for (const unsigned lane : SetBits(lanes)) move_one(memory_of(lane), first + lane);
    } else if constexpr (sizeof(T) <= 8) {
#pragma GCC unroll 16
      for (size_t lane = 0; lane < kLanes; ++lane) move_one(memory_of(lane), first + lane);
    } else {
      // Lining them up first lets vectors do the transposing.
      alignas(64) std::array<T, kLanes> line;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      const auto move_line = [&](auto slot)
                                 WG_INLINE { move_contiguous(reinterpret_cast<u8*>(&line[slot.lane]), slot); };
      if constexpr (kStore) for_each_slot_of<true>(warp, lanes, move_line);
#pragma GCC unroll 8
      for (size_t lane = 0; lane < kLanes; ++lane) {
        if constexpr (kStore) *reinterpret_cast<volatile T*>(memory_of(lane)) = line[lane];
        if constexpr (!kStore) line[lane] = *reinterpret_cast<volatile T*>(memory_of(lane));
      }
      if constexpr (!kStore) for_each_slot_of<true>(warp, lanes, move_line);
    }
  }

 private:
  template <class S>
  HWY_INLINE void load_contiguous(const u8* memory, const S& slot) const {
    const auto* words = reinterpret_cast<const u32*>(memory);
    Vector a = splat(0), b = a, c = a, d = a;
    if constexpr (sizeof(T) < 4)
      a = as_words(hn::PromoteTo(kI32, hn::LoadU(hn::Rebind<T, WordTag>(), reinterpret_cast<const T*>(memory))));
    if constexpr (sizeof(T) == 4) a = hn::LoadU(kU32, words);
    if constexpr (sizeof(T) == 8) hn::LoadInterleaved2(kU32, words, a, b);
    if constexpr (sizeof(T) == 16) hn::LoadInterleaved4(kU32, words, a, b, c, d);
    slot.write(rows_[0], a);
    if constexpr (kWords<T> >= 2) slot.write(rows_[1], b);
    if constexpr (kWords<T> == 4) slot.write(rows_[2], c), slot.write(rows_[3], d);
  }

  HWY_INLINE void store_contiguous(u8* memory, size_t place) const {
    auto* words = reinterpret_cast<u32*>(memory);
    const auto get = [&](unsigned i) WG_INLINE { return hn::Load(kU32, rows_[i] + place); };
    if constexpr (sizeof(T) < 4) {
      constexpr hn::Rebind<T, WordTag> kNarrow;
      hn::StoreU(hn::TruncateTo(kNarrow, get(0)), kNarrow, reinterpret_cast<T*>(memory));
    }
    if constexpr (sizeof(T) == 4) hn::StoreU(get(0), kU32, words);
    if constexpr (sizeof(T) == 8) hn::StoreInterleaved2(get(0), get(1), kU32, words);
    if constexpr (sizeof(T) == 16) hn::StoreInterleaved4(get(0), get(1), get(2), get(3), kU32, words);
  }

  std::array<std::conditional_t<kStore, const u32*, u32*>, kWords<T>> rows_{};
};

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
