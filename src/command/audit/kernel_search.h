// Finds kernels by name in anything that `audit` reads, as the machine code that a GPU would run.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "code/listing/found_kernel.h"

namespace wg::audit {

// Throws BadInput, or Stop if ptxas is needed and missing. Without `sm`, it is an H100's if the kernel has machine code
// for that, else that of its newest machine code, else an H100's again, through the JIT.
std::vector<listing::FoundKernel> find_kernels(const std::string& path, const std::string& pattern,
                                               std::optional<u32> sm);

// The symbols that match, sorted. Throws BadInput.
std::vector<std::string> list_kernels(const std::string& path, const std::string& pattern);

}  // namespace wg::audit
