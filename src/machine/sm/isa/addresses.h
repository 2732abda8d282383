// Checks the addresses of many lanes at once. Where a check fails, sm/access.h finds each lane's memory or its fault.
#pragma once

#include "machine/sm/access.h"

namespace wg::sm {

// The host memory behind a range, or null unless all of it is mapped, filled and open to this kind of access. A gang's
// shared memory is that of its first block.
[[gnu::always_inline]] inline u8* find_range(const Group& group, const LaneAccess& access, u64 first, u64 bytes) {
  const Launch& launch = group.launch;
  const auto in_shared = [&](u64 offset) {
    return offset < launch.shared_bytes && bytes <= launch.shared_bytes - offset ? group.block.shared() + offset
                                                                                 : nullptr;
  };
  if (access.space == Space::kShared) return in_shared(first & kSharedOffsetMask);
  constexpr u64 kWidest = 256 * memory::kPageSize;  // Beyond this, checking each lane is quicker.
  const auto pages = launch.memory->page_table(access.kind == AccessKind::kLoad ? launch.to_read : launch.to_write);
  if (bytes > kWidest || !pages.is_ready(first)) {
    const u64 own_window = launch.memory->shared_window() + (u64{group.block.rank} << kSharedOffsetBits);
    return access.space == Space::kGeneric ? in_shared(first - own_window) : nullptr;
  }
  for (u64 page = (first | (memory::kPageSize - 1)) + 1; page < first + bytes; page += memory::kPageSize) {
    if (!pages.is_ready(page)) return nullptr;
  }
  u8* const data = pages.device_view(first);
  if (launch.follower != nullptr) [[unlikely]]
    launch.follower->reaching(access.kind, first, bytes, data);
  return data;
}

// Each executing lane's memory is at `origin` + the value of `steps`. An origin of 0 says that the check failed.
struct Lattice {
  u64 origin = 0;
  Affine steps;
};

// For addresses that have a formula.
[[gnu::always_inline]] inline Lattice find_lattice(const Group& group, const LaneAccess& access, const Address& parts) {
  const Formula &low = group.formula(parts.low), &uniform_low = group.formula(parts.uniform_low);
  if ((group.warps & ~(low.warps & uniform_low.warps)) != 0) return {};
  const Plane& plane = group.plane;
  Affine steps = low.value;
  u64 base = static_cast<u64>(i64{parts.offset});
  if (access.space == Space::kShared) {
    steps = (steps << parts.shift) + uniform_low.value;
    base += steps.base;
  } else {
    const Formula &high = group.formula(parts.high), &uniform_high = group.formula(parts.uniform_high);
    if ((group.warps & ~(high.warps & uniform_high.warps)) != 0 || !high.value.is_uniform() ||
        !uniform_high.value.is_uniform() || plane.wraps(steps))
      return {};
    if (!uniform_low.value.is_uniform()) {  // As in a gang.
      if (plane.wraps(uniform_low.value) || high_word(plane.reach(steps) + plane.reach(uniform_low.value)) != 0)
        return {};
      steps = steps + uniform_low.value.with_base(0);
    }
    base += join(steps.base, high.value.base) + join(uniform_low.value.base, uniform_high.value.base);
  }
  if (((base | steps.x | steps.y | steps.z) & (access.alignment - 1)) != 0) return {};
  const auto [least, most] = plane.reach_among(steps, group.warps);
  const u8* memory =
      high_word(most) == 0 ? find_range(group, access, base + least, most - least + access.bytes) : nullptr;
  if (access.space == Space::kShared) steps.z += group.launch.shared_step();
  return {memory == nullptr ? 0 : address_of(memory) - least, steps.with_base(0)};
}

// Each executing lane's memory is at `origin` + its offset, shifted. An origin of 0 says that the check failed.
struct Window {
  u64 origin = 0;
  const u32* offsets = nullptr;
  u32 shift = 0;
  bool is_wide = false;  // It is beyond the host's nearer caches.

  u8* at(size_t place) const { return pointer_to<u8>(origin + (u64{offsets[place]} << shift)); }
};

// For any addresses of some warps.
Window find_window(const Group& group, const LaneAccess& access, const Address& parts, u32 warps);

// Group::address, for all 32 lanes of a warp.
void list_addresses(const Group& group, const Address& parts, unsigned warp, u64* out);

// Checks the whole group at once, or failing that each warp as it is asked for.
class Windows {
 public:
  Windows(const Group& group, const LaneAccess& access, const Address& parts)
      : group_(group),
        request_(access),
        parts_(parts),
        step_(access.space == Space::kShared ? group.launch.shared_step() : 0),
        of_all_(find_window(group, access, parts, group.warps)) {}

  const Window& of_all() const { return of_all_; }  // As find_range has it.
  // What a warp must add to that origin.
  size_t offset_of(unsigned warp) const { return (warp >> group_.plane.block_shift()) * step_; }
  // It goes field by field, so that the result can stay in the host's registers.
  [[gnu::always_inline]] Window of(unsigned warp) const {
    Window window{of_all_.origin, of_all_.offsets, parts_.shift, of_all_.is_wide};
    if (window.origin == 0 && group_.warps != 1U << warp) [[unlikely]] {
      const Window own = find_window(group_, request_, parts_, 1U << warp);
      window.origin = own.origin, window.offsets = own.offsets, window.is_wide = own.is_wide;
    }
    if (window.origin != 0) window.origin += offset_of(warp);
    return window;
  }

 private:
  const Group& group_;
  LaneAccess request_;
  const Address& parts_;
  size_t step_;
  Window of_all_;
};

}  // namespace wg::sm
