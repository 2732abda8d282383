// The special function unit, bit for bit. Arguments and results are FP32 bit patterns.
// Subnormal inputs count as zero and subnormal results are flushed, except in tanh.
#pragma once

#include <span>

#include "support/bits.h"

namespace wg::sm::mufu {

u32 reciprocal(u32 x);
u32 inverse_root(u32 x);
u32 root(u32 x);
u32 exp2(u32 x);
u32 log2(u32 x);
// The argument is in turns.
u32 sine(u32 x);
u32 cosine(u32 x);
u32 tanh(u32 x);

// From and to the high word of a double.
u32 reciprocal_high(u32 high);
u32 inverse_root_high(u32 high);

// A segment is c0 + c1 * k + c2 * square(k) in units of 2^-41, for a position k of this many bits.
constexpr unsigned kPositionBits = 17;
struct Segment {
  i64 c0;
  i32 c1, c2;
};
std::span<const Segment> reciprocal_table();
std::span<const Segment> inverse_root_table();
std::span<const Segment> root_table();
std::span<const Segment> exp2_table();
std::span<const Segment> log2_table();
std::span<const Segment> sine_table();

}  // namespace wg::sm::mufu
