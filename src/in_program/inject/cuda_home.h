// A toolkit for users who have none, made of links to NVIDIA's packages from PyPI.
//
// Those packages lack what builds expect: lib64, libraries' names without a number, and a libcuda to link against.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "support/files.h"

namespace wg::inject {

// Brings the links in the cache folder up to date, and returns their root. Empty if the environment names a toolkit, or
// the wheel's `toolkit` extra is not installed. Throws Stop if the cache folder cannot be written.
std::optional<Path> assembled_cuda_home();

// Adds CUDA_HOME, and that toolkit's place in PATH and LIBRARY_PATH, if there is one to add.
void offer_cuda_home(std::map<std::string, std::string>& variables);

// An nvcc that can link a program. Throws Stop with the way to get one.
Path linking_compiler();

}  // namespace wg::inject
