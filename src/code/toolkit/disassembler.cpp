#include "code/toolkit/disassembler.h"

#include <map>
#include <utility>

#include "code/toolkit/tools.h"
#include "code/toolkit/unknown_instruction.h"
#include "support/cache.h"
#include "support/diagnostic.h"
#include "support/names.h"
#include "support/process.h"

namespace wg::toolkit {
namespace {

// nvdisasm is told that bare code lies here. No immediate comes near, so a number that does is a place in the code.
constexpr u64 kBase = 0x5a17'0000'0000;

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

struct Place {
  size_t at, length;  // In the text.
  i64 offset;
};

std::optional<Place> find_place(std::string_view words, size_t from = 0) {
  for (size_t at = words.find("0x", from); at != std::string_view::npos; at = words.find("0x", at + 2)) {
    const size_t end = std::min(words.find_first_not_of("0123456789abcdef", at + 2), words.size());
    const u64 offset = parse_unsigned(words.substr(at + 2, end - at - 2), 16).value_or(0) - kBase;
    if (offset + 4 * kGiB < 8 * kGiB) return Place{at, end - at, static_cast<i64>(offset)};
  }
  return std::nullopt;
}

// Counts the places in `words` from `start`.
std::string rebased(std::string_view words, u64 start) {
  std::string result;
  size_t done = 0;
  while (const std::optional<Place> place = find_place(words, done)) {
    result.append(words.substr(done, place->at - done)).append(text("{:#x}", place->offset - static_cast<i64>(start)));
    done = place->at + place->length;
  }
  return result.append(words.substr(done));
}

// Each instruction's text in order, for as far as the output goes.
std::vector<std::string_view> instructions_in(std::string_view output, u64 code_bytes) {
  std::vector<std::string_view> instructions;
  for (const std::string_view line : split(output, '\n')) {
    const std::optional<ListingLine> parsed = parse_line(line);
    if (!parsed || parsed->instruction.empty()) continue;
    const u64 offset = low_word(parsed->offset), index = offset / kInstructionBytes;
    if (offset >= code_bytes || offset % kInstructionBytes != 0 || index < instructions.size()) continue;
    instructions.resize(index, kUnknownInstruction);
    instructions.push_back(parsed->instruction);
  }
  return instructions;
}

Stop cannot_decode(const std::string& code, const Path& tool, std::string_view errors, u64 offset) {
  const std::string_view message = trim(errors);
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

// Any other label is in an expression, such as a return address. Its number depends on what else was listed.
void replace_labels(std::string& words, const std::map<std::string_view, u64>& labels) {
  constexpr std::string_view kPrefix = ".L_x_";
  for (size_t at = words.find(kPrefix); at != std::string::npos; at = words.find(kPrefix, at + 1)) {
    const size_t length = std::min(words.find_first_not_of("0123456789", at + kPrefix.size()), words.size()) - at;
    const auto label = labels.find(std::string_view(words).substr(at, length));
    if (label != labels.end()) words.replace(at, length, text("{:#x}", label->second));
  }
}

DiskCache listing_cache() { return {DiskCache::default_root() / "sass", DiskCache::kDefaultLimit}; }

ToolResult run_on(std::string_view content, std::vector<std::string> command) {
  const ScratchFolder scratch;
  const Path input = scratch.path() / "code";
  write_file(input, content);
  command.push_back(input);
  return run_tool(command);
}

std::string function_key(const Path& tool, std::string_view cubin_key, u32 symbol) {
  return content_key({"function 3", std::to_string(symbol), tool_identity(tool), cubin_key});
}

// The lines of each section, by its name.
std::map<std::string_view, std::string> sections_in(std::string_view output) {
  std::map<std::string_view, std::string> sections;
  std::string_view name;
  for (const std::string_view untrimmed : split(output, '\n')) {
    const std::string_view line = trim(untrimmed);
    if (line.starts_with(".section\t")) name = trim(line.substr(0, line.find(',')).substr(line.find('\t')));
    sections[name].append(line).push_back('\n');
  }
  return sections;
}

// It ends early if the lines do.
std::vector<ListedInstruction> parse_section(std::string_view lines, u64 size) {
  std::vector<ListedInstruction> listing;
  std::map<std::string_view, u64> labels;
  ListedInstruction next;
  for (const std::string_view line : split(lines, '\n')) {
    const u64 offset = listing.size() * kInstructionBytes;
    if (const std::optional<ListingLine> parsed = parse_line(line); parsed && parsed->offset == offset) {
      next.text = parsed->instruction;
      listing.push_back(next);
      next.function.clear();
    } else if (line.ends_with(':') && offset < size) {
      labels[line.substr(0, line.size() - 1)] = offset;
      if (!line.starts_with('.')) next.function = line.substr(0, line.size() - 1);
    }
  }
  for (ListedInstruction& instruction : listing) {
    resolve_labels(instruction, labels);
    replace_labels(instruction.text, labels);
  }
  return listing;
}

}  // namespace

Disassembler::Disassembler(binary::Target target)
    : target_(target),
      tool_(require_tool("nvdisasm")),
      identity_(content_key({"lines 2", tool_identity(tool_), target.number()})),
      cache_(listing_cache()) {}

std::optional<std::string> Disassembler::recall(Bytes code) const { return cache_.get(key_of(code)); }

std::vector<std::string> Disassembler::run(std::span<const Piece> pieces) const {
  std::string code;
  std::vector<u64> starts;
  for (const Piece& piece : pieces) {
    starts.push_back(code.size());
    code.append(as_text(piece.code));
  }
  const ToolResult result = run_on(
      code, {tool_, "--no-dataflow", "--binary", "SM" + target_.number(), "--base-address", text("{:#x}", kBase)});
  const std::vector<std::string_view> instructions = instructions_in(result.output, code.size());

  if (const u64 end = instructions.size() * kInstructionBytes; !result.succeeded || end != code.size()) {
    const std::optional<Place> named = find_place(result.errors);
    const u64 offset = named ? static_cast<u64>(named->offset) : end;
    const auto culprit = static_cast<size_t>(std::ranges::upper_bound(starts, offset) - starts.begin()) - 1;
    const std::string_view function = pieces[culprit].function;
    throw cannot_decode(function.empty() ? text("this sm_{} code", target_.number())
                                         : text("the sm_{} code of {}", target_.number(), name_in_message(function)),
                        tool_, rebased(result.errors, starts[culprit]), offset - starts[culprit]);
  }

  std::vector<std::string> listings(pieces.size());
  for (size_t i = 0; i < pieces.size(); ++i) {
    const std::span own =
        std::span(instructions).subspan(starts[i] / kInstructionBytes, pieces[i].code.size() / kInstructionBytes);
    for (const std::string_view instruction : own) listings[i].append(rebased(instruction, starts[i])).push_back('\n');
    cache_.put(key_of(pieces[i].code), listings[i]);
  }
  return listings;
}

std::string disassemble(Bytes code, binary::Target target) {
  const Disassembler disassembler(target);
  if (std::optional<std::string> cached = disassembler.recall(code)) return *std::move(cached);
  return std::move(disassembler.run(std::array{Disassembler::Piece{"", code}}).front());
}

std::vector<ListedInstruction> list_function(std::string_view cubin, const FunctionSection& section) {
  const Path tool = require_tool("nvdisasm");
  const DiskCache cache = listing_cache();
  const std::string key = function_key(tool, content_key({cubin}), section.symbol);
  if (const std::optional<std::string> cached = cache.get(key)) {
    std::vector<ListedInstruction> listing = parse_section(*cached, section.size);
    if (listing.size() * kInstructionBytes == section.size) return listing;
  }

  // The functions that it calls are listed too, each in a section of its own.
  const ToolResult result = run_on(cubin, {tool, "--print-code", "-fun", std::to_string(section.symbol)});
  const std::string lines = sections_in(result.output)[section.name];
  std::vector<ListedInstruction> listing = parse_section(lines, section.size);
  if (!result.succeeded || listing.size() * kInstructionBytes != section.size)
    throw cannot_decode(std::string(section.name), tool, result.errors, listing.size() * kInstructionBytes);
  cache.put(key, lines);
  return listing;
}

void prepare_functions(std::string_view cubin, std::vector<FunctionSection> sections) {
  const Path tool = require_tool("nvdisasm");
  const DiskCache cache = listing_cache();
  const std::string cubin_key = content_key({cubin});
  const auto key_of = [&](const FunctionSection& section) { return function_key(tool, cubin_key, section.symbol); };
  std::erase_if(sections, [&](const FunctionSection& section) { return cache.get(key_of(section)).has_value(); });
  if (sections.size() < 2) return;

  std::vector<std::string> symbols;
  symbols.reserve(sections.size());
  for (const FunctionSection& section : sections) symbols.push_back(std::to_string(section.symbol));
  const ToolResult result = run_on(cubin, {tool, "--print-code", "-fun", joined(symbols, ",")});
  if (!result.succeeded) return;
  std::map<std::string_view, std::string> lines = sections_in(result.output);
  for (const FunctionSection& section : sections) {
    if (parse_section(lines[section.name], section.size).size() * kInstructionBytes == section.size)
      cache.put(key_of(section), lines[section.name]);
  }
}

}  // namespace wg::toolkit
