#include "code/binary/shared_layout.h"

#include <elf.h>

#include "support/text.h"

namespace wg::binary {
namespace {

// A build with -G has them.
std::vector<SharedVariable> shared_by_symbols(const Elf& elf, const Section& section) {
  std::vector<SharedVariable> variables;
  for (const Symbol& symbol : elf.symbols()) {
    if (symbol.section == section.index && symbol.type == STT_OBJECT && symbol.size != 0)
      variables.push_back({std::string(symbol.name), symbol.value, symbol.size});
  }
  return variables;
}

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
std::vector<SharedVariable> shared_by_ptx(std::string_view ptx, std::string_view kernel, const Section& section,
                                          u64 start) {
  constexpr std::string_view kLineEnds("\0\n", 2);
  constexpr u64 kRounding = 16;
  std::vector<SharedVariable> variables;
  u64 end = start;
  for (size_t at = ptx.find(text(".entry {}(", kernel)); at < ptx.size();) {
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
  return section.size - end < kRounding ? variables : std::vector<SharedVariable>();
}

}  // namespace

std::vector<SharedVariable> shared_layout(const Elf& cubin, std::string_view kernel, u64 start) {
  const Section* section = cubin.find(text(".nv.shared.{}", kernel));
  if (section == nullptr) return {};
  if (cubin.find(".debug_info") != nullptr) return shared_by_symbols(cubin, *section);
  // Only a cubin that was linked from several has a suffix here, and a linker has an order of its own.
  const Section* ptx = cubin.find(".nv_debug_ptx_txt");
  if (ptx == nullptr) return {};
  return shared_by_ptx(as_text(ptx->bytes), kernel, *section, start);
}

}  // namespace wg::binary
