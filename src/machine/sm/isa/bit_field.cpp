// Counting, finding, masking, permuting and multiplying bits.
#include "machine/sm/isa/modes.h"
#include "machine/sm/isa/per_lane.h"
#include "machine/sm/isa/permute_vectors.h"
#include "machine/sm/isa/shortcuts.h"

namespace wg::sm {
namespace {

constexpr u32 population_count(u32 value) { return count_bits(value); }

constexpr u32 reverse_bits(u32 value) {
  value = ((value & 0x5555'5555) << 1) | ((value >> 1) & 0x5555'5555);
  value = ((value & 0x3333'3333) << 2) | ((value >> 2) & 0x3333'3333);
  return __builtin_bswap32(((value & 0x0f0f'0f0f) << 4) | ((value >> 4) & 0x0f0f'0f0f));
}

struct Search {
  bool is_signed, as_shift;
};

// A signed search finds the highest bit that differs from the sign. With none to find, the answer is -1.
constexpr u32 find_leading_one(u32 value, Search mode) {
  if (mode.is_signed && bit(value, 31)) value = ~value;
  if (value == 0) return 0xffff'ffff;
  const auto zeros = static_cast<u32>(std::countl_zero(value));
  return mode.as_shift ? zeros : 31 - zeros;
}

void decode_find_leading_one(Decoder& decoder) {
  const Search mode{.is_signed = !decoder.flag("U32"), .as_shift = decoder.flag("SH")};
  decoder.out();
  decoder.in();
  decoder.run(per_lane<find_leading_one>, mode);
}

// A position or width above 31 either wraps or counts as 32.
struct Extent {
  bool wraps, is_signed;

  constexpr u32 bounded(u32 count) const { return wraps ? count & 31 : std::min(count, 32U); }
};

constexpr u32 bit_mask(u32 position, u32 width, Extent mode) {
  return low_word(low_mask(mode.bounded(width)) << mode.bounded(position));
}

constexpr u32 extend(u32 value, u32 width, Extent mode) {
  width = mode.bounded(width);
  if (width == 0) return 0;
  return mode.is_signed ? static_cast<u32>(sign_extend(value, width)) : low_word(value & low_mask(width));
}

template <auto kFunction>
void decode_extent(Decoder& decoder) {
  const Extent mode{.wraps = decoder.flag("W"), .is_signed = !decoder.flag("U32")};
  decoder.out();
  decoder.in();
  decoder.in();
  decoder.run(per_lane<kFunction>, mode);
}

// Each selector nibble picks a byte of high:low. A nibble's top bit asks for that byte's sign instead.
constexpr u32 permute_bytes(u32 low, u32 selector, u32 high) {
  const u64 pool = join(low, high);
  u32 result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    const u32 nibble = selector >> (4 * i);
    const u32 byte = static_cast<u8>(pool >> (8 * (nibble & 7)));
    result |= (bit(nibble, 3) ? (byte >> 7) * 0xff : byte) << (8 * i);
  }
  return result;
}
static_assert(permute_bytes(0x0000'80ff, 0x9910, 0) == 0xffff'80ff);

// In the named modes, two bits pick one of four selectors.
using Selectors = std::array<u16, 4>;

constexpr u32 permute_by_mode(u32 low, u32 choice, u32 high, Selectors selectors) {
  return permute_bytes(low, selectors[choice & 3], high);
}

void decode_permute(Decoder& decoder) {
  const std::optional<Selectors> selectors = decoder.choice<Selectors>({{"F4E", {0x3210, 0x4321, 0x5432, 0x6543}},
                                                                        {"B4E", {0x5670, 0x6701, 0x7012, 0x0123}},
                                                                        {"RC8", {0x0000, 0x1111, 0x2222, 0x3333}},
                                                                        {"ECL", {0x3210, 0x3211, 0x3222, 0x3333}},
                                                                        {"ECR", {0x0000, 0x1110, 0x2210, 0x3210}},
                                                                        {"RC16", {0x1010, 0x3232, 0x1010, 0x3232}}});
  plain<permute_bytes>(decoder);
  const Source& selector = decoder.op().in[1];
  if (selector.kind == Source::Kind::kImmediate) decoder.run(constant_permute_handler());
  if (selector.kind == Source::Kind::kImmediate && selector.is_plain() && (selector.value & 0x8888) == 0 && !selectors)
    decoder.shortcut(shortcuts().permute);
  if (selectors) decoder.run(per_lane<permute_by_mode>, *selectors);
}

// The product of two polynomials over GF(2), of which one half is added to a third.
template <bool kHigh>
constexpr u64 carryless_multiply_add(u64 a, u64 b, u64 c) {
  u128 product = 0;
  for (unsigned index = 0; index < 64; ++index) {
    if (bit(b, index)) product ^= u128{a} << index;
  }
  return static_cast<u64>(kHigh ? product >> 64 : product) ^ c;
}

void decode_carryless_multiply_add(Decoder& decoder) {
  decoder.out(2);
  for (int i = 0; i < 3; ++i) decoder.in(Type::kBits64);
  decoder.run(decoder.required<Handler>(
      {{"LO", per_lane<carryless_multiply_add<false>>}, {"HI", per_lane<carryless_multiply_add<true>>}}));
}

}  // namespace

Rows bit_field_rows() {
  return {
      {"POPC", plain<population_count>, means::arithmetic(Pipe::kSpecial, Number::kI32),
       "popc.b32 #r, $r; popc.b64 #r, $l;"},
      {"BREV", plain<reverse_bits>, means::arithmetic(Pipe::kSpecial, Number::kU32),
       "brev.b32 #r, $r; brev.b64 #l, $l;"},
      {"FLO", decode_find_leading_one, means::arithmetic(Pipe::kSpecial, Number::kI32), R"(
         bfind<|.shiftamt>.<u|s>32 #r, $r;
         bfind<|.shiftamt>.<u|s>64 #r, $l;
         clz.b32 #r, $r; clz.b64 #r, $l;
         and.b32 %t0, $r, 31; fns.b32 #r, $r, %t0, <-2|0|3>;)"},
      {"BMSK", decode_extent<bit_mask>, means::arithmetic(Pipe::kAlu, Number::kU32), R"(
         bmsk.<clamp|wrap>.b32 #r, $s, $s;
         bfi.b32 #r, $r, $r, $s, $s; bfi.b64 #l, $l, $l, $s, $s;)"},
      // Before sm_90, ptxas 13.0 encodes a constant width as a read of bank 27.
      {"SGXT", decode_extent<extend>, means::arithmetic(Pipe::kAlu, Number::kI32), R"(
         szext.<clamp|wrap>.<u|s>32 #r, $r, $S;
         bfe.<u|s>32 #r, $r, $s, $s; bfe.<=u|s>64 #l, $l, $s, $s;)"},
      {"CLMAD", decode_carryless_multiply_add, means::registers(Pipe::kFp64)},
      {"PRMT", decode_permute, means::registers(Pipe::kAlu, Dataflow::kMoves),
       "prmt.b32<|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16> #r, $r, $r, $r;"},
  };
}

}  // namespace wg::sm
