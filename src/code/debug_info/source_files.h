// The text of the source files that are on this machine.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/bits.h"

namespace wg::debug_info {

class SourceFiles {
 public:
  // Without their endings. None for a file that has gone, or is too large to be one that a person wrote.
  const std::vector<std::string>& lines_of(const std::string& path);
  // Counted from 1. Empty if there is no such line.
  std::string_view line(const std::string& path, u32 number);

 private:
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace wg::debug_info
