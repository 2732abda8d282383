// Checks the memory that a copy or fill names, as the card's driver does.
#pragma once

#include "driver/commands.h"
#include "driver/memory.h"

namespace wg::driver {

// What the caller says of one end of a copy.
enum class Side : u8 { kUnknown, kHost, kDevice };

// Marks the region as pageable if it is. Throws Error unless the whole box lies in one allocation, or may be pageable.
Region checked_region(const Memory& memory, Region region, const Extent& extent, Side side);

// Whether the blocking form of this work waits for it to end. Within the device it does not.
bool blocks_host(const Memory& memory, const Copy& copy);
bool blocks_host(const Memory& memory, const Fill& fill);

}  // namespace wg::driver
