// Tells a leak from memory that the program still holds when it exits, as a pool or a global pointer does.
#pragma once

#include "instruments/check/process/allocations.h"
#include "machine/memory/address_space.h"

namespace wg::check {

using AllocationList = std::vector<std::shared_ptr<Allocation>>;

// Those to which no pointer leads from the program's global and thread-local variables, through its heap and through
// the other allocations.
AllocationList unreachable(AllocationList candidates, const memory::AddressSpace& memory,
                           const Allocations& allocations);
void report_leaks(const AllocationList& allocations, Findings& findings);

}  // namespace wg::check
