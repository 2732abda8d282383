// Each command has a file of its own. It returns the exit status, or throws BadInput or Stop.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/bits.h"

namespace wg::cli {

struct RunOptions {
  std::optional<std::string> gpu, json;
  std::optional<u32> threads;
  std::optional<u64> seed;
  std::vector<std::string> nvcc_flags;
  std::vector<std::string> command;
};
int run(const RunOptions& options);

struct GpusOptions {
  std::vector<std::string> names;
  std::optional<std::string> json;
};
int list_gpus(const GpusOptions& options);

}  // namespace wg::cli
