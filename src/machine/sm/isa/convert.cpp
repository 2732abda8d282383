// Conversions. The common ones run in vectors, or as one instruction of the host.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/convert.cpp"
#include <hwy/foreach_target.h>

#include "code/sass/queries.h"
#include "machine/sm/isa/block_scales.h"
#include "machine/sm/isa/narrow_floats-inl.h"
#include "machine/sm/isa/stochastic.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

Rounding decode_integer_rounding(Decoder& decoder) {
  using enum Rounding;
  return decoder.choice<Rounding>({{"FLOOR", kDown}, {"CEIL", kUp}, {"TRUNC", kZero}}).value_or(kNearest);
}

// A source always fills two slots, so one function serves 32 and 64 bits.
void decode_float_source(Decoder& decoder, Conversion& mode) {
  decoder.in(mode.from == kFp64 ? Type::kF64 : mode.from == kFp32 ? Type::kF32 : Type::kF16);
  if (mode.from.width() == 16 && decoder.suffix("H1")) mode.source_shift = 16;
}

// For conversions that pass a NaN on.
void move_sign_into_mode(Decoder& decoder, Conversion& mode) {
  Source& top = decoder.op().in[mode.from == kFp64 ? 1 : 0];
  mode.absolute = !bit(std::exchange(top.keep, 0xffff'ffff), 31);
  mode.negated = bit(std::exchange(top.flip, 0), 31);
}

template <auto kFunction>
u32 low_word_of(u64 word, Conversion mode) {
  return low_word(kFunction(word, mode));
}

template <auto kFunction>
void run_per_lane(Decoder& decoder, unsigned result_bits, const Conversion& mode) {
  decoder.run(result_bits == 64 ? per_lane<kFunction> : per_lane<low_word_of<kFunction>>, mode);
}

// Both halves of an unsigned word convert exactly, so their sum is the only rounding.
template <bool kSigned>
void words_to_floats(const Op& op, Group& group) {
  const Input<> value(op, group, 0);
  const HostRounding rounding(op.mode<Conversion>().rounding);
  assign(op, group, [&](auto slot) WG_INLINE {
    const auto converted = [](Vector words) WG_INLINE { return hn::ConvertTo(kF32, as_signed(words)); };
    if constexpr (kSigned) return as_words(converted(value(slot)));
    return as_words(converted(hn::ShiftRight<16>(value(slot))) * hn::Set(kF32, 65536) +
                    converted(value(slot) & splat(0xffff)));
  });
}

void short_integers_to_floats(const Op& op, Group& group) {
  const Input<> value(op, group, 0);
  const auto mode = op.mode<Conversion>();
  const u32 mask = low_word(low_mask(mode.integer.bits)), sign = mode.integer.is_signed ? mask / 2 + 1 : 0;
  assign(op, group, [&](auto slot) WG_INLINE {
    const Vector bits = hn::ShiftRightSame(value(slot), mode.source_shift) & splat(mask);
    return as_words(hn::ConvertTo(kF32, as_signed((bits ^ splat(sign)) - splat(sign))));
  });
}

template <class Integer>
u64 word_to_double(u32 word) {
  return bits_of(static_cast<double>(static_cast<Integer>(word)));
}

void decode_integer_to_float(Decoder& decoder) {
  Conversion mode{.to = decode_format(decoder).value_or(kFp32),
                  .integer = decode_integer_type(decoder).value_or(IntegerType{}),
                  .rounding = decode_rounding(decoder)};
  declare_numbers(decoder, mode.integer.bits == 64 ? Number::kI64 : Number::kI32, number_of(mode.to));
  decoder.out(mode.to == kFp64 ? 2 : 1);
  if (mode.integer.bits == 64 && decoder.next_is(Decoder::Kind::kNumber)) {
    decoder.implied();  // An immediate is the high word, as a double's is.
    decoder.in();
  } else {
    decoder.in(mode.integer.bits == 64 ? Type::kBits64 : Type::kBits);
  }
  if (mode.integer.bits < 32) {
    mode.source_shift = decoder.suffix_choice<u8>({{"B1", 8}, {"B2", 16}, {"B3", 24}, {"H1", 16}}).value_or(0);
  }
  if (mode.to == kFp32 && mode.integer.bits < 32) return decoder.run(short_integers_to_floats, mode);
  if (mode.to == kFp64 && mode.integer.bits == 32)
    return decoder.run(mode.integer.is_signed ? per_lane<word_to_double<i32>> : per_lane<word_to_double<u32>>);
  if (mode.to != kFp32 || mode.integer.bits != 32)
    return run_per_lane<integer_to_float>(decoder, mode.to.width(), mode);
  decoder.run(mode.integer.is_signed ? words_to_floats<true> : words_to_floats<false>, mode);
}

HWY_INLINE Floats rounded_to_whole(Vector words, const Conversion& mode) {
  const Floats value = as_floats(mode.flushes ? flushed(words) : words);
  const Floats whole = mode.rounding == Rounding::kZero   ? hn::Trunc(value)
                       : mode.rounding == Rounding::kDown ? hn::Floor(value)
                       : mode.rounding == Rounding::kUp   ? hn::Ceil(value)
                                                          : hn::Round(value);
  return hn::CopySign(whole, value);  // Not every target keeps the sign of a zero.
}

void floats_to_words(const Op& op, Group& group) {
  const Input<> value(op, group, 0);
  const auto mode = op.mode<Conversion>();
  assign(op, group, [&](auto slot) WG_INLINE {
    const Floats whole = rounded_to_whole(value(slot), mode), top = hn::Set(kF32, 0x1p31F);
    Vector result = as_words(hn::ConvertTo(kI32, whole));
    if (!mode.integer.is_signed) {
      const Vector upper = as_words(hn::ConvertTo(kI32, whole - top)) ^ splat(0x8000'0000);
      result = hn::IfThenElse(word_mask(whole >= top), upper, hn::AndNot(sign_fill(result), result));
    }
    return hn::IfThenElse(word_mask(hn::IsNaN(as_floats(value(slot)))), splat(mode.nan_to_zero ? 0 : 0x8000'0000),
                          result);
  });
}

void decode_float_to_integer(Decoder& decoder) {
  Conversion mode{.from = decode_format(decoder).value_or(kFp32),
                  .integer = decode_integer_type(decoder).value_or(IntegerType{}),
                  .rounding = decode_integer_rounding(decoder),
                  .flushes = decoder.flag("FTZ"),
                  .nan_to_zero = decoder.flag("NTZ")};
  declare_numbers(decoder, number_of(mode.from), mode.integer.bits == 64 ? Number::kI64 : Number::kI32);
  decoder.out(mode.integer.bits == 64 ? 2 : 1);
  decode_float_source(decoder, mode);
  if (mode.from == kFp32 && mode.integer.bits == 32) return decoder.run(floats_to_words, mode);
  run_per_lane<float_to_integer>(decoder, mode.integer.bits, mode);
}

void round_floats(const Op& op, Group& group) {
  const Input<> value(op, group, 0);
  const auto mode = op.mode<Conversion>();
  assign(op, group, [&](auto slot) WG_INLINE {
    return hn::IfThenElse(word_mask(hn::IsNaN(as_floats(value(slot)))), splat(kFp32.nan()),
                          as_words(rounded_to_whole(value(slot), mode)));
  });
}

void decode_round(Decoder& decoder) {
  Conversion mode{.from = decode_format(decoder).value_or(kFp32),
                  .integer = {},
                  .rounding = decode_integer_rounding(decoder),
                  .flushes = decoder.flag("FTZ")};
  declare_numbers(decoder, number_of(mode.from), number_of(mode.from));
  decoder.out(mode.from == kFp64 ? 2 : 1);
  decode_float_source(decoder, mode);
  if (mode.from == kFp32) return decoder.run(round_floats, mode);
  move_sign_into_mode(decoder, mode);
  run_per_lane<round_to_whole>(decoder, mode.from.width(), mode);
}

// The host treats a NaN as the card does.
u64 float_to_double(u32 bits) { return bits_of(static_cast<double>(as_float(bits))); }
u32 double_to_float(u64 bits) { return bits_of(static_cast<float>(as_double(bits))); }

// To nearest. The source at `kLow` gives the low half, and one before it the high half.
template <Format kFormat, size_t kLow>
void floats_to_halves(const Op& op, Group& group) {
  const Input<> high(op, group, 0), low(op, group, kLow);
  if (kLow == 0 || op.in[0].is_zero())
    return assign(op, group, [&](auto slot) WG_INLINE { return narrowed<kFormat>(low(slot)); });
  assign(op, group, [&](auto slot) WG_INLINE {
    return narrowed<kFormat>(low(slot)) | hn::ShiftLeft<16>(narrowed<kFormat>(high(slot)));
  });
}

template <size_t kLow>
Handler halves_handler(const Conversion& mode) {
  if (mode.from != kFp32 || mode.rounding != Rounding::kNearest || mode.flushes || mode.relu || mode.stays_finite)
    return nullptr;
  return mode.to == kFp16 ? floats_to_halves<kFp16, kLow> : mode.to == kBf16 ? floats_to_halves<kBf16, kLow> : nullptr;
}

void decode_float_to_float(Decoder& decoder) {
  Conversion mode;
  mode.to = decode_format(decoder).value_or(kFp32);
  mode.from = decode_format(decoder).value_or(kFp32);
  mode.rounding = decode_rounding(decoder);
  mode.flushes = decoder.flag("FTZ");
  declare_numbers(decoder, number_of(mode.from), number_of(mode.to));
  decoder.out(mode.to == kFp64 ? 2 : 1);
  decode_float_source(decoder, mode);
  if (const Handler handler = halves_handler<0>(mode)) return decoder.run(handler);
  move_sign_into_mode(decoder, mode);
  const bool is_plain = mode.rounding == Rounding::kNearest && !mode.flushes && !mode.absolute && !mode.negated;
  if (is_plain && mode.from == kFp32 && mode.to == kFp64) return decoder.run(per_lane<float_to_double>);
  if (is_plain && mode.from == kFp64 && mode.to == kFp32) return decoder.run(per_lane<double_to_float>);
  run_per_lane<float_to_float>(decoder, mode.to.width(), mode);
}

// a goes above b. Where two elements leave room, the low bits of c go above both.
u32 pack_floats(u32 a, u32 b, u32 c, Conversion mode) {
  const unsigned width = slot_bits(mode.to);
  return low_word(float_to_packed(b, mode) | (float_to_packed(a, mode) << width) | (u64{c} << (2 * width)));
}

u32 repack_pair(u32 b, u32 c, Conversion mode) {
  const unsigned width = slot_bits(mode.from);
  const auto element = [&](unsigned i) {
    return low_word((b >> (mode.source_shift + i * width)) & low_mask(mode.from.width()));
  };
  return pack_floats(element(1), element(0), c, mode);
}

u32 to_tf32(u32 b, Conversion mode) { return low_word(float_to_packed(b, mode) << (kFp32.width() - kTf32.width())); }

void decode_pack(Decoder& decoder) {
  if (decoder.flag("E8")) return decode_pack_scales(decoder);
  if (has_modifier(decoder.instruction(), "UNPACK_B") && decoder.operands_left() == 3)
    return decode_unpack_scaled(decoder);
  if (decoder.flag("S2_6")) return decode_pack_fixed(decoder);
  Conversion mode;
  mode.to = decode_format(decoder).value_or(kFp16);
  mode.from = decode_format(decoder).value_or(kFp32);
  mode.rounding = decoder.flag("RNA") ? Rounding::kNearestAway : decode_rounding(decoder);
  mode.relu = decoder.flag("RELU");
  mode.stays_finite = decoder.flag("SATFINITE");
  declare_numbers(decoder, number_of(mode.from), number_of(mode.to));
  if (decoder.flag("RS")) return decode_pack_stochastically(decoder, mode);
  struct Shape {
    unsigned floats;
    bool merges;
  };
  const auto shape = decoder.required<Shape>({{"PACK_AB", {2, false}},
                                              {"PACK_AB_MERGE_C", {2, true}},
                                              {"PACK_B", {1, false}},
                                              {"MERGE_C", {1, true}},
                                              {"UNPACK_B", {0, false}},
                                              {"UNPACK_B_MERGE_C", {0, true}}});
  const bool is_tf32 = mode.to == kTf32;
  if ((shape.floats == 1 && !shape.merges) != is_tf32)
    Decoder::refuse("its row does not know this shape for this type");
  if (shape.floats == 2 && !shape.merges && mode.to.width() == 16)
    decoder.effects().arithmetic.kind = Computation::kPack;
  decoder.out();
  if (shape.floats == 1 && shape.merges) decoder.implied();
  for (unsigned i = 0; i < shape.floats; ++i) decoder.in(Type::kF32);
  if (shape.floats == 0) {
    decoder.in();
    mode.source_shift = decoder.suffix_choice<u8>({{"B1", 8}, {"B2", 16}, {"B3", 24}, {"H1", 16}}).value_or(0);
  }
  if (!is_tf32 && (mode.to.width() > 16 || (shape.floats == 0 && mode.source_shift + slot_bits(mode.from) >= 32)))
    Decoder::refuse("its pair of elements does not fit a word");
  if (shape.merges) decoder.in(Type::kF32);  // An immediate is printed as the float with the same bits.
  if (shape.floats == 1 && !decoder.op().in[2].is_zero()) Decoder::refuse("its row merges one element only with zero");
  if (const Handler handler = halves_handler<1>(mode); handler != nullptr && shape.floats != 0)
    return decoder.run(handler);
  decoder.run(is_tf32 ? per_lane<to_tf32> : shape.floats == 0 ? per_lane<repack_pair> : per_lane<pack_floats>, mode);
}

u32 saturate_integer(u32 value, IntegerType type) {
  return low_word(static_cast<u64>(type.clamped(static_cast<i32>(value))) & low_mask(type.bits));
}

u32 pack_integers(u32 a, u32 b, u32 c, IntegerType type) {
  return low_word(saturate_integer(b, type) | (u64{saturate_integer(a, type)} << type.bits) |
                  (u64{c} << (2 * type.bits)));
}

template <auto kFunction, int kSources>
void decode_saturate(Decoder& decoder) {
  const auto type = decoder.required<IntegerType>({{"U2", {2, false}},
                                                   {"S2", {2, true}},
                                                   {"U4", {4, false}},
                                                   {"S4", {4, true}},
                                                   {"U8", {8, false}},
                                                   {"S8", {8, true}},
                                                   {"U16", {16, false}},
                                                   {"S16", {16, true}}});
  decoder.require("S32");
  decoder.require("SAT");
  decoder.out();
  for (int i = 0; i < kSources; ++i) decoder.in();
  if (kSources == 3) decoder.suffix(std::to_string(32 - 2 * type.bits));  // How many bits of c there is room for.
  decoder.run(per_lane<kFunction>, type);
}

u32 pack_bytes(u32 a, u32 b, u32 c, Conversion mode) {
  const auto byte = [&](u32 bits) {
    return mode.relu && kFp32.is_negative(bits) ? 0 : low_word(float_to_integer(bits, mode) & 0xff);
  };
  return byte(b) | (byte(a) << 8) | (c << 16);
}

void decode_pack_bytes(Decoder& decoder) {
  decoder.require("F32");
  const Conversion mode{.integer = decoder.required<IntegerType>({{"U8", {8, false}}, {"S8", {8, true}}}),
                        .rounding = decode_integer_rounding(decoder),
                        .nan_to_zero = decoder.flag("NTZ"),
                        .relu = decoder.flag("RELU")};
  decoder.out();
  decoder.in(Type::kF32);
  decoder.in(Type::kF32);
  decoder.in();
  decoder.run(per_lane<pack_bytes>, mode);
}

}  // namespace

Rows convert_rows_for_width() {
  return {
      {"I2F", decode_integer_to_float, means::registers(Pipe::kSpecial), R"(
         cvt.<rn|rz|rm|rp>.<f16|f32|f64>.<u8|s8|u16|s16|u32|s32> #<1=h|f|d>, $r;
         cvt.<rn|rz|rm|rp>.<f16|f32|f64>.<u|s>64 #<1=h|f|d>, $l;
         90: cvt.<rn|rz|rm|rp>.bf16.<s16|u32|s32|u64|s64> #b, $<=w|r|r|l|l>;
         shr.u32 %t0, $r, <8|16|24>; cvt.rn.f32.<u8|s8|u16|s16> #f, %t0;
         cvt.rn.sat.<f16|f32|f64>.s32 #<=h|f|d>, $r;
         cvt.<rz|rp>.f32.<u|s>64 #f, <0x12345678|0xf234567800000000|-77>;)"},
      {"I2FP", decode_integer_to_float, means::registers(Pipe::kAlu), "cvt.<rn|rz>.f32.<u|s>32 #f, $r;"},
      {"F2I", decode_float_to_integer, means::arithmetic(Pipe::kSpecial, Number::kI32, Computation::kToInteger), R"(
         cvt.<rni|rzi|rmi|rpi>.<u8|s8|u16|s16|u32|s32|u64|s64>.<f16|f32|f64> #<1=r|r|w|w|r|r|l|l>, $<2=h|f|d>;
         cvt.<rmi|rpi>.ftz.<u32|s32|s64>.f32 #<=r|r|l>, $f;
         90: cvt.<rni|rzi|rmi|rpi>.<u16|s32|u64>.bf16 #<=w|r|l>, $b;)"},
      {"F2IP", decode_pack_bytes, means::registers(Pipe::kAlu), R"(
         cvt.<rni|rzi>.<u8|s8>.f32 #r, $f;
         cvt.<rni|rzi>.s32.f32 %t0, $f; cvt.<=rni|rzi>.s32.f32 %t1, $f; cvt.pack.sat.<u8|s8>.s32.b32 #r, %t0, %t1, $R;
         cvt.<rni|rzi>.s32.f32 %t0, $f; cvt.<=rni|rzi>.s32.f32 %t1, $f; max.s32 %t0, %t0, 0; max.s32 %t1, %t1, 0; cvt.pack.sat.s8.s32.b32 #r, %t0, %t1, $R;)"},
      {"FRND", decode_round, means::registers(Pipe::kSpecial), R"(
         cvt.<rni|rzi|rmi|rpi>.<f16.f16 #h, $h|f32.f32 #f, $f|ftz.f32.f32 #f, $f|f64.f64 #d, $d>;
         90: cvt.<rni|rzi|rmi|rpi>.bf16.bf16 #b, $b;)"},
      {"F2F", decode_float_to_float, means::arithmetic(Pipe::kSpecial, Number::kF32, Computation::kConvert), R"(
         cvt.<rn|rz|rm|rp><|.sat>.<f16.f32 #h, $f|ftz.f16.f32 #h, $f|f16.f64 #h, $d|f32.f64 #f, $d|ftz.f32.f64 #f, $d>;
         cvt.<f64.f32 #d, $f|ftz.f64.f32 #d, $f|f64.f16 #d, $h|sat.f64.f64 #d, $d|sat.f32.f32 #f, $f>;
         90: cvt.<rn|rz|rm|rp>.<bf16.f32 #b, $f|bf16.f64 #b, $d|bf16.f16 #b, $h|f16.bf16 #h, $b>;
         90: cvt.<f32.bf16 #f|f64.bf16 #d>, $b;
         and.b64 %u0, $L, 0x8000000078000001; xor.b64 %u0, %u0, 0x380fffff80000000; cvt.<rn|rz|rm|rp><|.ftz>.f32.f64 #f, %u0;)"},
      {"F2FP", decode_pack, means::registers(Pipe::kAlu), R"(
         80: cvt.<rn|rz><|.relu><|.satfinite>.<f16x2.f32 #x|bf16x2.f32 #y>, $f, $f;
         80: cvt.rna<|.satfinite>.tf32.f32 #r, $F;
         90: cvt.<rn|rz><|.relu>.tf32.f32 #r, $F;
         89: cvt.rn.satfinite<|.relu>.<e4m3x2|e5m2x2>.<f32 #w, $f, $f|f16x2 #w, $X>;
         89: cvt.rn<|.relu>.f16x2.<e4m3x2|e5m2x2> #x, $W;
         80: cvt.<rn|rz><|.relu><|.satfinite>.<f16.f32 #h|bf16.f32 #b>, $f;
         89: mov.b32 {%v0, %v1}, $Q; cvt.rn.f16x2.<e4m3x2|e5m2x2> #x, %v1;
         89: cvt.rn.satfinite.<e4m3x2|e5m2x2>.f32 %v0, $f, $f; cvt.rn.satfinite.<=e4m3x2|e5m2x2>.f32 %v1, $f, $f; mov.b32 #r, {%v0, %v1};
         100: cvt.<rn|rz>.satfinite<|.relu>.tf32.f32 #r, $F;
         100: cvt.rn.satfinite<|.relu>.<e2m3x2|e3m2x2>.f32 #w, $f, $f;
         100: cvt.rn<|.relu>.f16x2.<e2m3x2|e3m2x2> #x, $W;
         100: { .reg .b8 a; cvt.rn.satfinite<|.relu>.e2m1x2.f32 a, $f, $f; cvt.rn<=|.relu>.f16x2.e2m1x2 #x, a; }
         100: cvt.<rz|rp><|.satfinite>.ue8m0x2.<f32 #w, $f, $f|bf16x2 #w, $Y>;
         100: cvt.rn.bf16x2.ue8m0x2 #y, $W;
         100a: cvt.rs<|.relu><|.satfinite>.<f16x2.f32 #x|bf16x2.f32 #y>, $f, $f, $r;
         100a: cvt.rs<|.relu>.satfinite.<e4m3x4.f32 #r|e5m2x4.f32 #r|e3m2x4.f32 #r|e2m3x4.f32 #r|e2m1x4.f32 #w>, {$F4}, $r;)"},
      {"I2I", decode_saturate<saturate_integer, 1>, means::arithmetic(Pipe::kAlu, Number::kI32), R"(
         cvt.sat.<u8|s8|u16|s16|u32>.s32 #r, $R;
         cvt.<|sat.><u8|s16|s32>.<u|s>64 #r, $l;)"},
      {"I2IP", decode_saturate<pack_integers, 3>, means::arithmetic(Pipe::kAlu, Number::kI32), R"(
         cvt.pack.sat.<u16|s16>.s32 #r, $R, $R;
         cvt.pack.sat.<u8|s8|u4|s4|u2|s2>.s32.b32 #r, $R, $R, $R;)"},
  };
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

WG_EXPORT_FAMILY(convert_rows)
