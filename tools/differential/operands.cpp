#include "differential/operands.h"

#include <algorithm>
#include <optional>

#include "machine/sm/math/formats.h"

namespace wg::differential {
namespace {

using sm::Format;

std::optional<Format> format_of(char type) {
  switch (type) {
    case 'd': return sm::kFp64;
    case 'f': return sm::kFp32;
    case 'h':
    case 'x': return sm::kFp16;
    case 'b':
    case 'y': return sm::kBf16;
    case 'q': return sm::kE4m3;
    default: return std::nullopt;
  }
}

// Long runs of equal bits make carries, ties and exact results.
u64 draw_bits(Random& random, unsigned width) {
  const u64 noise = random.next(), below = low_mask(static_cast<unsigned>(random.below(width + 1)));
  const u64 top = u64{1} << (width - 1), small = random.below(3), tie = (noise & ~below) | ((below + 1) >> 1);
  return random.pick<u64>({noise, noise, noise, 0, small, ~small, top + small, top - 1 - small, below, ~below,
                           below + 1, noise & below, noise | ~below, tie, tie, tie + small - 1}) &
         low_mask(width);
}

// The exponents at which a result, in this format or another, overflows, underflows or stops having a fraction.
i64 draw_edge_exponent(Random& random, Format format) {
  const i64 bias = 1 - format.min_exponent(), nudge = static_cast<i64>(random.below(3)) - 1;
  const i64 any = static_cast<i64>(random.below(2 * bias + 2)) - bias, near = static_cast<i64>(random.below(25)) - 12;
  const i64 limit = random.pick<i64>({-149, -133, -126, -24, -16, -14, -9, -6, 7, 8, 10, 15, 23, 31, 52, 63, 127});
  return random.pick<i64>({-bias, -bias + 1, bias + 1, bias, nudge, nudge, -1, near, near, near, near, any, any,
                           limit + nudge, limit + nudge, (nudge < 0 ? bias : -bias) / 2});
}

u64 draw_float(Random& random, Format format, Spread spread) {
  if (spread == Spread::kWhole) return sm::narrow(format, random.pick({-4.0, -3.0, -2.0, -1.0, 1.0, 2.0, 3.0, 4.0}));
  if (spread == Spread::kRareEdges) spread = random.one_in(24) ? Spread::kEdges : Spread::kModerate;
  const i64 bias = 1 - format.min_exponent();
  const u64 sign = random.next() & format.sign();
  u64 fraction = random.next() & low_mask(format.fraction_bits);
  i64 exponent = static_cast<i64>(random.below(7)) - 3;
  if (spread == Spread::kEdges) {
    exponent = draw_edge_exponent(random, format);
    fraction =
        random.one_in(exponent == -bias || exponent > bias ? 2 : 8) ? 0 : draw_bits(random, format.fraction_bits);
  } else if (random.one_in(spread == Spread::kModerate ? 16 : 3)) {
    return sign;
  } else if (spread == Spread::kWide) {
    exponent = static_cast<i64>(random.below(bias + 1)) - bias / 2;
  } else if (spread == Spread::kTiny) {
    exponent -= random.one_in(2) ? bias : bias / 2 + 5;
  }
  return sign | (static_cast<u64>(std::clamp<i64>(exponent + bias, 0, 2 * bias + 1)) << format.fraction_bits) |
         fraction;
}

template <class Draw>
u64 fill(unsigned width, unsigned element_width, Draw draw_element) {
  u64 value = 0;
  for (unsigned shift = 0; shift < width; shift += element_width) value |= draw_element() << shift;
  return value;
}

}  // namespace

unsigned bytes_of(char type) {
  return type == 'l' || type == 'd' ? 8 : type == 'w' || type == 'h' || type == 'b' ? 2 : 4;
}

u64 draw(Random& random, char type, Spread spread) {
  const unsigned width = 8 * bytes_of(type);
  if (const auto format = format_of(type)) {
    return fill(width, format->width(), [&] { return draw_float(random, *format, spread); });
  }
  switch (type) {
    case 'p': return random.below(2);
    case 'i': return random.below(64);
    case 's': return random.one_in(3) ? random.pick<u64>({0, 1, 8, 16, 31, 32, 33, 63, 64}) : random.below(71);
    case 'z': return fill(32, 4, [&] { return random.pick<u64>({0x4, 0x8, 0x9, 0xc, 0xd, 0xe}); });
    case 'Z': return fill(32, 4, [&] { return random.pick<u64>({0x4, 0xe}); });
    default: break;
  }
  const unsigned part = random.pick({width, width, width, width, width / 2, 8U});
  return fill(width, part, [&] { return draw_bits(random, part); });
}

u64 draw_near(Random& random, char type, u64 value) {
  if (type == 'p' || type == 's') return value;
  const unsigned width = 8 * bytes_of(type);
  const u64 opposite = format_of(type) ? value ^ (u64{1} << (width - 1)) : 0 - value;
  return random.pick({value, value, opposite, value + 1, value - 1, opposite + 1}) & low_mask(width);
}

}  // namespace wg::differential
