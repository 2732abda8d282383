#include "command/compare/code.h"

#include <algorithm>

#include "code/binary/device_code.h"
#include "code/toolkit/assembler.h"
#include "code/toolkit/disassembler.h"
#include "code/toolkit/tools.h"
#include "command/audit/kernel_listing.h"
#include "support/diagnostic.h"
#include "support/process.h"

namespace wg::compare {
namespace {

using toolkit::kInstructionBytes;

constexpr std::string_view kPtxSection = ".nv_debug_ptx_txt";

// Lines are counted from 1.
std::string line_of(std::string_view content, u64 number, char separator) {
  for (; number > 1 && content.find(separator) != std::string_view::npos; --number)
    content.remove_prefix(content.find(separator) + 1);
  return number == 1 ? std::string(trim(content.substr(0, content.find(separator)))) : "";
}

std::string_view code_of(const binary::Elf& cubin, const std::string& function) {
  const binary::Section* section = cubin.find(".text." + function);
  return section == nullptr ? "" : as_text(section->bytes);
}

// With line information, a cubin holds its PTX and says which line each instruction is from.
std::string ptx_line(std::string_view cubin, const records::FlopSite& site) {
  const ScratchFolder scratch;
  write_file(scratch.path() / "module.cubin", cubin);
  const ToolResult listing = run_tool({toolkit::require_tool("nvdisasm"), "--no-dataflow", "--print-code",
                                       "--print-line-info-ptx", scratch.path() / "module.cubin"});
  const std::string label = text(".text.{}:", site.function), address = text("/*{:04x}*/", site.offset);
  const size_t start = listing.output.find(label), instruction = listing.output.find(address, start);
  const size_t marker = instruction == std::string::npos ? instruction : listing.output.rfind(kPtxSection, instruction);
  if (marker == std::string::npos || marker < start) return {};
  const std::string place = line_of(std::string_view(listing.output).substr(marker), 1, '\n');  // NAME", line 12
  const binary::Elf elf(as_bytes(cubin));
  const binary::Section* ptx = elf.find(place.substr(0, place.find('"')));
  const std::optional<u64> number = parse_unsigned(place.substr(place.rfind(' ') + 1));
  std::string line = ptx == nullptr || !number ? "" : line_of(as_text(ptx->bytes), *number, '\0');
  std::erase(line, '\t');
  return line;
}

std::vector<std::string> ptx_in(const std::string& path, const std::string& kernel) {
  std::vector<std::string> texts;
  try {
    const MappedFile file(path.c_str());
    if (!binary::may_hold_device_code(file.bytes())) return {};
    for (const binary::Module& module : binary::find_device_code({file.bytes()}).modules) {
      for (const binary::Image& image : module.images) {
        std::string ptx = image.kind == binary::ImageKind::kPtx ? image.unpack() : "";
        if (ptx.find(kernel) != std::string::npos) texts.push_back(std::move(ptx));
      }
    }
  } catch (const BadInput&) {  // Most words of a command name no such file.
  }
  return texts;
}

}  // namespace

struct KernelCode::Parts {
  std::shared_ptr<const binary::Cubin> cubin;
  std::string kernel;
  std::vector<std::string> files;
  std::optional<audit::KernelListing> listed;

  const audit::KernelListing& listing() {
    if (listed) return *listed;
    const auto info = std::ranges::find(cubin->kernels(), kernel, &binary::KernelInfo::name);
    if (info == cubin->kernels().end()) throw not_modelled(text("listing {}, which its cubin does not name,", kernel));
    return listed.emplace(audit::list_kernel({.cubin = cubin, .info = &*info}));
  }
};

KernelCode::KernelCode(std::shared_ptr<const binary::Cubin> cubin, std::string kernel, std::vector<std::string> files)
    : parts_(new Parts{std::move(cubin), std::move(kernel), std::move(files)}) {}
KernelCode::KernelCode(KernelCode&&) noexcept = default;
KernelCode::~KernelCode() = default;

std::string_view KernelCode::machine_code() const { return code_of(parts_->cubin->elf(), parts_->kernel); }

SourceLine KernelCode::source_of(const records::FlopSite& site) const {
  SourceLine source;
  if (site.function == parts_->kernel) {
    const audit::KernelListing::Line& line = parts_->listing().lines.at(site.offset / kInstructionBytes);
    source = {line.file, "", line.line};
  } else if (const auto place = toolkit::source_line(parts_->cubin->content(), ".text." + site.function, site.offset)) {
    source.file = place->substr(0, place->rfind(':'));
    source.line = low_word(parse_unsigned(place->substr(place->rfind(':') + 1)).value_or(0));
  }
  std::error_code error;
  if (std::filesystem::is_regular_file(source.file, error))
    source.text = line_of(read_file(source.file).value_or(""), source.line, '\n');
  return source;
}

// A loop is as hot as its own instructions, without those of the loops inside it.
HotLoop KernelCode::hot_loop(const std::vector<u64>& executed) const {
  const audit::KernelListing& listing = parts_->listing();
  const auto count = [&](u32 node) { return node < executed.size() ? executed[node] : 0; };
  std::vector<const sass::Loop*> innermost(listing.nodes.size());
  for (const sass::Loop& loop : listing.flow.loops) {
    for (const u32 node : loop.body) {
      if (innermost[node] == nullptr || innermost[node]->depth < loop.depth) innermost[node] = &loop;
    }
  }
  std::map<const sass::Loop*, u64> heat{{nullptr, 0}};
  u64 total = 0;
  for (u32 node = 0; node < innermost.size(); ++node) {
    total += count(node);
    if (innermost[node] != nullptr) heat[innermost[node]] += count(node);
  }
  const sass::Loop* hottest = std::ranges::max_element(heat, {}, [](const auto& entry) { return entry.second; })->first;

  HotLoop hot{.is_loop = hottest != nullptr};
  for (u32 node = 0; node < innermost.size(); ++node) {
    if (hottest != nullptr ? !std::ranges::binary_search(hottest->body, node) : count(node) == 0) continue;
    const sass::Instruction& instruction = listing.nodes[node].instruction;
    hot.lines.push_back({node * kInstructionBytes, instruction.text, instruction.opcode});
    ++hot.mix[instruction.opcode];
    hot.share += static_cast<double>(count(node)) / static_cast<double>(std::max<u64>(total, 1));
  }
  return hot;
}

std::string KernelCode::ptx_of(const records::FlopSite& site) const {
  const binary::Cubin& cubin = *parts_->cubin;
  if (cubin.content().find(kPtxSection) != std::string::npos) return ptx_line(cubin.content(), site);
  for (const std::string& file : parts_->files) {
    for (const std::string& ptx : ptx_in(file, parts_->kernel)) {
      const std::string again = toolkit::assemble(ptx, cubin.target(), {"-lineinfo"}).cubin;
      if (!again.empty() && code_of(binary::Elf(as_bytes(again)), site.function) == code_of(cubin.elf(), site.function))
        return ptx_line(again, site);
    }
  }
  return {};
}

// The longest common subsequence of opcodes. Lines between two matches share rows as far as they go.
std::vector<Both<std::optional<size_t>>> side_by_side(const Both<HotLoop>& loops) {
  constexpr size_t kMostLines = 2000;
  const size_t rows = std::min(loops[0].lines.size(), kMostLines),
               columns = std::min(loops[1].lines.size(), kMostLines);
  const auto match = [&](size_t a, size_t b) { return loops[0].lines[a].opcode == loops[1].lines[b].opcode; };
  std::vector<std::vector<u16>> common(rows + 1, std::vector<u16>(columns + 1));
  for (size_t a = rows; a-- > 0;) {
    for (size_t b = columns; b-- > 0;)
      common[a][b] = match(a, b) ? common[a + 1][b + 1] + 1 : std::max(common[a + 1][b], common[a][b + 1]);
  }
  std::vector<Both<std::optional<size_t>>> lines;
  for (size_t a = 0, b = 0; a < rows || b < columns;) {
    if (a < rows && b < columns && (match(a, b) || common[a + 1][b + 1] == common[a][b])) {
      lines.push_back({a++, b++});
    } else if (b == columns || (a < rows && common[a + 1][b] >= common[a][b + 1])) {
      lines.push_back({a++, std::nullopt});
    } else {
      lines.push_back({std::nullopt, b++});
    }
  }
  return lines;
}

}  // namespace wg::compare
