// Atomic operations. Lanes go in order, each as one atomic operation of the host.
#include "machine/sm/isa/atomic.h"

#include <atomic>
#include <cmath>

#include "machine/sm/isa/addresses.h"
#include "machine/sm/isa/mbarrier.h"
#include "machine/sm/isa/per_lane.h"

namespace wg::sm {
namespace {

using Operator = Update::Operator;

u64 combine_floats(const Update& update, Format format, u64 old, u64 operand) {
  if (update.operation != Operator::kAdd)
    return extreme(format, old, operand, update.operation == Operator::kMin, false);
  if (format == kFp64) {
    if (format.is_nan(operand) || format.is_nan(old)) return format.is_nan(operand) ? operand : old;
    const u64 sum = bits_of(as_double(old) + as_double(operand));
    return format.is_nan(sum) ? 0xfff8'0000'0000'0000 : sum;
  }
  // A double has more than twice the bits of the narrower formats, so rounding twice is rounding once.
  const auto flush = [&](u64 bits) { return update.flushes ? format.flushed(bits) : bits; };
  return flush(narrow(format, widen(format, flush(old)) + widen(format, flush(operand))));
}

[[gnu::noinline, gnu::cold]] u32 add_unusual_floats(u32 old, u32 operand, bool flushes) {
  const auto flush = [&](u32 bits) { return flushes ? low_word(kFp32.flushed(bits)) : bits; };
  const u32 sum = bits_of(as_float(flush(old)) + as_float(flush(operand)));
  return kFp32.is_nan(sum) ? low_word(kFp32.nan()) : flush(sum);
}

// A subnormal term cannot move a sum of at least 2^-100, so there is then nothing to flush.
[[gnu::always_inline]] inline float add_floats(float old, float operand, bool flushes) {
  const float plain = old + operand;
  if (std::fabs(plain) >= 0x1p-100F) [[likely]]
    return plain;
  return as_float(add_unusual_floats(bits_of(old), bits_of(operand), flushes));
}

template <class T>
T combine(const Update& update, T old, T operand, T expected) {
  if (update.format) {
    const unsigned width = update.format->width();
    T result = 0;
    for (unsigned shift = 0; shift < 8 * sizeof(T); shift += width) {
      const auto element = [&](T word) { return static_cast<u64>(word >> shift) & low_mask(width); };
      result |= static_cast<T>(static_cast<T>(combine_floats(update, *update.format, element(old), element(operand)))
                               << shift);
    }
    return result;
  }
  const auto bias = static_cast<T>(update.is_signed ? T{1} << (8 * sizeof(T) - 1) : 0);
  switch (update.operation) {
    case Operator::kAdd: return static_cast<T>(old + operand);
    case Operator::kMin: return (old ^ bias) < (operand ^ bias) ? old : operand;
    case Operator::kMax: return (old ^ bias) > (operand ^ bias) ? old : operand;
    case Operator::kIncrement: return static_cast<T>(old >= operand ? 0 : old + 1);
    case Operator::kDecrement: return static_cast<T>(old == 0 || old > operand ? operand : old - 1);
    case Operator::kAnd: return old & operand;
    case Operator::kOr: return old | operand;
    case Operator::kXor: return old ^ operand;
    case Operator::kExchange: return operand;
    default: return old == expected ? operand : old;
  }
}

template <class T>
T apply_plainly(const Update& update, u8* memory, u128 operand, u128 expected) {
  const T old = load<T>(memory);
  store(memory, combine(update, old, static_cast<T>(operand), static_cast<T>(expected)));
  return old;
}

template <class T>
T apply_as(const Update& update, u8* memory, u128 operand, u128 expected, bool contended) {
  if (!contended) return apply_plainly<T>(update, memory, operand, expected);
  const std::atomic_ref<T> cell(*reinterpret_cast<T*>(memory));
  if (update.operation == Operator::kAdd && !update.format) return cell.fetch_add(static_cast<T>(operand));
  for (T old = cell.load();;) {
    const T result = combine(update, old, static_cast<T>(operand), static_cast<T>(expected));
    if (result == old || cell.compare_exchange_weak(old, result)) return old;
  }
}

// With the processor's own instruction, as a lock would not keep another process out.
u128 apply_widest(const Update& update, u8* memory, u128 operand, u128 expected) {
  auto* const cell = reinterpret_cast<u128*>(memory);
  for (u128 old = expected;;) {
    const u128 found = __sync_val_compare_and_swap(cell, old, combine(update, old, operand, expected));
    if (found == old) return old;
    old = found;
  }
}

struct Atomic {
  Update update;
  Space space = Space::kGlobal;
  bool reports_success = false;  // CAST gives whether it stored, not the old value.
  bool reaches_system = false;   // The host may update the same memory.
  Row operand = kZeroRow, expected = kZeroRow;
};

void atomic(const Op& op, Group& group) {
  const auto mode = op.mode<Atomic>();
  const LaneAccess access{mode.space, AccessKind::kAtomic, mode.update.bytes};
  const unsigned words = (mode.update.bytes + 3U) / 4;
  // A generic form with a predicate leaves to software what the memory cannot do, and says so in the predicate.
  const bool may_decline =
      mode.space == Space::kGeneric && op.out_predicate[0] != kSinkPredicate && !mode.reports_success;
  const bool shared_memory_can =
      mode.update.operation == Operator::kCompareAndSwap || mode.update.operation == Operator::kExchange;
  for (const unsigned warp : SetBits(group.warps)) {
    u32 truths = 0;
    for (const unsigned lane : SetBits(group.lanes[warp])) {
      const size_t place = warp * kLanes + lane;
      const auto read = [&](Row first) {
        u128 value = 0;
        for (unsigned i = 0; i < words; ++i) value |= u128{group.read(static_cast<Row>(first + i))[place]} << (32 * i);
        return value;
      };
      const u64 address = group.address(op.address[0], place);
      const Space space = mode.space == Space::kGeneric ? space_of(group, address) : mode.space;
      const bool is_own_shared = space == Space::kShared && low_word(address) >> kSharedOffsetBits == group.block.rank;
      if (may_decline && (space == Space::kLocal || (is_own_shared && !shared_memory_can))) continue;
      if (space == Space::kLocal) {
        throw Fault(Fault::Kind::kInvalidAddressSpace, "it uses an atomic on local memory", place);
      }
      const u128 expected = read(mode.expected);
      const u128 old = apply(mode.update, locate(group, access, address, place).data, read(mode.operand), expected,
                             space == Space::kGlobal);
      const u128 result = mode.reports_success ? u128{old == expected} : old;
      truths |= u32{!mode.reports_success || old == expected} << lane;
      for (unsigned i = 0; i < words; ++i) {
        group.row(static_cast<Row>(op.out[0] + i))[place] = static_cast<u32>(result >> (32 * i));
      }
    }
    group.set_predicate(op.out_predicate[0], warp, truths);
    if (mode.space != Space::kShared) group.work.global_bytes += u64{kLanes} * mode.update.bytes;
  }
}

// Lanes that update one word take their turns at a copy of it, so other host threads have one chance to interfere.
template <class Combine>
void update_together(u8* memory, u32 lanes, u32* olds, Combine combined) {
  const std::atomic_ref<u32> cell(*reinterpret_cast<u32*>(memory));
  std::array<u32, kLanes> seen;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (u32 old = cell.load();;) {
    u32 value = old;
    for (const unsigned lane : SetBits(lanes)) value = combined(seen[lane] = value, lane);
    if (value == old || cell.compare_exchange_weak(old, value)) break;
  }
  for (const unsigned lane : SetBits(lanes)) olds[lane] = seen[lane];
}

enum class WordUpdate : u8 { kCount, kAdd, kAddFloats, kAny };

template <WordUpdate kKind>
[[gnu::always_inline]] inline u32 combine_words(const Update& update, u32 old, u32 operand, u32 expected) {
  if constexpr (kKind == WordUpdate::kCount) return old + 1;
  if constexpr (kKind == WordUpdate::kAdd) return old + operand;
  if constexpr (kKind == WordUpdate::kAddFloats)
    return bits_of(add_floats(as_float(old), as_float(operand), update.flushes));
  return combine(update, old, operand, expected);
}

// Whole warps that want no old values, in memory that no other host thread updates.
template <WordUpdate kKind>
void reduce_alone(const Update& update, u32 warps, const Windows& windows, const u32* operands) {
  const u32* offsets = windows.of_all().offsets;
  for (const unsigned warp : SetBits(warps)) {
    const u64 origin = windows.of_all().origin + windows.offset_of(warp);
#pragma GCC unroll 16
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const size_t place = size_t{warp} * kLanes + lane;
      u8* memory = pointer_to<u8>(origin + offsets[place]);
      if constexpr (kKind == WordUpdate::kAddFloats) {
        store(memory, add_floats(load<float>(memory), load<float>(&operands[place]), update.flushes));
      } else {
        store(memory, combine_words<kKind>(update, load<u32>(memory), operands[place], 0));
      }
    }
  }
}

// For one word, in global or shared memory.
template <WordUpdate kKind>
void atomic_on_words(const Op& op, Group& group) {
  const auto mode = op.mode<Atomic>();
  const LaneAccess access{mode.space, AccessKind::kAtomic, 4};
  const bool is_alone = group.launch.is_alone && !group.launch.memory->is_shared();
  const bool contended = mode.space != Space::kShared && (mode.reaches_system || !is_alone);
  const Windows windows(group, access, op.address[0]);
  const u32 *all_operands = group.read(mode.operand), *all_expected = group.read(mode.expected);
  u32* all_olds = group.row(op.out[0]);
  const Window& of_all = windows.of_all();
  const bool reduces_alone = !contended && group.may_define() && op.out[0] == kSinkRow && mode.expected == kZeroRow &&
                             of_all.origin != 0 && of_all.shift == 0;
  if (reduces_alone) reduce_alone<kKind>(mode.update, group.warps, windows, all_operands);
  for (const unsigned warp : SetBits(reduces_alone ? 0 : group.warps)) {
    const size_t first = size_t{warp} * kLanes;
    const u32 lanes = group.lanes[warp], *operands = all_operands + first, *expected = all_expected + first;
    u32* olds = all_olds + first;
    const auto combined = [=](u32 old, unsigned lane) {
      return combine_words<kKind>(mode.update, old, operands[lane], expected[lane]);
    };
    const Window window = windows.of(warp);
    if (window.origin == 0) {
      for (const unsigned lane : SetBits(lanes)) {
        update_together(locate(group, access, group.address(op.address[0], first + lane), first + lane).data,
                        1U << lane, olds, combined);
      }
    } else if (!contended) {
      for (const unsigned lane : SetBits(lanes)) {
        u8* memory = window.at(first + lane);
        const u32 old = load<u32>(memory);
        store(memory, combined(old, lane));
        olds[lane] = old;
      }
    } else {
      for (u32 rest = lanes; rest != 0;) {
        u8* memory = window.at(first + lowest_bit(rest));
        const u32 before = rest;
        while (rest != 0 && window.at(first + lowest_bit(rest)) == memory) rest &= rest - 1;
        update_together(memory, before ^ rest, olds, combined);
      }
    }
  }
  for (const unsigned warp : SetBits(op.out_predicate[0] != kSinkPredicate ? group.warps : 0))
    group.set_predicate(op.out_predicate[0], warp, kAllLanes);
  if (mode.space != Space::kShared) group.work.global_bytes += u64{count_bits(group.warps)} * kLanes * 4;
}

Handler handler_for(const Atomic& mode) {
  if (mode.update.bytes != 4 || mode.space == Space::kGeneric || mode.reports_success) return atomic;
  if (mode.update.operation != Operator::kAdd) return atomic_on_words<WordUpdate::kAny>;
  return !mode.update.format           ? atomic_on_words<WordUpdate::kAdd>
         : mode.update.format == kFp32 ? atomic_on_words<WordUpdate::kAddFloats>
                                       : atomic_on_words<WordUpdate::kAny>;
}

template <Space kSpace, bool kReturns>
void decode_atomic(Decoder& decoder) {
  if (kSpace == Space::kShared && decoder.flag("ARRIVE")) return decode_ampere_arrive(decoder);
  if (kSpace != Space::kShared) decoder.require("E");
  decode_ordering(decoder);
  MemoryUse& memory = decoder.effects().memory;
  memory.gives_old_value = kReturns;
  const bool reaches_system = memory.scope == hooks::Scope::kSystem;
  decoder.hints({"SPIN"});  // Lets the card fail a lane early, for the loop around it to retry.
  const bool counts = kSpace == Space::kShared && decoder.flag("POPC");
  Atomic mode{.update = {}, .space = kSpace, .reaches_system = reaches_system};
  mode.reports_success = std::ranges::count(decoder.instruction().modifiers, "CAST") != 0;
  mode.update = decode_update(decoder);
  if (counts) memory.update = MemoryUse::Update::kCountLanes;
  const unsigned words = (mode.update.bytes + 3U) / 4;
  decoder.out_predicates_if_present();
  if (kReturns && !decoder.next_is(Decoder::Kind::kAddress)) decoder.out(words);
  decoder.address(kSpace != Space::kShared, {kSpace, AccessKind::kAtomic, mode.update.bytes});
  if (counts && mode.update.operation == Operator::kIncrement && mode.update.bytes == 4)
    return decoder.run(atomic_on_words<WordUpdate::kCount>, mode);
  if (counts) Decoder::refuse("its row counts lanes only with .INC.32");
  if (mode.update.operation == Operator::kCompareAndSwap) mode.expected = decoder.in_registers(words);
  mode.operand = decoder.in_registers(words);
  decoder.run(handler_for(mode), mode);
}

// A reducing load is only for the address of a multicast object, and the card faults at any other. Making such an
// object stops the run, so a kernel never has one.
void load_multicast(const Op& op, Group& group) {
  const unsigned warp = lowest_bit(group.warps);
  const size_t place = warp * kLanes + lowest_bit(group.lanes[warp]);
  const u64 address = group.address(op.address[0], place);
  throw Fault(Fault::Kind::kIllegalAddress,
              text("it uses multimem.ld_reduce on {:#x}, which belongs to no multicast object", address), place);
}

void decode_load_multicast(Decoder& decoder) {
  decoder.require("E");
  decode_ordering(decoder);
  decoder.hints({"ADD", "F32ADD", "HPADD", "MIN", "MAX", "AND", "OR", "XOR", "RN", "32", "64"});
  for (const std::string_view type : {"S32", "S64", "F16", "BF16", "F32", "F64", "E4M3", "E5M2"})
    decoder.flag_starting(type);
  decoder.out();
  decoder.address(true, {});
  decoder.effects().accesses.clear();
  decoder.run(load_multicast);
}

}  // namespace

Operator decode_operation(Decoder& decoder) {
  using enum Update::Operator;
  const Operator operation = decoder.required<Operator>({{"ADD", kAdd},
                                                         {"MIN", kMin},
                                                         {"MAX", kMax},
                                                         {"INC", kIncrement},
                                                         {"DEC", kDecrement},
                                                         {"AND", kAnd},
                                                         {"OR", kOr},
                                                         {"XOR", kXor},
                                                         {"EXCH", kExchange},
                                                         {"CAS", kCompareAndSwap},
                                                         {"CAST", kCompareAndSwap}});
  MemoryUse::Update& declared = decoder.effects().memory.update;
  declared = MemoryUse::Update::kArithmetic;
  if (operation == kExchange) declared = MemoryUse::Update::kExchange;
  if (operation == kCompareAndSwap) declared = MemoryUse::Update::kCompareAndSwap;
  return operation;
}

Update decode_update(Decoder& decoder) {
  const auto integer = [](u8 bytes, bool is_signed) { return Update{.bytes = bytes, .is_signed = is_signed}; };
  const auto floats = [](u8 bytes, Format format) { return Update{.bytes = bytes, .format = format}; };
  Update update = decoder
                      .choice<Update>({{"32", integer(4, false)},
                                       {"S32", integer(4, true)},
                                       {"64", integer(8, false)},
                                       {"U64", integer(8, false)},
                                       {"S64", integer(8, true)},
                                       {"128", integer(16, false)},
                                       {"F64", floats(8, kFp64)},
                                       {"F32", floats(4, kFp32)},
                                       {"F32x2", floats(8, kFp32)},
                                       {"F32x4", floats(16, kFp32)},
                                       {"F16", floats(2, kFp16)},
                                       {"F16x2", floats(4, kFp16)},
                                       {"F16x4", floats(8, kFp16)},
                                       {"F16x8", floats(16, kFp16)},
                                       {"BF16", floats(2, kBf16)},
                                       {"BF16x2", floats(4, kBf16)},
                                       {"BF16x4", floats(8, kBf16)},
                                       {"BF16x8", floats(16, kBf16)}})
                      .value_or(Update{});
  update.operation = decode_operation(decoder);
  if (update.format) decoder.effects().memory.number = number_of(*update.format);
  update.flushes = decoder.flag("FTZ");
  decoder.flag("RN");
  if (update.format && update.operation > Operator::kMax) Decoder::refuse("its row has no such operation on floats");
  return update;
}

u128 apply(const Update& update, u8* memory, u128 operand, u128 expected, bool contended) {
  if (update.bytes == 4) return apply_as<u32>(update, memory, operand, expected, contended);
  if (update.bytes == 8) return apply_as<u64>(update, memory, operand, expected, contended);
  if (update.bytes == 2) return apply_as<u16>(update, memory, operand, expected, contended);
  if (update.format) {  // A vector is atomic only element by element.
    const u64 low = apply_as<u64>(update, memory, operand, 0, contended);
    return (u128{apply_as<u64>(update, memory + 8, operand >> 64, 0, contended)} << 64) | low;
  }
  return apply_widest(update, memory, operand, expected);
}

Rows atomic_rows() {
  return {
      {"ATOMG", decode_atomic<Space::kGlobal, true>, means::strong_access(Pipe::kGlobalQueue, MemoryUse::Kind::kDirect),
       R"(
         atom.global.<add.u32|min.s32|min.u32|max.s32|max.u32|inc.u32|dec.u32|and.b32|or.b32|xor.b32|exch.b32> #r, [$g], $r;
         atom.global.<add.u64|min.s64|min.u64|max.s64|max.u64|and.b64|or.b64|xor.b64|exch.b64> #l, [$g], $l;
         atom.global.add.<f32 #f|f64 #d|noftz.f16 #h|noftz.f16x2 #x>, [$g], $<=F|D|H|X>;
         90: atom.global.add.noftz.<bf16 #b|bf16x2 #y>, [$g], $<=B|Y>;
         ld.global.b32 %t0, [$g]; selp.b32 %t0, %t0, 0, $p; atom<|.cta|.sys>.global.cas.b32 #r, [$g], %t0, $r;
         ld.global.b64 %u0, [$g]; selp.b64 %u0, %u0, 0, $p; atom.global.cas.b64 #l, [$g], %u0, $l;
         90: atom.global.add.<v2.f32 {#f2}|v4.f32 {#f4}>, [$g], {$F<=2|4>};
         90: atom.global.<add|min|max>.noftz.<v2.f16x2 {#x2}|v4.bf16x2 {#y4}>, [$g], {$<=X2|Y4>};
         90: { .reg .b128 a, b; mov.b128 a, {$L, $L}; atom.global.<exch.b128 b, [$g]|cas.b128 b, [$g], a>, a; mov.b128 {#l, #l}, b; })"},
      {"ATOMS", decode_atomic<Space::kShared, true>, means::strong_access(Pipe::kSharedQueue, MemoryUse::Kind::kDirect),
       R"(
         atom.shared.<add.u32|min.s32|min.u32|max.s32|max.u32|inc.u32|dec.u32|and.b32|or.b32|xor.b32|exch.b32> #r, [$m], $r;
         atom.shared.<add.u64|min.s64|max.u64|xor.b64|exch.b64> #l, [$m], $l;
         atom.shared.add.<f32 #f|f64 #d|noftz.f16x2 #x>, [$m], $<=F|D|X>;
         ld.shared.b32 %t0, [$m]; selp.b32 %t0, %t0, 0, $p; atom.shared.cas.b32 #r, [$m], %t0, $r;
         red.shared.add.u32 [$m], 1;
         red.shared.<add.u32|min.s32|max.u32|or.b32|xor.b32|add.u64> [$M], $<=r|r|r|r|r|l>;
         red.shared.<add.u32 [$M], 1|inc.u32 [$M], 9>;
         atom.shared.add.noftz.f16 #h, [$m+2], $H;
         90: atom.shared.add.noftz.bf16x2 #y, [$m], $Y;
         ld.<shared|global>.b16 %v0, [$<=m|g>+2]; selp.b16 %v0, %v0, 0, $p; atom.<=shared|global>.cas.b16 #w, [$<=m|g>+2], %v0, $w;)"},
      {"ATOM", decode_atomic<Space::kGeneric, true>, means::strong_access(Pipe::kGlobalQueue, MemoryUse::Kind::kDirect),
       R"(
         atom.<add.u32|min.s32|inc.u32|or.b32|exch.b32> #r, [$e], $r;
         atom.<add.u64|max.s64|and.b64|exch.b64> #l, [$e], $l;
         atom.add.<f32 #f|f64 #d|noftz.f16x2 #x>, [$e], $<=F|D|X>;
         ld.b64 %u0, [$e]; selp.b64 %u0, %u0, 0, $p; atom.cas.b64 #l, [$e], %u0, $l;)"},
      {"REDG", decode_atomic<Space::kGlobal, false>, means::strong_access(Pipe::kGlobalQueue, MemoryUse::Kind::kDirect),
       R"(
         red.global.<add.u32|min.s32|max.u32|inc.u32|dec.u32|and.b32|or.b32|xor.b32> [$g], $r;
         red.global.<add.u64|min.s64|max.u64|xor.b64|add.f32|add.f64|add.noftz.f16x2> [$g], $<=l|l|l|l|F|D|X>;
         red.global.<add.u32|min.s32|max.u32|or.b32|xor.b32|add.u64> [$G], $<=r|r|r|r|r|l>;
         90: red.global.add.<v4.f32|noftz.v8.f16|noftz.v2.bf16> [$g], {$<=F4|H8|B2>};)"},
      {"LDGMC", decode_load_multicast, means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kDirect)},
      {"RED", decode_atomic<Space::kGlobal, false>, means::strong_access(Pipe::kGlobalQueue, MemoryUse::Kind::kDirect),
       "red.<add.u32|max.s64|add.f32> [$e], $<=r|l|F>;"},
  };
}

}  // namespace wg::sm
