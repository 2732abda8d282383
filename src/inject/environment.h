// The environment in which a command, and everything that it starts, runs on the simulator.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "support/files.h"

namespace wg::inject {

struct Settings {
  std::optional<std::string> gpu;  // A name, or the absolute path of a profile.
  std::optional<u32> threads;
  std::optional<u64> seed;
  Path spool;
};

// The variables to set, given those that this process has. Throws Stop if the libraries are missing.
std::map<std::string, std::string> simulation_environment(const Settings& settings);

}  // namespace wg::inject
