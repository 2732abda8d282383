// Integer addition and multiplication, with carries.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/integer.cpp"
#include <hwy/foreach_target.h>

#include "machine/sm/isa/integer_modes.h"
#include "machine/sm/isa/packed_integer.h"
#include "machine/sm/isa/shortcuts.h"
#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

// Adds words and counts the carries.
struct Sum {
  Vector value, carries = splat(0);

  HWY_INLINE void add(Vector term) {
    value = value + term;
    carries = carries - hn::VecFromMask(kU32, value < term);
  }
};

bool uses_carries(const Op& op) {
  return op.out_predicate[0] != kSinkPredicate || op.out_predicate[1] != kSinkPredicate ||
         !op.in_predicate[0].never() || !op.in_predicate[1].never();
}

// Runs `compute(slot, carry_in)`, which writes its result and returns the carries out. The first predicate gets
// whether there is one, and the second whether there are two.
template <class Compute>
HWY_INLINE void with_carries(const Op& op, const Group& group, Compute compute) {
  const u32 negations = op.mode<Addition>().negations;
  const size_t carries_in = !op.in_predicate[1].never() ? 2 : !op.in_predicate[0].never() ? 1 : 0;
  const bool has_second = op.out_predicate[1] != kSinkPredicate;
  for_each_warp_slot(group, [&](auto warps) WG_INLINE {
    Vector ones = splat(0), twos = ones;
    for (const unsigned warp : SetBits(warps.executing)) {
      u32 one = 0, two = 0;
      for_each_slot(group, warp, [&](auto slot) WG_INLINE {
        Vector carry_in = splat(negations);
        for (size_t i = 0; i < carries_in; ++i)
          carry_in = carry_in - hn::VecFromMask(kU32, slot.select(group.predicate(op.in_predicate[i], warp)));
        const auto carries = as_signed(compute(slot, carry_in));
        one |= slot.bits(carries > hn::Set(kI32, 0));
        if (has_second) two |= slot.bits(carries > hn::Set(kI32, 1));
      });
      ones = with_mask(ones, warp, one);
      twos = with_mask(twos, warp, two);
    }
    set_predicates(group, warps, op.out_predicate[0], ones);
    set_predicates(group, warps, op.out_predicate[1], twos);
  });
}

// An extended instruction makes the high word of a 64-bit result.
void decode_carries_in(Decoder& decoder, bool extended) {
  if (extended) decoder.effects().arithmetic.out = Number::kI64;
  for (int i = 0; extended && i < 2 && decoder.next_is_predicate(); ++i) decoder.in_predicate();
}

void add_two(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 1);
  with_scalar_held(b, [&](const auto& term)
                          WG_INLINE { assign(op, group, [&](auto slot) WG_INLINE { return a(slot) + term(slot); }); });
}

template <bool kModified>
void add(const Op& op, Group& group) {
  const Input<kModified> a(op, group, 0), b(op, group, 1), c(op, group, 2);
  const Vector ones = splat(op.mode<Addition>().negations);
  assign(op, group, [&](auto slot) WG_INLINE { return a(slot) + b(slot) + c(slot) + ones; });
}

void add_with_carries(const Op& op, Group& group) {
  const Input<> a(op, group, 0), b(op, group, 1), c(op, group, 2);
  u32* out = group.overwrite(op.out[0]);
  with_carries(op, group, [&](auto slot, Vector carry_in) WG_INLINE {
    Sum sum{a(slot)};
    sum.add(b(slot));
    sum.add(c(slot));
    sum.add(carry_in);
    slot.write(out, sum.value);
    return sum.carries;
  });
}

// The two halves of nearly every 64-bit sum: two terms with a carry out, or with a carry in.
template <class A, class B>
HWY_INLINE void assign_low_sum(const Op& op, const Group& group, const A& a, const B& b) {
  u32* out = group.overwrite(op.out[0]);
  for_each_warp_slot(group, [&](auto warps) WG_INLINE {
    Vector carries = splat(0);
    for (const unsigned warp : SetBits(warps.executing)) {
      u32 without = 0;
      for_each_slot(group, warp, [&](auto slot) WG_INLINE {
        const Vector first = a(slot), sum = first + b(slot);
        slot.write(out, sum);
        without |= slot.bits(hn::Max(first, sum) == sum);
      });
      carries = with_mask(carries, warp, ~without);
    }
    set_predicates(group, warps, op.out_predicate[0], carries);
  });
}

template <class A, class B>
HWY_INLINE void assign_high_sum(const Op& op, const Group& group, const A& a, const B& b) {
  Vector carries = splat(0);
  assign(op, group, [&](auto slot) WG_INLINE {
    if (slot.lane == 0) carries = splat(group.predicate(op.in_predicate[0], slot.warp()));
    return a(slot) + b(slot) + ((carries >> lane_numbers(slot.lane)) & splat(1));
  });
}

enum class Carry : u8 { kNone, kOut, kIn, kAny };

// `kAny` also stands for a negated term, which brings a carry of its own.
Carry carry_of(const Op& op, Addition mode) {
  if (!uses_carries(op)) return Carry::kNone;
  if (mode.negations != 0 || op.out_predicate[1] != kSinkPredicate || !op.in_predicate[1].never()) return Carry::kAny;
  return op.in_predicate[0].never() ? Carry::kOut : op.out_predicate[0] == kSinkPredicate ? Carry::kIn : Carry::kAny;
}

template <Carry kCarry>
void add_two_with_carry(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 1);
  kCarry == Carry::kOut ? assign_low_sum(op, group, a, b) : assign_high_sum(op, group, a, b);
}

Handler handler_for_sum(const Op& op, Addition mode) {
  const bool is_two_terms = has_plain_registers(op) && mode.negations == 0 && op.in[2].is_zero();
  const Carry carry = carry_of(op, mode);
  if (carry == Carry::kNone) return is_two_terms ? add_two : has_plain_registers(op) ? add<false> : add<true>;
  if (!is_two_terms || carry == Carry::kAny) return add_with_carries;
  return carry == Carry::kOut ? add_two_with_carry<Carry::kOut> : add_two_with_carry<Carry::kIn>;
}

void add_pairs(const Op& op, Group& group) {
  const Input<> a(op, group, 0), a_high(op, group, 1), b(op, group, 2), b_high(op, group, 3), c(op, group, 4),
      c_high(op, group, 5);
  u32 *out = group.overwrite(op.out[0]), *out_high = group.overwrite(op.out[0] + 1);
  with_carries(op, group, [&](auto slot, Vector carry_in) WG_INLINE {
    Sum low{a(slot)}, high{a_high(slot)};
    low.add(b(slot));
    low.add(c(slot));
    low.add(carry_in);
    high.add(b_high(slot));
    high.add(c_high(slot));
    high.add(low.carries);
    slot.write(out, low.value);
    slot.write(out_high, high.value);
    return high.carries;
  });
}

template <unsigned kTerms>
void decode_add(Decoder& decoder) {
  const bool wide = decoder.flag("64"), extended = decoder.flag("X");
  decoder.out(wide ? 2 : 1);
  decoder.out_predicates_if_present();
  Addition mode;
  for (unsigned term = 0; term < kTerms; ++term) mode.negations += decoder.in(wide ? Type::kInt64 : Type::kInt) ? 1 : 0;
  decode_carries_in(decoder, extended);
  const Op& op = decoder.op();
  if (!wide) decoder.shortcut(uses_carries(op) ? shortcuts().add_with_carries : shortcuts().add);
  decoder.run(wide ? add_pairs : handler_for_sum(op, mode), mode);
}

void decode_vector_add(Decoder& decoder) {
  if (decoder.instruction().modifiers.empty()) return decode_add<2>(decoder);
  decode_packed_add(decoder);
}

template <bool kModified>
void multiply_add(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 1);
  const Input<kModified> c(op, group, 2);
  const Vector ones = splat(kModified ? op.mode<Addition>().negations : 0);
  with_scalar_held(b, c, [&](const auto& factor, const auto& term) WG_INLINE {
    assign(op, group, [&](auto slot) WG_INLINE { return a(slot) * factor(slot) + term(slot) + ones; });
  });
}

void multiply_add_with_carries(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 1);
  const Input<> c(op, group, 2);
  u32* out = group.overwrite(op.out[0]);
  with_carries(op, group, [&](auto slot, Vector carry_in) WG_INLINE {
    Sum sum{a(slot) * b(slot)};
    sum.add(c(slot));
    sum.add(carry_in);
    slot.write(out, sum.value);
    return sum.carries;
  });
}

// Of the even lanes, and of the odd ones.
template <bool kSigned>
HWY_INLINE std::array<hn::Vec<decltype(kU64)>, 2> wide_products(Vector a, Vector b) {
  const auto odd = [](Vector words) WG_INLINE { return as_words(hn::ShiftRight<32>(Pair::wide(words))); };
  if constexpr (!kSigned) return {hn::MulEven(a, b), hn::MulEven(odd(a), odd(b))};
  return {Pair::wide(hn::MulEven(as_signed(a), as_signed(b))),
          Pair::wide(hn::MulEven(as_signed(odd(a)), as_signed(odd(b))))};
}

template <bool kSigned>
HWY_INLINE Pair full_product(Vector a, Vector b) {
  const auto [even, odd] = wide_products<kSigned>(a, b);
  return Pair::from(even, odd);
}

// Calls `run(sum)`, where `sum(slot)` gives all 64 bits of a * b + c.
template <bool kSigned, class Run>
HWY_INLINE void with_wide_sum(const Op& op, Group& group, Run run) {
  const PlainInput a(op, group, 0), b(op, group, 1), c(op, group, 2), c_high(op, group, 3);
  const auto run_on = [&](const auto& factor, const auto& low, const auto& high) WG_INLINE {
    run([&](auto slot) WG_INLINE {
      const auto [even, odd] = wide_products<kSigned>(a(slot), factor(slot));
      const Pair term{low(slot), high(slot)};
      return Pair::from(even + term.even(), odd + term.odd());
    });
  };
  const bool are_scalars = b.is_scalar() && c.is_scalar() && c_high.is_scalar();
  are_scalars ? run_on(b.held(), c.held(), c_high.held()) : run_on(b, c, c_high);
}

// An index into an array seldom reaches another 4 GiB. The high word is then a formula, and need be neither written
// nor checked by the access.
bool index_near_base(const Op& op, Group& group) {
  const std::optional<u32> size = group.uniform(op.in[1]), low = group.uniform(op.in[2]),
                           high = group.uniform(op.in[3]);
  if (!size || !low || !high || op.in[0].kind != Source::Kind::kRow || !group.may_define()) return false;
  const u32* indices = group.read(op.in[0].row);
  const Vector first = splat(group.first_value(op.in[0].row, lowest_bit(group.warps)));
  Vector least = first, most = first;
  for (const unsigned warp : SetBits(group.warps)) {
    WarpVectors own;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for_each_slot(group, warp, [&](auto slot) WG_INLINE { own.parts[slot.lane / kWidth] = slot.read(indices, first); });
    Vector own_least = own.parts[0], own_most = own_least;
#pragma GCC unroll 8
    for (const Vector part : own.parts) own_least = hn::Min(own_least, part), own_most = hn::Max(own_most, part);
    least = hn::Min(least, own_least), most = hn::Max(most, own_most);
  }
  const u32 smallest = hn::GetLane(hn::MinOfLanes(kU32, least)), largest = hn::GetLane(hn::MaxOfLanes(kU32, most));
  if (bit(largest | *size, 31) || high_word(u64{largest} * *size + *low) != 0) return false;
  assign(op, group, [factor = splat(*size), base = splat(*low), indices](auto slot) WG_INLINE {
    return slot.read(indices) * factor + base;
  });
  group.note_bounds(op.out[0], group.warps, {smallest * *size + *low, largest * *size + *low, *size});
  group.define(op.out[0] + 1, {*high});
  return true;
}

// The form that computes almost every address.
template <bool kSigned>
void multiply_wide(const Op& op, Group& group) {
  if (index_near_base(op, group)) return;
  with_wide_sum<kSigned>(op, group, [&](auto sum) WG_INLINE { assign_pair(op, group, sum); });
}

// The form that divides by a constant.
template <bool kSigned>
void multiply_high(const Op& op, Group& group) {
  with_wide_sum<kSigned>(
      op, group, [&](auto sum) WG_INLINE { assign(op, group, [&](auto slot) WG_INLINE { return sum(slot).high; }); });
}

template <bool kSigned>
void multiply_wide_with_carries(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 1);
  const Input<> c(op, group, 2), c_high(op, group, 3);
  const bool high_only = op.mode<Addition>().high_only;
  u32* out_low = group.overwrite(high_only ? kSinkRow : op.out[0]);
  u32* out_high = group.overwrite(high_only ? op.out[0] : op.out[0] + 1);
  with_carries(op, group, [&](auto slot, Vector carry_in) WG_INLINE {
    const Pair product = full_product<kSigned>(a(slot), b(slot));
    Sum low{product.low}, high{product.high};
    low.add(c(slot));
    low.add(carry_in);
    high.add(c_high(slot));
    high.add(low.carries);
    slot.write(out_low, low.value);
    slot.write(out_high, high.value);
    return high.carries;
  });
}

// .HI adds a 64-bit value too, and keeps the high word.
void decode_multiply_add(Decoder& decoder) {
  if (decoder.flag("MOV")) decoder.effects().dataflow = Dataflow::kMoves;
  decoder.hints({"IADD", "SHL"});  // The disassembler's names for special operands.
  const bool is_signed = !decoder.flag("U32"), wide = decoder.flag("WIDE"), extended = decoder.flag("X");
  Addition mode{.high_only = decoder.flag("HI"), .is_signed = is_signed};
  if (wide || mode.high_only) decoder.effects().arithmetic.kind = Computation::kWideMultiply;
  if (wide) decoder.effects().arithmetic.out = Number::kI64;
  decoder.out(wide ? 2 : 1);
  decoder.out_predicates_if_present();
  decoder.in();
  decoder.in();
  Op& op = decoder.op();
  if (!has_plain_registers(op)) Decoder::refuse("its factors may not be inverted");
  mode.negations = decoder.in(wide || mode.high_only ? Type::kInt64 : Type::kInt) ? 1 : 0;
  decode_carries_in(decoder, extended);

  const bool simple = !uses_carries(op) && has_plain_registers(op) && mode.negations == 0;
  if ((wide || mode.high_only) && !uses_carries(op)) decoder.shortcut(shortcuts().multiply_wide);
  if (wide && simple) return decoder.run(is_signed ? multiply_wide<true> : multiply_wide<false>, mode);
  if (mode.high_only && simple) return decoder.run(is_signed ? multiply_high<true> : multiply_high<false>, mode);
  if (wide || mode.high_only) {
    return decoder.run(is_signed ? multiply_wide_with_carries<true> : multiply_wide_with_carries<false>, mode);
  }
  if (simple && op.in[0].is_zero()) {
    op.in[0] = op.in[2];
    decoder.shortcut(shortcuts().move);
    return decoder.run(move<false>);
  }
  if (simple && op.in[1].kind == Source::Kind::kImmediate && op.in[1].value == 1 && op.in[1].is_plain()) {
    op.in[1] = std::exchange(op.in[2], {});
    decoder.shortcut(shortcuts().add);
    return decoder.run(add_two, mode);
  }
  decoder.shortcut(uses_carries(op) ? shortcuts().multiply_add_with_carries : shortcuts().multiply_add);
  decoder.run(uses_carries(op) ? multiply_add_with_carries : simple ? multiply_add<false> : multiply_add<true>, mode);
}

// LEA adds one word of (high:a << shift) to b.
template <Carry kCarry>
void shift_add(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), high(op, group, 2);
  const Input<> b(op, group, 1);
  const auto mode = op.mode<Addition>();
  const int shift = static_cast<int>(mode.shift);
  const auto shifted = [&](auto slot) WG_INLINE {
    const Vector low = a(slot);
    if (!mode.high_only) return hn::ShiftLeftSame(low, shift) ^ splat(mode.shifted_flip);
    const Vector top = hn::ShiftLeftSame(mode.sign_extends ? sign_fill(low) : high(slot), shift);
    return (top | hn::ShiftRightSame(hn::ShiftRight<1>(low), 31 - shift)) ^ splat(mode.shifted_flip);
  };
  if constexpr (kCarry == Carry::kOut) {
    assign_low_sum(op, group, shifted, b);
  } else if constexpr (kCarry == Carry::kIn) {
    assign_high_sum(op, group, shifted, b);
  } else if constexpr (kCarry == Carry::kAny) {
    u32* out = group.overwrite(op.out[0]);
    with_carries(op, group, [&](auto slot, Vector carry_in) WG_INLINE {
      Sum sum{shifted(slot)};
      sum.add(b(slot));
      sum.add(carry_in);
      slot.write(out, sum.value);
      return sum.carries;
    });
  } else {
    assign(op, group, [&](auto slot) WG_INLINE { return shifted(slot) + b(slot) + splat(mode.negations); });
  }
}

void decode_shift_add(Decoder& decoder) {
  Addition mode{.sign_extends = decoder.flag("SX32"), .high_only = decoder.flag("HI")};
  const bool extended = decoder.flag("X");
  decoder.out();
  decoder.out_predicates_if_present();
  for (int term = 0; term < 2; ++term) mode.negations += decoder.in(Type::kInt) ? 1 : 0;
  mode.shifted_flip = std::exchange(decoder.op().in[0].flip, 0);
  if (mode.high_only && !mode.sign_extends) decoder.in();
  if (!decoder.op().in[2].is_plain()) Decoder::refuse("its high word may not be inverted");
  mode.shift = static_cast<u32>(decoder.number()) & 31;
  decode_carries_in(decoder, extended);
  decoder.shortcut(uses_carries(decoder.op()) ? shortcuts().shift_add_with_carries : shortcuts().shift_add);
  using enum Carry;
  constexpr std::array<Handler, 4> kByCarry{shift_add<kNone>, shift_add<kOut>, shift_add<kIn>, shift_add<kAny>};
  decoder.run(kByCarry[static_cast<size_t>(carry_of(decoder.op(), mode))], mode);
}

void absolute(const Op& op, Group& group) {
  const Input<> value(op, group, 0);
  assign(op, group, [&](auto slot) WG_INLINE { return as_words(hn::Abs(as_signed(value(slot)))); });
}

void decode_absolute(Decoder& decoder) {
  decoder.out();
  decoder.in();
  decoder.run(absolute);
}

}  // namespace

Rows integer_rows_for_width() {
  return {
      {"IADD3", decode_add<3>, means::arithmetic(Pipe::kAlu, Number::kI32), R"(
         <add|sub>.s32 %t0, $r, $r; <add|sub>.s32 #r, %t0, $r;
         <add|sub>.s64 %u0, $l, $l; <add|sub>.s64 #l, %u0, $l;
         <add|sub>.cc.u32 #r, $r, $r; <=addc|subc>.cc.u32 #r, $r, $r; <=addc|subc>.u32 #r, $r, $r;
         <add|sub>.cc.u64 #l, $l, $l; <=addc|subc>.cc.u64 #l, $l, $l; <=addc|subc>.u32 #r, $r, $r;)"},
      {"IADD", decode_add<2>, means::arithmetic(Pipe::kAlu, Number::kI32), "<add|sub>.s64 #l, $l, $l;"},
      {"VIADD", decode_vector_add, means::arithmetic(Pipe::kFmaHeavy, Number::kI32), R"(
         <add|sub><|.sat>.s32 #r, $r, $r;
         90: add.<u|s>16x2 #r, $r, $r;)"},
      {"IMAD", decode_multiply_add, means::arithmetic(Pipe::kFmaHeavy, Number::kI32), R"(
         mad.<lo|hi>.<u|s>32 #r, $r, $r, $r;
         mad.<lo|hi>.<u|s>64 #l, $l, $l, $l;
         mad.<lo|hi>.<u|s>16 #w, $w, $w, $w;
         mul.<lo|hi>.<u|s>32 #r, $r, $r;
         mad.wide.<u|s>32 #l, $r, $r, $l;
         mul.wide.<u|s>32 %u0, $r, $r; sub.s64 #l, <%u0, $l|$l, %u0>;
         mad.hi.sat.s32 #r, $r, $r, $r;
         mad24.<lo|hi>.<u|s>32 #r, $r, $r, $r;
         mad.<lo|hi>.cc.<u|s>32 #r, $r, $r, $r; madc.<lo|hi>.cc.u32 #r, $r, $r, $r; madc.hi.u32 #r, $r, $r, $r;
         or.b32 %t0, $r, 2; <div|rem>.<u|s>32 #r, $r, %t0;
         or.b64 %u0, $l, 2; <div|rem>.<u|s>64 #l, $l, %u0;
         <div|rem>.<u|s>32 #r, $r, <7|1000>;
         <div|rem>.<u|s>64 #l, $l, <7|1000>;
         or.b16 %v0, $w, 2; <div|rem>.<u|s>16 #w, $w, %v0;
         mul24.<lo|hi>.<u|s>32 #r, $r, $r;
         mul.<lo|hi>.<u|s>64 #l, $l, $l;
         mul.lo.s32 %t0, $r, $r; sub.s32 #r, <%t0, $r|$r, %t0>;
         mov.b32 %t0, $r; mov.b32 %t1, $r; mad.lo.cc.u32 #r, %t0, %t1, $r; madc.hi.cc.u32 #r, %t0, %t1, $r; madc.lo.cc.u32 #r, %t1, %t1, $r; madc.hi.cc.u32 #r, %t1, %t1, $r; addc.u32 #r, 0, 0;
         mad.<lo|hi>.cc.u64 #l, $l, $l, $l; madc.hi.u64 #l, $l, $l, $l;
         add.cc.u32 #r, $r, $r; madc.hi<|.cc>.<u|s>32 #r, $r, $r, <0|$r>; addc.u32 #r, 0, 0;)"},
      {"LEA", decode_shift_add, means::arithmetic(Pipe::kAlu, Number::kI32), R"(
         shl.b32 %t0, $r, <1|5|31>; <add|sub>.s32 #r, $r, %t0;
         shr.<u|s>32 %t0, $r, <1|27>; <add|sub>.s32 #r, $r, %t0;
         shl.b64 %u0, $l, <3|31|35>; <add|sub>.s64 #l, $l, %u0;
         cvt.<s64.s32|u64.u32> %u0, $r; shl.b64 %u0, %u0, 2; <add|sub>.s64 #l, $l, %u0;)"},
      {"IABS", decode_absolute, means::arithmetic(Pipe::kAlu, Number::kI32),
       "abs.s32 #r, $r; abs.s64 #l, $l; neg.s64 #l, $l;"},
  };
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

WG_EXPORT_FAMILY(integer_rows)
