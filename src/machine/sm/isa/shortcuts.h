// Handlers that work on formulas (sm/affine.h) and touch no lane. Each gives exactly what the instruction's own handler
// would, and calls that handler when it cannot.
#pragma once

#include "machine/sm/op.h"

namespace wg::sm {

struct Shortcuts {
  // For any instruction in which a lane's results depend only on its sources. If all lanes agree, one runs for all.
  OnFormulas once;
  OnFormulas move, select, add, add_with_carries, multiply_add, multiply_add_with_carries, multiply_wide, shift_add,
      shift_add_with_carries, compare, logic, funnel_shift, permute;
};

// For the best vector width that the host runs.
const Shortcuts& shortcuts();

}  // namespace wg::sm
