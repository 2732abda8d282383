// What the driver knew of a launch when it was submitted. By the time that it runs, the program may have moved on.
#pragma once

#include <memory>

#include "capture/allocation_history.h"
#include "memory/address_space.h"
#include "records/capture.h"

namespace wg::capture {

struct Variable {
  u64 address = 0;
  std::string name;
};

struct Submission {
  const memory::AddressSpace* memory = nullptr;
  std::shared_ptr<const AllocationHistory::Moment> allocations;
  std::vector<Variable> variables;
  std::vector<Extent> banks;  // The constant banks but the first, by number.
  u32 parameter_base = 0;
  std::vector<records::ParameterPlace> parameters;
  std::vector<u8> arguments;
};

// `data` is where the launch's own data starts, as the device sees it.
void announce(const u8* data, Submission submission);
// The submission whose data holds this constant bank. Throws Stop if there is none.
Submission claim(const u8* constants);

}  // namespace wg::capture
