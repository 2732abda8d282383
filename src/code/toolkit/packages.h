// NVIDIA's packages from PyPI, as a warpglass that pip installed has them beside it.
#pragma once

#include <vector>

#include "support/files.h"

namespace wg::toolkit {

// The folder above our bin and lib, whether this code runs in the command or in one of the libraries.
const Path& installation();

bool is_wheel();

// Each `nvidia/cu13` of this installation's Python, in the order of its search path. Empty outside a wheel.
std::vector<Path> package_folders();

// Of a package such as "nvidia_cuda_nvcc" in one of those folders, as CUDA_VERSION; 0 if it is not there.
u64 package_release(const Path& folder, std::string_view package);

}  // namespace wg::toolkit
