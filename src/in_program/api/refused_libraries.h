// What a program is told when it reaches a library that cannot run here: one of NVIDIA's closed ones, or one that
// joins the GPUs of several processes.
#pragma once

#include <string>

#include "support/diagnostic.h"

namespace wg::api {

// If the file at `path` is such a library, throws a Stop that names it and the way round it.
void refuse_library(const std::string& path);

// For a function of such a library, which `library` names as its symbols do ("cudnn").
Stop refusal_of_call(std::string_view library, std::string_view function);

}  // namespace wg::api
