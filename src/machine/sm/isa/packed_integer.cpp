// Integers packed two or four to a word: dot products, absolute differences and the DPX instructions.
#include "machine/sm/isa/packed_integer.h"

#include "machine/sm/isa/per_lane.h"

namespace wg::sm {
namespace {

struct Packing {
  IntegerType type, second_type;
  bool saturates = false, relu = false, accumulates = false;
  std::array<bool, 2> negated{};
  u8 first_byte = 0;

  i64 element(u32 word, unsigned shift) const { return static_cast<i64>(type.value(word >> shift)); }
  i64 extreme(i64 a, i64 b, bool minimum) const {
    const i64 result = minimum ? std::min(a, b) : std::max(a, b);
    return relu ? std::max<i64>(result, 0) : result;
  }
  // A negated source arrives with its bits flipped.
  i64 term(size_t index, u32 word, unsigned shift) const {
    return negated[index] ? -element(~word, shift) : element(word, shift);
  }
  template <class Compute>
  u32 map(Compute compute) const {
    u64 result = 0;
    for (unsigned shift = 0; shift < 32; shift += type.bits) {
      result |= (static_cast<u64>(compute(shift)) & low_mask(type.bits)) << shift;
    }
    return low_word(result);
  }
};

Packing decode_packing(Decoder& decoder) {
  Packing mode;
  mode.type = decoder
                  .choice<IntegerType>({{"16x2", {16, false}},
                                        {"U16x2", {16, false}},
                                        {"S16x2", {16, true}},
                                        {"U8x4", {8, false}},
                                        {"S8x4", {8, true}},
                                        {"32", {32, false}},
                                        {"U32", {32, false}},
                                        {"S32", {32, true}}})
                  .value_or(IntegerType{});
  return mode;
}

u32 add(u32 a, u32 b, Packing mode) {
  return mode.map([&](unsigned shift) {
    const i64 sum = mode.term(0, a, shift) + mode.term(1, b, shift);
    return mode.saturates ? static_cast<i64>(mode.type.clamped(sum)) : sum;
  });
}

u32 min_max(u32 a, u32 b, bool minimum, Packing mode) {
  return mode.map(
      [&](unsigned shift) { return mode.extreme(mode.element(a, shift), mode.element(b, shift), minimum); });
}

// The first predicate is about the low element and the second about the high one. Each says that a was taken.
void min_max_with_verdict(const Op& op, Group& group) {
  const auto mode = op.mode<Packing>();
  const Words a = group.words(op, 0), b = group.words(op, 1);
  for (const unsigned warp : SetBits(group.warps)) {
    const u32 minimum = group.predicate(op.in_predicate[0], warp);
    std::array<u32, 2> took_first{};
    for (const unsigned lane : SetBits(group.lanes[warp])) {
      const size_t place = warp * kLanes + lane;
      for (unsigned half = 0; half * mode.type.bits < 32 && half < 2; ++half) {
        const i64 x = mode.element(a[place], half * mode.type.bits), y = mode.element(b[place], half * mode.type.bits);
        took_first[half] |= u32{bit(minimum, lane) ? x <= y : x >= y} << lane;
      }
      group.row(op.out[0])[place] = min_max(a[place], b[place], bit(minimum, lane), mode);
    }
    for (size_t half = 0; half < 2; ++half) group.set_predicate(op.out_predicate[half], warp, took_first[half]);
  }
}

void decode_min_max_sources(Decoder& decoder, const Packing& mode) {
  decoder.in();
  decoder.in();
  decoder.in_predicate();
  const bool has_verdict = decoder.op().out_predicate != std::array{kSinkPredicate, kSinkPredicate};
  if (has_verdict && (mode.type.bits == 8 || mode.type.bits == 64)) Decoder::refuse("this type has no verdict");
  decoder.run(has_verdict ? min_max_with_verdict : per_lane<min_max>, mode);
}

u32 min_max_of_three(u32 a, u32 b, u32 c, bool minimum, Packing mode) {
  return min_max(min_max(a, b, minimum, mode), c, minimum, mode);
}

// The sum wraps before it is compared.
u32 add_min_max(u32 a, u32 b, u32 c, bool minimum, Packing mode) { return min_max(add(a, b, mode), c, minimum, mode); }

template <auto kFunction, Type kTerms>
void decode_three_way(Decoder& decoder) {
  Packing mode = decode_packing(decoder);
  mode.relu = decoder.flag("RELU");
  decoder.out();
  for (bool& negated : mode.negated) negated = decoder.in(kTerms);
  decoder.in();
  decoder.in_predicate();
  decoder.run(per_lane<kFunction>, mode);
}

u32 absolute_difference(u32 a, u32 b, u32 c, Packing mode) {
  u32 total = c;
  const u32 packed = mode.map([&](unsigned shift) {
    const i64 difference = std::abs(mode.element(a, shift) - mode.element(b, shift));
    total += static_cast<u32>(difference);
    return difference;
  });
  return mode.accumulates ? total : packed;
}

template <u8 kBits>
void decode_absolute_difference(Decoder& decoder) {
  Packing mode;
  mode.type = decode_integer_type(decoder).value_or(IntegerType{kBits, true});
  mode.accumulates = kBits == 32 || decoder.flag("ACC");
  if (mode.type.bits != kBits) Decoder::refuse("its row does not know this type");
  decoder.out();
  for (int i = 0; i < 3; ++i) decoder.in();
  decoder.run(per_lane<absolute_difference>, mode);
}

template <class A, class B>
u32 dot_product(u32 a, u32 b, u32 c, Packing mode) {
  for (unsigned i = 0; i < 4 / sizeof(A); ++i) {
    c += static_cast<u32>(static_cast<A>(a >> (8 * sizeof(A) * i)) * static_cast<B>(b >> (8 * (i + mode.first_byte))));
  }
  return c;
}

template <class Unsigned, class Signed>
Handler dot_product_for(const Packing& mode) {
  if (mode.type.is_signed) {
    return mode.second_type.is_signed ? per_lane<dot_product<Signed, i8>> : per_lane<dot_product<Signed, u8>>;
  }
  return mode.second_type.is_signed ? per_lane<dot_product<Unsigned, i8>> : per_lane<dot_product<Unsigned, u8>>;
}

void decode_dot_product(Decoder& decoder) {
  const bool four = decoder.required<bool>({{"4A", true}, {"2A", false}});
  Packing mode;
  if (!four) mode.first_byte = decoder.required<u8>({{"LO", 0}, {"HI", 2}});
  mode.type = decode_integer_type(decoder).value_or(IntegerType{});
  mode.second_type = decode_integer_type(decoder).value_or(IntegerType{});
  if (mode.type.bits != (four ? 8 : 16) || mode.second_type.bits != 8)
    Decoder::refuse("its row does not know these types");
  decoder.out();
  for (int i = 0; i < 3; ++i) decoder.in();
  decoder.run(four ? dot_product_for<u8, i8>(mode) : dot_product_for<u16, i16>(mode), mode);
}

}  // namespace

void decode_packed_add(Decoder& decoder) {
  Packing mode = decode_packing(decoder);
  mode.saturates = decoder.flag("ISAT");
  decoder.out();
  for (bool& negated : mode.negated) negated = decoder.in(Type::kInt);
  decoder.run(per_lane<add>, mode);
}

void decode_packed_add_min_max(Decoder& decoder) { decode_three_way<add_min_max, Type::kInt>(decoder); }

void decode_packed_min_max(Decoder& decoder) {
  Packing mode = decode_packing(decoder);
  mode.relu = decoder.flag("RELU");
  decoder.out();
  decoder.out_predicates_if_present();
  decode_min_max_sources(decoder, mode);
}

void decode_min_max_with_verdict(Decoder& decoder, IntegerType type) {
  Packing mode;
  mode.type = type;
  decode_min_max_sources(decoder, mode);
}

Rows packed_integer_rows() {
  return {
      // ptxas 13.0 can lose the sign of a negated source here.
      {"VIMNMX3", decode_three_way<min_max_of_three, Type::kBits>, means::arithmetic(Pipe::kAlu, Number::kI32), R"(
         <min|max>.<s|u>32 %t0, $R, $R; <0=min|max>.<=s|u>32 #r, %t0, $R;
         90: <min|max><.u16x2|.s16x2> %t0, $r, $r; <0=min|max><=.u16x2|.relu.s16x2> #r, %t0, $r;)"},
      {"VABSDIFF", decode_absolute_difference<32>, means::arithmetic(Pipe::kAlu, Number::kU32), R"(
         sad.<u|s>32 #r, $r, $r, $r;
         sad.<u|s><16 #w, $w, $w, $w|64 #l, $l, $l, $l>;
         <vadd|vsub|vabsdiff|vmin|vmax>.<u32.u32.u32|s32.s32.s32|s32.u32.s32><|.sat> #r, $R<|.b1>, $R<=|.h1>;)"},
      {"VABSDIFF4", decode_absolute_difference<8>, means::arithmetic(Pipe::kAlu, Number::kU32), R"(
         vabsdiff4.<u32.u32.u32|s32.s32.s32><|.add> #r, $R, $R, $R;
         <vadd|vsub|vavrg|vmin|vmax><2|4>.<u32.u32.u32|s32.s32.s32><|.sat> #r, $R, $R, $R;
         vset<2|4>.<u32.u32|s32.s32>.<eq|lt> #r, $R, $R, $R;)"},
      {"IDP", decode_dot_product, means::arithmetic(Pipe::kFmaHeavy, Number::kI32),
       "<dp4a|dp2a.lo|dp2a.hi>.<u|s>32.<u|s>32 #r, $r, $r, $r;"},
  };
}

}  // namespace wg::sm
