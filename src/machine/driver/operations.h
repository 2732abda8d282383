// Commands as instruments are told of them. Their stream fills in the rest.
#pragma once

#include "machine/driver/commands.h"
#include "machine/hooks/operation.h"

namespace wg::driver {

inline hooks::Operation::Box box_of(const Region& region) {
  return {region.pageable ? 0 : region.address, region.pitch, region.slice_pitch};
}

inline hooks::Operation operation_of(const Copy& copy) {
  const auto [width, height, depth] = copy.extent;
  hooks::Operation operation{hooks::Operation::Kind::kCopy, box_of(copy.to), box_of(copy.from), width, height, depth};
  operation.pageable = copy.from.pageable ? copy.from.address : copy.to.pageable ? copy.to.address : 0;
  return operation;
}

inline hooks::Operation operation_of(const Fill& fill) {
  const auto [width, height, depth] = fill.extent;
  return {hooks::Operation::Kind::kFill, box_of(fill.to), {}, width, height, depth};
}

hooks::LaunchFacts facts_of(const KernelLaunch& launch);

}  // namespace wg::driver
