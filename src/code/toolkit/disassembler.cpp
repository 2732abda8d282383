#include "code/toolkit/disassembler.h"

#include <map>
#include <utility>

#include "code/toolkit/tools.h"
#include "code/toolkit/unknown_instruction.h"
#include "support/cache.h"
#include "support/diagnostic.h"
#include "support/process.h"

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

Stop cannot_decode(const std::string& code, const Path& tool, const ToolResult& result, u64 offset) {
  const std::string_view message = trim(result.errors);
  return Stop({.what = text("nvdisasm cannot decode {}", code),
               .cause = message.empty() ? text("{} stopped at offset {:#x}", tool.string(), offset)
                                        : std::string(message.substr(0, message.find('\n'))),
               .remedy = "rebuild the program if it is corrupt, or set WARPGLASS_NVDISASM to a newer nvdisasm"});
}

// A branch names its target as `(.L_x_3), and an indirect one ends in (*"BRANCH_TARGETS .L_x_1,.L_x_2"*).
void resolve_labels(ListedInstruction& instruction, const std::map<std::string_view, u64>& labels) {
  std::string& words = instruction.text;
  if (const size_t note = words.find("(*\""); note != std::string::npos) {
    constexpr std::string_view kTargets = "BRANCH_TARGETS";
    const size_t found = words.find(kTargets, note);
    const std::string list = found == std::string::npos ? "" : words.substr(found + kTargets.size());
    for (const std::string_view name : split(std::string_view(list).substr(0, list.find('"')), ',')) {
      if (const auto label = labels.find(trim(name)); label != labels.end())
        instruction.targets.push_back(label->second);
    }
    words = std::string(trim(std::string_view(words).substr(0, note)));
  }
  const size_t open = words.find("`("), close = words.rfind(')');
  if (open == std::string::npos || close == std::string::npos || close < open) return;
  const auto label = labels.find(std::string_view(words).substr(open + 2, close - open - 2));
  if (label == labels.end()) return;
  instruction.targets.push_back(label->second);
  words.replace(open, close + 1 - open, text("{:#x}", label->second));
}

DiskCache listing_cache() { return {DiskCache::default_root() / "sass", DiskCache::kDefaultLimit}; }

ToolResult run_on(std::string_view content, std::vector<std::string> command) {
  const ScratchFolder scratch;
  const Path input = scratch.path() / "code";
  write_file(input, content);
  command.push_back(input);
  return run_tool(command);
}

}  // namespace

std::string disassemble(Bytes code, binary::Target target) {
  const Path tool = require_tool("nvdisasm");
  const std::string architecture = "SM" + target.number();
  const DiskCache cache = listing_cache();
  const std::string key = content_key({"lines 1", tool_identity(tool), architecture, as_text(code)});
  if (std::optional<std::string> cached = cache.get(key)) return *std::move(cached);

  const ToolResult result = run_on(as_text(code), {tool, "--no-dataflow", "--binary", architecture});
  std::string lines;
  u64 next_offset = 0;
  for (const std::string_view line : split(result.output, '\n')) {
    const std::optional<ListingLine> parsed = parse_line(line);
    if (!parsed || parsed->offset >= code.size() || parsed->instruction.empty()) continue;
    for (; next_offset + kInstructionBytes <= parsed->offset; next_offset += kInstructionBytes)
      lines.append(kUnknownInstruction).push_back('\n');
    if (parsed->offset != next_offset) continue;
    lines.append(parsed->instruction).push_back('\n');
    next_offset += kInstructionBytes;
  }
  if (!result.succeeded || next_offset != code.size())
    throw cannot_decode(text("this sm_{} code", target.number()), tool, result, next_offset);
  cache.put(key, lines);
  return lines;
}

std::vector<ListedInstruction> list_function(std::string_view cubin, u32 symbol, std::string_view section_name,
                                             u64 section_size) {
  const Path tool = require_tool("nvdisasm");
  const DiskCache cache = listing_cache();
  const std::string function = std::to_string(symbol);
  const std::string key = content_key({"function 2", function, tool_identity(tool), cubin});
  const std::optional<std::string> cached = cache.get(key);
  const ToolResult result = cached ? ToolResult{.succeeded = true, .output = *cached, .errors = {}}
                                   : run_on(cubin, {tool, "--print-code", "-fun", function});

  // The functions that it calls are listed too, each in a section of its own.
  const std::string wanted = text("{},", section_name);
  std::vector<ListedInstruction> listing;
  std::map<std::string_view, u64> labels;
  ListedInstruction next;
  bool inside = false;
  for (const std::string_view untrimmed : split(result.output, '\n')) {
    const std::string_view line = trim(untrimmed);
    if (line.starts_with(".section\t")) inside = trim(line.substr(line.find('\t'))).starts_with(wanted);
    if (!inside) continue;
    const u64 offset = listing.size() * kInstructionBytes;
    if (const std::optional<ListingLine> parsed = parse_line(line); parsed && parsed->offset == offset) {
      next.text = parsed->instruction;
      listing.push_back(next);
      next.function.clear();
    } else if (line.ends_with(':') && offset < section_size) {
      labels[line.substr(0, line.size() - 1)] = offset;
      if (!line.starts_with('.')) next.function = line.substr(0, line.size() - 1);
    }
  }
  if (!result.succeeded || listing.size() * kInstructionBytes != section_size)
    throw cannot_decode(std::string(section_name), tool, result, listing.size() * kInstructionBytes);
  if (!cached) cache.put(key, result.output);
  for (ListedInstruction& instruction : listing) resolve_labels(instruction, labels);
  return listing;
}

}  // namespace wg::toolkit
