#include "toolkit/disassembler.h"

#include "support/cache.h"
#include "support/diagnostic.h"
#include "support/process.h"
#include "toolkit/tools.h"

namespace wg::toolkit {
namespace {

struct ListingLine {
  u64 offset;
  std::string_view instruction;
};

// An instruction's line is `/*01a0*/  @P0 BRA 0x40 ;`.
std::optional<ListingLine> parse_line(std::string_view line) {
  line = trim(line);
  const size_t close = line.find("*/"), end = line.rfind(';');
  if (!line.starts_with("/*") || close == std::string_view::npos || end == std::string_view::npos || end < close) {
    return std::nullopt;
  }
  const std::optional<u64> offset = parse_unsigned(line.substr(2, close - 2), 16);
  if (!offset) return std::nullopt;
  return ListingLine{*offset, trim(line.substr(close + 2, end - close - 2))};
}

// A marker is `//## File "a.cu", line 12`, perhaps followed by where it was inlined.
std::optional<std::string> parse_line_marker(std::string_view line) {
  constexpr std::string_view kFile = "//## File \"", kLine = "\", line ";
  line = trim(line);
  const size_t middle = line.find(kLine);
  if (!line.starts_with(kFile) || middle == std::string_view::npos) return std::nullopt;
  const std::string_view number = line.substr(middle + kLine.size());
  return text("{}:{}", line.substr(kFile.size(), middle - kFile.size()), number.substr(0, number.find(' ')));
}

}  // namespace

std::string disassemble(Bytes code, binary::Target target) {
  const Path tool = require_tool("nvdisasm");
  const std::string architecture = "SM" + target.number();
  const DiskCache cache(DiskCache::default_root() / "sass", DiskCache::kDefaultLimit);
  const std::string key = content_key({"lines 1", tool_identity(tool), architecture, as_text(code)});
  if (std::optional<std::string> cached = cache.get(key)) return *std::move(cached);

  const ScratchFolder scratch;
  const Path input = scratch.path() / "code";
  write_file(input, as_text(code));
  const ToolResult result = run_tool({tool, "--no-dataflow", "--binary", architecture, input});
  std::string lines;
  u64 next_offset = 0;
  for (const std::string_view line : split(result.output, '\n')) {
    const std::optional<ListingLine> parsed = parse_line(line);
    if (!parsed || parsed->offset != next_offset) continue;
    lines.append(parsed->instruction).push_back('\n');
    next_offset += kInstructionBytes;
  }
  if (!result.succeeded || next_offset != code.size()) {
    const std::string_view message = trim(result.errors);
    throw Stop({.what = text("nvdisasm cannot decode this sm_{} code", target.number()),
                .cause = message.empty() ? text("{} stopped at offset {:#x}", tool.string(), next_offset)
                                         : std::string(message.substr(0, message.find('\n'))),
                .remedy = "rebuild the program if it is corrupt, or set WARPGLASS_NVDISASM to a newer nvdisasm"});
  }
  cache.put(key, lines);
  return lines;
}

std::optional<std::string> source_line(std::string_view cubin, std::string_view section_name, u64 offset) {
  if (cubin.find(".debug_line") == std::string_view::npos) return std::nullopt;
  const ScratchFolder scratch;
  const Path input = scratch.path() / "module.cubin";
  write_file(input, cubin);
  const ToolResult result =
      run_tool({require_tool("nvdisasm"), "--no-dataflow", "--print-code", "--print-line-info", input});
  const std::string label = text("{}:", section_name);
  bool inside = false;
  std::optional<std::string> place;
  for (const std::string_view line : split(result.output, '\n')) {
    inside = inside || trim(line) == label;
    if (!inside) continue;
    if (std::optional<std::string> marker = parse_line_marker(line)) place = std::move(marker);
    if (const std::optional<ListingLine> parsed = parse_line(line); parsed && parsed->offset >= offset) return place;
  }
  return std::nullopt;
}

}  // namespace wg::toolkit
