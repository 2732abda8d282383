// Loads and stores. A vector of lanes whose addresses are contiguous or equal moves at once.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sm/isa/load_store.cpp"
#include <hwy/foreach_target.h>

#include "sm/access.h"
#include "sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

// Other blocks and the host may watch an element change, so even 16 bytes move in one access.
using Quad = u32 __attribute__((vector_size(16)));

template <class T>
constexpr unsigned kWords = (sizeof(T) + 3) / 4;

// The registers that a lane's element is in.
template <class T, bool kStore>
struct Data {
  u32* first;
  size_t stride;

  HWY_INLINE void move_one(u8* memory, size_t place) const {
    auto* element = reinterpret_cast<volatile T*>(memory);
    if constexpr (sizeof(T) <= 4) {
      if constexpr (kStore) *element = static_cast<T>(first[place]);
      if constexpr (!kStore) first[place] = static_cast<u32>(*element);  // NOLINT(bugprone-signed-char-misuse)
    } else {
      std::array<u32, kWords<T>> words{};
      if constexpr (!kStore) words = std::bit_cast<decltype(words)>(static_cast<T>(*element));
#pragma GCC unroll 4
      for (unsigned i = 0; i < kWords<T>; ++i) {
        if constexpr (kStore) words[i] = first[i * stride + place];
        if constexpr (!kStore) first[i * stride + place] = words[i];
      }
      if constexpr (kStore) *element = std::bit_cast<T>(words);
    }
  }

  HWY_INLINE void move_contiguous(u8* memory, size_t place) const {
    if constexpr (sizeof(T) < 4) {
      std::array<T, kWidth> narrow{};
      if constexpr (!kStore) narrow = load<decltype(narrow)>(memory);
      for (unsigned lane = 0; lane < kWidth; ++lane) {
        if constexpr (kStore) narrow[lane] = static_cast<T>(first[place + lane]);
        if constexpr (!kStore)
          first[place + lane] = static_cast<u32>(narrow[lane]);  // NOLINT(bugprone-signed-char-misuse)
      }
      if constexpr (kStore) store(memory, narrow);
    } else {
      auto* words = reinterpret_cast<u32*>(memory);
      const auto get = [&](unsigned i) WG_INLINE { return hn::Load(kU32, first + i * stride + place); };
      const auto set = [&](unsigned i, Vector value) WG_INLINE { hn::Store(value, kU32, first + i * stride + place); };
      Vector a = splat(0), b = a, c = a, d = a;
      if constexpr (kStore && kWords<T> == 1) hn::StoreU(get(0), kU32, words);
      if constexpr (kStore && kWords<T> == 2) hn::StoreInterleaved2(get(0), get(1), kU32, words);
      if constexpr (kStore && kWords<T> == 4) hn::StoreInterleaved4(get(0), get(1), get(2), get(3), kU32, words);
      if constexpr (!kStore && kWords<T> == 1) a = hn::LoadU(kU32, words);
      if constexpr (!kStore && kWords<T> == 2) hn::LoadInterleaved2(kU32, words, a, b);
      if constexpr (!kStore && kWords<T> == 4) hn::LoadInterleaved4(kU32, words, a, b, c, d);
      if constexpr (!kStore) set(0, a);
      if constexpr (!kStore && kWords<T> >= 2) set(1, b);
      if constexpr (!kStore && kWords<T> == 4) set(2, c), set(3, d);
    }
  }

  template <unsigned kCount>
  HWY_INLINE void broadcast(const u8* memory, size_t place) const {
    const T element = *reinterpret_cast<const volatile T*>(memory);
    std::array<u32, kWords<T>> words{};
    if constexpr (sizeof(T) <= 4) words[0] = static_cast<u32>(element);  // NOLINT(bugprone-signed-char-misuse)
    if constexpr (sizeof(T) > 4) words = std::bit_cast<decltype(words)>(element);
#pragma GCC unroll 4
    for (unsigned i = 0; i < kWords<T>; ++i) {
#pragma GCC unroll 4
      for (unsigned lane = 0; lane < kCount; lane += kWidth)
        hn::Store(splat(words[i]), kU32, first + i * stride + place + lane);
    }
  }
};

template <class T, bool kStore>
Data<T, kStore> data_of(const Op& op, const Group& group) {
  return {group.row(op.out[0]), group.stride()};
}

// Whatever the fast paths turn down: the generic windows, fresh pages, host memory and faults.
template <class T, bool kStore>
HWY_NOINLINE void move_slowly(const Op& op, const Group& group, size_t place) {
  const Request request{op.mode<Space>(), kStore ? AccessKind::kStore : AccessKind::kLoad, sizeof(T)};
  const Location at = locate(group, request, group.address(op.address[0], place), place);
  const auto data = data_of<T, kStore>(op, group);
  if (sizeof(T) <= 4 || at.word_step == 4) return data.move_one(at.data, place);
  for (unsigned i = 0; i < kWords<T>; ++i) {
    Data<u32, kStore>{data.first + i * data.stride, 0}.move_one(at.data + i * at.word_step, place);
  }
}

// The lowest and highest of a warp's words, if all are multiples of `alignment`.
HWY_INLINE std::optional<std::pair<u32, u32>> aligned_range(const u32* words, u32 alignment) {
  Vector lowest = hn::Load(kU32, words), highest = lowest, bits = lowest;
#pragma GCC unroll 4
  for (unsigned lane = kWidth; lane < kLanes; lane += kWidth) {
    const Vector next = hn::Load(kU32, words + lane);
    lowest = hn::Min(lowest, next);
    highest = hn::Max(highest, next);
    bits = bits | next;
  }
  if (!hn::AllTrue(kU32, (bits & splat(alignment - 1)) == splat(0))) return std::nullopt;
  return std::pair{hn::GetLane(hn::MinOfLanes(kU32, lowest)), hn::GetLane(hn::MaxOfLanes(kU32, highest))};
}

// A space answers quickly, or with null, where a lane's access is.
class GlobalSpace {
 public:
  GlobalSpace(const Op& op, const Group& group, bool written)
      : low_(group.row(op.address[0].low)),
        high_(group.row(op.address[0].high)),
        uniform_low_(group.row(op.address[0].uniform_low)),
        uniform_high_(group.row(op.address[0].uniform_high)),
        offset_(static_cast<u64>(i64{op.address[0].offset})),
        pages_(group.launch.memory->page_table(written ? group.launch.to_write : group.launch.to_read)) {}

  HWY_INLINE void enter_warp(size_t place) { added_ = join(uniform_low_[place], uniform_high_[place]) + offset_; }
  // For the lanes from `place`: zero where the address is `distances` past that of the lane at `first`.
  HWY_INLINE Vector misses(size_t first, size_t place, Vector distances) const {
    return ((hn::Load(kU32, low_ + place) - distances) ^ splat(low_[first])) |
           (hn::Load(kU32, high_ + place) ^ splat(high_[first]));
  }
  HWY_INLINE bool starts_equal(size_t first) const { return low_[first] == low_[first + 1]; }
  template <u32 kAlignment, u32 kBytes>
  HWY_INLINE u8* find(size_t place) const {
    const u64 base = join(low_[place], high_[place]), address = base + added_;
    // A run must not cross a page, nor wrap round in its low word.
    const bool whole = kBytes == kAlignment || ((address & (memory::kPageSize - 1)) <= memory::kPageSize - kBytes &&
                                                low_word(base) <= 0 - kBytes);
    return HWY_LIKELY(address % kAlignment == 0 && whole && pages_.is_ready(address)) ? pages_.device_view(address)
                                                                                      : nullptr;
  }
  // If one check covers a whole warp's addresses, what to add `offset` to for each. Otherwise 0.
  template <u32 kBytes>
  HWY_INLINE u64 origin(size_t first) const {
    constexpr u64 kWidestRange = 64 * memory::kPageSize;
    const auto range = aligned_range(low_ + first, kBytes);
    const auto same_high = [&](auto slot)
                               WG_INLINE { return hn::Load(kU32, high_ + slot.place()) == splat(high_[first]); };
    if (!range || added_ % kBytes != 0 || range->second - range->first > kWidestRange ||
        lanes_where(first / kLanes, same_high) != kAllLanes)
      return 0;
    const u64 base = join(0, high_[first]) + added_;
    for (u64 at = range->first; at < range->second; at += memory::kPageSize) {
      if (!pages_.is_ready(base + at)) return 0;
    }
    return pages_.is_ready(base + range->second) ? address_of(pages_.device_view(base)) : 0;
  }
  HWY_INLINE u32 offset(size_t place) const { return low_[place]; }

 private:
  const u32 *low_, *high_, *uniform_low_, *uniform_high_;
  u64 offset_, added_ = 0;
  memory::AddressSpace::PageTable pages_;
};

class SharedSpace {
 public:
  SharedSpace(const Op& op, const Group& group, bool /*written*/)
      : low_(group.row(op.address[0].low)),
        uniform_(group.row(op.address[0].uniform_low)),
        base_(group.block.shared()),
        shift_(op.address[0].shift),
        offset_(static_cast<u32>(op.address[0].offset)),
        size_(group.launch.shared_bytes) {}

  HWY_INLINE void enter_warp(size_t place) { added_ = uniform_[place] + offset_; }
  HWY_INLINE Vector misses(size_t first, size_t place, Vector distances) const {
    return ((hn::Load(kU32, low_ + place) - splat(low_[first])) << splat(shift_)) ^ distances;
  }
  HWY_INLINE bool starts_equal(size_t first) const { return low_[first] == low_[first + 1]; }
  template <u32 kAlignment, u32 kBytes>
  HWY_INLINE u8* find(size_t place) const {
    const u32 offset = ((low_[place] << shift_) + added_) & kSharedOffsetMask;
    return HWY_LIKELY(offset % kAlignment == 0 && offset + kBytes <= size_) ? base_ + offset : nullptr;
  }
  template <u32 kBytes>
  HWY_INLINE u64 origin(size_t first) const {
    const auto range = aligned_range(low_ + first, std::max(kBytes >> shift_, 1U));
    if (!range || added_ % kBytes != 0 || range->second - range->first >= size_) return 0;
    const u32 lowest = ((range->first << shift_) + added_) & kSharedOffsetMask;
    const bool inside = lowest + ((range->second - range->first) << shift_) + kBytes <= size_;
    return inside ? address_of(base_) + lowest - (u64{range->first} << shift_) : 0;
  }
  HWY_INLINE u64 offset(size_t place) const { return u64{low_[place]} << shift_; }

 private:
  const u32 *low_, *uniform_;
  u8* base_;
  u32 shift_, offset_, size_, added_ = 0;
};

// Moves `kCount` lanes at once if their addresses are contiguous or, for a load, equal.
template <unsigned kCount, class Where, class T, bool kStore>
HWY_INLINE bool move_run(const Where& space, const Data<T, kStore>& data, size_t first) {
  constexpr u32 kSize = sizeof(T);
  const auto has_step = [&]<u32 kStep>() WG_INLINE {
    Vector misses = splat(0);
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kCount; lane += kWidth) {
      misses = misses | space.misses(first, first + lane, kStep == 0 ? splat(0) : lane_numbers<kStep>(lane));
    }
    return hn::AllTrue(kU32, misses == splat(0));
  };
  if (!kStore && space.starts_equal(first)) {
    const u8* memory = has_step.template operator()<0>() ? space.template find<kSize, kSize>(first) : nullptr;
    if (memory != nullptr) data.template broadcast<kCount>(memory, first);
    return memory != nullptr;
  }
  u8* memory = has_step.template operator()<kSize>() ? space.template find<kSize, kSize * kCount>(first) : nullptr;
  if (memory == nullptr) return false;
#pragma GCC unroll 4
  for (unsigned lane = 0; lane < kCount; lane += kWidth)
    data.move_contiguous(memory + size_t{lane} * kSize, first + lane);
  return true;
}

template <class Where, class T, bool kStore>
void transfer(const Op& op, Group& group) {
  Where space(op, group, kStore);
  const auto data = data_of<T, kStore>(op, group);
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t first = size_t{warp} * kLanes;
    space.enter_warp(first);
    u32 rest = group.lanes[warp];
    if (rest == kAllLanes && move_run<kLanes>(space, data, first)) continue;
    // Narrow blocks and ragged edges still have regular parts.
    constexpr u32 kVectorLanes = low_mask(kWidth);
    for (unsigned lane = 0; lane < kLanes; lane += kWidth) {
      if (((rest >> lane) & kVectorLanes) != kVectorLanes) continue;
      if (!move_run<kWidth>(space, data, first + lane)) break;
      rest &= ~(kVectorLanes << lane);
    }
    if (const u64 origin = rest == kAllLanes ? space.template origin<sizeof(T)>(first) : 0; origin != 0) {
#pragma GCC unroll 4
      for (size_t place = first; place < first + kLanes; ++place)
        data.move_one(pointer_to<u8>(origin + space.offset(place)), place);
      continue;
    }
    // From the first lane that needs it on, the slow path takes over. That keeps calls out of this loop.
    u32 slow = 0;
    for (const unsigned lane : SetBits(rest)) {
      u8* memory = space.template find<sizeof(T), sizeof(T)>(first + lane);
      if (HWY_UNLIKELY(memory == nullptr)) {
        slow = rest >> lane << lane;
        break;
      }
      data.move_one(memory, first + lane);
    }
    for (const unsigned lane : SetBits(slow)) move_slowly<T, kStore>(op, group, first + lane);
  }
  if (std::is_same_v<Where, GlobalSpace>) group.work.global_bytes += u64{count_bits(group.warps)} * kLanes * sizeof(T);
}

// Spills and fills use one address in every lane, which makes each word a row.
template <class T, bool kStore>
void transfer_local(const Op& op, Group& group) {
  const auto data = data_of<T, kStore>(op, group);
  const u32* offsets = group.row(op.address[0].low);
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t first = warp * kLanes + lowest_bit(group.lanes[warp]);
    const u32 same = lanes_where(
        warp, [&](auto slot) WG_INLINE { return hn::Load(kU32, offsets + slot.place()) == splat(offsets[first]); });
    if (sizeof(T) < 4 || (group.lanes[warp] & ~same) != 0) {
      for (const unsigned lane : SetBits(group.lanes[warp])) move_slowly<T, kStore>(op, group, warp * kLanes + lane);
      continue;
    }
    const Request request{Space::kLocal, kStore ? AccessKind::kStore : AccessKind::kLoad, sizeof(T)};
    u32* stack =
        reinterpret_cast<u32*>(locate(group, request, group.address(op.address[0], first), first).data) - first;
    for (size_t row = 0; row < kWords<T> * data.stride; row += data.stride) {
      for_each_slot(group, warp, [&](auto slot) WG_INLINE {
        slot.write((kStore ? stack : data.first) + row,
                   hn::Load(kU32, (kStore ? data.first : stack) + row + slot.place()));
      });
    }
  }
}

// 32 bytes, in two runs of four registers.
template <bool kStore>
void transfer_double_quad(const Op& op, Group& group) {
  group.for_each_lane([&](unsigned /*warp*/, size_t place) {
    const Request request{Space::kGlobal, kStore ? AccessKind::kStore : AccessKind::kLoad, 2 * sizeof(Quad)};
    u8* memory = locate(group, request, group.address(op.address[0], place), place).data;
    for (size_t half = 0; half < 2; ++half) {
      Data<Quad, kStore>{group.row(op.out[half]), group.stride()}.move_one(memory + half * sizeof(Quad), place);
    }
    group.work.global_bytes += request.bytes;
  });
}

// A load of 32 bytes may name the words that it wants. Those of each half go to neighbouring registers.
void load_chosen_words(const Op& op, Group& group) {
  group.for_each_lane([&](unsigned /*warp*/, size_t place) {
    const Request request{Space::kGlobal, AccessKind::kLoad, 2 * sizeof(Quad)};
    const u8* memory = locate(group, request, group.address(op.address[0], place), place).data;
    std::array<Row, 2> next = op.out;
    for (const unsigned word : SetBits(op.mode<u32>()))
      group.row(next[word / 4]++)[place] = load<u32>(memory + word * sizeof(u32));
    group.work.global_bytes += request.bytes;
  });
}

void decode_load_of_chosen_words(Decoder& decoder) {
  const u32 wanted = static_cast<u8>(decoder.instruction().operands.back().value);
  decoder.out(count_bits(wanted >> 4));
  decoder.out(count_bits(wanted & 0xf));
  decoder.address(true, {Space::kGlobal, AccessKind::kLoad, 2 * sizeof(Quad)});
  decoder.number();
  std::swap(decoder.op().out[0], decoder.op().out[1]);
  decoder.run(load_chosen_words, wanted);
}

template <class T, bool kStore>
Handler handler_for(Space space) {
  return space == Space::kLocal    ? transfer_local<T, kStore>
         : space == Space::kShared ? transfer<SharedSpace, T, kStore>
                                   : transfer<GlobalSpace, T, kStore>;
}

template <bool kStore>
Handler handler_for(Space space, ElementSize size) {
  if constexpr (!kStore) {
    if (size.is_signed) return size.bytes == 1 ? handler_for<i8, false>(space) : handler_for<i16, false>(space);
  }
  switch (size.bytes) {
    case 1: return handler_for<u8, kStore>(space);
    case 2: return handler_for<u16, kStore>(space);
    case 4: return handler_for<u32, kStore>(space);
    case 8: return handler_for<u64, kStore>(space);
    default: return handler_for<Quad, kStore>(space);
  }
}

// The registers to move are in `out`, for a store too.
template <Space kSpace, bool kStore>
void decode_transfer(Decoder& decoder) {
  constexpr bool kWide = kSpace == Space::kGlobal || kSpace == Space::kGeneric;
  if (kWide) decoder.require("E");
  decode_memory_hints(decoder);
  decoder.hints({"U"});  // A promise that the lanes share addresses.
  const bool double_quad = kSpace == Space::kGlobal && decoder.flag("256");
  if (double_quad && !kStore && decoder.operands_left() == 4) return decode_load_of_chosen_words(decoder);
  const ElementSize size = double_quad ? ElementSize{16} : decode_element_size(decoder);
  const size_t runs = double_quad ? 2 : 1;
  Op& op = decoder.op();
  for (size_t run = 0; !kStore && run < runs; ++run) decoder.out(size.words());
  decoder.address(kWide,
                  {kSpace, kStore ? AccessKind::kStore : AccessKind::kLoad, static_cast<u32>(size.bytes * runs)});
  for (size_t run = 0; kStore && run < runs; ++run) op.out[run] = decoder.in_registers(size.words());
  if (kWide && op.address[0].shift != 0) Decoder::refuse("its row scales only shared addresses");
  if (double_quad && !kStore) std::swap(op.out[0], op.out[1]);  // A load names its upper half first.
  decoder.run(double_quad ? transfer_double_quad<kStore> : handler_for<kStore>(kSpace, size), kSpace);
}

struct SpaceQuery {
  Space space;
  bool own_block_only;
};

void query_space(const Op& op, Group& group) {
  const auto mode = op.mode<SpaceQuery>();
  for (const unsigned warp : SetBits(group.warps)) {
    u32 truths = 0;
    for (const unsigned lane : SetBits(group.lanes[warp])) {
      const u64 address = group.address(op.address[0], warp * kLanes + lane);
      const bool elsewhere = mode.own_block_only && low_word(address) >> kSharedOffsetBits != group.block.rank;
      truths |= u32{space_of(group, address) == mode.space && !elsewhere} << lane;
    }
    group.set_predicate(op.out_predicate[0], warp, truths);
  }
}

void decode_query_space(Decoder& decoder) {
  decoder.require("E");
  decoder.out_predicate();
  if (decoder.out() != kSinkRow) Decoder::refuse("its row gives only a predicate");
  decoder.address(true, {});
  decoder.effects().accesses.clear();
  decoder.run(query_space, decoder.required<SpaceQuery>({{"G", {Space::kGlobal, false}},
                                                         {"L", {Space::kLocal, false}},
                                                         {"S", {Space::kShared, true}},
                                                         {"D", {Space::kShared, false}}}));
}

}  // namespace

Rows load_store_rows_for_width() {
  return {
      {"LDG", decode_transfer<Space::kGlobal, false>, R"(
         ld.global<|.nc|.cg|.cs|.lu|.cv>.<u8 #r|s8 #r|u16 #r|s16 #r|b32 #r|b64 #l|v4.b32 {#r4}>, [$g+16];
         ld.<relaxed|acquire>.<cta|gpu|sys>.global.b32 #r, [$g];
         ld.global.L1::<evict_first|evict_last|evict_unchanged|no_allocate><|.L2::64B|.L2::128B>.b32 #r, [$g];
         100: ld.global.v8.b32 {#r8}, [$g]; st.global.v8.b32 [$g+32], {$R8};)"},
      {"STG", decode_transfer<Space::kGlobal, true>, R"(
         st.global<|.cg|.cs|.wt>.<b8|b16|b32|b64|v4.b32> [$g+16], <=$r|$r|$r|$l|{$R4}>;
         st.<relaxed|release>.<cta|gpu|sys>.global.b32 [$g], $r;)"},
      {"LDS", decode_transfer<Space::kShared, false>,
       "ld.shared.<u8 #r|s8 #r|u16 #r|s16 #r|b32 #r|b64 #l|v4.b32 {#r4}>, [$m+16];"},
      {"STS", decode_transfer<Space::kShared, true>,
       "st.shared.<b8|b16|b32|b64|v4.b32> [$m+16], <=$r|$r|$r|$l|{$R4}>;"},
      {"LDL", decode_transfer<Space::kLocal, false>,
       "ld.local.<u8 #r|s8 #r|u16 #r|s16 #r|b32 #r|b64 #l|v4.b32 {#r4}>, [$k];"},
      {"STL", decode_transfer<Space::kLocal, true>,
       "st.local.<b8|b16|b32|b64|v4.b32> [$k], <=$r|$r|$r|$l|{$R4}>; ld.local.v4.b32 {#r4}, [$k];"},
      {"LD", decode_transfer<Space::kGeneric, false>,
       "ld.<u8 #r|s8 #r|u16 #r|s16 #r|b32 #r|b64 #l|v4.b32 {#r4}>, [$a];"},
      {"ST", decode_transfer<Space::kGeneric, true>,
       "st.<b8|b16|b32|b64|v4.b32> [$a], <=$r|$r|$r|$l|{$R4}>; ld.v4.b32 {#r4}, [$a];"},
      {"QSPC", decode_query_space, "isspacep.<global|shared|local> #p, $a;"},
  };
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

WG_EXPORT_FAMILY(load_store_rows)
