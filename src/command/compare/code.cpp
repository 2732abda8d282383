#include "command/compare/code.h"

#include <algorithm>

#include "code/binary/device_code.h"
#include "code/debug_info/line_table.h"
#include "code/debug_info/source_files.h"
#include "code/listing/kernel_listing.h"
#include "code/toolkit/assembler.h"
#include "code/toolkit/disassembler.h"
#include "support/diagnostic.h"

namespace wg::compare {
namespace {

using toolkit::kInstructionBytes;

constexpr std::string_view kPtxSection = ".nv_debug_ptx_txt";

// In a cubin's PTX, a null byte ends each line. They are counted from 1.
std::string line_of(std::string_view content, u64 number) {
  constexpr char kEnd = '\0';
  for (; number > 1 && content.find(kEnd) != std::string_view::npos; --number)
    content.remove_prefix(content.find(kEnd) + 1);
  return number == 1 ? std::string(trim(content.substr(0, content.find(kEnd)))) : "";
}

std::string_view code_of(const binary::Elf& cubin, const std::string& function) {
  const binary::Section* section = cubin.find(".text." + function);
  return section == nullptr ? "" : as_text(section->bytes);
}

// With line information, a cubin holds its PTX and says which line each instruction is from.
std::string ptx_line(std::string_view cubin, const records::FlopSite& site) {
  const debug_info::LineTable table(as_bytes(cubin), debug_info::LineTable::Language::kPtx);
  const debug_info::InlineChain place = table.at(site.function, site.offset);
  if (place.empty()) return {};
  const binary::Elf elf(as_bytes(cubin));
  // The table names a section only when the cubin was linked from several.
  const binary::Section* ptx = elf.find(place.front().file.starts_with(kPtxSection) ? place.front().file : kPtxSection);
  std::string line = ptx == nullptr ? "" : line_of(as_text(ptx->bytes), place.front().line);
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
  std::optional<debug_info::LineTable> table;
  std::optional<listing::KernelListing> listed;

  // It covers every kernel of the cubin, and few of them need a line.
  const debug_info::LineTable& lines() { return table ? *table : table.emplace(as_bytes(cubin->content())); }

  const listing::KernelListing& listing() {
    if (listed) return *listed;
    const auto info = std::ranges::find(cubin->kernels(), kernel, &binary::KernelInfo::name);
    if (info == cubin->kernels().end()) throw not_modelled(text("listing {}, which its cubin does not name,", kernel));
    return listed.emplace(listing::list_kernel({.cubin = cubin, .info = &*info}));
  }
};

KernelCode::KernelCode(std::shared_ptr<const binary::Cubin> cubin, std::string kernel, std::vector<std::string> files)
    : parts_(new Parts{std::move(cubin), std::move(kernel), std::move(files)}) {}
KernelCode::KernelCode(KernelCode&&) noexcept = default;
KernelCode::~KernelCode() = default;

std::string_view KernelCode::machine_code() const { return code_of(parts_->cubin->elf(), parts_->kernel); }

QuotedLine KernelCode::source_of(const records::FlopSite& site) const {
  const debug_info::SourceLine line = debug_info::line_to_name(parts_->lines().at(site.function, site.offset));
  return {line.file, std::string(trim(debug_info::SourceFiles().line(line.file, line.line))), line.line};
}

// A loop is as hot as its own instructions, without those of the loops inside it.
HotLoop KernelCode::hot_loop(const std::vector<u64>& executed) const {
  const listing::KernelListing& listing = parts_->listing();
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
  if (cubin.elf().find(".nv_debug_line_sass") != nullptr) return ptx_line(cubin.content(), site);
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
