// Work goes to a stream, or to the capture that the stream is part of.
#pragma once

#include "in_program/api/simulator.h"

namespace wg::api {

cudaStream_t create_stream(driver::Context& owner, unsigned flags, int priority);

// Tells the instruments of the host's ordinary memory that work in a graph will use at each launch.
void note_kept_by_graph(const driver::Work& work);
// Gives work to the stream, or to the capture that the stream is part of.
void issue(driver::Work work, driver::Stream& stream);
// For a call that cannot be captured.
std::shared_ptr<driver::Stream> uncaptured_stream(cudaStream_t handle);

}  // namespace wg::api
