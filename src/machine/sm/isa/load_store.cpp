// Loads and stores. One check covers a group's addresses, and lanes that are contiguous or equal move as a vector.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/load_store.cpp"
#include <hwy/foreach_target.h>

#include "machine/sm/isa/addresses.h"
#include "machine/sm/isa/elements-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

template <class T, bool kStore>
HWY_INLINE LaneAccess request_of(const Op& op) {
  return {op.mode<Space>(), kStore ? AccessKind::kStore : AccessKind::kLoad, sizeof(T)};
}

// A load may overwrite its own address, whose words must be written out before that.
template <class T, bool kStore>
HWY_INLINE Elements<T, kStore> elements_after_addresses(const Op& op, const Group& group) {
  const auto is_loaded = [&](Row row) { return !kStore && u32{row} - op.out[0] < kWords<T>; };
  if (is_loaded(op.address[0].low)) group.read(op.address[0].low);
  if (is_loaded(op.address[0].high)) group.read(op.address[0].high);
  return {group, op.out[0]};
}

// Whatever the checks of whole warps turn down: far-flung addresses, local and host memory, fresh pages and faults.
template <class T, bool kStore>
HWY_NOINLINE void move_slowly(const Op& op, const Group& group, const Elements<T, kStore>& elements, unsigned warp) {
  const LaneAccess access = request_of<T, kStore>(op);
  for (const unsigned lane : SetBits(group.lanes[warp])) {
    const size_t place = warp * kLanes + lane;
    const u64 address = group.address(op.address[0], place);
    const bool is_plain = access.space != Space::kLocal && address % sizeof(T) == 0;
    Location at{is_plain ? find_range(group, access, address, sizeof(T)) : nullptr, 4};
    if (at.data == nullptr) at = locate(group, access, address, place);
    if (sizeof(T) <= 4 || at.word_step == 4) {
      elements.move_one(at.data, place);
      continue;
    }
    for (unsigned i = 0; i < kWords<T>; ++i) {
      if constexpr (kStore) store(at.data + i * at.word_step, elements.row(i)[place]);
      if constexpr (!kStore) elements.row(i)[place] = load<u32>(at.data + i * at.word_step);
    }
  }
}

// Addresses with no formula may still be regular.
template <class T, bool kStore>
HWY_INLINE void move_in_window(const Group& group, const Elements<T, kStore>& elements, unsigned warp,
                               const Window& window, bool is_shared) {
  const size_t first = size_t{warp} * kLanes;
  u32 rest = group.lanes[warp];
  const bool is_lone = std::has_single_bit(rest);
  for (size_t lane = 0; lane < kLanes && !is_lone; lane += kWidth) {
    const Slot<true> slot{first, lane, kAllLanes};
    const u32 own = low_word(low_mask(kWidth)) << lane;
    const bool is_whole = (rest & own) == own;
    if (!is_whole && (!is_shared || sizeof(T) != 4 || (rest & own) == 0)) continue;
    const Vector distances = (slot.read(window.offsets) - splat(window.offsets[slot.place()])) << splat(window.shift);
    const bool is_contiguous = hn::AllTrue(kU32, distances == lane_numbers<sizeof(T)>());
    if (is_contiguous && is_whole) {
      elements.move_contiguous(window.at(slot.place()), slot);
    } else if (is_contiguous) {
      // An idle lane's offset may have wrapped.
      const unsigned executing = lowest_bit(rest & own);
      elements.move_contiguous_shared(window.at(first + executing) - (executing - lane) * sizeof(T),
                                      Slot<false>{first, lane, rest});
    } else if (!kStore && is_whole && hn::AllTrue(kU32, distances == splat(0))) {
      if constexpr (!kStore) elements.broadcast(window.at(slot.place()), slot);
    } else {
      break;
    }
    rest &= ~own;
  }

  if constexpr (!kStore && sizeof(T) == 4) {
    if (window.is_wide && rest == kAllLanes) return elements.gather(warp, window.at(first), window.offsets);
  }
  if (window.shift != 0)
    return elements.move_each(warp, rest, [&](size_t lane) WG_INLINE { return window.at(first + lane); });
  const u32* offsets = window.offsets + first;
  elements.move_each(warp, rest, [&](size_t lane) WG_INLINE { return pointer_to<u8>(window.origin + offsets[lane]); });
}

template <class T, bool kStore>
HWY_NOINLINE void transfer_anywhere(const Op& op, Group& group) {
  const Windows windows(group, request_of<T, kStore>(op), op.address[0]);
  const auto elements = elements_after_addresses<T, kStore>(op, group);
  const Space space = op.mode<Space>();
  // Stores keep the order of their warps, in case two meet.
  const bool is_packed = !kStore && !op.is_guarded() && group.whole_warps != group.warps &&
                         windows.of_all().origin != 0 && space != Space::kShared;
  if (is_packed) {
    const Window window = windows.of_all();
#pragma GCC unroll 4
    for (const u16 place : group.partial_places())
      elements.move_one(pointer_to<u8>(window.origin + window.offsets[place]), place);
  }
  for (const unsigned warp : SetBits(is_packed ? group.whole_warps : group.warps)) {
    const Window window = windows.of(warp);
    window.origin != 0 ? move_in_window(group, elements, warp, window, space == Space::kShared)
                       : move_slowly(op, group, Elements(elements), warp);
  }
}

template <class T, bool kStore>
HWY_NOINLINE void transfer_strided(const Op& op, const Group& group, u64 first, u32 x, u32 y, u32 z) {
  const Affine steps{0, x, y, z};
  const Plane plane = group.plane;
  const Elements<T, kStore> elements(group, op.out[0]);
  const WarpVectors parts = lane_parts(plane, steps);
  alignas(64) std::array<u32, kLanes> offsets;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for_each_slot_of<true>(0, kAllLanes, [&](auto slot) WG_INLINE { slot.write(offsets.data(), parts[slot]); });
  for (const unsigned warp : SetBits(group.warps)) {
    u8* origin = pointer_to<u8>(first + plane.above_base(steps, size_t{warp} * kLanes));
    elements.move_each(warp, group.lanes[warp], [&](size_t lane) WG_INLINE { return origin + offsets[lane]; });
  }
}

// An instruction tends to step through memory evenly, from one block or one turn of a loop to the next. Returns how far
// on it will be two short steps or one long one later, or a guess where it has not kept its step.
HWY_INLINE u64 distance_ahead(const Op& op, const Group& group, u64 origin, Affine steps) {
  constexpr u64 kGuess = 2 * kKiB, kLongStep = 4 * kKiB;
  Stride& seen = group.block.strides[op.pc % group.block.strides.size()];
  const u64 step = origin - std::exchange(seen.origin, origin);
  const u64 step_before = std::exchange(seen.step, step);
  if (step_before != step) return kGuess;
  // The lines of a tile end before the guess does.
  if (step < kGuess / 2) return group.plane.reach(steps) > kLongStep ? std::max<u64>(2 * step, 256) : kGuess;
  if (step < kLongStep) return 2 * step;
  // A gang's whole step would push its registers out of the host's cache. Its later blocks are near enough.
  return group.launch.gang != 1 && step <= 2 * group.plane.reach(steps) ? std::max<u64>(steps.z, kLongStep) : step;
}

template <class T, bool kStore>
void transfer(const Op& op, Group& group) {
  const LaneAccess access = request_of<T, kStore>(op);
  const bool is_global = access.space != Space::kShared;
  if (is_global) group.work.global_bytes += u64{count_bits(group.warps)} * kLanes * sizeof(T);
  const Lattice lattice = find_lattice(group, access, op.address[0]);
  if (lattice.origin == 0) return transfer_anywhere<T, kStore>(op, group);
  const Affine steps = lattice.steps;
  if (!kStore && steps.is_uniform()) {
    const auto words = load_words<T>(pointer_to<u8>(lattice.origin));
    for (unsigned i = 0; i < kWords<T>; ++i) assign_uniform(group, static_cast<Row>(op.out[0] + i), words[i]);
    return;
  }
  const Plane plane = group.plane;
  if (!plane.has_one_step(steps, kWidth) || (steps.x != sizeof(T) && (kStore || steps.x != 0)))
    return transfer_strided<T, kStore>(op, group, lattice.origin, steps.x, steps.y, steps.z);

  const Elements<T, kStore> elements(group, op.out[0]);
  std::array<u64, kLanes / kWidth> origins{};
#pragma GCC unroll 8
  for (size_t i = 0; i < origins.size(); ++i) origins[i] = lattice.origin + plane.above_base(steps, i * kWidth);
  const auto for_each_run = [&](auto move_run) WG_INLINE {
    for_each_slot(group, [&](auto slot) WG_INLINE {
      move_run(pointer_to<u8>(origins[slot.lane / kWidth] + plane.above_base(steps, slot.warp_place)), slot);
    });
  };
  if constexpr (!kStore) {
    if (sizeof(T) > 4 && steps.x == 0 && !is_global)
      return for_each_run([&](u8* memory, auto slot) WG_INLINE { elements.broadcast_shared(memory, slot); });
    if (steps.x == 0) return for_each_run([&](u8* memory, auto slot) WG_INLINE { elements.broadcast(memory, slot); });
  }
  if (!is_global)
    return for_each_run([&](u8* memory, auto slot) WG_INLINE { elements.move_contiguous_shared(memory, slot); });
  const u64 ahead = distance_ahead(op, group, lattice.origin, steps);
  for_each_run([&](u8* memory, auto slot) WG_INLINE {
    elements.move_contiguous(memory, slot);
    if (slot.lane * sizeof(T) % 64 != 0) return;
    for (size_t line = 0; line < kWidth * sizeof(T); line += 64)
      __builtin_prefetch(pointer_to(address_of(memory) + ahead + line));
  });
}

// Spills and fills use one address in every lane, which makes each word a row.
template <class T, bool kStore>
void transfer_local(const Op& op, Group& group) {
  const Address& parts = op.address[0];
  const bool is_uniform = group.is_uniform(parts.low) && group.is_uniform(parts.uniform_low);
  const u32 uniform_address = group.formula(parts.low).value.base + group.formula(parts.uniform_low).value.base +
                              static_cast<u32>(parts.offset);
  const auto elements = elements_after_addresses<T, kStore>(op, group);
  u32* stack = nullptr;
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t first = warp * kLanes + lowest_bit(group.lanes[warp]);
    const auto is_same = [&](auto slot) WG_INLINE {
      return slot.read(group.read(parts.low)) == splat(group.read(parts.low)[first]);
    };
    if (sizeof(T) < 4 || parts.shift != 0 || (!is_uniform && (group.lanes[warp] & ~lanes_where(warp, is_same)) != 0)) {
      move_slowly(op, group, Elements(elements), warp);
      continue;
    }
    if (stack == nullptr || !is_uniform) {
      const u64 address = is_uniform ? uniform_address : group.address(parts, first);
      stack = reinterpret_cast<u32*>(locate(group, request_of<T, kStore>(op), address, first).data) - first;
    }
    for (unsigned i = 0; i < kWords<T>; ++i) {
      u32* saved = stack + i * group.block.stride();
      for_each_slot(group, warp, [&](auto slot) WG_INLINE {
        if constexpr (kStore) slot.write(saved, slot.read(elements.row(i)));
        if constexpr (!kStore) slot.write(elements.row(i), slot.read(saved));
      });
    }
  }
}

// 32 bytes, in two runs of four registers.
template <bool kStore>
void transfer_double_quad(const Op& op, Group& group) {
  group.read(op.address[0].low);
  group.read(op.address[0].high);
  const std::array<Elements<Quad, kStore>, 2> halves{{{group, op.out[0]}, {group, op.out[1]}}};
  group.for_each_lane([&](unsigned /*warp*/, size_t place) {
    const LaneAccess access{Space::kGlobal, kStore ? AccessKind::kStore : AccessKind::kLoad, 2 * sizeof(Quad)};
    u8* memory = locate(group, access, group.address(op.address[0], place), place).data;
    for (size_t half = 0; half < 2; ++half) halves[half].move_one(memory + half * sizeof(Quad), place);
    group.work.global_bytes += access.bytes;
  });
}

// A load of 32 bytes may name the words that it wants. Those of each half go to neighbouring registers.
void load_chosen_words(const Op& op, Group& group) {
  group.for_each_lane([&](unsigned /*warp*/, size_t place) {
    const LaneAccess access{Space::kGlobal, AccessKind::kLoad, 2 * sizeof(Quad)};
    const u8* memory = locate(group, access, group.address(op.address[0], place), place).data;
    std::array<Row, 2> next = op.out;
    for (const unsigned word : SetBits(op.mode<u32>()))
      group.row(next[word / 4]++)[place] = load<u32>(memory + word * sizeof(u32));
    group.work.global_bytes += access.bytes;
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

// The other words may be another thread's, so the watchers are told of each word and not of the 32 bytes.
void store_chosen_words(const Op& op, Group& group) {
  group.for_each_lane([&](unsigned /*warp*/, size_t place) {
    const u64 address = group.address(op.address[0], place);
    if (address % (2 * sizeof(Quad)) != 0)  // This words the fault.
      locate(group, {Space::kGlobal, AccessKind::kStore, 2 * sizeof(Quad)}, address, place);
    std::array<Row, 2> next = op.out;
    for (const unsigned word : SetBits(op.mode<u32>())) {
      constexpr LaneAccess kWord{Space::kGlobal, AccessKind::kStore, sizeof(u32)};
      store(locate_indirect(group, kWord, address + word * sizeof(u32), place), group.read(next[word / 4]++)[place]);
      group.work.global_bytes += kWord.bytes;
    }
  });
}

void decode_store_of_chosen_words(Decoder& decoder) {
  const u32 wanted = static_cast<u8>(decoder.instruction().operands.back().value);
  decoder.address(true, {});
  decoder.effects().accesses.clear();
  decoder.effects().memory.kind = MemoryUse::Kind::kBulkFill;
  decoder.op().out = {decoder.in_registers(count_bits(wanted & 0xf)), decoder.in_registers(count_bits(wanted >> 4))};
  decoder.number();
  decoder.run(store_chosen_words, wanted);
}

template <class T, bool kStore>
Handler handler_for(Space space) {
  return space == Space::kLocal ? transfer_local<T, kStore> : transfer<T, kStore>;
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
  decode_ordering(decoder);
  decoder.hints({"U"});  // A promise that the lanes share addresses.
  const bool double_quad = kSpace == Space::kGlobal && decoder.flag("256");
  if (double_quad && decoder.operands_left() == 4)
    return kStore ? decode_store_of_chosen_words(decoder) : decode_load_of_chosen_words(decoder);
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
      {"LDG", decode_transfer<Space::kGlobal, false>, means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kDirect), R"(
         ld.global<|.nc|.cg|.cs|.lu|.cv>.<u8 #r|s8 #r|u16 #r|s16 #r|b32 #r|b64 #l|v4.b32 {#r4}>, [$g+16];
         ld.<relaxed|acquire>.<cta|gpu|sys>.global.b32 #r, [$g];
         ld.global.L1::<evict_first|evict_last|evict_unchanged|no_allocate><|.L2::64B|.L2::128B>.b32 #r, [$g];
         100: ld.global.v8.b32 {#r8}, [$g]; st.global.v8.b32 [$g+32], {$R8};)"},
      {"STG", decode_transfer<Space::kGlobal, true>, means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kDirect), R"(
         st.global<|.cg|.cs|.wt>.<b8|b16|b32|b64|v4.b32> [$g+16], <=$r|$r|$r|$l|{$R4}>;
         st.<relaxed|release>.<cta|gpu|sys>.global.b32 [$g], $r;)"},
      {"LDS", decode_transfer<Space::kShared, false>, means::access(Pipe::kSharedQueue, MemoryUse::Kind::kDirect),
       "ld.shared.<u8 #r|s8 #r|u16 #r|s16 #r|b32 #r|b64 #l|v4.b32 {#r4}>, [$m+16];"},
      {"STS", decode_transfer<Space::kShared, true>, means::access(Pipe::kSharedQueue, MemoryUse::Kind::kDirect),
       "st.shared.<b8|b16|b32|b64|v4.b32> [$m+16], <=$r|$r|$r|$l|{$R4}>;"},
      {"LDL", decode_transfer<Space::kLocal, false>, means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kDirect),
       "ld.local.<u8 #r|s8 #r|u16 #r|s16 #r|b32 #r|b64 #l|v4.b32 {#r4}>, [$k];"},
      {"STL", decode_transfer<Space::kLocal, true>, means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kDirect),
       "st.local.<b8|b16|b32|b64|v4.b32> [$k], <=$r|$r|$r|$l|{$R4}>; ld.local.v4.b32 {#r4}, [$k];"},
      {"LD", decode_transfer<Space::kGeneric, false>, means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kDirect),
       "ld.<u8 #r|s8 #r|u16 #r|s16 #r|b32 #r|b64 #l|v4.b32 {#r4}>, [$a];"},
      {"ST", decode_transfer<Space::kGeneric, true>, means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kDirect),
       "st.<b8|b16|b32|b64|v4.b32> [$a], <=$r|$r|$r|$l|{$R4}>; ld.v4.b32 {#r4}, [$a];"},
      {"QSPC", decode_query_space, means::registers(Pipe::kNone), "isspacep.<global|shared|local> #p, $a;"},
  };
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

WG_EXPORT_FAMILY(load_store_rows)
