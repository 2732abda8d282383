// Gives work, and whole graphs of it, to streams.
#pragma once

#include "machine/driver/graph/graph.h"

namespace wg::driver {

// The stream must be of the work's context, if it has one.
void perform(const Work& work, Stream& stream);

// Branches go to streams of their own, so they may overlap. The stream goes on when all have ended.
void replay(const Graph& graph, Stream& stream);

}  // namespace wg::driver
