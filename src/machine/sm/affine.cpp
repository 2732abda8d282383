#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/affine.cpp"
#include "machine/sm/affine.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {

void write_out_for_width(const Plane& in_plane, const Affine& formula, u32 warps, u32* row) {
  const Plane plane = in_plane;  // Copies, which no store can change.
  const Affine value = formula;
  const WarpVectors first = lane_parts(plane, value);
  for (const unsigned warp : SetBits(warps)) {
    const Vector added = splat(value.base + plane.above_base(value, size_t{warp} * kLanes));
    for_each_slot_of<true>(warp, kAllLanes, [&](auto slot) WG_INLINE { slot.write(row, first[slot] + added); });
  }
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(write_out_for_width);

void write_out(const Plane& plane, const Affine& value, u32 warps, u32* row) {
  HWY_DYNAMIC_DISPATCH(write_out_for_width)(plane, value, warps, row);
}

Plane::Plane(Dim3 block, u32 gang)
    : block_bits_(std::bit_width(round_up(block.count(), kLanes) - 1)), last_z_(gang - 1) {
  if (block.count() != block.x && std::has_single_bit(block.x)) width_bits_ = lowest_bit(block.x);
  last_x_ = (1U << width_bits_) - 1;
  last_y_ = low_word(round_up(block.count(), kLanes) - 1) >> width_bits_;
}

std::optional<Affine> Plane::thread_index(Dim3 block, size_t axis) const {
  const bool has_lines = block.x == last_x_ + 1;
  if (std::array{block.x, block.y, block.z}[axis] == 1) return Affine{};
  if (axis == 0 && block.count() == block.x) return Affine{0, 1, kLanes};
  if (axis == 0 && has_lines) return Affine{0, 1, 0};
  return axis == 1 && has_lines && block.z == 1 ? std::optional(Affine{0, 0, 1}) : std::nullopt;
}

}  // namespace wg::sm
#endif
