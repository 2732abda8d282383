#include "support/host_mappings.h"

#include "support/files.h"
#include "support/text.h"

namespace wg {

// Each line starts as "7f00-7f80 rw-p".
bool process_may_access(u64 address, u64 size, HostAccess access) {
  const std::string maps = read_file("/proc/self/maps").value_or("");
  for (const std::string_view line : split(maps, '\n')) {
    const size_t dash = line.find('-'), space = line.find(' ');
    const u64 start = parse_unsigned(line.substr(0, dash), 16).value_or(0);
    const u64 end = parse_unsigned(line.substr(dash + 1, space - dash - 1), 16).value_or(0);
    const bool overlaps = end > address && (start <= address || start - address < size);
    if (overlaps && !line.substr(space + 1).starts_with(access == HostAccess::kRead ? "r" : "rw")) return false;
  }
  return true;
}

}  // namespace wg
