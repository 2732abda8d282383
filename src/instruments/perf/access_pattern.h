// What an instruction's addresses came to when it last ran. Nearly every execution has its lanes as far apart as the
// one before, and so the same banks and sectors.
#pragma once

#include "instruments/perf/coalescer.h"
#include "instruments/perf/recording.h"

namespace wg::perf {

struct AccessPattern {
  // Keeps the new pattern if it differs.
  bool matches(const LaneAddresses& addresses, u32 with_lanes, Route with_route, u64 alignment) {
    const u64 base = addresses[lowest_bit(with_lanes)] & ~(alignment - 1);
    u64 differences = u64{with_lanes != lanes || with_route != route};
    if (with_lanes == 0xffff'ffff) {
      for (unsigned lane = 0; lane < 32; ++lane) differences |= (addresses[lane] - base) ^ offsets[lane];
    } else {
      for (const unsigned lane : SetBits(with_lanes)) differences |= (addresses[lane] - base) ^ offsets[lane];
    }
    lines_moved = differences == 0 ? (base - first_base) / kLineBytes : 0;
    if (differences == 0) return true;
    shape.reset();
    for (unsigned lane = 0; lane < 32; ++lane) offsets[lane] = addresses[lane] - base;
    lanes = with_lanes;
    route = with_route;
    first_base = base;
    return false;
  }

  // The same, for lanes that Dispatch::regular_addresses describes. It keeps nothing.
  bool matches(u64 with_shape, u64 first, u32 with_lanes, u64 alignment) {
    if (shape != with_shape || with_lanes != lanes || ((first - first_of_shape) & (alignment - 1)) != 0) return false;
    lines_moved = (first - first_of_shape) / kLineBytes;
    return true;
  }

  // Those were the addresses that it was last given.
  void take_shape(u64 with_shape, u64 first) {
    shape = with_shape;
    first_of_shape = first - lines_moved * kLineBytes;
  }

  std::optional<u64> shape;
  u64 first_of_shape = 0;  // With no line moved.
  LaneAddresses offsets{};
  u32 lanes = 0;
  Route route = Route::kNowhere;
  u64 first_base = 0, lines_moved = 0;
  BankUse banks;
  Coalesced coalesced;
};

}  // namespace wg::perf
