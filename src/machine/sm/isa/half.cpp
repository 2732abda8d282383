// FP16 and BF16 arithmetic and comparison, two to a register.
#include <cmath>

#include "machine/sm/isa/half_vectors.h"
#include "machine/sm/isa/per_lane.h"

namespace wg::sm {
namespace {

// The NaN with which a tensor copy fills what lies outside its tensor.
constexpr u64 kOutOfBounds = 0x7ff7;

// A sum that was rounded gets an odd last bit, so that rounding it again to a narrow format cannot go wrong.
double sum_rounded_to_odd(double a, double b) {
  const double sum = a + b, b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
  if (error == 0 || !std::isfinite(sum) || bit(bits_of(sum), 0)) return sum;
  return as_double((error < 0) == (sum < 0) ? bits_of(sum) + 1 : bits_of(sum) - 1);
}

template <class Compute>
u32 both(Compute compute) {
  return compute(0U) | (compute(1U) << 16);
}

u32 add_halves(u32 a, u32 b, HalfMode mode) {
  return both([&](unsigned i) { return mode.finished(sum_rounded_to_odd(mode.value(0, a, i), mode.value(1, b, i))); });
}

// With a zero for b, this is how a half becomes a float.
u32 add_to_float(u32 a, u32 b, HalfMode mode) {
  const u64 bits = narrow(kFp32, sum_rounded_to_odd(mode.value(0, a, 0), mode.value(1, b, 0)));
  return low_word(mode.saturates ? kFp32.saturated(bits) : bits);
}

u32 multiply_halves(u32 a, u32 b, HalfMode mode) {
  return both([&](unsigned i) { return mode.finished(mode.value(0, a, i) * mode.value(1, b, i)); });
}

u32 multiply_add(u32 a, u32 b, u32 c, HalfMode mode) {
  return both([&](unsigned i) {
    const auto is_marked = [&](size_t source, u32 word) {
      return (mode.element(source, word, i) & 0x7fff) == kOutOfBounds;
    };
    if (mode.zeroes_out_of_bounds && (is_marked(0, a) || is_marked(1, b))) return 0U;
    return mode.finished(sum_rounded_to_odd(mode.value(0, a, i) * mode.value(1, b, i), mode.value(2, c, i)));
  });
}

HalfMode decode_mode(Decoder& decoder) {
  // Turing does all of its FP16 arithmetic in the tensor core, and later GPUs what the compiler marks.
  Pipe& pipe = decoder.effects().pipe;
  const bool is_marked = decoder.flag("MMA");
  if (pipe == Pipe::kFmaHeavy && (is_marked || decoder.position().sm < 80)) pipe = Pipe::kTensor;

  const HalfMode mode{.is_bf16 = decoder.flag("BF16_V2"), .flushes = decoder.flag("FTZ")};
  if (mode.is_bf16) declare_numbers(decoder, Number::kBf16, Number::kBf16);
  return mode;
}

void decode_sources(Decoder& decoder, HalfMode& mode, size_t count) {
  using enum Swizzle;
  for (size_t i = 0; i < count; ++i) {
    decoder.in(Type::kF16x2);
    mode.swizzles[i] = decoder
                           .suffix_choice<Swizzle>(
                               {{"H0_H0", kLow}, {"H1_H1", kHigh}, {"H0_NH1", kMinusHighAndLow}, {"F32", kWholeFloat}})
                           .value_or(kBoth);
    if (mode.swizzles[i] != kWholeFloat) continue;
    decoder.op().in[i].keep |= 0x8000;
    decoder.op().in[i].flip &= ~0x8000U;
  }
}

HalfMode decode_arithmetic(Decoder& decoder, size_t sources) {
  HalfMode mode = decode_mode(decoder);
  mode.saturates = decoder.flag("SAT");
  mode.relu = decoder.flag("RELU");
  decoder.effects().arithmetic.is_plain = !mode.saturates && !mode.relu;
  decoder.out();
  decode_sources(decoder, mode, sources);
  return mode;
}

void run_arithmetic(Decoder& decoder, HalfOperator operation, Handler handler, const HalfMode& mode) {
  decoder.shortcut(half_vector_handler(operation, mode));
  decoder.run(handler, mode);
}

void decode_add(Decoder& decoder) {
  const bool to_float = decoder.flag("F32");
  run_arithmetic(decoder, to_float ? HalfOperator::kAddToFloat : HalfOperator::kAdd,
                 to_float ? per_lane<add_to_float> : per_lane<add_halves>, decode_arithmetic(decoder, 2));
  if (to_float) decoder.effects().arithmetic.out = Number::kF32;
}

void decode_multiply(Decoder& decoder) {
  run_arithmetic(decoder, HalfOperator::kMultiply, per_lane<multiply_halves>, decode_arithmetic(decoder, 2));
}

void decode_multiply_add(Decoder& decoder) {
  HalfMode mode = decode_arithmetic(decoder, 3);
  mode.zeroes_out_of_bounds = decoder.flag("OOB");
  // ptxas loads integer constants as -0 * 0 + c, so that is worked out once.
  std::array<u32, 3> known{};
  for (size_t i = 0; i < known.size(); ++i) {
    const Source& source = decoder.op().in[i];
    if (source.kind == Source::Kind::kConstant || source.row != kZeroRow)
      return run_arithmetic(decoder, HalfOperator::kMultiplyAdd, per_lane<multiply_add>, mode);
    known[i] = (source.value & source.keep) ^ source.flip;
  }
  decoder.shortcut(fill_handler());
  decoder.run(fill_handler(), multiply_add(known[0], known[1], known[2], mode));
}

u32 min_max_of_halves(u32 a, u32 b, bool minimum, HalfMode mode) {
  const Format format = mode.format();
  return both([&](unsigned i) {
    const u64 x = mode.element(0, a, i), y = mode.element(1, b, i);
    if (!mode.xor_sign) return low_word(extreme(format, x, y, minimum, mode.nan_wins));
    const u64 size = extreme(format, format.magnitude(x), format.magnitude(y), minimum, mode.nan_wins);
    return low_word(format.is_nan(size) ? size : size | ((x ^ y) & format.sign()));
  });
}

void decode_min_max(Decoder& decoder) {
  HalfMode mode = decode_mode(decoder);
  mode.nan_wins = decoder.flag("NAN");
  mode.xor_sign = decoder.flag("XORSIGN");
  decoder.out();
  decode_sources(decoder, mode, 2);
  decoder.in_predicate();
  // .XORSIGN takes the signs from before |x|.
  for (size_t i = 0; mode.xor_sign && i < 2; ++i) {
    u32& keep = decoder.op().in[i].keep;
    if (keep == 0xffff'ffff) Decoder::refuse(".XORSIGN has no |x|");
    keep = 0xffff'ffff;
  }
  decoder.run(per_lane<min_max_of_halves>, mode);
}

u32 min_max_of_three_halves(u32 a, u32 b, u32 c, bool minimum, HalfMode mode) {
  const Format format = mode.format();
  return both([&](unsigned i) {
    const u64 first = extreme(format, mode.element(0, a, i), mode.element(1, b, i), minimum, mode.nan_wins);
    return low_word(extreme(format, first, mode.element(2, c, i), minimum, mode.nan_wins));
  });
}

void decode_min_max_of_three(Decoder& decoder) {
  HalfMode mode = decode_mode(decoder);
  mode.nan_wins = decoder.flag("NAN");
  decoder.out();
  decode_sources(decoder, mode, 3);
  decoder.in_predicate();
  decoder.run(per_lane<min_max_of_three_halves>, mode);
}

bool compared(u32 a, u32 b, bool incoming, const HalfMode& mode, unsigned half) {
  return apply_join(mode.join, u32{holds(mode.relations, mode.value(0, a, half), mode.value(1, b, half))},
                    u32{incoming}) != 0;
}

u32 compare_to_register(u32 a, u32 b, bool incoming, HalfMode mode) {
  const u32 truth = mode.gives_one ? low_word(mode.format().one()) : 0xffff;
  return both([&](unsigned i) { return compared(a, b, incoming, mode, i) ? truth : 0; });
}

// One predicate for each half; with .H_AND, one for both and its opposite.
void compare_to_predicates(const Op& op, Group& group) {
  const auto mode = op.mode<HalfMode>();
  const Words a = group.words(op, 0), b = group.words(op, 1);
  for (const unsigned warp : SetBits(group.warps)) {
    std::array<u32, 2> truths{};
    for (const unsigned lane : SetBits(group.lanes[warp])) {
      const size_t place = warp * kLanes + lane;
      for (unsigned i = 0; i < 2; ++i) {
        truths[i] |= u32{holds(mode.relations, mode.value(0, a[place], i), mode.value(1, b[place], i))} << lane;
      }
    }
    if (mode.both_halves) truths = {truths[0] & truths[1], ~(truths[0] & truths[1])};
    const u32 incoming = group.predicate(op.in_predicate[0], warp);
    for (size_t i = 0; i < 2; ++i)
      group.set_predicate(op.out_predicate[i], warp, apply_join(mode.join, truths[i], incoming));
  }
}

template <bool kWritesRegister>
void decode_compare(Decoder& decoder) {
  HalfMode mode = decode_mode(decoder);
  mode.relations = decode_relations(decoder);
  mode.join = decode_join(decoder);
  (kWritesRegister ? mode.gives_one : mode.both_halves) = decoder.flag(kWritesRegister ? "BF" : "H_AND");
  if (kWritesRegister) decoder.out();
  decoder.out_predicates_if_present();
  decode_sources(decoder, mode, 2);
  decoder.in_predicate();
  decoder.run(kWritesRegister ? per_lane<compare_to_register> : compare_to_predicates, mode);
}

struct Mixed {
  Format format;
  Rounding rounding;
  bool saturates;
  std::array<u8, 2> shifts;
};

// Halves in, and a float added and out.
u32 multiply_add_mixed(u32 a, u32 b, u32 c, Mixed mode) {
  const double product =
      widen(mode.format, (a >> mode.shifts[0]) & 0xffff) * widen(mode.format, (b >> mode.shifts[1]) & 0xffff);
  const double addend = widen(kFp32, c);
  // Terms that cancel give -0 when rounding down.
  const double sum =
      mode.rounding == Rounding::kDown ? -sum_rounded_to_odd(-product, -addend) : sum_rounded_to_odd(product, addend);
  const u64 bits = narrow(kFp32, sum, mode.rounding);
  return low_word(mode.saturates ? kFp32.saturated(bits) : bits);
}

template <size_t kFactors>
void decode_mixed(Decoder& decoder) {
  Mixed mode{decoder.flag("BF16") ? kBf16 : kFp16, decode_rounding(decoder), decoder.flag("SAT"), {}};
  decoder.out();
  for (size_t i = 0; i < kFactors; ++i) {
    decoder.in(Type::kF16);
    mode.shifts[i] = decoder.suffix("H1") ? 16 : 0;
  }
  if (kFactors == 1) decoder.implied({.kind = Source::Kind::kImmediate, .value = low_word(mode.format.one())});
  decoder.in(Type::kF32);
  decoder.run(per_lane<multiply_add_mixed>, mode);
}

}  // namespace

Rows half_rows() {
  return {
      {"HADD2", decode_add, means::arithmetic(Pipe::kFmaHeavy, Number::kF16, Computation::kAdd, 2), R"(
         <add|sub>.rn<|.ftz><|.sat>.<f16 #h, $h, $h|f16x2 #x, $x, $x>;
         90: <add|sub>.rn.<bf16 #b, $b, $b|bf16x2 #y, $y, $y>;
         <neg|abs><|.ftz>.<f16 #h, $H|f16x2 #x, $X>;
         80: <neg|abs>.<bf16 #b, $B|bf16x2 #y, $Y>;
         cvt<|.ftz><|.sat>.f32.f16 #f, $h;)"},
      {"FHADD", decode_mixed<1>, means::arithmetic(Pipe::kFma, Number::kF32),
       "100: <add|sub>.<rn|rz><|.sat>.f32.<f16 #f, $h|bf16 #f, $b>, $f;"},
      {"FHFMA", decode_mixed<2>, means::arithmetic(Pipe::kFma, Number::kF32),
       "100: fma.<rn|rz><|.sat>.f32.<f16 #f, $h, $h|bf16 #f, $b, $b>, $f;"},
      {"HMUL2", decode_multiply, means::arithmetic(Pipe::kFmaHeavy, Number::kF16, Computation::kMultiply, 2), R"(
         mul.rn<|.ftz><|.sat>.<f16 #h, $h, $h|f16x2 #x, $x, $x>;
         90: mul.rn.<bf16 #b, $b, $b|bf16x2 #y, $y, $y>;
         and.b32 %t0, $R, 0x80030003; xor.b32 %t0, %t0, 0x07fc07fc; and.b32 %t1, $R, 0x30003; or.b32 %t1, %t1, 0x38003800; mul.rn.ftz.f16x2 #x, %t0, %t1;
         mov.b32 {%v0, %v1}, $X; neg.f16 %v<0|1>, %v<=0|1>; mov.b32 %t0, {%v0, %v1}; mul.rn.f16x2 #x, $X, %t0;)"},
      {"HFMA2", decode_multiply_add, means::arithmetic(Pipe::kFmaHeavy, Number::kF16, Computation::kFused, 2), R"(
         fma.rn<|.ftz><|.sat>.<f16 #h, $h, $h, $h|f16x2 #x, $x, $x, $x>;
         80: fma.rn<|.ftz>.relu.<f16 #h, $h, $h, $h|f16x2 #x, $x, $x, $x>;
         80: fma.rn<|.relu>.<bf16 #b, $b, $b, $b|bf16x2 #y, $y, $y, $y>;
         mov.b32 {%v0, %v1}, $X; mov.b32 %t0, {%v<0|1>, %v<0|1>}; fma.rn.f16x2 #x, %t0, $x, $x;
         90!: and.b32 %t0, $R, 0x80088200; xor.b32 %t0, %t0, 0x7ff77ff7; fma.rn.oob.<f16x2|bf16x2> #x, <%t0, $X, $X|$X, %t0, $X|$X, $X, %t0>;
         90!: fma.rn.oob<|.relu>.<f16x2 #x, $x, $x, $x|bf16x2 #y, $y, $y, $y>;)"},
      {"HMNMX2", decode_min_max, means::arithmetic(Pipe::kAlu, Number::kF16, Computation::kOther, 2), R"(
         80: <min|max><|.ftz><|.NaN>.<f16 #h, $h, $h|f16x2 #x, $x, $x>;
         80: <min|max><|.NaN>.<bf16 #b, $b, $b|bf16x2 #y, $y, $y>;
         86: <min|max><|.NaN>.xorsign.abs.<f16x2 #x, $X, $X|bf16x2 #y, $Y, $Y>;)"},
      {"VHMNMX", decode_min_max_of_three, means::arithmetic(Pipe::kAlu, Number::kF16, Computation::kOther, 2), R"(
         80: <min|max><|.ftz><|.NaN>.f16x2 %t0, $x, $x; <0=min|max><1=|.ftz><2=|.NaN>.f16x2 #x, %t0, $x;
         80: <min|max><|.NaN>.bf16x2 %t0, $y, $y; <0=min|max><1=|.NaN>.bf16x2 #y, $y, %t0;
         80: <min|max><|.NaN>.<f16 %v0, $h, $h|bf16 %v0, $b, $b>; <0=min|max><1=|.NaN>.<2=f16 #h, %v0, $h|bf16 #b, %v0, $b>;
         80: mov.b32 {%v0, %v1}, $X; <min|max>.f16 %v0, %v0, %v1; mov.b32 {_, %v1}, $X; <=min|max>.f16 #h, %v0, %v1;)"},
      {"HSET2", decode_compare<true>, means::arithmetic(Pipe::kFmaHeavy, Number::kF16, Computation::kCompare, 2), R"(
         set.<eq|lt|geu|nan><|.ftz>.<f16x2|u32>.f16x2 #x, $x, $x;
         set.<le|neu>.<and|or|xor>.f16x2.f16x2 #x, $x, $x, $p;
         set.<lt|neu>.<f16.f16 #h, $h, $h|f16.f32 #h, $f, $f|u32.f16 #r, $h, $h|u16.f16 #w, $h, $h>;
         90: set.<ne|gt|ltu>.<bf16x2|u32>.bf16x2 #y, $y, $y;)"},
      {"HSETP2", decode_compare<false>, means::comparison(Pipe::kFmaHeavy, Number::kF16), R"(
         setp.<eq|ne|lt|ge|leu|gtu|num><|.ftz>.<f16 #p, $h, $h|f16x2 #p\|#p, $x, $x>;
         setp.<le|equ>.<and|or|xor>.f16x2 #p|#p, $x, $x, $p;
         setp.gt.f16x2 %q0|%q1, $x, $x; and.pred #p, %q0, %q1;
         setp.<eq|ltu>.f16x2 %q0|%q1, $x, $x; <and|or>.pred %q0, %q0, %q1; selp.b32 #r, $R, 7, %q0;
         90: setp.<eq|lt|geu>.<bf16 #p, $b, $b|bf16x2 #p\|#p, $y, $y>;)"},
  };
}

}  // namespace wg::sm
