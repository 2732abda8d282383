// MUFU on 32-bit values, a vector at a time where it can be.
#pragma once

#include "machine/sm/op.h"

namespace wg::sm {

using MufuFunction = u32 (*)(u32);

// `function` is one of math/mufu.h. The Op's mode must start with it.
Handler special_function_handler(MufuFunction function);

}  // namespace wg::sm
