#include "command/analysis/coverage.h"

#include <algorithm>

#include "code/toolkit/disassembler.h"
#include "command/analysis/line_counts.h"
#include "command/analysis/spool_lines.h"

namespace wg::analysis {
namespace {

using records::WrittenFunction;

struct CountedFunction {
  std::string symbol;
  std::vector<CountedInstruction> instructions;
};

struct CountedCubin {
  bool is_loaded = false;
  std::vector<CountedFunction> functions;
};

class CoverageReader {
 public:
  explicit CoverageReader(const Path& spool) : spool_(spool), lines_(lines_in(spool)) {}

  Coverage read() {
    // A forked process counts launches of code that its parent mapped.
    records::read_frames(spool_, [&](const records::Frame& frame) {
      if (frame.holds<records::CodeMap>()) add(frame.as<records::CodeMap>());
      if (frame.holds<WrittenFunction>()) written_.push_back(frame.as<WrittenFunction>());
      if (frame.holds<records::UnmappedKernel>()) coverage_.uncounted.insert(frame.as<records::UnmappedKernel>().name);
    });
    records::read_frames(spool_, [&](const records::Frame& frame) {
      if (frame.holds<records::Execution>()) add(frame.as<records::Execution>());
    });
    add_cubins(true);
    add_cubins(false);
    add_uncompiled_code();
    return std::move(coverage_);
  }

 private:
  // One header is often reached by several paths.
  const std::string& canonical(const std::string& path) {
    const auto [entry, is_new] = paths_.try_emplace(path, path);
    if (!is_new) return entry->second;
    std::error_code error;
    const Path real = std::filesystem::canonical(path, error);
    const bool is_own = debug_info::is_own({path});
    if (is_own) entry->second = error ? Path(path).lexically_normal() : real;
    return entry->second;
  }

  void add(const records::CodeMap& map) {
    CountedCubin& cubin = cubins_[map.cubin];
    cubin.is_loaded = cubin.is_loaded || map.is_loaded;
    if (!cubin.functions.empty()) return;
    for (const records::MappedFunction& mapped : map.functions) {
      std::vector<CountedInstruction>& instructions =
          cubin.functions.emplace_back(CountedFunction{mapped.name}).instructions;
      for (const records::MappedInstruction& instruction : mapped.instructions) instructions.push_back({instruction});
    }
  }

  void add(const records::Execution& execution) {
    std::vector<CountedFunction>& functions = cubins_[execution.cubin].functions;
    if (execution.function >= functions.size()) return;
    std::vector<CountedInstruction>& instructions = functions[execution.function].instructions;
    for (const auto& [first, length, arrived, acted] : execution.stretches) {
      for (u64 at = first; at < std::min<u64>(u64{first} + length, instructions.size()); ++at) {
        instructions[at].arrived += arrived;
        instructions[at].acted += acted;
      }
    }
  }

  // A function that some GPU loaded is not counted again in an image that none did, whose lines may differ.
  void add_cubins(bool loaded) {
    for (auto& [blob, cubin] : cubins_) {
      if (cubin.is_loaded != loaded) continue;
      for (CountedFunction& function : cubin.functions) {
        std::vector<CountedInstruction> instructions = std::move(function.instructions);
        for (size_t at = 0; at < instructions.size(); ++at) {
          instructions[at].chain = lines_.of(blob).at(function.symbol, at * toolkit::kInstructionBytes);
          for (debug_info::SourceLine& line : instructions[at].chain) line.file = canonical(line.file);
        }
        if (instructions.empty()) continue;
        const bool is_new = counted_.emplace(function.symbol, instructions.front().chain).second;
        if (is_new || loaded) add_function(coverage_, function.symbol, instructions, sources_);
      }
    }
  }

  // A block that has no code in any cubin never ran. In one that has some, a line without code was optimised away.
  void add_uncompiled_code() {
    const std::map<std::string, FileCoverage> compiled = coverage_.files;
    for (const WrittenFunction& function : written_) {
      if (!debug_info::is_own({function.file})) continue;
      const std::string& path = canonical(function.file);
      const auto has_code = [&](const WrittenFunction::Block& block) {
        const auto file = compiled.find(path);
        if (file == compiled.end()) return false;
        const auto line = file->second.lines.lower_bound(block.first_line);
        return line != file->second.lines.end() && line->first <= block.last_line;
      };
      for (const WrittenFunction::Block& block : function.blocks) {
        if (has_code(block)) continue;
        FileCoverage& file = coverage_.files[path];
        for (const u32 line : block.statements) file.lines.try_emplace(line);
        if (&block == &function.blocks.front())
          file.functions.try_emplace(function.name, FileCoverage::Function{block.first_line});
      }
    }
  }

  const Path& spool_;
  debug_info::LineTables lines_;
  debug_info::SourceFiles sources_;
  std::map<std::string, std::string> paths_;
  std::map<std::string, CountedCubin> cubins_;  // By blob.
  std::vector<WrittenFunction> written_;
  std::set<std::pair<std::string, debug_info::InlineChain>> counted_;  // Each function's symbol, and its first line.
  Coverage coverage_;
};

}  // namespace

Tally FileCoverage::line_tally() const {
  Tally tally;
  for (const auto& [number, line] : lines) tally.add({line.count != 0, 1});
  return tally;
}

Tally FileCoverage::branch_tally() const {
  Tally tally;
  for (const auto& [number, line] : lines) {
    for (const Branch& branch : line.branches) tally.add({u64{branch.taken != 0} + u64{branch.not_taken != 0}, 2});
  }
  return tally;
}

Tally FileCoverage::function_tally() const {
  Tally tally;
  for (const auto& [symbol, function] : functions) tally.add({function.count != 0, 1});
  return tally;
}

Tally Coverage::total(Tally (FileCoverage::*of)() const) const {
  Tally sum;
  for (const auto& [path, file] : files) sum.add((file.*of)());
  return sum;
}

Coverage read_coverage(const Path& spool) { return CoverageReader(spool).read(); }

}  // namespace wg::analysis
