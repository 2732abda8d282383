// What a function's code says of where values come from and where they can go, whatever the input.
//
// `dispatch` may be any instruction of the function.
#pragma once

#include <optional>

#include "instruments/check/process/register_slots.h"
#include "machine/hooks/dispatch.h"

namespace wg::check {

// The code that a branch chooses among, if that changes nothing but registers. Every path through it comes to `end`.
struct PureRegion {
  u32 end = 0;
  Slots written;
};
std::optional<PureRegion> pure_region_after(const hooks::Dispatch& dispatch, u32 branch);

// All that a loaded value can affect, if that is only the data and addresses of some accesses.
struct ValueFlow {
  std::vector<u32> sinks;
  std::optional<u32> leaves_lane_at;  // The first instruction that passes it to other lanes.
};
std::optional<ValueFlow> flow_from(const hooks::Dispatch& dispatch, u32 load);

// Whether a register, before this very dispatch, holds a sum of floats that butterfly shuffles have gathered.
bool holds_butterfly_sum(const hooks::Dispatch& dispatch, u32 index);

// Whether the code makes the address of this very dispatch from one pointer, with no choice among several.
bool has_one_origin(const hooks::Dispatch& dispatch);

}  // namespace wg::check
