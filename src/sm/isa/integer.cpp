// Integer addition, multiplication and comparison, with carries.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sm/isa/integer.cpp"
#include <hwy/foreach_target.h>

#include "sm/isa/integer_modes.h"
#include "sm/isa/packed_integer.h"
#include "sm/isa/shortcuts.h"
#include "sm/isa/simd-inl.h"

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

void decode_carries_in(Decoder& decoder, bool extended) {
  for (int i = 0; extended && i < 2 && decoder.next_is_predicate(); ++i) decoder.in_predicate();
}

void add_two(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 1);
  assign(op, group, [&](auto slot) WG_INLINE { return a(slot) + b(slot); });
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

// The two halves of nearly every 64-bit sum: two plain terms with a carry out, or with a carry in.
void add_low_words(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 1);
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

void add_high_words(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 1);
  Vector carries = splat(0);
  assign(op, group, [&](auto slot) WG_INLINE {
    if (slot.lane == 0) carries = splat(group.predicate(op.in_predicate[0], slot.warp()));
    return a(slot) + b(slot) + ((carries >> lane_numbers(slot.lane)) & splat(1));
  });
}

Handler handler_for_sum(const Op& op, Addition mode) {
  const bool is_two_terms = has_plain_registers(op) && mode.negations == 0 && op.in[2].is_zero();
  if (!uses_carries(op)) return is_two_terms ? add_two : has_plain_registers(op) ? add<false> : add<true>;
  if (!is_two_terms || op.out_predicate[1] != kSinkPredicate || !op.in_predicate[1].never()) return add_with_carries;
  return op.in_predicate[0].never()              ? add_low_words
         : op.out_predicate[0] == kSinkPredicate ? add_high_words
                                                 : add_with_carries;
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

// The form that computes almost every address.
template <bool kSigned>
void multiply_wide(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 1), c(op, group, 2), c_high(op, group, 3);
  const auto run = [&](const auto& factor, const auto& low, const auto& high) WG_INLINE {
    assign_pair(op, group, [&](auto slot) WG_INLINE {
      const auto [even, odd] = wide_products<kSigned>(a(slot), factor(slot));
      const Pair term{low(slot), high(slot)};
      return Pair::from(even + term.even(), odd + term.odd());
    });
  };
  b.is_scalar() && c.is_scalar() && c_high.is_scalar() ? run(b.held(), c.held(), c_high.held()) : run(b, c, c_high);
}

// The form that divides by a constant.
template <bool kSigned>
void multiply_high(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 1), c(op, group, 2), c_high(op, group, 3);
  assign(op, group, [&](auto slot) WG_INLINE {
    const Pair product = full_product<kSigned>(a(slot), b(slot));
    Sum low{product.low};
    low.add(c(slot));
    return product.high + c_high(slot) + low.carries;
  });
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
  decoder.hints({"MOV", "IADD", "SHL"});  // The disassembler's names for special operands.
  const bool is_signed = !decoder.flag("U32"), wide = decoder.flag("WIDE"), extended = decoder.flag("X");
  Addition mode{.high_only = decoder.flag("HI"), .is_signed = is_signed};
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
template <bool kCarries>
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
  if constexpr (kCarries) {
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
  decoder.run(uses_carries(decoder.op()) ? shift_add<true> : shift_add<false>, mode);
}

u32 lanes_holding(u8 relations, u32 less, u32 equal) {
  return ((relations & kLess) != 0 ? less : 0) | ((relations & kEqual) != 0 ? equal : 0) |
         ((relations & kGreater) != 0 ? ~(less | equal) : 0);
}

// Every comparison is one of three, or the opposite of one.
template <Relation kRelation, bool kSigned = true>
void compare(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 1);
  const auto mode = op.mode<IntegerComparison>();
  // Unsigned words have only a maximum, which tells that the relation does not hold.
  const u32 opposite = (mode.relations == kRelation) == kSigned ? 0 : kAllLanes;
  assign_comparison(op, group, mode.join, [&](unsigned warp) WG_INLINE {
    return opposite ^ lanes_where(warp, [&](auto slot) WG_INLINE {
             const Vector x = a(slot), y = b(slot);
             if constexpr (kRelation == kEqual) return x == y;
             if constexpr (kSigned)
               return word_mask(kRelation == kLess ? as_signed(x) < as_signed(y) : as_signed(x) > as_signed(y));
             return hn::Max(x, y) == (kRelation == kLess ? x : y);
           });
  });
}

// With .EX the sources are the high words of a longer number, and a predicate holds the verdict on the low ones.
void compare_high_words(const Op& op, Group& group) {
  const auto mode = op.mode<IntegerComparison>();
  const PlainInput a(op, group, 0), b(op, group, 1);
  const Vector if_less = splat(lanes_holding(mode.relations, kAllLanes, 0)),
               if_greater = splat(lanes_holding(mode.relations, 0, 0));
  for_each_warp_slot(group, [&](auto warps) WG_INLINE {
    Vector less = splat(0), greater = less;
    for (const unsigned warp : SetBits(warps.executing)) {
      const auto biased = [&](const PlainInput& input, auto slot)
                              WG_INLINE { return as_signed(input(slot) ^ splat(mode.bias)); };
      less = with_mask(less, warp,
                       lanes_where(warp, [&](auto slot) WG_INLINE { return biased(a, slot) < biased(b, slot); }));
      greater = with_mask(greater, warp,
                          lanes_where(warp, [&](auto slot) WG_INLINE { return biased(a, slot) > biased(b, slot); }));
    }
    const Vector if_equal = predicates(group, warps, op.in_predicate[1]);
    set_comparisons(op, group, warps, mode.join,
                    (less & if_less) | (greater & if_greater) | hn::AndNot(less | greater, if_equal));
  });
}

// The same for == and !=.
void equate_high_words(const Op& op, Group& group) {
  const auto mode = op.mode<IntegerComparison>();
  const PlainInput a(op, group, 0), b(op, group, 1);
  for_each_warp_slot(group, [&](auto warps) WG_INLINE {
    Vector equal = splat(0);
    for (const unsigned warp : SetBits(warps.executing))
      equal = with_mask(equal, warp, lanes_where(warp, [&](auto slot) WG_INLINE { return a(slot) == b(slot); }));
    const Vector if_equal = predicates(group, warps, op.in_predicate[1]);
    set_comparisons(op, group, warps, mode.join,
                    mode.relations == kEqual ? equal & if_equal : hn::Not(equal) | if_equal);
  });
}

// For every other form.
void compare_long(const Op& op, Group& group) {
  const auto mode = op.mode<IntegerComparison>();
  const PlainInput a(op, group, 0), b(op, group, mode.wide ? 2 : 1);
  const PlainInput a_top(op, group, mode.wide ? 1 : 0), b_top(op, group, mode.wide ? 3 : 1);
  assign_comparison(op, group, mode.join, [&](unsigned warp) WG_INLINE {
    u32 less = lanes_where(warp, [&](auto slot) WG_INLINE {
      return as_signed(a_top(slot) ^ splat(mode.bias)) < as_signed(b_top(slot) ^ splat(mode.bias));
    });
    u32 equal = lanes_where(warp, [&](auto slot) WG_INLINE { return a_top(slot) == b_top(slot); });
    if (mode.wide) {
      less |= equal & lanes_where(warp, [&](auto slot) WG_INLINE { return a(slot) < b(slot); });
      equal &= lanes_where(warp, [&](auto slot) WG_INLINE { return a(slot) == b(slot); });
    }
    u32 truths = lanes_holding(mode.relations, less, equal);
    if (mode.extended) truths = (truths & ~equal) | (group.predicate(op.in_predicate[1], warp) & equal);
    return truths;
  });
}

void decode_compare(Decoder& decoder) {
  IntegerComparison mode{.relations = static_cast<u8>(decode_relations(decoder) & ~kUnordered),
                         .join = decode_join(decoder)};
  const IntegerType type = decode_integer_type(decoder).value_or(IntegerType{32, true});
  if (type.bits < 32) Decoder::refuse("its row compares only 32 and 64 bits");
  mode.bias = type.is_signed ? 0 : 0x8000'0000;
  mode.wide = type.bits == 64;
  mode.extended = decoder.flag("EX");
  decoder.out_predicate();
  decoder.out_predicate();
  for (int i = 0; i < 2; ++i) decoder.in(mode.wide ? Type::kBits64 : Type::kBits);
  if (!has_plain_registers(decoder.op())) Decoder::refuse("its sources may not be inverted");
  decoder.in_predicate();
  if (mode.extended) decoder.in_predicate();
  if (mode.wide) return decoder.run(compare_long, mode);
  decoder.shortcut(shortcuts().compare);
  const Handler less = type.is_signed ? compare<kLess> : compare<kLess, false>;
  const Handler greater = type.is_signed ? compare<kGreater> : compare<kGreater, false>;
  const std::array<Handler, 8> by_relations{compare_long,    less, compare<kEqual>, greater, greater,
                                            compare<kEqual>, less, compare_long};
  const bool equates = mode.relations == kEqual || mode.relations == (kLess | kGreater);
  decoder.run(!mode.extended ? by_relations[mode.relations] : equates ? equate_high_words : compare_high_words, mode);
}

// The predicate chooses the minimum. VIADDMNMX first adds two of its three sources.
template <bool kAdds>
void min_max(const Op& op, Group& group) {
  const Input<> first(op, group, 0), second(op, group, 1), b = kAdds ? Input<>(op, group, 2) : second;
  const Vector ones = splat(u32{op.in[0].flip != 0} + u32{op.in[1].flip != 0});
  const auto a = [&](auto slot) WG_INLINE { return kAdds ? first(slot) + second(slot) + ones : first(slot); };
  const Vector bias = splat(op.mode<IntegerComparison>().bias);
  const Predicate which = op.in_predicate[0];
  assign(op, group, [&](auto slot) WG_INLINE {
    const Mask less = word_mask(as_signed(a(slot) ^ bias) < as_signed(b(slot) ^ bias));
    const Mask minimum = slot.select(group.predicate(which, slot.warp()));
    return hn::IfThenElse(hn::Xor(less, minimum), b(slot), a(slot));
  });
}

template <class Signedness>
u64 min_max_pair(u64 a, u64 b, bool minimum) {
  return (static_cast<Signedness>(a) < static_cast<Signedness>(b)) == minimum ? a : b;
}

void decode_min_max(Decoder& decoder) {
  const std::vector<std::string>& modifiers = decoder.instruction().modifiers;
  if (modifiers.size() > 1 || (!modifiers.empty() && !modifiers[0].ends_with("32") && !modifiers[0].ends_with("64"))) {
    return decode_packed_min_max(decoder);
  }
  const IntegerType type = decode_integer_type(decoder).value_or(IntegerType{32, true});
  const bool wide = type.bits == 64;
  decoder.out_predicates_if_present();
  decoder.out(wide ? 2 : 1);
  decoder.out_predicates_if_present();
  if (uses_carries(decoder.op())) return decode_min_max_with_verdict(decoder, type);
  for (int i = 0; i < 2; ++i) decoder.in(wide ? Type::kBits64 : Type::kBits);
  decoder.in_predicate();
  if (decoder.next_is_predicate() && !decoder.in_predicate().never()) Decoder::refuse("it chains a comparison");
  if (wide) return decoder.run(type.is_signed ? per_lane<min_max_pair<i64>> : per_lane<min_max_pair<u64>>);
  decoder.run(min_max<false>, IntegerComparison{.bias = type.is_signed ? 0 : 0x8000'0000});
}

void decode_add_min_max(Decoder& decoder) {
  const std::vector<std::string>& modifiers = decoder.instruction().modifiers;
  const bool inverts = std::ranges::any_of(decoder.instruction().operands, [](const sass::Operand& operand) {
    return operand.inverted && operand.kind != Decoder::Kind::kPredicate;
  });
  if (inverts || modifiers.size() > 1 || (!modifiers.empty() && modifiers[0] != "U32"))
    return decode_packed_add_min_max(decoder);
  const IntegerComparison mode{.bias = decoder.flag("U32") ? 0x8000'0000 : 0};
  decoder.out();
  for (const Type type : {Type::kInt, Type::kInt, Type::kBits}) decoder.in(type);
  decoder.in_predicate();
  decoder.run(min_max<true>, mode);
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
      {"IADD3", decode_add<3>, R"(
         <add|sub>.s32 %t0, $r, $r; <add|sub>.s32 #r, %t0, $r;
         <add|sub>.s64 %u0, $l, $l; <add|sub>.s64 #l, %u0, $l;
         <add|sub>.cc.u32 #r, $r, $r; <=addc|subc>.cc.u32 #r, $r, $r; <=addc|subc>.u32 #r, $r, $r;
         <add|sub>.cc.u64 #l, $l, $l; <=addc|subc>.cc.u64 #l, $l, $l; <=addc|subc>.u32 #r, $r, $r;)"},
      {"IADD", decode_add<2>, "<add|sub>.s64 #l, $l, $l;"},
      {"VIADD", decode_vector_add, R"(
         <add|sub><|.sat>.s32 #r, $r, $r;
         90: add.<u|s>16x2 #r, $r, $r;)"},
      {"IMAD", decode_multiply_add, R"(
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
      {"LEA", decode_shift_add, R"(
         shl.b32 %t0, $r, <1|5|31>; <add|sub>.s32 #r, $r, %t0;
         shr.<u|s>32 %t0, $r, <1|27>; <add|sub>.s32 #r, $r, %t0;
         shl.b64 %u0, $l, <3|31|35>; <add|sub>.s64 #l, $l, %u0;
         cvt.<s64.s32|u64.u32> %u0, $r; shl.b64 %u0, %u0, 2; <add|sub>.s64 #l, $l, %u0;)"},
      {"ISETP", decode_compare, R"(
         setp.<eq|ne|lt|le|gt|ge>.<s|u>32 #p, $r, $r;
         setp.<eq|ne|lt|le|gt|ge>.<s|u>64 #p, $l, $l;
         setp.<ne|le>.<and|or|xor>.s32 #p|#p, $r, $r, $p;
         setp.<eq|gt>.<and|or|xor>.u64 #p|#p, $l, $l, $p;
         setp.<eq|lt|ge>.<s|u>16 #p, $w, $w;
         set.<ne|lt>.<u32|f32>.<s32|u64> #r, <=$r, $r|$l, $l>;)"},
      {"IMNMX", decode_min_max, "<min|max>.<s|u>64 #l, $l, $l;"},
      // ptxas 13.0 swaps a constant first source of the packed form without turning its verdicts round.
      {"VIMNMX", decode_min_max, R"(
         <min|max>.<s|u>32 #r, $r, $r;
         <min|max>.<s|u>16 #w, $w, $w;
         mov.b32 %t0, $R; mov.b32 %t1, $R; setp.<le|ge>.<s|u>32 %q0, %t0, %t1; <0=min|max>.<1=s|u>32 #r, %t0, %t1; selp.b32 #r, 1, 0, %q0;
         90: mov.b32 %t0, $R; mov.b32 %t1, $r; <min|max>.<s|u>16x2 %t2, %t0, %t1; mov.b32 {%v0, %v1}, %t2; { .reg .b16 a, b; mov.b32 {a, b}, %t0; setp.eq.<1=s|u>16 #p, %v0, a; setp.eq.<1=s|u>16 #p, %v1, b; } mov.b32 #r, %t2;
         90: <min|max><.u16x2|.s16x2|.relu.s16x2|.relu.s32> #r, $r, $r;
         mov.b32 %t0, $r; mov.b32 %t1, $r; <min|max>.s32 #r, %t0, %t1; setp.<=le|ge>.s32 #p, %t0, %t1;)"},
      {"VIADDMNMX", decode_add_min_max, R"(
         <add|sub>.s32 %t0, $r, $r; <min|max>.<s|u>32 #r, %t0, $r;
         90: add.s16x2 %t0, $r, $r; <min|max><.u16x2|.s16x2|.relu.s16x2> #r, %t0, $r;)"},
      {"IABS", decode_absolute, "abs.s32 #r, $r; abs.s64 #l, $l; neg.s64 #l, $l;"},
  };
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

WG_EXPORT_FAMILY(integer_rows)
