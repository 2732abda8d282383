// Values that are affine in a thread's position: parameters, counters, indices and most addresses. Three words then
// stand for a register of every thread in the block, and arithmetic on them takes the place of a loop over lanes.
#pragma once

#include <optional>

#include "machine/sm/op.h"

namespace wg::sm {

// base + x * (the thread's x) + y * (the thread's y), modulo 2^32.
struct Affine {
  u32 base = 0, x = 0, y = 0;

  constexpr bool is_uniform() const { return (x | y) == 0; }
  constexpr Affine operator+(Affine other) const { return {base + other.base, x + other.x, y + other.y}; }
  constexpr Affine operator-(Affine other) const { return {base - other.base, x - other.x, y - other.y}; }
  constexpr Affine operator*(u32 factor) const { return {base * factor, x * factor, y * factor}; }
  constexpr Affine operator<<(u32 count) const { return {base << count, x << count, y << count}; }
  // Every bit flipped if `mask` is all ones, and none if it is 0.
  constexpr Affine flipped(u32 mask) const { return {base ^ mask, (x ^ mask) - mask, (y ^ mask) - mask}; }
};

// Gives each thread of a block an x and a y. They are threadIdx.x and .y if the block has several lines whose length is
// a power of two, and otherwise the lane and the warp.
class Plane {
 public:
  Plane() = default;
  explicit Plane(Dim3 block);

  u32 width_bits() const { return width_bits_; }
  // The value in a thread, less the base. That of a warp's first thread and that of a lane add up.
  u32 above_base(Affine value, size_t place) const {
    return value.x * (low_word(place) & last_x_) + value.y * (low_word(place) >> width_bits_);
  }
  // Whether each aligned run of `lanes` lanes goes up in steps of `value.x`.
  bool has_one_step(Affine value, u32 lanes) const { return last_x_ + 1 >= lanes || value.y == value.x << width_bits_; }

  // How far above its base a value gets in the block, before the modulo. A negative step counts as a very large one.
  u64 reach(Affine value) const { return u64{value.x} * last_x_ + u64{value.y} * last_y_; }
  bool wraps(Affine value) const { return high_word(value.base + reach(value)) != 0; }
  // Bounds on the same in a mask of warps.
  u64 least_reach(Affine value, u32 warps) const { return u64{value.y} * (lowest_bit(warps) * kLanes >> width_bits_); }
  u64 most_reach(Affine value, u32 warps) const {
    return u64{value.x} * last_x_ + u64{value.y} * ((std::bit_width(warps) * kLanes - 1) >> width_bits_);
  }

  // The bits below bit `count`, which is at most 31, if they are affine on their own.
  [[gnu::always_inline]] std::optional<Affine> low_bits(Affine value, u32 count) const {
    const u32 mask = (1U << count) - 1;
    const Affine low{value.base & mask, value.x & mask, value.y & mask};
    return low.base + reach(low) <= mask ? std::optional(low) : std::nullopt;
  }
  [[gnu::always_inline]] std::optional<Affine> shifted_right(Affine value, u32 count, bool is_signed = false) const {
    const u32 bias = is_signed ? 0x8000'0000 : 0;
    value.base ^= bias;
    if (wraps(value) || !low_bits(value, count)) return std::nullopt;
    return Affine{(value.base >> count) - (bias >> count), value.x >> count, value.y >> count};
  }
  // A mask that holds every bit in which two threads may differ.
  u32 varying_bits(Affine value) const {
    const u32 steps = value.x | value.y, from_lowest = 0 - (steps & (0 - steps));
    return from_lowest & low_word(low_mask(std::bit_width(value.base ^ (value.base + reach(value)))));
  }

  // The formula of threadIdx.x, .y or .z, if it has one.
  std::optional<Affine> thread_index(Dim3 block, size_t axis) const;

 private:
  u32 width_bits_ = 5, last_x_ = kLanes - 1, last_y_ = 0;
};

// What is known of a row of the register file. Until some instruction needs its words, they stay unwritten.
struct Formula {
  Affine value;
  u32 warps = 0;       // A mask of those in all of whose lanes it holds.
  u32 unwritten = 0;   // Either `warps` or 0.
  u32 is_bounded = 0;  // It has not been written since its Bounds were last noted.
};

// Writes a value to all lanes of some warps of a row.
void write_out(const Plane& plane, const Affine& value, u32 warps, u32* row);

}  // namespace wg::sm
