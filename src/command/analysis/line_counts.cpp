#include "command/analysis/line_counts.h"

#include <algorithm>
#include <cctype>

#include "support/frameworks.h"
#include "support/text.h"

namespace wg::analysis {
namespace {

using debug_info::InlineChain;
using Evidence = records::MappedInstruction::Evidence;

// What the user inlined from a header of NVIDIA's counts as the line that calls it.
InlineChain own_part(InlineChain chain) {
  std::erase_if(chain, std::not_fn(debug_info::is_own));
  return chain;
}

// One line, at one place where its function was inlined.
class LineCopy {
 public:
  void add(const CountedInstruction& instruction, bool is_of_callee) {
    const u64 count = instruction.counts_all_arrivals ? instruction.arrived : instruction.acted;
    const bool is_strong = instruction.evidence == Evidence::kStrong;
    has_strong_ = has_strong_ || is_strong;
    Counts& counts = is_strong ? strong_ : weak_;
    if (!is_of_callee) counts.busiest = std::max(counts.busiest, count);
    // A callee may loop, so its first instruction tells how often it was called.
    if (is_of_callee && counts.first_of_callee == 0) counts.first_of_callee = count;
  }

  // Weak evidence counts only where there is no other: the address of a store that never runs is often computed.
  u64 count() const {
    const Counts& counts = has_strong_ ? strong_ : weak_;
    return counts.busiest != 0 ? counts.busiest : counts.first_of_callee;
  }

 private:
  struct Counts {
    u64 busiest = 0, first_of_callee = 0;
  };

  Counts strong_, weak_;
  bool has_strong_ = false;
};

// Of the copies of a function's exit, the compiler gives its closing brace whichever it likes.
bool is_only_brace(std::string_view line) { return trim(line.substr(0, line.find("//"))) == "}"; }

void add_lines(Coverage& coverage, const std::vector<CountedInstruction>& instructions,
               debug_info::SourceFiles& sources) {
  std::map<InlineChain, LineCopy> copies;
  for (const CountedInstruction& instruction : instructions) {
    if (instruction.evidence == Evidence::kNone) continue;
    const InlineChain chain = own_part(instruction.chain);
    for (auto line = chain.begin(); line != chain.end(); ++line)
      copies[{line, chain.end()}].add(instruction, line != chain.begin());
  }
  for (const auto& [chain, copy] : copies) {
    const auto& [file, line, function] = chain.front();
    if (!is_only_brace(sources.line(file, line))) coverage.files[file].lines[line].count += copy.count();
  }
}

// The first branch of a line in one copy is merged with its first in every other.
void add_branches(Coverage& coverage, const std::vector<CountedInstruction>& instructions,
                  debug_info::SourceFiles& sources) {
  std::map<InlineChain, size_t> seen;
  for (const CountedInstruction& instruction : instructions) {
    if (!instruction.is_branch || instruction.condition >= instructions.size()) continue;
    const InlineChain& chain = instructions[instruction.condition].chain;
    if (chain.empty() || !debug_info::is_own(chain.front())) continue;
    const auto& [file, line, function] = chain.front();
    if (!sources.lines_of(file).empty() && !may_hold_condition(sources.line(file, line))) continue;
    std::vector<FileCoverage::Branch>& branches = coverage.files[file].lines[line].branches;
    const size_t index = seen[chain]++;
    branches.resize(std::max(branches.size(), index + 1));
    branches[index].taken += instruction.acted;
    branches[index].not_taken += instruction.arrived - instruction.acted;
  }
}

bool is_in_word(char letter) { return std::isalnum(static_cast<u8>(letter)) != 0 || letter == '_'; }

}  // namespace

void add_function(Coverage& coverage, const std::string& symbol, const std::vector<CountedInstruction>& instructions,
                  debug_info::SourceFiles& sources) {
  add_lines(coverage, instructions, sources);
  add_branches(coverage, instructions, sources);
  if (instructions.empty() || instructions.front().chain.empty()) return;
  const debug_info::SourceLine& start = instructions.front().chain.back();
  if (!debug_info::is_own(start)) return;
  FileCoverage::Function& function = coverage.files[start.file].functions[symbol];
  function = {start.line, function.count + instructions.front().arrived};
}

bool may_hold_condition(std::string_view line) {
  constexpr auto kKeywords = std::to_array<std::string_view>(
      {"if", "elif", "else", "for", "while", "switch", "case", "assert", "and", "or", "not", "match"});
  if (mentions(line, {"<", ">", "?", "!", "==", "&&", "||"})) return true;
  while (!line.empty()) {
    const auto length = static_cast<size_t>(std::ranges::find_if_not(line, is_in_word) - line.begin());
    const std::string_view word = line.substr(0, length);
    const bool is_capitals = length > 1 && std::ranges::none_of(word, [](char letter) { return letter >= 'a'; });
    const bool is_macro = is_capitals && line.substr(length).starts_with('(');
    if (is_macro || std::ranges::count(kKeywords, word) != 0) return true;
    line.remove_prefix(std::min(length + 1, line.size()));
  }
  return false;
}

}  // namespace wg::analysis
