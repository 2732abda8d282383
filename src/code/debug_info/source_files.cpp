#include "code/debug_info/source_files.h"

#include <sstream>

#include "support/files.h"
#include "support/text.h"

namespace wg::debug_info {

const std::vector<std::string>& SourceFiles::lines_of(const std::string& path) {
  constexpr u64 kLargestFile = 16 * kMiB;
  const auto [entry, is_new] = files_.try_emplace(path);
  std::vector<std::string>& lines = entry->second;
  std::error_code error;
  // The path comes from a binary, and may name a device, or a file of /proc that claims to be empty and never ends.
  if (!is_new || !std::filesystem::is_regular_file(path, error)) return lines;
  const u64 size = std::filesystem::file_size(path, error);
  if (size == 0 || size > kLargestFile) return lines;
  std::istringstream content(std::string(without_byte_order_mark(read_file(path).value_or(""))));
  for (std::string line; std::getline(content, line);) {
    if (line.ends_with('\r')) line.pop_back();
    lines.push_back(line);
  }
  return lines;
}

std::string_view SourceFiles::line(const std::string& path, u32 number) {
  const std::vector<std::string>& lines = lines_of(path);
  return number - 1 < lines.size() ? std::string_view(lines[number - 1]) : "";
}

}  // namespace wg::debug_info
