// What `occupancy` prints.
#pragma once

#include <string>

#include "machine/gpus/occupancy_advice.h"

namespace wg::report {

struct OccupancyCase {
  gpus::Gpu gpu;
  std::string symbol, image;  // Empty for typed figures.
  gpus::BlockNeeds needs;
  std::optional<u64> grid_blocks;
  u32 most_threads = gpus::kMaxThreadsPerBlock;  // By its launch bounds.
  bool has_fixed_block = false;
  std::vector<std::string> remarks;

  std::vector<gpus::Residency> sweep() const;
  // The smallest changes that would raise it, each on its own.
  std::vector<gpus::Residency> improvements() const;
};

std::string render_occupancy(const std::vector<OccupancyCase>& cases);
std::string occupancy_json(const std::vector<OccupancyCase>& cases);

// "use at most 64 registers a thread".
std::string describe_change(const gpus::BlockNeeds& from, const gpus::BlockNeeds& to);

}  // namespace wg::report
