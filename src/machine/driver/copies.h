// Checks the memory that a copy or fill names, as the card's driver does.
#pragma once

#include "machine/driver/commands.h"
#include "machine/driver/memory.h"

namespace wg::driver {

// What the caller says of one end of a copy.
enum class Side : u8 { kUnknown, kHost, kDevice };

// Marks the region as pageable if it is. Throws Error unless the whole box lies in one allocation, or may be pageable.
// Memory that the program has mapped itself must also give one of the rights that are needed.
Region checked_region(Memory& memory, Region region, const Extent& extent, Side side, memory::Rights needed);

// Whether the blocking form of this work waits for it to end. Within the device it does not.
inline bool blocks_host(const Copy& copy) { return copy.to.on_host || copy.from.on_host; }
inline bool blocks_host(const Fill& fill) { return fill.to.on_host; }

// Whether it was registered so that devices may not write it.
bool is_read_only(const Allocation& allocation);

}  // namespace wg::driver
