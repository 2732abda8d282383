// The buffers that the program hands to fwrite, write and pwrite. The kernel reads those, so no sample shows the line.
#pragma once

#include "instruments/check/host/access_sampler.h"
#include "instruments/check/host/imports.h"

namespace wg::check {

// Returns whether every such call is seen from now on.
bool follow_output(Pointers pointers);

// The latest calls since the last time, at the first byte of their buffers.
std::vector<Sample> take_output_calls();

// Of `write` alone, by which one thread may also wake another.
u64 writes_so_far();

}  // namespace wg::check
