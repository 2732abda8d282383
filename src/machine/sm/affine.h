// Values that are affine in a thread's position: parameters, counters, indices and most addresses. Four words then
// stand for a register of every thread in the block, and arithmetic on them takes the place of a loop over lanes.
#pragma once

#include <optional>
#include <utility>

#include "machine/sm/op.h"

namespace wg::sm {

// base + x * (the thread's x) + y * (the thread's y) + z * (its block's place in a gang), modulo 2^32.
struct Affine {
  u32 base = 0, x = 0, y = 0, z = 0;

  constexpr bool is_uniform() const { return (x | y | z) == 0; }
  constexpr Affine with_base(u32 other) const { return {other, x, y, z}; }
  constexpr Affine operator+(Affine other) const { return {base + other.base, x + other.x, y + other.y, z + other.z}; }
  constexpr Affine operator-(Affine other) const { return {base - other.base, x - other.x, y - other.y, z - other.z}; }
  constexpr Affine operator*(u32 factor) const { return {base * factor, x * factor, y * factor, z * factor}; }
  constexpr Affine operator<<(u32 count) const { return {base << count, x << count, y << count, z << count}; }
  // Every bit flipped if `mask` is all ones, and none if it is 0.
  constexpr Affine flipped(u32 mask) const {
    return {base ^ mask, (x ^ mask) - mask, (y ^ mask) - mask, (z ^ mask) - mask};
  }
};

// Gives each thread of a block an x and a y. They are threadIdx.x and .y if the block has several lines whose length is
// a power of two, and otherwise the lane and the warp. The size of a gang's blocks is a power of two.
class Plane {
 public:
  Plane() = default;
  Plane(Dim3 block, u32 gang);

  u32 width_bits() const { return width_bits_; }
  // How far to shift a warp's number to get its block's place in the gang.
  u32 block_shift() const { return block_bits_ - 5; }
  // The value in a thread, less the base. That of a warp's first thread and that of a lane add up.
  u32 above_base(Affine value, size_t place) const {
    const u32 at = low_word(place), line = at >> width_bits_, block = at >> block_bits_;
    const u32 y_step = value.y - (value.x << width_bits_), z_step = value.z - (value.y << (block_bits_ - width_bits_));
    return value.x * at + y_step * line + z_step * block;
  }
  // Whether each aligned run of `lanes` lanes goes up in steps of `value.x`.
  bool has_one_step(Affine value, u32 lanes) const { return last_x_ + 1 >= lanes || value.y == value.x << width_bits_; }

  // How far above its base a value gets, before the modulo. A negative step counts as a very large one.
  u64 reach(Affine value) const { return u64{value.x} * last_x_ + u64{value.y} * last_y_ + u64{value.z} * last_z_; }
  bool wraps(Affine value) const { return high_word(value.base + reach(value)) != 0; }
  // The least and the most that it may be in a mask of warps.
  [[gnu::always_inline]] std::pair<u64, u64> reach_among(Affine value, u32 warps) const {
    u64 least = 0, most = u64{value.x} * last_x_;
    if (last_z_ != 0) {
      least += u64{value.z} * (lowest_bit(warps) * kLanes >> block_bits_);
      most += u64{value.z} * ((std::bit_width(warps) * kLanes - 1) >> block_bits_);
      warps = in_first_block(warps);
    }
    return {least + u64{value.y} * (lowest_bit(warps) * kLanes >> width_bits_),
            most + u64{value.y} * ((std::bit_width(warps) * kLanes - 1) >> width_bits_)};
  }

  // The bits below bit `count`, which is at most 31, if they are affine on their own.
  [[gnu::always_inline]] std::optional<Affine> low_bits(Affine value, u32 count) const {
    const u32 mask = (1U << count) - 1;
    const Affine low{value.base & mask, value.x & mask, value.y & mask, value.z & mask};
    return low.base + reach(low) <= mask ? std::optional(low) : std::nullopt;
  }
  [[gnu::always_inline]] std::optional<Affine> shifted_right(Affine value, u32 count, bool is_signed = false) const {
    const u32 bias = is_signed ? 0x8000'0000 : 0;
    value.base ^= bias;
    if (wraps(value) || !low_bits(value, count)) return std::nullopt;
    return Affine{(value.base >> count) - (bias >> count), value.x >> count, value.y >> count, value.z >> count};
  }
  // A mask that holds every bit in which two threads may differ.
  u32 varying_bits(Affine value) const {
    const u32 steps = value.x | value.y | value.z, from_lowest = 0 - (steps & (0 - steps));
    return from_lowest & low_word(low_mask(std::bit_width(value.base ^ (value.base + reach(value)))));
  }

  // The formula of threadIdx.x, .y or .z, if it has one.
  std::optional<Affine> thread_index(Dim3 block, size_t axis) const;

 private:
  // The same warps of the gang's first block.
  [[gnu::always_inline]] u32 in_first_block(u32 warps) const {
    const u32 count = 1U << block_shift(), first = low_word(low_mask(count));
    if ((warps & first) == first) return first;
    for (u32 half = kMaxWarps / 2; half >= count; half /= 2) warps |= warps >> half;
    return warps & first;
  }

  u32 width_bits_ = 5, block_bits_ = 5, last_x_ = kLanes - 1, last_y_ = 0, last_z_ = 0;
};

// What is known of a row of the register file. Until some instruction needs its words, they stay unwritten.
struct alignas(32) Formula {
  Affine value;
  u32 warps = 0;       // A mask of those in all of whose lanes it holds.
  u32 unwritten = 0;   // Either `warps` or 0.
  u32 is_bounded = 0;  // It has not been written since its Bounds were last noted.
};

// Writes a value to all lanes of some warps of a row.
void write_out(const Plane& plane, const Affine& value, u32 warps, u32* row);

}  // namespace wg::sm
