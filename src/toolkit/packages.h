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

}  // namespace wg::toolkit
