#include "command/debugger/symbols/module.h"

#include <elf.h>

#include "code/toolkit/disassembler.h"
#include "command/debugger/symbols/names.h"
#include "support/files.h"
#include "support/text.h"

namespace wg::debugger {
namespace {

using toolkit::kInstructionBytes;

constexpr std::string_view kText = ".text.";

void add_bounds(const Scope& scope, std::set<u64>& offsets) {
  offsets.insert({low_word(scope.first), low_word(scope.end)});
  for (const Scope& inner : scope.inner) add_bounds(inner, offsets);
}

}  // namespace

Module::Module(wire::Module told, Types& types)
    : cubin_(std::move(told.cubin)),
      variables_(std::move(told.variables)),
      lines_(as_bytes(cubin_.content())),
      dwarf_(as_bytes(cubin_.content()), types) {
  std::map<std::string, u64, std::less<>> starts;
  for (const wire::Module::Symbol& function : told.functions) starts[function.name] = function.address;
  std::map<u32, u32> start_of_section;
  u32 next = 0;
  for (const binary::Section& section : cubin_.elf().sections()) {
    if (!section.name.starts_with(kText)) continue;
    const std::string symbol(section.name.substr(kText.size()));
    if (const auto start = starts.find(symbol); start != starts.end()) next = low_word(start->second);
    const wire::Range range{next, next + low_word(section.bytes.size() / kInstructionBytes)};
    functions_.push_back({symbol, range, section.index,
                          std::ranges::count(cubin_.kernels(), section.index, &binary::KernelInfo::text_section) != 0});
    start_of_section[section.index] = range.first;
    symbols_[range.first] = symbol;
    next = range.end;
  }
  std::ranges::sort(functions_, {}, [](const Function& function) { return function.range.first; });
  for (const binary::Symbol& symbol : cubin_.symbols()) {
    if (symbol.type == STT_FUNC && start_of_section.contains(symbol.section))
      symbols_.try_emplace(start_of_section[symbol.section] + low_word(symbol.value / kInstructionBytes), symbol.name);
  }
}

const Module::Function& Module::function_at(u32 pc) const {
  const auto later =
      std::ranges::upper_bound(functions_, pc, {}, [](const Function& each) { return each.range.first; });
  if (later == functions_.begin()) throw Refusal("that address holds no code");
  return *std::prev(later);
}

std::pair<std::string, u32> Module::symbol_at(u32 pc) const {
  const auto later = symbols_.upper_bound(pc);
  if (later == symbols_.begin()) throw Refusal("that address holds no code");
  return {function_name(std::prev(later)->second), std::prev(later)->first};
}

u64 Module::dwarf_address(u32 pc) const {
  const Function& function = function_at(pc);
  return join(low_word((pc - function.range.first) * kInstructionBytes), function.section);
}

// With -G, what is inlined shows in the scopes, and otherwise in the line table.
Module::Run Module::describe(const Function& function, wire::Range range) {
  const u64 address = dwarf_address(range.first);
  Run run{range, lines_.named_at(function.symbol, low_word(address))};
  // ptxas's own routines, such as a division's slow path, get whatever line came last.
  if (run.chain.empty() || symbol_at(range.first).first.starts_with("__cuda_")) return {range};
  for (SourceLine& line : run.chain) line.function = function_name(line.function);
  const std::vector<const Scope*> scopes =
      dwarf_.has_variables() ? dwarf_.scopes_at(address) : std::vector<const Scope*>();
  if (!scopes.empty()) run.chain.resize(1);
  for (const Scope* scope : std::views::reverse(scopes)) {
    if (scope->kind != Scope::Kind::kInlined) continue;
    run.chain.back().function = scope->name;
    run.chain.push_back(scope->call);
  }
  run.chain.back().function = symbol_at(range.first).first;
  return run;
}

const std::vector<Module::Run>& Module::runs_of(const Function& function) {
  const auto [entry, is_new] = runs_.try_emplace(function.section);
  std::vector<Run>& runs = entry->second;
  if (!is_new) return runs;

  const u64 size = (function.range.end - function.range.first) * kInstructionBytes;
  std::set<u64> offsets = lines_.offsets_of_rows(function.symbol);
  for (auto symbol = symbols_.lower_bound(function.range.first); symbol != symbols_.lower_bound(function.range.end);
       ++symbol)
    offsets.insert((symbol->first - function.range.first) * kInstructionBytes);
  const std::vector<const Scope*> scopes = dwarf_.scopes_at(dwarf_address(function.range.first));
  const bool has_frame = dwarf_.has_variables() && !scopes.empty();
  if (has_frame) add_bounds(*scopes.front(), offsets);
  offsets.erase(offsets.lower_bound(size), offsets.end());
  offsets.insert({0, size});

  const auto pc_at = [&](u64 offset) { return function.range.first + low_word(offset / kInstructionBytes); };
  for (auto offset = offsets.begin(); std::next(offset) != offsets.end(); ++offset)
    runs.push_back(describe(function, {pc_at(*offset), pc_at(*std::next(offset))}));
  if (!has_frame || runs.empty()) return runs;

  // The prologue ends at the second line, or sooner if the body starts on the first.
  const auto second_line =
      std::ranges::find_if(runs, [&](const Run& run) { return !run.chain.empty() && run.chain != runs.front().chain; });
  u32 body = pc_at(low_word(dwarf_.end_of_prologue(*scopes.front())));
  if (second_line != runs.end() && (body == function.range.first || second_line->range.first < body))
    body = second_line->range.first;
  for (Run& run : runs) run.is_prologue = run.range.end <= body;
  return runs;
}

const Module::Run& Module::run_at(u32 pc) {
  const std::vector<Run>& runs = runs_of(function_at(pc));
  if (runs.empty()) throw Refusal("that address holds no code");
  return *std::prev(std::ranges::upper_bound(runs, pc, {}, [](const Run& run) { return run.range.first; }));
}

bool Module::is_brkpt(u32 pc) const {
  const Function& function = function_at(pc);
  if (function_name(function.symbol) == "__brkpt") return true;
  const debug_info::LineTable table(as_bytes(cubin_.content()), debug_info::LineTable::Language::kPtx);
  const InlineChain chain = table.at(function.symbol, low_word(dwarf_address(pc)));
  if (chain.empty()) return false;
  // Only a cubin that was linked from several names the section.
  const binary::Section* ptx = cubin_.elf().find(Path(chain.front().file).filename().string());
  if (ptx == nullptr || ptx->bytes.empty()) ptx = cubin_.elf().find(".nv_debug_ptx_txt");
  if (ptx == nullptr || ptx->bytes.empty()) return false;
  std::string_view rest = as_text(ptx->bytes);
  for (u32 line = 1; line < chain.front().line; ++line)
    rest.remove_prefix(std::min(rest.find('\0'), rest.size() - 1) + 1);
  return rest.substr(0, rest.find('\0')).find("brkpt") != std::string_view::npos;
}

// ptxas names a function that it has put in a kernel's section $kernel$function. Numba adds its options as tags.
std::string function_name(std::string_view symbol) {
  std::string name = plain_name(symbol.substr(symbol.rfind('$') + 1));
  constexpr std::string_view kScript = "__main__::";
  if (name.starts_with(kScript)) name.erase(0, kScript.size());
  for (size_t tag = 0; (tag = name.find("[abi:")) != std::string::npos;)
    name.erase(tag, std::min(name.find(']', tag), name.size()) - tag + 1);
  return name;
}

std::string short_place(const SourceLine& line) {
  return text("{}:{}", Path(line.file).filename().string(), line.line);
}

}  // namespace wg::debugger
