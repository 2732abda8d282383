// From places in machine code to lines of source: nvdisasm for the device, addr2line for the host.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "support/files.h"

namespace wg::toolkit {

struct SourceLine {
  std::string file;  // Empty if unknown.
  u32 line = 0;
  std::string function;  // Only the host's.

  auto operator<=>(const SourceLine&) const = default;
};

// A line, and then each call through which it was inlined.
using InlineChain = std::vector<SourceLine>;

using DevicePlace = std::pair<std::string, u64>;  // A function's symbol, and an offset in its section.

// nvcc and LLVM write each byte of a path that is not ASCII as an octal escape, and ptxas keeps it so.
std::string unescaped_path(std::string_view path);

// A place without line information is left out.
std::map<DevicePlace, InlineChain> device_lines(std::string_view cubin, const std::set<DevicePlace>& places);
// Empty if there is no addr2line, or the file is gone.
std::map<u64, InlineChain> host_lines(const Path& binary, const std::set<u64>& offsets);

}  // namespace wg::toolkit
