#include "code/listing/kernel_listing.h"

#include <algorithm>
#include <set>

#include "code/binary/cubin_records.h"
#include "code/binary/device_runtime.h"
#include "code/debug_info/line_table.h"
#include "code/listing/names.h"
#include "code/toolkit/disassembler.h"
#include "support/current_work.h"
#include "support/diagnostic.h"

namespace wg::listing {
namespace {

using toolkit::kInstructionBytes;

u32 access_bytes(const sass::Instruction& instruction) {
  for (const std::string& modifier : instruction.modifiers) {
    if (modifier == "64") return 8;
    if (modifier == "128") return 16;
    if (modifier == "U8" || modifier == "S8") return 1;
    if (modifier == "U16" || modifier == "S16") return 2;
  }
  return 4;
}

// What the launcher writes into bank 0. Empty for a word that has no name in CUDA.
std::string constant_name(u64 offset, const FoundKernel& kernel) {
  const binary::KernelInfo& info = *kernel.info;
  for (size_t i = 0; i < info.parameters.size(); ++i) {
    const u64 within = offset - info.parameter_base - info.parameters[i].offset;
    if (within < info.parameters[i].size) return text("parameter {}{}", i, within == 0 ? "" : text(" + {}", within));
  }
  const u32 sm = kernel.cubin->target().sm;
  const u64 block = sm >= 100 ? 0x360 : 0x0, grid = sm >= 100 ? 0x370 : 0xc;
  if (offset - block < 12) return text("blockDim.{}", "xyz"[(offset - block) / 4]);
  if (offset - grid < 12) return text("gridDim.{}", "xyz"[(offset - grid) / 4]);
  if (offset == (sm >= 100 ? 0x37c : 0x28)) return "the top of the stack";
  if (offset == (sm >= 100 ? 0x358 : sm >= 90 ? 0x208 : 0x118) && sm >= 80) return "the descriptor of global memory";
  return "";
}

// A callee inside its caller's section is named "$caller$callee".
std::string callee_name(const std::string& symbol) {
  return signature_of(symbol.starts_with('$') ? symbol.substr(symbol.rfind('$') + 1) : symbol);
}

// A function ends in a branch to itself and NOPs, which are never executed.
size_t without_padding(const std::vector<toolkit::ListedInstruction>& listed) {
  size_t end = listed.size();
  while (end > 0 && listed[end - 1].text == "NOP") --end;
  const bool ends_in_spin = end > 1 && listed[end - 1].text == text("BRA {:#x}", (end - 1) * kInstructionBytes);
  return ends_in_spin ? end - 1 : listed.size();
}

void annotate(KernelListing& listing) {
  for (size_t at = 0; at < listing.nodes.size(); ++at) {
    const sass::FlowNode& node = listing.nodes[at];
    std::vector<std::string>& notes = listing.lines[at].notes;
    for (const sass::Operand& operand : node.instruction.operands) {
      const bool is_fixed = operand.index == sass::kZeroRegister && operand.uniform_index == sass::kZeroRegister;
      if (operand.kind != sass::Operand::Kind::kConstant || operand.bank != 0 || !is_fixed) continue;
      // nvdisasm prints the upper half of the bank as negative.
      const std::string name = constant_name(static_cast<u16>(operand.value), listing.kernel);
      if (!name.empty()) notes.push_back(name);
    }
    if (node.instruction.opcode.starts_with("BRX")) {
      std::vector<std::string> targets;
      for (const u32 target : std::set(node.targets.begin(), node.targets.end()))
        targets.push_back(text("{:04x}", target * kInstructionBytes));
      if (!targets.empty()) notes.push_back("to " + joined(targets, " or "));
    }
    if (node.instruction.opcode == "CALL" && !node.targets.empty()) {
      if (const std::string& callee = listing.lines[node.targets.front()].function; !callee.empty())
        notes.push_back("calls " + callee);
    }
  }
  for (const u32 offset : binary::spill_offsets(listing.kernel.cubin->elf(), listing.kernel.info->text_section)) {
    const size_t at = offset / kInstructionBytes;
    if (at >= listing.nodes.size()) continue;
    const sass::Instruction& instruction = listing.nodes[at].instruction;
    const bool is_store = instruction.opcode.starts_with("ST");
    KernelListing::Spills& spills = is_store ? listing.spill_stores : listing.spill_loads;
    ++spills.instructions;
    spills.bytes += access_bytes(instruction);
    listing.lines[at].notes.emplace_back(is_store ? "spill" : "refill");
  }
}

toolkit::FunctionSection section_of(const FoundKernel& kernel) {
  const binary::Section& section = kernel.cubin->elf().section(kernel.info->text_section);
  return {kernel.info->symbol, section.name, section.bytes.size()};
}

}  // namespace

KernelListing list_kernel(const FoundKernel& kernel) {
  if (const u32 sm = kernel.cubin->target().sm; sm < 70) throw not_modelled(text("the machine code of sm_{}", sm));
  const binary::Section& section = kernel.cubin->elf().section(kernel.info->text_section);
  const std::vector<toolkit::ListedInstruction> listed =
      toolkit::list_function(binary::without_device_runtime(kernel.cubin->content()), section_of(kernel));
  const size_t count = without_padding(listed);
  const debug_info::LineTable table(as_bytes(kernel.cubin->content()));
  KernelListing listing{.kernel = kernel, .padding = low_word(listed.size() - count)};
  for (size_t at = 0; at < count; ++at) {
    const toolkit::ListedInstruction& each = listed[at];
    sass::FlowNode& node = listing.nodes.emplace_back();
    node.instruction = sass::parse(each.text, load<sass::Encoding>(&section.bytes[at * kInstructionBytes]));
    node.starts_function = !each.function.empty();
    for (const u64 target : each.targets) {
      if (target / kInstructionBytes < count) node.targets.push_back(low_word(target / kInstructionBytes));
    }
    const debug_info::SourceLine source = debug_info::line_to_name(table.at(kernel.info->name, at * kInstructionBytes));
    listing.lines.push_back({at == 0 ? "" : callee_name(each.function), source.file, source.line});
  }
  listing.flow = sass::analyse_flow(listing.nodes);
  annotate(listing);
  return listing;
}

std::vector<KernelListing> list_each(const std::vector<FoundKernel>& kernels) {
  constexpr size_t kMostInRun = 500;
  std::vector<KernelListing> listings;
  while (listings.size() < kernels.size()) {
    const std::span rest = std::span(kernels).subspan(listings.size());
    const binary::Cubin& cubin = *rest.front().cubin;
    std::vector<toolkit::FunctionSection> sections;
    for (const FoundKernel& kernel : rest) {
      if (kernel.cubin.get() != &cubin || sections.size() == kMostInRun) break;
      sections.push_back(section_of(kernel));
    }
    describe_work(text("listing kernel {} of {}", listings.size() + 1, kernels.size()));
    if (sections.size() > 1 && cubin.target().sm >= 70)
      toolkit::prepare_functions(binary::without_device_runtime(cubin.content()), sections);
    for (const FoundKernel& kernel : rest.first(sections.size())) listings.push_back(list_kernel(kernel));
  }
  return listings;
}

}  // namespace wg::listing
