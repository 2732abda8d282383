// Which random bits go to which element was measured on a GB300 by meta-pytorch/ptxv (probes/cvt_lp).
#include "machine/sm/isa/stochastic.h"

#include "machine/sm/isa/block_scales.h"
#include "machine/sm/isa/per_lane.h"

namespace wg::sm {
namespace {

// The random number is a fraction of the result's last place. Its sum with what is cut off may carry into that place.
u32 rounded(u32 bits, u32 random, Conversion mode) {
  const unsigned random_bits = mode.to == kFp16 ? 13 : 16;
  const int last_place = std::max(kFp32.exponent(bits), mode.to.min_exponent()) - mode.to.fraction_bits;
  const auto cut_bits = static_cast<unsigned>(last_place - (kFp32.exponent(bits) - kFp32.fraction_bits));
  const u64 cut = kFp32.significand(bits) & low_mask(std::min(cut_bits, 32U));
  const u64 fraction = (cut << random_bits) >> std::min(cut_bits, 63U);
  const bool carries = (fraction + (random & low_mask(random_bits))) >> random_bits != 0;
  const Rounding away = kFp32.is_negative(bits) ? Rounding::kDown : Rounding::kUp;
  // What lies a whole place beyond the largest number overflows with or without a carry.
  const bool overflows = kFp32.exponent(bits) > mode.to.exponent(mode.to.largest());
  mode.rounding = carries || overflows ? away : Rounding::kZero;
  return low_word(float_to_packed(bits, mode));
}

u32 pack_halves(u32 a, u32 b, u32 random, Conversion mode) {
  return rounded(b, random, mode) | rounded(a, random >> 16, mode) << 16;
}

// Two of these make four elements. Each takes its random bits from the part of c that the merge is about to lose, and
// a takes them in reverse order.
u32 pack_and_merge(u32 a, u32 b, u32 c, Conversion mode) {
  const unsigned width = slot_bits(mode.to);
  const u32 random = width == 8 ? c >> 16 : (c >> 24) << 8 | ((c >> 8) & 0xff);
  u32 reversed = 0;
  for (const unsigned index : SetBits(random)) reversed |= 1U << (15 - index);
  return rounded(b, random, mode) | rounded(a, reversed, mode) << width | c << (2 * width);
}

}  // namespace

void decode_pack_stochastically(Decoder& decoder, const Conversion& mode) {
  if (mode.from != kFp32 || mode.to.width() > 16) Decoder::refuse("its row does not round these types stochastically");
  const bool merges = mode.to.width() < 16;
  decoder.require(merges ? "PACK_AB_MERGE_C" : "PACK_AB");
  decoder.out();
  for (int i = 0; i < 3; ++i) decoder.in(Type::kF32);  // Even random bits are printed as a float, if immediate.
  decoder.run(merges ? per_lane<pack_and_merge> : per_lane<pack_halves>, mode);
}

}  // namespace wg::sm
