// The end of the time that `--timeout` allows, and the record of where a grid's warps stand by then.
#pragma once

#include <chrono>

#include "machine/sm/cluster.h"

namespace wg::device {

class Deadline {
 public:
  // The run's, if it has one.
  Deadline();

  bool has_passed() const { return moment_ && std::chrono::steady_clock::now() >= *moment_; }

 private:
  std::optional<std::chrono::steady_clock::time_point> moment_;
};

// Writes to the spool. No thread may be running these clusters.
void record_standing(const sm::Launch& launch, const std::vector<const sm::Cluster*>& resident, u64 finished_clusters);

}  // namespace wg::device
