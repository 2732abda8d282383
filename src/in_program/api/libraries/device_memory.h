// Memory that a library allocates for the program, as cudaMalloc and cudaFree do in the calling thread's context.
#pragma once

#include "support/bits.h"

namespace wg::api::libraries {

void* allocate_on_device(u64 bytes);
void free_on_device(void* pointer);

}  // namespace wg::api::libraries
