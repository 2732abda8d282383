// Names and types for code that was not built with -G. The binary has only places and sizes, so the rest comes from a
// kernel's symbol, from its source, or from the Python that compiled it. What does not fit those sizes is not used.
#pragma once

#include "code/debug_info/source_files.h"
#include "command/debugger/symbols/module.h"
#include "support/files.h"

namespace wg::debugger {

struct Named {
  std::string name;
  Value value;
};

struct Declarations {
  struct Variable {
    std::string name;
    Value value;
    std::string scope;  // Its namespaces and its function.
  };

  // The name of a parameter that a framework has added.
  static constexpr std::string_view kNotTheUsers = "-";

  // `spool` is where python/site/warpglass_hooks/parameters.py has left its notes.
  Declarations(Module& module, const wire::Launch& launch, const Path& spool, debug_info::SourceFiles& files,
               Types& types);

  std::vector<Named> parameters;    // One for each of the launch's, and then a Triton kernel's constants.
  std::vector<Variable> variables;  // Those in shared, global and constant memory.
};

}  // namespace wg::debugger
