// Where a grid's warps stand when the time of `--timeout` is up.
#pragma once

#include "machine/sm/cluster.h"
#include "records/sink.h"

namespace wg::device {

// No thread may be running these clusters.
void record_standing(records::Sink& sink, const sm::Launch& launch, const std::vector<const sm::Cluster*>& resident,
                     u64 finished_blocks);

}  // namespace wg::device
