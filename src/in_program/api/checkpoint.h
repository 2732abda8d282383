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

// Waits for all the work of every context, and has `check` report from here on even what it has reported before.
// Returns the fault that sticks to a context, if any. It does not start CUDA, and leaves the last error as it is.
Fault checkpoint();

}  // namespace wg::api
