// Where memory lies, and which devices may reach it.
#pragma once

#include <span>

#include "in_program/api/simulator.h"

namespace wg::api {

// The device or host that a location names, and the rights that some descriptions give and take.
driver::Location location_of(cudaMemLocation location);
struct RightsChange {
  memory::Rights which = 0, given = 0;

  memory::Rights applied_to(memory::Rights rights) const { return (rights & ~which) | given; }
};
RightsChange change_of(std::span<const cudaMemAccessDesc> descriptions, driver::Location memory);
cudaMemAccessFlags access_of(memory::Rights rights, driver::Location memory, driver::Location by);

}  // namespace wg::api
