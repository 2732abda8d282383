// A real card does not say what a kernel reads and writes, so memory is read before and after the launch.
#pragma once

#include <map>
#include <set>

#include "in_program/native/injected/allocations.h"
#include "records/capture.h"

namespace wg::native {

class Snapshot {
 public:
  // Covers what the arguments point at, and every allocation.
  Snapshot(Bytes arguments, const CardAllocations& allocations);

  // Fills in the buffers and scalars. `outputs` tells the buffers that this kernel has changed before, as a repeated
  // launch changes nothing; it gains those of this launch.
  void finish(records::CapturedLaunch& launch, std::set<u64>& outputs);

 private:
  const CardAllocations& allocations_;
  std::vector<records::BufferUse> buffers_;
  std::vector<records::Scalar> scalars_;
};

}  // namespace wg::native
