// MUFU: reciprocals, roots, exponentials and their kin, on the special function unit.
#include "machine/sm/math/mufu.h"

#include "machine/sm/isa/modes.h"
#include "machine/sm/isa/mufu_vectors.h"
#include "machine/sm/isa/per_lane.h"

namespace wg::sm {
namespace {

struct SpecialFunction {
  u32 (*evaluate)(u32);
  Format format;
  u8 source_shift;
  bool packed;
};

// The 16-bit forms run the same unit and truncate, except that FP16 overflows to infinity.
u32 evaluate_halves(u32 word, SpecialFunction mode) {
  const auto one = [&](u32 bits) {
    const u32 result = mode.evaluate(low_word(convert(kFp32, mode.format, bits & 0xffff)));
    const bool overflows = mode.format == kFp16 && kFp32.exponent(result) >= 16;
    return low_word(convert(mode.format, kFp32, result, overflows ? Rounding::kNearest : Rounding::kZero));
  };
  return mode.packed ? one(word) | (one(word >> 16) << 16) : one(word >> mode.source_shift);
}

void decode_special_function(Decoder& decoder) {
  const auto evaluate = decoder.required<u32 (*)(u32)>({{"RCP", mufu::reciprocal},
                                                        {"RSQ", mufu::inverse_root},
                                                        {"SQRT", mufu::root},
                                                        {"EX2", mufu::exp2},
                                                        {"LG2", mufu::log2},
                                                        {"SIN", mufu::sine},
                                                        {"COS", mufu::cosine},
                                                        {"TANH", mufu::tanh},
                                                        {"RCP64H", mufu::reciprocal_high},
                                                        {"RSQ64H", mufu::inverse_root_high}});
  const auto packed =
      decoder.choice<Format>({{"F16x2", kFp16}, {"BF16x2", kBf16}, {"F16_V2", kFp16}, {"BF16_V2", kBf16}});
  const Format format = packed ? *packed : decoder.choice<Format>({{"F16", kFp16}, {"BF16", kBf16}}).value_or(kFp32);
  // The estimates for a double take and give only its high word.
  const bool is_for_double = evaluate == mufu::reciprocal_high || evaluate == mufu::inverse_root_high;
  const Number number = is_for_double ? Number::kNone : number_of(format);
  declare_numbers(decoder, number, number);
  if (evaluate == mufu::reciprocal) decoder.effects().arithmetic.kind = Computation::kReciprocal;
  decoder.out();
  decoder.in(format == kFp32 ? Type::kF32 : Type::kF16);
  const bool high_half = format != kFp32 && !packed && decoder.suffix("H1");
  decoder.run(format == kFp32 ? special_function_handler(evaluate) : per_lane<evaluate_halves>,
              SpecialFunction{evaluate, format, static_cast<u8>(high_half ? 16 : 0), packed.has_value()});
}

}  // namespace

Rows mufu_rows() {
  return {{"MUFU", decode_special_function, means::arithmetic(Pipe::kSpecial, Number::kF32, Computation::kFunction), R"(
     <rcp|rsqrt|sqrt|ex2|lg2|sin|cos>.approx<|.ftz>.f32 #f, $f;
     div.<approx|full><|.ftz>.f32 #f, $f, $f;
     tanh.approx.<f32 #f, $f|f16 #h, $h|f16x2 #x, $x>;
     ex2.approx.<f16 #h, $h|f16x2 #x, $x>;
     90: <tanh.approx|ex2.approx.ftz>.<bf16 #b, $b|bf16x2 #y, $y>;
     <rcp.approx.ftz|rsqrt.approx.ftz|rsqrt.approx>.f64 #d, $d;
     mov.u32 %t0, %tid.x; mov.b32 %t1, 0; L: cvt.u16.u32 %v0, %t0; <tanh|ex2>.approx.f16 %v1, %v0; cvt.u32.u16 %t2, %v1; mad.lo.u32 %t1, %t1, 31, %t2; add.u32 %t0, %t0, 64; setp.lt.u32 %q0, %t0, 65536; @%q0 bra L; mov.b32 #r, %t1;
     90: mov.u32 %t0, %tid.x; mov.b32 %t1, 0; L: cvt.u16.u32 %v0, %t0; <tanh.approx|ex2.approx.ftz>.bf16 %v1, %v0; cvt.u32.u16 %t2, %v1; mad.lo.u32 %t1, %t1, 31, %t2; add.u32 %t0, %t0, 64; setp.lt.u32 %q0, %t0, 65536; @%q0 bra L; mov.b32 #r, %t1;)"}};
}

}  // namespace wg::sm
