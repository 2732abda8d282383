// What the driver knew of a launch when it was submitted. By the time that it runs, the program may have moved on.
#pragma once

#include <memory>

#include "instruments/capture/allocation_history.h"
#include "machine/hooks/operation.h"
#include "machine/memory/address_space.h"
#include "records/capture.h"

namespace wg::capture {

struct Submission {
  const memory::AddressSpace* memory = nullptr;
  std::shared_ptr<const AllocationHistory::Moment> allocations;
  std::span<const hooks::ModuleFacts::Variable> variables;
  std::vector<Extent> banks;  // The constant banks but the first, by number.
  u32 parameter_base = 0;
  std::vector<records::ParameterPlace> parameters;
  std::vector<u8> arguments;

  // It must not outlive the submission.
  records::PointerFinder pointer_finder() const {
    return {*allocations, [this](const Extent& allocation) {
              const u8* data = memory->translate(allocation.address, allocation.size);
              return data == nullptr ? 0 : records::digest_of({data, allocation.size});
            }};
  }
};

}  // namespace wg::capture
