// A line between two tests of one process, so that what goes wrong is laid to the test that caused it.
#pragma once

#include "machine/driver/error.h"

namespace wg::api {

// For each code that a call returns to the program. Needs the driver's lock.
void note_failure(driver::Status status);

struct Fault {
  driver::Status status = cudaSuccess;
  bool was_returned = false;  // Some call has told the program of it.
};

// These two need a Call. Neither starts CUDA, nor changes the last error.
// Waits for all the work of every context. Returns the fault that sticks to one, if any.
Fault wait_for_all_work();
// From here on, what has been reported before is reported again when it next occurs.
void checkpoint();

}  // namespace wg::api
