// Integer comparisons, minima and maxima.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/integer_compare.cpp"
#include <hwy/foreach_target.h>

#include "machine/sm/isa/integer_modes.h"
#include "machine/sm/isa/packed_integer.h"
#include "machine/sm/isa/shortcuts.h"
#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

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
  const auto holds = [](Vector x, Vector y) WG_INLINE {
    if constexpr (kRelation == kEqual) return x == y;
    if constexpr (kSigned)
      return word_mask(kRelation == kLess ? as_signed(x) < as_signed(y) : as_signed(x) > as_signed(y));
    return hn::Max(x, y) == (kRelation == kLess ? x : y);
  };
  with_scalar_held(b, [&](const auto& bound) WG_INLINE {
    assign_comparison(op, group, mode.join, [&](unsigned warp) WG_INLINE {
      return opposite ^ lanes_where(warp, [&](auto slot) WG_INLINE { return holds(a(slot), bound(slot)); });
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
  alignas(64) std::array<u32, kMaxWarps> equals{};
  with_scalar_held(b, [&](const auto& other) WG_INLINE {
    for (const unsigned warp : SetBits(group.warps))
      equals[warp] = lanes_where(warp, [&](auto slot) WG_INLINE { return a(slot) == other(slot); });
  });
  for_each_warp_slot(group, [&](auto warps) WG_INLINE {
    const Vector equal = warps.read(equals.data()), if_equal = predicates(group, warps, op.in_predicate[1]);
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
  if (decoder.op().out_predicate != Op{}.out_predicate) return decode_min_max_with_verdict(decoder, type);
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

}  // namespace

Rows integer_compare_rows_for_width() {
  return {
      {"ISETP", decode_compare, means::comparison(Pipe::kAlu, Number::kI32), R"(
         setp.<eq|ne|lt|le|gt|ge>.<s|u>32 #p, $r, $r;
         setp.<eq|ne|lt|le|gt|ge>.<s|u>64 #p, $l, $l;
         setp.<ne|le>.<and|or|xor>.s32 #p|#p, $r, $r, $p;
         setp.<eq|gt>.<and|or|xor>.u64 #p|#p, $l, $l, $p;
         setp.<eq|lt|ge>.<s|u>16 #p, $w, $w;
         set.<ne|lt>.<u32|f32>.<s32|u64> #r, <=$r, $r|$l, $l>;)"},
      {"IMNMX", decode_min_max, means::arithmetic(Pipe::kAlu, Number::kI32), "<min|max>.<s|u>64 #l, $l, $l;"},
      // ptxas 13.0 swaps a constant first source of the packed form without turning its verdicts round.
      {"VIMNMX", decode_min_max, means::arithmetic(Pipe::kAlu, Number::kI32), R"(
         <min|max>.<s|u>32 #r, $r, $r;
         <min|max>.<s|u>16 #w, $w, $w;
         mov.b32 %t0, $R; mov.b32 %t1, $R; setp.<le|ge>.<s|u>32 %q0, %t0, %t1; <0=min|max>.<1=s|u>32 #r, %t0, %t1; selp.b32 #r, 1, 0, %q0;
         90: mov.b32 %t0, $R; mov.b32 %t1, $r; <min|max>.<s|u>16x2 %t2, %t0, %t1; mov.b32 {%v0, %v1}, %t2; { .reg .b16 a, b; mov.b32 {a, b}, %t0; setp.eq.<1=s|u>16 #p, %v0, a; setp.eq.<1=s|u>16 #p, %v1, b; } mov.b32 #r, %t2;
         90: <min|max><.u16x2|.s16x2|.relu.s16x2|.relu.s32> #r, $r, $r;
         mov.b32 %t0, $r; mov.b32 %t1, $r; <min|max>.s32 #r, %t0, %t1; setp.<=le|ge>.s32 #p, %t0, %t1;)"},
      {"VIADDMNMX", decode_add_min_max, means::arithmetic(Pipe::kAlu, Number::kI32), R"(
         <add|sub>.s32 %t0, $r, $r; <min|max>.<s|u>32 #r, %t0, $r;
         90: add.s16x2 %t0, $r, $r; <min|max><.u16x2|.s16x2|.relu.s16x2> #r, %t0, $r;)"},
  };
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

WG_EXPORT_FAMILY(integer_compare_rows)
