#include "machine/sm/isa/block_scales.h"

#include <cmath>

#include "machine/sm/isa/per_lane.h"

namespace wg::sm {
namespace {

u32 pack_scales(u32 a, u32 b, u32 c, Conversion mode) {
  return float_to_scale(b, mode) | (float_to_scale(a, mode) << 8) | (c << 16);
}

u32 repack_scales(u32 pair, u32 c, Conversion mode) { return pack_scales(pair & 0xffff'0000, pair << 16, c, mode); }

u32 unpack_scales(u32 word, Conversion mode) {
  return scale_to_bf16((word >> mode.source_shift) & 0xff) |
         (scale_to_bf16((word >> (mode.source_shift + 8)) & 0xff) << 16);
}

struct Scaling {
  std::optional<Format> format;  // S2F6 has none: it is a signed byte that counts sixty-fourths.
  Conversion result;
  u8 element_shift, scale_shift;
};

u32 unpack_scaled(u32 elements, u32 scales, Scaling mode) {
  const unsigned width = mode.format ? slot_bits(*mode.format) : 8;
  u32 pair = 0;
  for (unsigned i = 0; i < 2; ++i) {
    const u32 bits = elements >> (mode.element_shift + i * width);
    const double element =
        mode.format ? widen(*mode.format, bits & low_mask(mode.format->width())) : static_cast<i8>(bits) / 64.0;
    const double scale = widen(kBf16, scale_to_bf16((scales >> (mode.scale_shift + 8 * i)) & 0xff));
    pair |= low_word(float_to_packed(bits_of(element * scale), mode.result)) << (16 * i);
  }
  return pair;
}

// Each number is divided by its scale, which c holds in its high half. NaN gives the largest number.
u32 pack_fixed(u32 a, u32 b, u32 c, Conversion mode) {
  const auto fixed = [&](u32 bits, u32 scale) {
    const double units = as_float(bits) / widen(kBf16, scale_to_bf16(scale & 0xff)) * 64;
    if (std::isnan(units)) return 127U;
    return static_cast<u32>(std::lrint(std::clamp(units, mode.relu ? 0.0 : -127.0, 127.0))) & 0xff;
  };
  return fixed(b, c >> 16) | (fixed(a, c >> 24) << 8) | (c << 16);
}

u32 repack_fixed(u32 pair, u32 c, Conversion mode) { return pack_fixed(pair & 0xffff'0000, pair << 16, c, mode); }

}  // namespace

void decode_pack_scales(Decoder& decoder) {
  Conversion mode;
  decoder.out();
  const bool from_floats = decoder.flag("F32");
  if (!from_floats) decoder.require("BF16");
  if (decoder.flag("UNPACK_B")) {
    decoder.in();
    mode.source_shift = decoder.suffix("H1") ? 16 : 0;
    return decoder.run(per_lane<unpack_scales>, mode);
  }
  decoder.require(from_floats ? "PACK_AB_MERGE_C" : "UNPACK_B_MERGE_C");
  mode.rounding = decoder.required<Rounding>({{"RZ", Rounding::kZero}, {"RP", Rounding::kUp}});
  mode.stays_finite = decoder.flag("SATFINITE");
  if (from_floats) decoder.in(Type::kF32);
  decoder.in(from_floats ? Type::kF32 : Type::kBits);
  decoder.in(Type::kF32);
  decoder.run(from_floats ? per_lane<pack_scales> : per_lane<repack_scales>, mode);
}

void decode_pack_fixed(Decoder& decoder) {
  decoder.require("SATFINITE");
  const bool from_floats = decoder.required<bool>({{"F32", true}, {"BF16", false}});
  decoder.require(from_floats ? "PACK_AB_MERGE_C" : "UNPACK_B_MERGE_C");
  decoder.out();
  if (from_floats) decoder.in(Type::kF32);
  decoder.in(from_floats ? Type::kF32 : Type::kBits);
  decoder.in(Type::kF32);
  decoder.run(from_floats ? per_lane<pack_fixed> : per_lane<repack_fixed>, Conversion{.relu = decoder.flag("RELU")});
}

void decode_unpack_scaled(Decoder& decoder) {
  decoder.require("BF16");
  decoder.require("UNPACK_B");
  Scaling mode{};
  mode.format = decode_format(decoder);
  if (!mode.format) decoder.require("S2_6");
  if (mode.format && mode.format->width() > 8) Decoder::refuse("its row scales only narrow elements");
  mode.result = {.from = kFp64, .to = kBf16, .relu = decoder.flag("RELU"), .stays_finite = decoder.flag("SATFINITE")};
  decoder.out();
  decoder.in();
  mode.element_shift = decoder.suffix_choice<u8>({{"B1", 8}, {"B2", 16}, {"B3", 24}, {"H1", 16}}).value_or(0);
  if (mode.element_shift == 24 && mode.format != kE2m1) Decoder::refuse("its pair of elements does not fit a word");
  decoder.in(Type::kF32);  // An immediate is printed as the float with the same bits.
  mode.scale_shift = decoder.suffix_choice<u8>({{"H0", 0}, {"H1", 16}}).value_or(0);
  decoder.run(per_lane<unpack_scaled>, mode);
}

}  // namespace wg::sm
