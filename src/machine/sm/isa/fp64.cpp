// Double-precision arithmetic and comparison. Unlike the narrower formats, it passes a NaN source on.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/fp64.cpp"
#include <hwy/foreach_target.h>

#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

constexpr u64 kDefaultNan = 0xfff8'0000'0000'0000, kQuietBit = u64{1} << 51;

enum class Operator : u8 { kAdd, kMultiply, kFused };

// A NaN keeps its sign through -x and |x|.
struct Operand {
  HWY_INLINE Operand(const Op& op, Group& group, size_t index)
      : low(op, group, 2 * index),
        high(op, group, 2 * index + 1),
        keep(op.mode<Signs>().keep[index]),
        flip(op.mode<Signs>().flip[index]) {}

  struct Signs {
    std::array<bool, 3> keep, flip;
    Rounding rounding;
  };

  template <class S>
  HWY_INLINE Pair bare(const S& slot) const {
    return {low(slot), high(slot)};
  }
  template <class S>
  HWY_INLINE Pair value(const S& slot) const {
    return {low(slot), (high(slot) & splat(keep ? 0xffff'ffff : 0x7fff'ffff)) ^ splat(flip ? 0x8000'0000 : 0)};
  }

  PlainInput low, high;
  bool keep, flip;
};

template <class V>
HWY_INLINE Doubles as_doubles(V bits) {
  return hn::BitCast(kF64, bits);
}

// The first NaN among b, c and a, quieted; the default NaN if the operation itself was invalid.
template <class V>
HWY_NOINLINE Doubles with_card_nans(Doubles result, V a, V b, V c) {
  Doubles nan = as_doubles(hn::Set(kU64, kDefaultNan));
  for (const V source : {a, c, b}) {
    nan = hn::IfThenElse(hn::IsNaN(as_doubles(source)), as_doubles(source | hn::Set(kU64, kQuietBit)), nan);
  }
  return hn::IfThenElse(hn::IsNaN(result), nan, result);
}

template <Operator kOperator, class V>
HWY_INLINE Doubles compute(V a, V b, V c) {
  if constexpr (kOperator == Operator::kAdd) return as_doubles(a) + as_doubles(b);
  if constexpr (kOperator == Operator::kMultiply) return as_doubles(a) * as_doubles(b);
  return fused(as_doubles(a), as_doubles(b), as_doubles(c));
}

template <Operator kOperator>
void arithmetic(const Op& op, Group& group) {
  const Operand a(op, group, 0), b(op, group, 1), c = kOperator == Operator::kFused ? Operand(op, group, 2) : b;
  const HostRounding rounding(op.mode<Operand::Signs>().rounding);
  assign_pair(op, group, [&](auto slot) WG_INLINE {
    const Pair x = a.value(slot), y = b.value(slot), z = c.value(slot);
    Doubles even = compute<kOperator>(x.even(), y.even(), z.even());
    Doubles odd = compute<kOperator>(x.odd(), y.odd(), z.odd());
    if (HWY_UNLIKELY(!hn::AllFalse(kF64, hn::Or(hn::IsNaN(even), hn::IsNaN(odd))))) {
      even = with_card_nans(even, a.bare(slot).even(), b.bare(slot).even(), c.bare(slot).even());
      odd = with_card_nans(odd, a.bare(slot).odd(), b.bare(slot).odd(), c.bare(slot).odd());
    }
    return Pair::from(even, odd);
  });
}

// Interleaving puts the lanes in an order of its own, which only `from_interleaved` needs to know.
HWY_INLINE std::array<Doubles, 2> interleaved(Pair pair) {
  return {as_doubles(hn::InterleaveLower(kU32, pair.low, pair.high)),
          as_doubles(hn::InterleaveUpper(kU32, pair.low, pair.high))};
}
// In each run of four lanes, the low or high words of two doubles of `first` and two of `second`. That is one
// instruction at every width, which Highway 1.0 has no name for.
template <size_t kHigh, size_t... kLane>
HWY_INLINE Vector words_of(Doubles first, Doubles second, std::index_sequence<kLane...> /*lanes*/) {
  return as_words(Floats{__builtin_shufflevector(hn::BitCast(kF32, first).raw, hn::BitCast(kF32, second).raw,
                                                 (kLane / 4 * 4 + kLane % 2 * 2 + kHigh + kLane / 2 % 2 * kWidth)...)});
}
HWY_INLINE Pair from_interleaved(Doubles first, Doubles second) {
  constexpr std::make_index_sequence<kWidth> kEachLane;
  return {words_of<0>(first, second, kEachLane), words_of<1>(first, second, kEachLane)};
}

// Calls `run` with `read`, a source of interleaved doubles. A scalar is interleaved only once.
template <class Read, class Run>
HWY_INLINE void with_doubles(bool is_scalar, Read read, Run run) {
  if (!is_scalar) return run(read);
  run([held = read(Slot<true>{})[0]](auto /*slot*/) WG_INLINE { return std::array{held, held}; });
}

// Whole warps that round to nearest. From the first with a NaN on, they go to the general handler.
template <Operator kOperator, bool kSigns>
void arithmetic_without_nans(const Op& op, Group& group) {
  const Operand a(op, group, 0), b(op, group, 1), c = kOperator == Operator::kFused ? Operand(op, group, 2) : b;
  u32 *low = group.row(op.out[0]), *high = group.row(op.out[0] + 1);
  const auto read = [](const Operand& in, auto slot)
                        WG_INLINE { return interleaved(kSigns ? in.value(slot) : in.bare(slot)); };
  const auto run_warp = [&](unsigned warp, const auto& second_of) WG_INLINE {
    std::array<Pair, kLanes / kWidth> results;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    Doubles sum = hn::Zero(kF64);
    for_each_slot_of<true>(warp, kAllLanes, [&](auto slot) WG_INLINE {
      const auto x = read(a, slot), y = second_of(slot), z = read(c, slot);
      const Doubles first = compute<kOperator>(x[0], y[0], z[0]), second = compute<kOperator>(x[1], y[1], z[1]);
      sum = slot.lane == 0 ? first + second : sum + (first + second);
      results[slot.lane / kWidth] = from_interleaved(first, second);
    });
    if (HWY_UNLIKELY(!hn::AllFalse(kF64, hn::IsNaN(sum)))) return false;
    for_each_slot_of<true>(warp, kAllLanes, [&](auto slot) WG_INLINE {
      slot.write(low, results[slot.lane / kWidth].low);
      slot.write(high, results[slot.lane / kWidth].high);
    });
    return true;
  };

  const u32 warps = group.warps;
  u32 rest = warps;
  const auto read_b = [&](auto slot) WG_INLINE { return read(b, slot); };
  with_doubles(b.low.is_scalar() && b.high.is_scalar(), read_b, [&](const auto& second) WG_INLINE {
    while (rest != 0 && run_warp(lowest_bit(rest), second)) rest &= rest - 1;
  });
  if (HWY_LIKELY(rest == 0)) return;
  group.warps = group.whole_warps = rest;
  op.run(op, group);
  group.warps = group.whole_warps = warps;
}

template <Operator kOperator>
void decode_arithmetic(Decoder& decoder) {
  Operand::Signs mode{.keep = {}, .flip = {}, .rounding = decode_rounding(decoder)};
  decoder.out(2);
  bool has_signs = false;
  for (size_t i = 0; i < (kOperator == Operator::kFused ? 3 : 2); ++i) {
    decoder.in(Type::kF64);
    Source& high = decoder.op().in[2 * i + 1];
    mode.keep[i] = bit(std::exchange(high.keep, 0xffff'ffff), 31);
    mode.flip[i] = bit(std::exchange(high.flip, 0), 31);
    has_signs = has_signs || !mode.keep[i] || mode.flip[i];
  }
  if (mode.rounding == Rounding::kNearest)
    decoder.shortcut(has_signs ? arithmetic_without_nans<kOperator, true> : arithmetic_without_nans<kOperator, false>);
  decoder.run(arithmetic<kOperator>, mode);
}

struct Comparison {
  enum class Kind : u8 { kRelation, kMinimum, kMaximum };

  Kind kind;
  u8 relations;
  Join join;
};

// A comparison that holds for NaN is the opposite of one that does not.
template <u8 kOrdered>
void compare(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 2);
  const Input<> a_high(op, group, 1), b_high(op, group, 3);
  const auto mode = op.mode<Comparison>();
  const u32 opposite = mode.relations == kOrdered ? 0 : kAllLanes;
  const auto test = [](Doubles x, Doubles y) WG_INLINE { return hn::VecFromMask(kF64, related<kOrdered>(x, y)); };
  const auto read_b = [&](auto slot) WG_INLINE { return interleaved({b(slot), b_high(slot)}); };
  with_doubles(b.is_scalar() && b_high.is_scalar(), read_b, [&](const auto& second) WG_INLINE {
    assign_comparison(op, group, mode.join, [&](unsigned warp) WG_INLINE {
      return opposite ^ lanes_where(warp, [&](auto slot) WG_INLINE {
               const auto x = interleaved({a(slot), a_high(slot)}), y = second(slot);
               return hn::MaskFromVec(from_interleaved(test(x[0], y[0]), test(x[1], y[1])).low);
             });
    });
  });
}

// .MIN and .MAX prepare a select. The first predicate says to take a, and the second that both are NaN.
void compare_for_extreme(const Op& op, Group& group) {
  const auto mode = op.mode<Comparison>();
  const Words a = group.words(op, 0), a_high = group.words(op, 1), b = group.words(op, 2), b_high = group.words(op, 3);
  for (const unsigned warp : SetBits(group.warps)) {
    u32 first = 0, second = 0;
    for (const unsigned lane : SetBits(group.lanes[warp])) {
      const size_t place = warp * kLanes + lane;
      const u64 x = join(a[place], a_high[place]), y = join(b[place], b_high[place]);
      first |= u32{!kFp64.is_nan(x) && extreme(kFp64, x, y, mode.kind == Comparison::Kind::kMinimum, false) == x}
               << lane;
      second |= u32{kFp64.is_nan(x) && kFp64.is_nan(y)} << lane;
    }
    const u32 incoming = group.predicate(op.in_predicate[0], warp);
    group.set_predicate(op.out_predicate[0], warp, apply_join(mode.join, first, incoming));
    group.set_predicate(op.out_predicate[1], warp, apply_join(mode.join, second, incoming));
  }
}

void decode_compare(Decoder& decoder) {
  using enum Comparison::Kind;
  const auto kind = decoder.choice<Comparison::Kind>({{"MIN", kMinimum}, {"MAX", kMaximum}}).value_or(kRelation);
  const Comparison mode{kind, kind == kRelation ? decode_relations(decoder) : u8{0}, decode_join(decoder)};
  decoder.out_predicate();
  decoder.out_predicate();
  decoder.in(Type::kF64);
  decoder.in(Type::kF64);
  decoder.in_predicate();
  constexpr std::array<Handler, 8> kByRelations{compare<0>, compare<1>, compare<2>, compare<3>,
                                                compare<4>, compare<5>, compare<6>, compare<7>};
  const size_t ordered = (mode.relations & kUnordered) != 0 ? mode.relations ^ 15 : mode.relations;
  decoder.run(kind == kRelation ? kByRelations[ordered] : compare_for_extreme, mode);
}

}  // namespace

Rows fp64_rows_for_width() {
  return {
      {"DADD", decode_arithmetic<Operator::kAdd>, means::arithmetic(Pipe::kFp64, Number::kF64, Computation::kAdd),
       "<add|sub>.<rn|rz|rm|rp>.f64 #d, $d, $d;"},
      {"DMUL", decode_arithmetic<Operator::kMultiply>,
       means::arithmetic(Pipe::kFp64, Number::kF64, Computation::kMultiply), "mul.<rn|rz|rm|rp>.f64 #d, $d, $d;"},
      {"DFMA", decode_arithmetic<Operator::kFused>, means::arithmetic(Pipe::kFp64, Number::kF64, Computation::kFused),
       R"(
         fma.<rn|rz|rm|rp>.f64 #d, $d, $d, $d;
         div.<rn|rz|rm|rp>.f64 #d, $d, $d;
         <rcp|sqrt>.<rn|rz|rm|rp>.f64 #d, $d;)"},
      {"DSETP", decode_compare, means::comparison(Pipe::kFp64, Number::kF64), R"(
         setp.<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>.f64 #p, $d, $d;
         setp.<lt|neu>.<and|or|xor>.f64 #p|#p, $d, $d, $p;
         <min|max>.f64 #d, $d, $d;
         testp.<finite|infinite|number|normal|subnormal>.f64 #p, $D;
         <neg|abs>.f64 #d, $D; copysign.f64 #d, $D, $D;)"},
  };
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

WG_EXPORT_FAMILY(fp64_rows)
