#include "in_program/api/access_rights.h"

#include "in_program/api/newer_calls.h"

namespace wg::api {

driver::Location location_of(cudaMemLocation location) {
  constexpr u32 kLocalityDomain = 6;
  if (location.type == kLocalityDomain && driver_knows(13040)) throw not_modelled("memory in a locality domain");
  require(location.type >= cudaMemLocationTypeDevice && location.type <= cudaMemLocationTypeHostNumaCurrent);
  if (location.type == cudaMemLocationTypeDevice) return {simulator().device(location.id).ordinal};
  return {.on_host = true};
}

RightsChange change_of(std::span<const cudaMemAccessDesc> descriptions, driver::Location memory) {
  const std::vector<Device>& devices = simulator().hardware().devices;
  RightsChange change;
  for (const auto& [location, flags] : descriptions) {
    const driver::Location by = location_of(location);
    require(flags == cudaMemAccessFlagsProtNone || flags == cudaMemAccessFlagsProtRead ||
            flags == cudaMemAccessFlagsProtReadWrite);
    require(!by.on_host || memory.on_host, cudaErrorNotSupported);
    if (by.on_host) continue;
    require(
        memory.on_host || by.device == memory.device || devices[by.device].card.can_reach(devices[memory.device].card),
        cudaErrorInvalidDevice);
    const memory::Rights both = memory::use_by(by.device);
    change.which |= both;
    change.given &= ~both;
    if (flags != cudaMemAccessFlagsProtNone)
      change.given |= flags == cudaMemAccessFlagsProtRead ? memory::reading_by(by.device) : both;
  }
  return change;
}

cudaMemAccessFlags access_of(memory::Rights rights, driver::Location memory, driver::Location by) {
  if (by.on_host ? memory.on_host : (rights & memory::writing_by(by.device)) != 0)
    return cudaMemAccessFlagsProtReadWrite;
  return !by.on_host && (rights & memory::reading_by(by.device)) != 0 ? cudaMemAccessFlagsProtRead
                                                                      : cudaMemAccessFlagsProtNone;
}

}  // namespace wg::api
