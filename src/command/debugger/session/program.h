// The code of the program, as far as it is known: from its file, and from the processes that have run it.
#pragma once

#include "command/debugger/session/inferior.h"
#include "command/debugger/symbols/declarations.h"

namespace wg::debugger {

class Program {
 public:
  explicit Program(Path file) : file_(std::move(file)) {}

  const Path& file() const { return file_; }
  Types& types() { return types_; }
  debug_info::SourceFiles& sources() { return sources_; }

  // Of a launch of the current process. These throw Refusal.
  Module& module_of(Inferior& inferior, const wire::Launch& launch);
  const Declarations& declarations_of(Inferior& inferior, const wire::Launch& launch);
  void forget_processes();

  // Those with lines that the program's own file holds, and then those that processes have told of.
  std::vector<Module*> known_modules();

 private:
  void read_file();

  Path file_;
  Types types_;
  debug_info::SourceFiles sources_;
  std::optional<std::list<Module>> in_file_;
  std::map<std::pair<i32, u64>, Module> loaded_;                     // By process and id.
  std::map<std::tuple<i32, u64, u32, u32>, Declarations> declared_;  // And by entry and bytes of shared memory.
};

// The lines of an instruction that a user would step through. What is inlined from NVIDIA's headers or a framework's is
// left out, unless the kernel itself is theirs.
InlineChain visible_chain(Module& module, u32 entry, const Module::Run& run);

}  // namespace wg::debugger
