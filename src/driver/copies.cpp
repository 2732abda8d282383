#include "driver/copies.h"

namespace wg::driver {
namespace {

bool is_device_memory(const Memory& memory, const Region& region) {
  return !region.pageable && !memory.space().is_on_host(region.address);
}

}  // namespace

Region checked_region(const Memory& memory, Region region, const Extent& extent, Side side) {
  const u128 span = u128{extent.depth - 1} * region.slice_pitch + u128{extent.height - 1} * region.pitch + extent.width;
  require(region.address != 0 && span <= low_mask(48));
  const Allocation* allocation = memory.find(region.address);
  if (allocation != nullptr && allocation->holds(region.address, static_cast<u64>(span))) return region;
  // Registered memory is also ordinary memory, so a copy may run past its end.
  require(side != Side::kDevice && !memory.space().contains(region.address));
  region.pageable = true;
  return region;
}

bool blocks_host(const Memory& memory, const Copy& copy) {
  return !is_device_memory(memory, copy.to) || !is_device_memory(memory, copy.from);
}

bool blocks_host(const Memory& memory, const Fill& fill) { return !is_device_memory(memory, fill.to); }

}  // namespace wg::driver
