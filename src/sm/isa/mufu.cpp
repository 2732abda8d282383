// MUFU: reciprocals, roots, exponentials and their kin, on the special function unit.
#include "sm/math/mufu.h"

#include "sm/isa/modes.h"
#include "sm/isa/per_lane.h"

namespace wg::sm {
namespace {

struct SpecialFunction {
  u32 (*evaluate)(u32);
  Format format;
  u8 source_shift;
  bool packed;
};

// Lanes often share an argument, as in a division by a parameter, so each result serves until the argument changes.
void evaluate_floats(const Op& op, Group& group) {
  const auto evaluate = op.mode<SpecialFunction>().evaluate;
  const Words arguments = group.words(op, 0);
  u32* out = group.row(op.out[0]);
  u32 argument = 0, result = evaluate(argument);
  group.for_each_lane([&](unsigned /*warp*/, size_t place) {
    if (arguments[place] != argument) result = evaluate(argument = arguments[place]);
    out[place] = result;
  });
}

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
  decoder.out();
  decoder.in(format == kFp32 ? Type::kF32 : Type::kF16);
  const bool high_half = format != kFp32 && !packed && decoder.suffix("H1");
  decoder.run(format == kFp32 ? evaluate_floats : per_lane<evaluate_halves>,
              SpecialFunction{evaluate, format, static_cast<u8>(high_half ? 16 : 0), packed.has_value()});
}

}  // namespace

Rows mufu_rows() {
  return {{"MUFU", decode_special_function, R"(
     <rcp|rsqrt|sqrt|ex2|lg2|sin|cos>.approx<|.ftz>.f32 #f, $f;
     div.<approx|full><|.ftz>.f32 #f, $f, $f;
     tanh.approx.<f32 #f, $f|f16 #h, $h|f16x2 #x, $x>;
     ex2.approx.<f16 #h, $h|f16x2 #x, $x>;
     90: <tanh.approx|ex2.approx.ftz>.<bf16 #b, $b|bf16x2 #y, $y>;
     <rcp.approx.ftz|rsqrt.approx.ftz|rsqrt.approx>.f64 #d, $d;)"}};
}

}  // namespace wg::sm
