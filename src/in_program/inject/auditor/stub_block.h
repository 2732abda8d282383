// Stubs that are written as a file is loaded. Each leads to the core through a slot; see inject/forward.h.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/bits.h"

namespace wg::inject {

struct StubRequest {
  std::string symbol;
  std::optional<std::string> importer;  // As in Slot.
  // If this is set, only a call whose first argument is a stand-in's handle goes to the core. The rest go here.
  u64 otherwise = 0;
};

// Their addresses, in order, within a gigabyte of `near`. They stay until the process ends.
// Empty if the host refuses the memory.
std::vector<const u8*> write_stubs(const std::vector<StubRequest>& requests, u64 near);

}  // namespace wg::inject
