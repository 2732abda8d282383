#pragma once

#include <string>

#include "support/files.h"

namespace wg {

// kernels.cu for sm_89 and compute_89. `mode` is nvcc's --compress-mode: none, speed or size.
inline std::string fat_binary_fixture(const std::string& mode = "none") {
  return read_file(FIXTURES "/kernels_" + mode + ".fatbin").value();
}

}  // namespace wg
