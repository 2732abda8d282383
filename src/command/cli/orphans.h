// The processes that a program leaves running when it ends.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace wg::cli {

// The commands of this process's descendants that might yet use the GPU. One such as `sleep` or `cat`, which has no
// CUDA and can neither load nor start anything, is left out.
std::vector<std::string> orphans_under(pid_t ancestor);

}  // namespace wg::cli
