// Commands as an observer is told of them.
#pragma once

#include "machine/driver/commands.h"
#include "machine/driver/order_observer.h"

namespace wg::driver {

inline hooks::Operation::Box box_of(const Region& region) {
  return {region.pageable ? 0 : region.address, region.pitch, region.slice_pitch};
}

std::optional<hooks::Operation> operation_of(const KernelLaunch& launch);

inline std::optional<hooks::Operation> operation_of(const Copy& copy) {
  const auto [width, height, depth] = copy.extent;
  return hooks::Operation{hooks::Operation::Kind::kCopy, box_of(copy.to), box_of(copy.from), width, height, depth};
}

inline std::optional<hooks::Operation> operation_of(const Fill& fill) {
  const auto [width, height, depth] = fill.extent;
  return hooks::Operation{hooks::Operation::Kind::kFill, box_of(fill.to), {}, width, height, depth};
}

inline std::optional<hooks::Operation> operation_of(const HostCall& /*call*/) {
  return hooks::Operation{hooks::Operation::Kind::kHostCall};
}

inline std::optional<hooks::Operation> operation_of(const StandInCall& call) {
  return hooks::Operation{.kind = hooks::Operation::Kind::kStandIn, .stand_in = call.stand_in->name};
}

// The device reports its semaphores itself.
inline std::optional<hooks::Operation> operation_of(const SemaphoreBatch& /*batch*/) { return std::nullopt; }

}  // namespace wg::driver
