// ptxas and nvlink stand in for the driver's JIT compiler and linker.
#pragma once

#include <string>
#include <vector>

#include "code/binary/image.h"

namespace wg::toolkit {

struct Assembled {
  std::string cubin;  // Empty if the input was refused.
  std::string log;

  // It was refused for a version of PTX that ptxas does not know.
  bool is_too_new() const;
  // ptxas does not know the GPU, so it has not judged the input.
  bool lacks_target() const;
};

// "8.4" as 84; 0 if the text does not say.
u32 ptx_version_of(std::string_view ptx);

// Compiles PTX for one GPU. The result is cached as CUDA_CACHE_DISABLE, CUDA_CACHE_PATH and CUDA_CACHE_MAXSIZE say.
Assembled assemble(std::string_view ptx, binary::Target target, const std::vector<std::string>& options = {});

// The same, for a driver that knows PTX up to `newest_ptx`. If ptxas is older than the PTX, it compiles it as its own
// version, and so refuses only what uses something newer.
Assembled assemble_as_driver(std::string_view ptx, binary::Target target, u32 newest_ptx,
                             const std::vector<std::string>& options = {});

struct LinkInput {
  std::string content;
  std::string_view extension = "cubin";  // Or "o" or "a", for a host object or library that holds device code.
};

// Links relocatable code.
Assembled link(const std::vector<LinkInput>& inputs, binary::Target target);

}  // namespace wg::toolkit
