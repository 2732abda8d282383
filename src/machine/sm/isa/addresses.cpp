#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/addresses.cpp"
#include "machine/sm/isa/addresses.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

// A load may be about to overwrite its own address, through a pointer that it has already taken.
HWY_INLINE void note_unless_written(const Group& group, Row row, u32 warps, const Bounds& bounds) {
  const u32 number = row - (row >= kRegisterRow ? kRegisterRow : kUniformRow);
  if (!bit(group.current->written, number % 64)) group.note_bounds(row, warps, bounds);
}

HWY_NOINLINE Bounds measure(const Group& group, Row row, u32 warps) {
  const u32* words = group.read(row);
  const Vector first = splat(group.first_value(row, lowest_bit(warps)));
  Vector lowest = first, highest = first, bits = splat(0);
  for_each_slot_among(group, warps, [&](auto slot) WG_INLINE {
    const Vector next = slot.read(words, first);
    lowest = hn::Min(lowest, next);
    highest = hn::Max(highest, next);
    bits = bits | (next ^ first);
  });
  const Bounds bounds{hn::GetLane(hn::MinOfLanes(kU32, lowest)), hn::GetLane(hn::MaxOfLanes(kU32, highest)),
                      hn::GetLane(hn::MinOfLanes(kU32, (bits & (splat(0) - bits)) - splat(1))) + 1};
  note_unless_written(group, row, warps, bounds);
  return bounds;
}

// The value of a row, if the executing lanes of some warps agree on it. Sets `differs` otherwise.
HWY_INLINE u32 common_word(const Group& group, Row row, u32 warps, bool& differs) {
  const Formula& formula = group.formula(row);
  if ((warps & ~formula.warps) == 0 && formula.value.is_uniform()) return formula.value.base;
  if (const Bounds* noted = group.bounds(row, warps); noted != nullptr && noted->least == noted->most)
    return noted->least;
  const u32 *words = group.read(row), first = group.first_value(row, lowest_bit(warps));
  Vector differences = splat(0);
  for_each_slot_among(group, warps, [&](auto slot) WG_INLINE {
    differences = differences | (slot.read(words, splat(first)) ^ splat(first));
  });
  if (hn::AllTrue(kU32, differences == splat(0))) {
    note_unless_written(group, row, warps, {first, first});
  } else {
    differs = true;
  }
  return first;
}

}  // namespace

Window find_window_for_width(const Group& group, const LaneAccess& access, const Address& parts, u32 warps) {
  bool differs = false;
  u64 base = static_cast<u64>(i64{parts.offset}) + common_word(group, parts.uniform_low, warps, differs);
  if (access.space != Space::kShared) {
    base += join(
        0, common_word(group, parts.high, warps, differs) + common_word(group, parts.uniform_high, warps, differs));
  }
  if (differs) return {};

  const auto within = [&](const Bounds& bounds) WG_INLINE -> Window {
    const u64 least = u64{bounds.least} << parts.shift, most = u64{bounds.most} << parts.shift;
    if ((((base + least) | bounds.differing << parts.shift) & (access.alignment - 1)) != 0) return {};
    const u8* memory = find_range(group, access, base + least, most - least + access.bytes);
    return {memory == nullptr ? 0 : address_of(memory) - least, group.read(parts.low), parts.shift,
            most - least > 2 * kMiB};
  };
  // Noted bounds may be wider than the addresses.
  if (const Bounds* noted = group.bounds(parts.low, warps)) {
    if (const Window window = within(*noted); window.origin != 0) return window;
  }
  return within(measure(group, parts.low, warps));
}

void list_addresses_for_width(const Group& group, const Address& parts, unsigned warp, u64* out) {
  const size_t first = size_t{warp} * kLanes;
  // A formula is not written out for this.
  const auto words = [&](Row row) WG_INLINE {
    const Formula& formula = group.formula(row);
    if (!bit(formula.warps, warp))
      return warp_vectors(warp, [words = group.read(row)](auto slot) WG_INLINE { return slot.read(words); });
    const Affine& value = formula.value;
    const Vector base = splat(value.base + group.plane.above_base(value, first));
    if (value.is_uniform()) return warp_vectors(0, [&](auto /*slot*/) WG_INLINE { return base; });
    const WarpVectors steps = lane_parts(group.plane, value);
    return warp_vectors(0, [&](auto slot) WG_INLINE { return base + steps[slot]; });
  };
  const auto word = [&](Row row) WG_INLINE {
    const Formula& formula = group.formula(row);
    return bit(formula.warps, warp) ? formula.value.base + group.plane.above_base(formula.value, first)
                                    : group.read(row)[first];
  };
  if (parts.shift != 0) {
    for (size_t lane = 0; lane < kLanes; ++lane) out[lane] = group.address(parts, first + lane);
    return;
  }
  const u64 common = join(word(parts.uniform_low), word(parts.uniform_high)) + static_cast<u64>(i64{parts.offset});
  const WarpVectors low = words(parts.low), high = words(parts.high);
  for_each_slot_of<true>(0, kAllLanes, [&](auto slot) WG_INLINE {
    const Vector sum = low[slot] + splat(low_word(common));
    const Vector carries = hn::VecFromMask(kU32, sum < splat(low_word(common)));
    hn::StoreInterleaved2(sum, high[slot] + splat(high_word(common)) - carries, kU32,
                          reinterpret_cast<u32*>(out + slot.lane));
  });
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(find_window_for_width);
HWY_EXPORT(list_addresses_for_width);

void list_addresses(const Group& group, const Address& parts, unsigned warp, u64* out) {
  HWY_DYNAMIC_DISPATCH(list_addresses_for_width)(group, parts, warp, out);
}

Window find_window(const Group& group, const LaneAccess& access, const Address& parts, u32 warps) {
  return HWY_DYNAMIC_DISPATCH(find_window_for_width)(group, access, parts, warps);
}

}  // namespace wg::sm
#endif
