#include "machine/driver/copies.h"

namespace wg::driver {

bool is_read_only(const Allocation& allocation) {
  return allocation.kind == Allocation::Kind::kRegistered && (allocation.flags & cudaHostRegisterReadOnly) != 0;
}

Region checked_region(Memory& memory, Region region, const Extent& extent, Side side, memory::Rights needed) {
  const u128 span = u128{extent.depth - 1} * region.slice_pitch + u128{extent.height - 1} * region.pitch + extent.width;
  require(region.address != 0 && span <= low_mask(48));
  const auto bytes = static_cast<u64>(span);
  region.on_host = memory.space().is_on_host(region.address);
  const Allocation* allocation = memory.find(region.address);
  if (allocation != nullptr && allocation->kind == Allocation::Kind::kMapped) {  // It may run on into the next mapping.
    require((memory.space().rights(region.address, bytes) & needed) != 0 ||
            (region.on_host && allocation->holds(region.address, bytes)));
    return region;
  }
  if (allocation != nullptr && needed == memory::kAnyWriting && is_read_only(*allocation)) {
    throw Error(cudaErrorInvalidValue, Diagnostic{"a copy or fill was refused, as its destination is read-only",
                                                  "that memory was registered with cudaHostRegisterReadOnly",
                                                  "register it without that flag"});
  }
  if (allocation != nullptr && allocation->holds(region.address, bytes)) return region;
  // Registered memory is also ordinary memory, so a copy may run past its end.
  if (side == Side::kDevice || memory.space().contains(region.address) || !is_mapped_on_host(region.address, bytes)) {
    memory.instruments().tell(&hooks::DriverWatcher::refused, region.address, bytes,
                              needed == memory::kAnyReading ? hooks::AccessKind::kLoad : hooks::AccessKind::kStore);
    throw Error(cudaErrorInvalidValue);
  }
  region.pageable = true;
  return region;
}

}  // namespace wg::driver
