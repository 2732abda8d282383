#include "command/report/sass_report.h"

#include <algorithm>
#include <map>

#include "code/debug_info/source_files.h"
#include "code/listing/names.h"
#include "code/toolkit/disassembler.h"
#include "command/report/document.h"
#include "machine/gpus/occupancy_advice.h"
#include "support/files.h"
#include "support/names.h"
#include "support/text.h"

namespace wg::report {
namespace {

using listing::KernelListing;

std::string address(size_t at) { return text("{:04x}", at * toolkit::kInstructionBytes); }

std::string quoted_line(debug_info::SourceFiles& sources, const std::string& file, u32 number) {
  constexpr size_t kLongest = 160;
  std::string line(trim(sources.line(file, number)).substr(0, kLongest));
  std::ranges::replace(line, '\t', ' ');
  return line;
}

std::string wait_words(const KernelListing& listing, const sass::Wait& wait) {
  constexpr size_t kFew = 4;
  std::vector<std::string> raisers;
  for (const u32 raiser : wait.raisers) {
    if (raisers.size() < kFew)
      raisers.push_back(text("{} at {}", listing.nodes[raiser].instruction.opcode, address(raiser)));
  }
  if (wait.raisers.size() > kFew) raisers.push_back(text("{} more", wait.raisers.size() - kFew));
  return text("waits for SB{}{} ({})", wait.scoreboard,
              wait.may_remain == 0 ? "" : text(" to fall to {}", wait.may_remain), joined(raisers, ", "));
}

// The registers that nvdisasm marks, as in R4.reuse.
std::string reused_registers(std::string_view words) {
  std::vector<std::string> names;
  for (size_t at = 0; (at = words.find(".reuse", at + 1)) != std::string_view::npos;) {
    const size_t start = words.rfind('R', at);
    if (start != std::string_view::npos)
      names.emplace_back(words.substr(start, words.find_first_of(".|", start) - start));
  }
  return names.empty() ? "an operand" : joined(names, " and ");
}

std::string spill_words(const KernelListing& listing) {
  const auto &stores = listing.spill_stores, &loads = listing.spill_loads;
  if (stores.instructions + loads.instructions != 0) {
    return text("{} bytes in {}, {} bytes in {}", stores.bytes, counted(stores.instructions, "store"), loads.bytes,
                counted(loads.instructions, "load"));
  }
  constexpr u32 kMarksSpills = 13000;
  const bool is_certain =
      listing.kernel.info->stack_bytes == 0 || listing.kernel.cubin->toolkit_version() >= kMarksSpills;
  return is_certain ? "none" : "none marked; an older toolkit may leave them unmarked";
}

void write_facts(const KernelListing& listing, Document& document) {
  const listing::FoundKernel& kernel = listing.kernel;
  const binary::KernelInfo& info = *kernel.info;
  const std::string made = text("sm_{}", kernel.cubin->target().number());
  document.heading(shortened(listing::signature_of(info.name)));
  document.table({
      {"Code", kernel.is_from_jit
                   ? text("{}, as the JIT makes it from {} in {}", made, kernel.image, kernel.path)
                   : text("{} in {}, compiled from compute_{}", kernel.image, kernel.path, kernel.cubin->virtual_sm())},
      {"Size", text("{} and {} of padding; {}", counted(listing.nodes.size(), "instruction"), listing.padding,
                    counted(listing.flow.loops.size(), "loop"))},
      {"Registers", text("{} used, {} allocated", info.registers, gpus::allocated_registers(info.registers))},
      {"Spills", spill_words(listing)},
      {"Memory", text("{} bytes of stack, {} bytes of static shared memory, {}", info.stack_bytes,
                      kernel.static_shared_bytes(), counted(info.barriers, "barrier"))},
  });
  const std::vector<std::string> types = listing::parameter_types(info.name);
  std::vector<Document::Row> rows{
      {"Parameter", "Constant bank", "Bytes", types.size() == info.parameters.size() ? "Type" : ""}};
  for (size_t i = 0; i < info.parameters.size(); ++i) {
    rows.push_back({std::to_string(i), text("c[0x0][{:#x}]", info.parameter_base + info.parameters[i].offset),
                    std::to_string(info.parameters[i].size), types.size() == info.parameters.size() ? types[i] : ""});
  }
  if (rows.size() > 1) document.table(rows);
  if (std::ranges::all_of(listing.lines, &std::string::empty, &KernelListing::Line::file))
    document.point("There are no source lines; build with -lineinfo for them.");
}

std::string render_code(const KernelListing& listing, bool with_encoding, debug_info::SourceFiles& sources) {
  std::vector<u32> depths(listing.nodes.size());
  u32 deepest = 0;
  for (const sass::Loop& loop : listing.flow.loops) {
    for (const u32 at : loop.body) deepest = std::max(deepest, ++depths[at]);
  }
  constexpr size_t kWidest = 56;
  size_t width = 0;
  for (const sass::FlowNode& node : listing.nodes)
    width = std::max(width, std::min(node.instruction.text.size(), kWidest));

  std::string output = "\n";
  auto loop = listing.flow.loops.begin();
  const KernelListing::Line* shown = nullptr;
  for (size_t at = 0; at < listing.nodes.size(); ++at) {
    const KernelListing::Line& line = listing.lines[at];
    const sass::Instruction& instruction = listing.nodes[at].instruction;
    const auto margin = [&](u32 depth) { return text("{:<{}}", std::string(depth, '|'), deepest + 2); };
    if (!line.function.empty()) output += text("\n{}{}:\n", margin(0), inert(line.function));
    if (loop != listing.flow.loops.end() && loop->header == at) {
      output += text("{}+- loop {}: {} to {}, {}, depth {}\n", std::string(loop->depth - 1, '|'),
                     loop - listing.flow.loops.begin() + 1, address(loop->body.front()), address(loop->body.back()),
                     counted(loop->body.size(), "instruction"), loop->depth);
      ++loop;
    }
    if (!line.file.empty() && (shown == nullptr || shown->line != line.line || shown->file != line.file)) {
      const std::string source = quoted_line(sources, line.file, line.line);
      output += text("{}// {}:{}{}{}\n", margin(depths[at]), inert(Path(line.file).filename().string()), line.line,
                     source.empty() ? "" : "  ", inert(source));
      shown = &line;
    }
    const std::string encoding =
        with_encoding ? text("{:#018x} {:#018x}  ", instruction.encoding.low, instruction.encoding.high) : "";
    output +=
        text("{}{}  {}{:<{}}  {}{}\n", margin(depths[at]), address(at), encoding, inert(instruction.text), width,
             control_words(listing, at), line.notes.empty() ? "" : text("  [{}]", inert(joined(line.notes, ", "))));
  }
  return output;
}

}  // namespace

std::string control_words(const KernelListing& listing, size_t at) {
  const sass::Instruction& instruction = listing.nodes[at].instruction;
  const sass::Control control = instruction.encoding.control();
  std::vector<std::string> words{text("stall {}", control.stall)};
  if (control.yields) words.emplace_back("yields");
  std::vector<std::string> clear;
  for (const sass::Wait& wait : listing.flow.waits[at]) {
    if (wait.raisers.empty()) clear.push_back(text("SB{}", wait.scoreboard));
    if (!wait.raisers.empty()) words.push_back(wait_words(listing, wait));
  }
  if (!clear.empty()) words.push_back(text("waits for {} (already clear)", joined(clear, " and ")));
  if (control.write_scoreboard != sass::Control::kNoScoreboard)
    words.push_back(text("raises SB{} until written", control.write_scoreboard));
  if (control.read_scoreboard != sass::Control::kNoScoreboard)
    words.push_back(text("raises SB{} until read", control.read_scoreboard));
  if (control.reuse_mask != 0) words.push_back(text("keeps {} for reuse", reused_registers(instruction.text)));
  return joined(words, ", ");
}

std::string render_sass(const std::vector<KernelListing>& listings, bool with_encoding) {
  std::vector<std::string> parts;
  debug_info::SourceFiles sources;
  for (const KernelListing& listing : listings) {
    Document document;
    write_facts(listing, document);
    parts.push_back(document.str() + render_code(listing, with_encoding, sources));
  }
  return joined(parts, "\n");
}

std::string render_kernel_names(const std::vector<std::string>& symbols) {
  std::string lines;
  for (const std::string& symbol : symbols) lines += inert(listing::signature_of(symbol)) + "\n";
  return lines;
}

}  // namespace wg::report
