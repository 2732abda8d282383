// What the debugger knows of one cubin: its functions, and the lines of its instructions.
#pragma once

#include "code/binary/cubin.h"
#include "code/debug_info/line_table.h"
#include "command/debugger/symbols/dwarf.h"
#include "wire/messages.h"

namespace wg::debugger {

using debug_info::InlineChain;
using debug_info::SourceLine;

class Module {
 public:
  // Instructions in a row that came from one place. Each line of the chain has its function's name.
  struct Run {
    wire::Range range;
    InlineChain chain;
    bool is_prologue = false;
  };
  struct Function {
    std::string symbol;
    wire::Range range;
    u32 section = 0;
    bool is_kernel = false;
  };

  // With no functions, it is one that no process has loaded. Throws BadInput.
  Module(wire::Module told, Types& types);

  const binary::Cubin& cubin() const { return cubin_; }
  const std::vector<wire::Module::Symbol>& variables() const { return variables_; }
  DwarfInfo& dwarf() { return dwarf_; }
  // One for each section of code. In optimised code, a kernel's holds the functions that it calls.
  const std::vector<Function>& functions() const { return functions_; }
  const Function& function_at(u32 pc) const;
  // The symbol that an instruction belongs to, and where that starts.
  std::pair<std::string, u32> symbol_at(u32 pc) const;
  u64 dwarf_address(u32 pc) const;

  // They cover the function, in order.
  const std::vector<Run>& runs_of(const Function& function);
  const Run& run_at(u32 pc);

  // A trap does not say whether it was __trap() or __brkpt(). The PTX that a build with lines keeps does.
  bool is_brkpt(u32 pc) const;

 private:
  Run describe(const Function& function, wire::Range range);

  binary::Cubin cubin_;
  std::vector<wire::Module::Symbol> variables_;
  std::vector<Function> functions_;
  std::map<u32, std::string> symbols_;  // By where they start.
  debug_info::LineTable lines_;
  DwarfInfo dwarf_;
  std::map<u32, std::vector<Run>> runs_;  // By section.
};

std::string function_name(std::string_view symbol);
// "app.cu:12".
std::string short_place(const SourceLine& line);

}  // namespace wg::debugger
