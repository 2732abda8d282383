#include "code/binary/shared_layout.h"

#include <elf.h>

#include "support/text.h"

namespace wg::binary {
namespace {

constexpr std::string_view kSectionPrefix = ".nv.shared.";

// From a line such as `.shared .align 4 .b8 bins[144];`, or with no brackets for a scalar.
std::optional<SharedVariable> declared_by(std::string_view line, u64 offset) {
  const std::vector<std::string_view> words = split(line.substr(0, line.find(';')), ' ');
  if (words.size() != 5 || words[1] != ".align" || words[3].size() < 3) return std::nullopt;
  const std::vector<std::string_view> name = split(words[4].substr(0, words[4].find(']')), '[');
  const std::optional<u64> alignment = parse_unsigned(words[2]), bits = parse_unsigned(words[3].substr(2));
  const std::optional<u64> count = name.size() == 2 ? parse_unsigned(name[1]) : 1;
  if (!alignment || *alignment == 0 || !bits || !count || name.empty()) return std::nullopt;
  return SharedVariable{std::string(name[0]), round_up(offset, *alignment), *bits / 8 * *count};
}

// A build with -lineinfo keeps its PTX. ptxas places the variables of a kernel's body in their order, and any others
// after them. The size of the section must bear that out.
std::vector<SharedVariable> shared_by_ptx(std::string_view ptx, u64 section_bytes, u64 start) {
  constexpr std::string_view kLineEnds("\0\n", 2);
  constexpr u64 kRounding = 16;
  std::vector<SharedVariable> variables;
  u64 end = start;
  for (size_t at = 0; at < ptx.size();) {
    const size_t line_end = std::min(ptx.find_first_of(kLineEnds, at), ptx.size());
    const std::string_view line = trim(ptx.substr(at, line_end - at));
    at = line_end + 1;
    if (line.starts_with(".loc\t") || line.starts_with(".loc ") || line == "}") break;
    if (!line.starts_with(".shared ")) continue;
    std::optional<SharedVariable> variable = declared_by(line, end);
    if (!variable) return {};
    end = variable->offset + variable->size;
    variables.push_back(std::move(*variable));
  }
  return section_bytes - end < kRounding ? variables : std::vector<SharedVariable>();
}

}  // namespace

SharedLayouts::SharedLayouts(const Elf& cubin) {
  for (const Section& section : cubin.sections()) {
    if (section.name.starts_with(kSectionPrefix))
      kernels_.try_emplace(section.name.substr(kSectionPrefix.size()), Kernel{section.size});
  }
  if (cubin.find(".debug_info") != nullptr) {
    read_symbols(cubin);
  } else if (const Section* ptx = cubin.find(".nv_debug_ptx_txt")) {
    // Only a cubin that was linked from several has a suffix here, and a linker has an order of its own.
    find_entries(as_text(ptx->bytes));
  }
}

void SharedLayouts::read_symbols(const Elf& cubin) {
  for (const Symbol& symbol : cubin.symbols()) {
    if (symbol.type != STT_OBJECT || symbol.size == 0 || symbol.section >= cubin.sections().size()) continue;
    if (const std::string_view section = cubin.section(symbol.section).name; section.starts_with(kSectionPrefix))
      kernels_[section.substr(kSectionPrefix.size())].symbols.push_back(
          {std::string(symbol.name), symbol.value, symbol.size});
  }
}

void SharedLayouts::find_entries(std::string_view ptx) {
  constexpr std::string_view kEntry = ".entry ";
  for (size_t at = ptx.find(kEntry); at < ptx.size(); at = ptx.find(kEntry, at)) {
    const size_t name = at + kEntry.size();
    at = std::min(ptx.find('(', name), ptx.size());
    const auto kernel = kernels_.find(ptx.substr(name, at - name));
    if (kernel != kernels_.end() && kernel->second.ptx.empty()) kernel->second.ptx = ptx.substr(at);
  }
}

std::vector<SharedVariable> SharedLayouts::of(std::string_view kernel, u64 start) const {
  const auto found = kernels_.find(kernel);
  if (found == kernels_.end()) return {};
  const auto& [bytes, symbols, ptx] = found->second;
  return ptx.empty() ? symbols : shared_by_ptx(ptx, bytes, start);
}

}  // namespace wg::binary
