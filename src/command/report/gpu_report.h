// What `gpus` prints.
#pragma once

#include <string>
#include <vector>

#include "machine/gpus/gpu.h"

namespace wg::report {

std::string render_gpus(const std::vector<gpus::Gpu>& gpus);
std::string gpus_json(const std::vector<gpus::Gpu>& gpus);

}  // namespace wg::report
