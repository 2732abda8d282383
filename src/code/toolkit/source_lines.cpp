#include "code/toolkit/source_lines.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "code/toolkit/disassembler.h"
#include "code/toolkit/tools.h"
#include "support/diagnostic.h"
#include "support/process.h"
#include "support/text.h"

namespace wg::toolkit {
namespace {

u32 leading_number(std::string_view words) {
  return low_word(parse_unsigned(words.substr(0, words.find_first_not_of("0123456789"))).value_or(0));
}

// A finding is still worth reporting without its lines.
std::string output_if_any(const std::vector<std::string>& command) {
  try {
    return run_tool(command).output;
  } catch (const Stop&) {
    return {};
  }
}

// With DWARF 5, addr2line 2.40 gives a unit's first lines to the unit's own file, which under nvcc is a temporary one.
// readelf has it right: rows of a bare name, a line and an address, among headings with whole paths.
void correct_first_file(const Path& binary, std::map<u64, InlineChain>& found) {
  const auto is_wrong = [](const auto& entry) { return entry.second.front().file.ends_with(".cudafe1.cpp"); };
  const std::optional<Path> tool = std::ranges::any_of(found, is_wrong) ? find_tool("readelf") : std::nullopt;
  if (!tool) return;
  const std::string output = output_if_any({*tool, "--wide", "--debug-dump=decodedline", binary});
  std::map<u64, std::string_view> names;
  std::map<std::string_view, std::string_view> paths;
  for (std::string_view row : split(output, '\n')) {
    if (row.ends_with(':')) {
      row.remove_suffix(1);
      paths.emplace(row.substr(row.rfind('/') + 1), row);
    } else if (const size_t at = row.find(" 0x"); at != std::string_view::npos) {
      const std::string_view digits = row.substr(at + 3), start = trim(row.substr(0, at));
      names[parse_unsigned(digits.substr(0, digits.find(' ')), 16).value_or(0)] =
          trim(start.substr(0, start.rfind(' ')));
    }
  }
  for (auto& entry : found) {
    const auto next = names.upper_bound(entry.first);
    if (!is_wrong(entry) || next == names.begin()) continue;
    const std::string_view name = std::prev(next)->second;
    entry.second.front().file = paths.emplace(name, name).first->second;
  }
}

}  // namespace

// ptxas also takes the last backslash of a file's name for the end of its folder, so that one comes back as a slash.
std::string unescaped_path(std::string_view path) {
  constexpr size_t kEscapeLength = 4;
  std::string whole;
  int bytes_owed = 0;  // To the character that the last escape belongs to.
  while (!path.empty()) {
    const bool starts_escape = path.starts_with('\\') || (path.starts_with('/') && bytes_owed > 0);
    const std::string_view digits = starts_escape && path.size() >= kEscapeLength ? path.substr(1, 3) : "";
    const u64 byte = parse_unsigned(digits, 8).value_or(0);
    const bool is_escape = byte >= 0x80 && byte <= 0xff;
    const int leading_ones = is_escape ? std::countl_one(static_cast<u8>(byte)) : 0;
    bytes_owed = leading_ones == 1 ? bytes_owed - 1 : leading_ones - 1;
    whole += is_escape ? static_cast<char>(byte) : path.front();
    path.remove_prefix(is_escape ? kEscapeLength : 1);
  }
  return whole;
}

// Markers such as `//## File "a.cu", line 12` come before an instruction, innermost first, and hold until the next.
std::map<DevicePlace, InlineChain> device_lines(std::string_view cubin, const std::set<DevicePlace>& places) {
  constexpr std::string_view kSection = ".section\t.text.", kFile = "//## File \"", kLine = "\", line ";
  if (cubin.find(".debug_line") == std::string_view::npos) return {};
  const std::string listing = listing_with_lines(cubin, "--print-line-info-inline");

  std::map<DevicePlace, InlineChain> found;
  DevicePlace place;
  InlineChain chain;
  bool follows_marker = false;
  for (std::string_view line : split(listing, '\n')) {
    line = trim(line);
    if (line.starts_with(kSection)) {
      line.remove_prefix(kSection.size());
      place.first = line.substr(0, line.find(','));
      chain.clear();
    } else if (const size_t middle = line.find(kLine); line.starts_with(kFile) && middle != std::string_view::npos) {
      if (!std::exchange(follows_marker, true)) chain.clear();
      chain.push_back({unescaped_path(line.substr(kFile.size(), middle - kFile.size())),
                       leading_number(line.substr(middle + kLine.size()))});
    } else if (line.starts_with("/*")) {
      follows_marker = false;
      place.second = parse_unsigned(line.substr(2, line.find("*/") - 2), 16).value_or(~u64{0});
      if (!chain.empty() && places.contains(place)) found[place] = chain;
    }
  }
  return found;
}

// addr2line prints each address, and then a function and a `file:line` for each level of inlining.
std::map<u64, InlineChain> host_lines(const Path& binary, const std::set<u64>& offsets) {
  const std::optional<Path> tool = find_tool("addr2line");
  if (!tool) return {};
  std::vector<std::string> command{*tool, "--addresses", "--functions", "--inlines", "--demangle", "-e", binary};
  for (const u64 offset : offsets) command.push_back(text("{:#x}", offset));
  const std::string output = output_if_any(command);
  const std::vector<std::string_view> lines = split(output, '\n');

  std::map<u64, InlineChain> found;
  u64 offset = 0;
  for (size_t at = 0; at + 1 < lines.size(); ++at) {
    if (lines[at].starts_with("0x")) {
      offset = parse_unsigned(lines[at].substr(2), 16).value_or(0);
      continue;
    }
    const std::string_view function = lines[at], place = lines[++at];
    const size_t colon = place.rfind(':');
    const u32 number = leading_number(place.substr(colon + 1));
    found[offset].push_back({std::string(number != 0 ? place.substr(0, colon) : ""), number,
                             std::string(function == "??" ? "" : function)});
  }
  correct_first_file(binary, found);
  return found;
}

}  // namespace wg::toolkit
