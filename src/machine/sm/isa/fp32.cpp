// Single-precision arithmetic and comparison. Every NaN that comes out is 0x7fffffff.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/fp32.cpp"
#include <hwy/foreach_target.h>

#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

constexpr u32 kNan = kFp32.nan(), kOne = kFp32.one(), kSmallestNormal = 0x0080'0000;

struct Arithmetic {
  Rounding rounding = Rounding::kNearest;
  bool flushes = false, saturates = false;
};

Arithmetic decode_arithmetic_mode(Decoder& decoder) {
  return {.rounding = decode_rounding(decoder), .flushes = decoder.flag("FTZ"), .saturates = decoder.flag("SAT")};
}

enum class Operator : u8 { kAdd, kMultiply, kFused };
// How much of the general case a handler carries. In the middle two, the only modifier negates that source of a sum.
enum class Form : u8 { kPlain, kLessFirst, kLessSecond, kSigns, kGeneral };

template <Operator kOperator, Form kForm = Form::kPlain>
HWY_INLINE Floats on_host(Vector a, Vector b, Vector c) {
  return kForm == Form::kLessFirst          ? as_floats(b) - as_floats(a)
         : kForm == Form::kLessSecond       ? as_floats(a) - as_floats(b)
         : kOperator == Operator::kAdd      ? as_floats(a) + as_floats(b)
         : kOperator == Operator::kMultiply ? as_floats(a) * as_floats(b)
                                            : fused(as_floats(a), as_floats(b), as_floats(c));
}

HWY_INLINE Vector with_card_nans(Floats values) {
  return hn::IfThenElse(word_mask(hn::IsNaN(values)), splat(kNan), as_words(values));
}

template <Operator kOperator>
HWY_INLINE Vector compute(Vector a, Vector b, Vector c) {
  return with_card_nans(on_host<kOperator>(a, b, c));
}

HWY_NOINLINE void replace_nans(const Group& group, u32* out) {
  for_each_slot(group, [&](auto slot) WG_INLINE { slot.write(out, with_card_nans(as_floats(slot.read(out)))); });
}

// A result is too small if it would be with an unbounded exponent. Rounding among the subnormals is coarser, and can
// lift such a result to the smallest normal number; at twice the size it cannot.
template <Operator kOperator>
HWY_INLINE Vector compute_flushed(Vector a, Vector b, Vector c) {
  a = flushed(a), b = flushed(b), c = flushed(c);
  const Vector result = flushed(compute<kOperator>(a, b, c));
  const Mask is_smallest = (result & splat(kNan)) == splat(kSmallestNormal);
  if (kOperator == Operator::kAdd || HWY_LIKELY(hn::AllFalse(kU32, is_smallest))) return result;
  const auto twice = [](Vector words) WG_INLINE { return as_words(as_floats(words) + as_floats(words)); };
  const Mask too_small = (compute<kOperator>(twice(a), b, twice(c)) & splat(kNan)) < splat(2 * kSmallestNormal);
  return hn::IfThenElse(hn::And(is_smallest, too_small), result & splat(~kNan), result);
}

// NaN and -0 become +0.
HWY_INLINE Vector saturated(Vector words) {
  return hn::IfThenElseZero(word_mask(as_floats(words) > hn::Zero(kF32)), hn::Min(words, splat(kOne)));
}

template <Operator kOperator, Form kForm>
void arithmetic(const Op& op, Group& group) {
  using Operand = Input<kForm >= Form::kSigns>;
  const Operand a(op, group, 0), b(op, group, 1), c = kOperator == Operator::kFused ? Operand(op, group, 2) : a;
  if constexpr (kForm != Form::kGeneral) {
    // A sum of the results is a NaN if any of them is, and costs less than testing each.
    u32* out = group.overwrite(op.out[0]);
    Floats sum = hn::Zero(kF32), part = sum;
    const auto run = [&](const auto& second, const auto& third) WG_INLINE {
      for_each_slot(group, [&](auto slot) WG_INLINE {
        const Floats result = on_host<kOperator, kForm>(a(slot), second(slot), third(slot));
        slot.write(out, as_words(result));
        part = slot.lane == 0 ? result : part + result;
        if (slot.lane + kWidth == kLanes) sum = sum + part;
      });
    };
    if constexpr (kOperator == Operator::kFused) with_scalar_held(b, c, run);
    if constexpr (kOperator != Operator::kFused)
      with_scalar_held(b, [&](const auto& second) WG_INLINE { run(second, c); });
    if (HWY_UNLIKELY(!hn::AllFalse(kF32, hn::IsNaN(sum)))) replace_nans(group, out);
  } else {
    const auto mode = op.mode<Arithmetic>();
    const HostRounding rounding(mode.rounding);
    assign(op, group, [&](auto slot) WG_INLINE {
      const Vector result = mode.flushes ? compute_flushed<kOperator>(a(slot), b(slot), c(slot))
                                         : compute<kOperator>(a(slot), b(slot), c(slot));
      return mode.saturates ? saturated(result) : result;
    });
  }
}

template <Operator kOperator>
void decode_arithmetic(Decoder& decoder) {
  const Arithmetic mode = decode_arithmetic_mode(decoder);
  decoder.effects().arithmetic.is_plain = !mode.saturates;
  decoder.out();
  for (int i = 0; i < (kOperator == Operator::kFused ? 3 : 2); ++i) decoder.in(Type::kF32);
  const bool general = mode.flushes || mode.saturates || mode.rounding != Rounding::kNearest;
  if constexpr (kOperator == Operator::kAdd) {
    const Source &a = decoder.op().in[0], &b = decoder.op().in[1];
    const auto is_subtracted = [&](const Source& one, const Source& other) {
      return !general && one.kind == Source::Kind::kRow && one.keep == 0xffff'ffff && one.flip != 0 &&
             (other.kind != Source::Kind::kRow || other.is_plain());
    };
    if (is_subtracted(a, b)) return decoder.run(arithmetic<kOperator, Form::kLessFirst>, mode);
    if (is_subtracted(b, a)) return decoder.run(arithmetic<kOperator, Form::kLessSecond>, mode);
  }
  decoder.run(general                             ? arithmetic<kOperator, Form::kGeneral>
              : has_plain_registers(decoder.op()) ? arithmetic<kOperator, Form::kPlain>
                                                  : arithmetic<kOperator, Form::kSigns>,
              mode);
}

struct Scaled {
  Arithmetic arithmetic;
  int exponent;
};

// The product of two floats is exact as a double, so the scaled result is rounded once.
u32 multiply_scaled(u32 a, u32 b, Scaled mode) {
  const auto flush = [&](u64 bits) { return mode.arithmetic.flushes ? kFp32.flushed(bits) : bits; };
  const double product = widen(kFp32, flush(a)) * widen(kFp32, flush(b)) * power_of_two(mode.exponent);
  const u64 result = (mode.arithmetic.flushes ? narrow_flushed : narrow)(kFp32, product, mode.arithmetic.rounding);
  return low_word(mode.arithmetic.saturates ? kFp32.saturated(result) : result);
}

void decode_multiply(Decoder& decoder) {
  const auto exponent = decoder.choice<int>({{"D2", -1}, {"D4", -2}, {"D8", -3}, {"M2", 1}, {"M4", 2}, {"M8", 3}});
  decode_arithmetic<Operator::kMultiply>(decoder);
  if (!exponent) return;
  decoder.effects().arithmetic.is_plain = false;
  decoder.run(per_lane<multiply_scaled>, Scaled{decoder.op().mode<Arithmetic>(), *exponent});
}

// Two independent operations on register pairs.
template <Operator kOperator>
void arithmetic_on_pairs(const Op& op, Group& group) {
  const Input<> a(op, group, 0), a_high(op, group, 1), b(op, group, 2), b_high(op, group, 3), c(op, group, 4),
      c_high(op, group, 5);
  const auto mode = op.mode<Arithmetic>();
  const HostRounding rounding(mode.rounding);
  const auto one = [&](Vector x, Vector y, Vector z) WG_INLINE {
    return mode.flushes ? compute_flushed<kOperator>(x, y, z) : compute<kOperator>(x, y, z);
  };
  assign_pair(op, group, [&](auto slot) WG_INLINE {
    return Pair{one(a(slot), b(slot), c(slot)), one(a_high(slot), b_high(slot), c_high(slot))};
  });
}

template <Operator kOperator>
void decode_arithmetic_on_pairs(Decoder& decoder) {
  const Arithmetic mode{.rounding = decode_rounding(decoder), .flushes = decoder.flag("FTZ")};
  decoder.out(2);
  for (size_t i = 0; i < (kOperator == Operator::kFused ? 3 : 2); ++i) {
    decoder.in(Type::kF32x2);
    Source &low = decoder.op().in[2 * i], &high = decoder.op().in[2 * i + 1];
    if (decoder.suffix("F32")) high = low;
    if (!decoder.suffix("F32x2")) continue;
    if (decoder.suffix_choice<bool>({{"HI_LO", false}, {"LO_HI", true}}).value_or(false)) std::swap(low, high);
    if (decoder.suffix("NP")) high.flip ^= 0x8000'0000;
  }
  decoder.run(arithmetic_on_pairs<kOperator>, mode);
}

struct Comparison {
  u8 relations;
  Join join;
  bool flushes;
  bool writes_register = false;
};

// A comparison that holds for NaN is the opposite of one that does not.
template <u8 kOrdered>
void compare(const Op& op, Group& group) {
  const Input<> in_a(op, group, 0), in_b(op, group, 1);
  const auto mode = op.mode<Comparison>();
  const u32 opposite = mode.relations == kOrdered ? 0 : kAllLanes;
  const auto truths_of = [&](unsigned warp) WG_INLINE {
    return opposite ^ lanes_where(warp, [&](auto slot) WG_INLINE {
             const Floats a = as_floats(mode.flushes ? flushed(in_a(slot)) : in_a(slot));
             const Floats b = as_floats(mode.flushes ? flushed(in_b(slot)) : in_b(slot));
             return related<kOrdered>(a, b);
           });
  };
  if (!mode.writes_register) return assign_comparison(op, group, mode.join, truths_of);
  u32* out = group.overwrite(op.out[0]);
  for (const unsigned warp : SetBits(group.warps)) {
    const u32 result = apply_join(mode.join, truths_of(warp), group.predicate(op.in_predicate[0], warp));
    for_each_slot(group, warp,
                  [&](auto slot) WG_INLINE { slot.write(out, hn::IfThenElseZero(slot.select(result), splat(kOne))); });
  }
}

// The common case: a predicate, no flushing, and at most |x| on a register.
template <u8 kOrdered>
void compare_plainly(const Op& op, Group& group) {
  const PlainInput a(op, group, 0), b(op, group, 1);
  const auto mode = op.mode<Comparison>();
  const u32 opposite = mode.relations == kOrdered ? 0 : kAllLanes;
  const Vector keep = splat(op.in[0].keep);
  with_scalar_held(b, [&](const auto& bound) WG_INLINE {
    assign_comparison(op, group, mode.join, [&](unsigned warp) WG_INLINE {
      return opposite ^ lanes_where(warp, [&](auto slot) WG_INLINE {
               return related<kOrdered>(as_floats(a(slot) & keep), as_floats(bound(slot)));
             });
    });
  });
}

template <bool kWritesRegister>
void decode_compare(Decoder& decoder) {
  const Comparison mode{decode_relations(decoder), decode_join(decoder), decoder.flag("FTZ"), kWritesRegister};
  if (kWritesRegister) {
    decoder.require("BF");
    decoder.out();
  }
  decoder.out_predicates_if_present();
  decoder.in(Type::kF32);
  decoder.in(Type::kF32);
  decoder.in_predicate();
  constexpr std::array<Handler, 8> kByRelations{compare<0>, compare<1>, compare<2>, compare<3>,
                                                compare<4>, compare<5>, compare<6>, compare<7>};
  constexpr std::array<Handler, 8> kPlainByRelations{compare<0>,         compare_plainly<1>, compare_plainly<2>,
                                                     compare_plainly<3>, compare_plainly<4>, compare<5>,
                                                     compare_plainly<6>, compare<7>};
  const Source &a = decoder.op().in[0], &b = decoder.op().in[1];
  const bool is_plain =
      !kWritesRegister && !mode.flushes && a.flip == 0 && (b.kind != Source::Kind::kRow || b.is_plain());
  const size_t ordered = (mode.relations & kUnordered) != 0 ? mode.relations ^ 15 : mode.relations;
  decoder.run((is_plain ? kPlainByRelations : kByRelations)[ordered], mode);
}

struct Extreme {
  bool flushes, nan_wins, xor_sign, three_sources;
};

// -0 is below +0. A NaN loses to a number unless it is asked to win.
HWY_INLINE Vector extreme_of(Vector a, Vector b, Mask minimum, bool nan_wins) {
  const auto rank = [](Vector words) WG_INLINE { return as_signed(words ^ hn::ShiftRight<1>(sign_fill(words))); };
  const Mask a_is_nan = word_mask(hn::IsNaN(as_floats(a))), b_is_nan = word_mask(hn::IsNaN(as_floats(b)));
  const Vector ordered = hn::IfThenElse(hn::Xor(word_mask(rank(a) < rank(b)), minimum), b, a);
  const Mask gives_nan = nan_wins ? hn::Or(a_is_nan, b_is_nan) : hn::And(a_is_nan, b_is_nan);
  return hn::IfThenElse(gives_nan, splat(kNan), hn::IfThenElse(a_is_nan, b, hn::IfThenElse(b_is_nan, a, ordered)));
}

void min_max(const Op& op, Group& group) {
  const auto mode = op.mode<Extreme>();
  const Input<> a(op, group, 0), b(op, group, 1), c(op, group, 2);
  // .XORSIGN takes the signs from before |x|.
  const PlainInput bare_a(op, group, 3), bare_b(op, group, 4);
  assign(op, group, [&](auto slot) WG_INLINE {
    const auto read = [&](const Input<>& input) WG_INLINE { return mode.flushes ? flushed(input(slot)) : input(slot); };
    const Mask minimum = slot.select(group.predicate(op.in_predicate[0], slot.warp()));
    Vector result = extreme_of(read(a), read(b), minimum, mode.nan_wins);
    if (mode.three_sources) result = extreme_of(result, read(c), minimum, mode.nan_wins);
    if (!mode.xor_sign) return result;
    const Vector sign = (bare_a(slot) ^ bare_b(slot)) & splat(0x8000'0000);
    return hn::IfThenElse(result == splat(kNan), result, (result & splat(kNan)) | sign);
  });
}

// fminf and fmaxf. Read as integers, two negative floats are in the opposite order.
template <bool kMinimum>
void plain_min_max(const Op& op, Group& group) {
  const Input<> in_a(op, group, 0), in_b(op, group, 1);
  assign(op, group, [&](auto slot) WG_INLINE {
    const Vector a = in_a(slot), b = in_b(slot);
    if (HWY_UNLIKELY(!hn::AllFalse(kF32, hn::IsNaN(as_floats(a) + as_floats(b)))))
      return extreme_of(a, b, hn::FirstN(kU32, kMinimum ? kWidth : 0), false);
    const auto low = hn::Min(as_signed(a), as_signed(b)), high = hn::Max(as_signed(a), as_signed(b));
    const Mask both_negative = hn::MaskFromVec(sign_fill(as_words(high)));
    return hn::IfThenElse(both_negative, as_words(kMinimum ? high : low), as_words(kMinimum ? low : high));
  });
}

template <bool kThreeSources>
void decode_min_max(Decoder& decoder) {
  const Extreme mode{decoder.flag("FTZ"), decoder.flag("NAN"), decoder.flag("XORSIGN"), kThreeSources};
  decoder.out();
  for (int i = 0; i < (kThreeSources ? 3 : 2); ++i) decoder.in(Type::kF32);
  decoder.in_predicate();
  for (size_t i = 0; mode.xor_sign && i < 2; ++i) {
    Source& bare = decoder.op().in[3 + i] = decoder.op().in[i];
    bare.keep = 0xffff'ffff;
    bare.flip = 0;
  }
  const Predicate minimum = decoder.op().in_predicate[0];
  const bool is_plain = !(mode.flushes || mode.nan_wins || mode.xor_sign || kThreeSources);
  decoder.run(is_plain && minimum.always()  ? plain_min_max<true>
              : is_plain && minimum.never() ? plain_min_max<false>
                                            : min_max,
              mode);
}

// Whether a / b must leave the fast path of IEEE division. Only speed depends on it: the slow path is always right,
// and inside these bounds no step of the fast one overflows or loses bits.
void check_division(const Op& op, Group& group) {
  const Input<> a(op, group, 0), b(op, group, 1);
  for (const unsigned warp : SetBits(group.warps)) {
    group.set_predicate(
        op.out_predicate[0], warp, lanes_where(warp, [&](auto slot) WG_INLINE {
          const auto exponent = [](Vector words)
                                    WG_INLINE { return (hn::ShiftRight<23>(words) & splat(0xff)) - splat(127); };
          const auto outside = [](Vector value, i32 low, i32 high) WG_INLINE {
            return hn::Or(as_signed(value) < hn::Set(kI32, low), as_signed(value) > hn::Set(kI32, high));
          };
          const Vector top = exponent(a(slot)), bottom = exponent(b(slot));
          return hn::Or(hn::Or(outside(top, -102, 127), outside(bottom, -125, 124)), outside(top - bottom, -124, 126));
        }));
  }
}

void decode_check_division(Decoder& decoder) {
  decoder.out_predicate();
  decoder.in(Type::kF32);
  decoder.in(Type::kF32);
  decoder.run(check_division);
}

}  // namespace

Rows fp32_rows_for_width() {
  return {
      {"FADD", decode_arithmetic<Operator::kAdd>, means::arithmetic(Pipe::kFma, Number::kF32, Computation::kAdd),
       "<add|sub>.<rn|rz|rm|rp><|.ftz><|.sat>.f32 #f, $f, $f;"},
      {"FMUL", decode_multiply, means::arithmetic(Pipe::kFma, Number::kF32, Computation::kMultiply), R"(
         mul.<rn|rz|rm|rp><|.ftz><|.sat>.f32 #f, $f, $f;
         mul<|.ftz>.f32 %t0, $F, <0.125|0.5|2.0|8.0>; mul<0=|.ftz>.f32 #f, %t0, $F;
         mul.<rn|rz|rm|rp><|.ftz>.f32 #f, $F, <0f3f7fffff|0f3effffff|0f3f000001>;
         and.b32 %t0, $R, 0x80000003; xor.b32 %t0, %t0, 0x00fffffc; and.b32 %t1, $R, 3; or.b32 %t1, %t1, 0x3f000000; mul.<rn|rz|rm|rp>.ftz.f32 #f, %t0, %t1;
         75!: mul<|.ftz>.f32 %t0, $F, $F; mul<0=|.ftz>.f32 #f, %t0, <0.25|2.0>;)"},
      {"FFMA", decode_arithmetic<Operator::kFused>, means::arithmetic(Pipe::kFma, Number::kF32, Computation::kFused),
       R"(
         fma.<rn|rz|rm|rp><|.ftz><|.sat>.f32 #f, $f, $f, $f;
         and.b32 %t0, $R, 0x83800003; or.b32 %t0, %t0, 0x30000000; and.b32 %t1, $R, 0x80000001; or.b32 %t1, %t1, 0x00800000; fma.<rn|rz|rm|rp>.ftz.f32 #f, %t0, 0f00800001, %t1;)"},
      {"FADD2", decode_arithmetic_on_pairs<Operator::kAdd>,
       means::arithmetic(Pipe::kFmaHeavy, Number::kF32, Computation::kAdd, 2),
       "100: <add|sub>.<rn|rz><|.ftz>.f32x2 #l, $L, $l;"},
      {"FMUL2", decode_arithmetic_on_pairs<Operator::kMultiply>,
       means::arithmetic(Pipe::kFmaHeavy, Number::kF32, Computation::kMultiply, 2),
       "100: mul.<rn|rz><|.ftz>.f32x2 #l, $L, $l;"},
      {"FFMA2", decode_arithmetic_on_pairs<Operator::kFused>,
       means::arithmetic(Pipe::kFmaHeavy, Number::kF32, Computation::kFused, 2),
       "100: fma.<rn|rz><|.ftz>.f32x2 #l, $L, $l, $L;"},
      {"FSETP", decode_compare<false>, means::comparison(Pipe::kAlu, Number::kF32), R"(
         setp.<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan><|.ftz>.f32 #p, $f, $f;
         setp.<lt|neu>.<and|or|xor>.f32 #p|#p, $f, $f, $p;
         testp.<finite|infinite|number|normal|subnormal>.f32 #p, $F;
         set.<lt|neu>.<u32|s32>.f32 #r, $f, $f;)"},
      {"FSET", decode_compare<true>, means::arithmetic(Pipe::kAlu, Number::kF32, Computation::kCompare),
       "set.<eq|lt|geu>.<and|xor><|.ftz>.f32.f32 #f, $f, $f, $p;"},
      {"FMNMX", decode_min_max<false>, means::arithmetic(Pipe::kAlu, Number::kF32), R"(
         <min|max><|.ftz>.f32 #f, $f, $f;
         80: <min|max><|.ftz>.NaN.f32 #f, $f, $f;
         86: <min|max><|.NaN>.xorsign.abs.f32 #f, $F, $F;)"},
      {"FMNMX3", decode_min_max<true>, means::arithmetic(Pipe::kAlu, Number::kF32), R"(
         <min|max>.f32 %t0, $f, $f; <=min|max>.f32 #f, %t0, $f;
         100: <min|max><|.ftz><|.NaN><|.abs>.f32 #f, $f, $f, $f;)"},
      {"FCHK", decode_check_division, means::registers(Pipe::kSpecial), R"(
         div.<rn|rz|rm|rp><|.ftz>.f32 #f, $f, $f;
         <rcp|sqrt>.<rn|rz|rm|rp><|.ftz>.f32 #f, $f;)"},
  };
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

WG_EXPORT_FAMILY(fp32_rows)
