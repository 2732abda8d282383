#include "instruments/coverage/code_map.h"

#include <elf.h>

#include <set>

#include "code/binary/cubin.h"
#include "code/binary/device_runtime.h"
#include "code/toolkit/disassembler.h"
#include "machine/sm/code.h"

namespace wg::coverage {
namespace {

using hooks::Control;
using hooks::Dataflow;
using records::MappedInstruction;
using toolkit::kInstructionBytes;
using Evidence = MappedInstruction::Evidence;
using Ops = std::span<const sm::Op>;

bool compares(const hooks::Effects& effects) {
  return effects.dataflow == Dataflow::kCompares || effects.dataflow == Dataflow::kComparesAnd ||
         effects.dataflow == Dataflow::kComparesOr;
}

bool jumps(const hooks::Effects& effects) {
  return effects.control == Control::kBranch || effects.control == Control::kExit ||
         effects.control == Control::kReturn;
}

Evidence evidence_of(const hooks::Effects& effects) {
  using Memory = hooks::MemoryUse::Kind;
  using Sync = hooks::Sync::Kind;
  // The compiler puts these where paths meet, and gives them the line of whichever path came last.
  if (effects.sync.kind == Sync::kReconverge || effects.control == Control::kBreak) return Evidence::kNone;
  const bool reaches_memory = effects.memory.kind != Memory::kNone && effects.memory.kind != Memory::kConstant;
  const bool synchronises = effects.sync.kind != Sync::kNone && effects.sync.kind != Sync::kConverged;
  const bool acts = reaches_memory || synchronises || effects.control != Control::kNone || compares(effects);
  return acts ? Evidence::kStrong : Evidence::kWeak;
}

// The predicate that decides what an instruction does, if any.
std::optional<u8> deciding_predicate(const sm::Op& op) {
  const hooks::Effects& effects = op.detail->effects;
  if (effects.control == Control::kBreak || effects.control == Control::kDivergenceTest) return std::nullopt;
  if (op.guard.index != sm::kTruePredicate) return op.guard.index;
  const bool has_condition = effects.control != Control::kNone || effects.dataflow == Dataflow::kSelects;
  if (has_condition && op.in_predicate[0].index != sm::kTruePredicate) return op.in_predicate[0].index;
  return std::nullopt;
}

// ptxas makes a short `if` into guards or selections, which have the lines of its body. So the first use of each
// comparison is a branch too, at the comparison's line, unless a real branch tests the same one.
void mark_branches(Ops ops, std::vector<MappedInstruction>& mapped) {
  std::array<std::optional<u32>, 16> comparison_in;  // By predicate.
  std::map<u32, u32> first_use;                      // By comparison.
  std::set<u32> jumped_on;
  for (u32 at = 0; at < ops.size(); ++at) {
    const hooks::Effects& effects = ops[at].detail->effects;
    const std::optional<u8> predicate = deciding_predicate(ops[at]);
    const std::optional<u32> comparison = predicate ? comparison_in.at(*predicate) : std::nullopt;
    if (predicate && jumps(effects)) {
      // A jump that has the guard of the instructions before it ends their body, and has its line.
      const auto use = comparison ? first_use.find(*comparison) : first_use.end();
      const bool ends_body = use != first_use.end() && ops[use->second].is_guarded() &&
                             ops[use->second].guard.negated == ops[at].guard.negated;
      mapped[at].is_branch = true;
      mapped[at].condition = ends_body ? use->first : at;
      mapped[at].counts_all_arrivals = !ends_body;
      if (comparison) jumped_on.insert(*comparison);
    } else if (comparison) {
      first_use.try_emplace(*comparison, at);
    }
    const bool is_condition = compares(effects) || effects.dataflow == Dataflow::kTable ||
                              effects.arithmetic.kind == hooks::Arithmetic::Kind::kLogic;
    for (const unsigned written : SetBits(effects.predicates_written))
      comparison_in.at(written) = is_condition ? std::optional(at) : std::nullopt;
  }
  for (const auto& [comparison, use] : first_use) {
    mapped[use].is_branch = !jumped_on.contains(comparison);
    mapped[use].condition = comparison;
  }
}

// A function ends in a branch to itself and then filler, which never run.
Ops without_padding(Ops ops) {
  const auto has_control = [](const sm::Op& op) { return op.detail->effects.control != Control::kNone; };
  const auto last = std::find_if(ops.rbegin(), ops.rend(), has_control);
  const bool spins = last != ops.rend() && last->detail->effects.control == Control::kBranch &&
                     last->detail->effects.target == last->pc;
  return spins ? ops.first(static_cast<size_t>(ops.rend() - last) - 1) : ops;
}

records::MappedFunction map_function(sm::Code& code, const sm::Function& function) {
  const u32 entry = code.enter(function.offset).value_or(0);
  const Ops ops = without_padding({code.ops() + entry, function.size / kInstructionBytes});
  std::vector<MappedInstruction> mapped;
  for (const sm::Op& op : ops) {
    const hooks::Effects& effects = op.detail->effects;
    const bool selects = effects.dataflow == Dataflow::kSelects && !op.is_guarded();
    mapped.push_back({.evidence = evidence_of(effects), .counts_all_arrivals = jumps(effects) || selects});
  }
  mark_branches(ops, mapped);
  return {function.name, std::move(mapped)};
}

// The slow paths of division and the like follow a kernel in its section, and have the line of its closing brace.
void leave_out_routines(const binary::Elf& cubin, std::vector<records::MappedFunction>& functions) {
  std::multimap<std::string_view, binary::Symbol> routines;  // By section.
  for (const binary::Symbol& symbol : cubin.symbols()) {
    if (symbol.type == STT_FUNC && symbol.name.find("$__internal_") != std::string_view::npos)
      routines.emplace(cubin.section(symbol.section).name, symbol);
  }
  for (records::MappedFunction& function : functions) {
    for (auto [entry, end] = routines.equal_range(".text." + function.name); entry != end; ++entry) {
      const binary::Symbol& routine = entry->second;
      const u64 stop = std::min<u64>((routine.value + routine.size) / kInstructionBytes, function.instructions.size());
      for (u64 at = routine.value / kInstructionBytes; at < stop; ++at) function.instructions[at] = {};
    }
  }
}

}  // namespace

// A large module is taken in parts, so that its decoded instructions are never all in memory.
std::vector<records::MappedFunction> map_functions(const binary::Elf& cubin) {
  constexpr u64 kLargestPart = kMiB;
  std::vector<records::MappedFunction> mapped;
  std::string image;
  std::vector<sm::Function> functions;
  const auto map_part = [&] {
    sm::Code code(0, std::exchange(image, {}), std::exchange(functions, {}), binary::Cubin::target_of(cubin), "");
    for (const sm::Function& function : code.functions()) code.try_to_enter(function.offset);  // One run does them all.
    for (const sm::Function& function : code.functions()) mapped.push_back(map_function(code, function));
  };
  const std::set<u32> closed = binary::device_runtime_sections(cubin);
  for (const binary::Section& section : cubin.sections()) {
    if (binary::Cubin::placement(section).space != binary::Placement::Space::kCode || closed.contains(section.index))
      continue;
    if (!image.empty() && image.size() + section.size + sm::Code::kAlignment > kLargestPart) map_part();
    functions.push_back(sm::append_function(image, section));
  }
  if (!image.empty()) map_part();
  leave_out_routines(cubin, mapped);
  return mapped;
}

}  // namespace wg::coverage
