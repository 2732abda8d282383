// A kernel's machine code with all that can be said of each instruction.
#pragma once

#include "code/listing/found_kernel.h"
#include "code/sass/flow.h"

namespace wg::listing {

struct KernelListing {
  struct Line {
    std::string function;  // The callee that starts here, if any.
    std::string file;
    u32 line = 0;
    std::vector<std::string> notes;  // "parameter 2", "blockDim.x", "spill", "calls f(float)".
  };
  struct Spills {
    u32 instructions = 0, bytes = 0;
  };

  FoundKernel kernel;
  std::vector<sass::FlowNode> nodes;  // Without the padding that ends every function.
  std::vector<Line> lines;            // One for each node.
  sass::Flow flow;
  u32 padding = 0;
  Spills spill_stores, spill_loads;
};

// Throws Stop.
KernelListing list_kernel(const FoundKernel& kernel);
// The same for each. Neighbours that share a cubin share a run of nvdisasm.
std::vector<KernelListing> list_each(const std::vector<FoundKernel>& kernels);

}  // namespace wg::listing
