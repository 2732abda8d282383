// What `coverage` learns in a process: which device code there is, and how much of it ran. Places are raw here; the
// command turns them into source lines.
#pragma once

#include <string>
#include <vector>

#include "records/topic.h"

namespace wg::records {

struct MappedInstruction {
  // How well its count tells whether its line ran.
  enum class Evidence : u8 {
    kNone,    // Padding, or a routine of the compiler's own.
    kWeak,    // Arithmetic, which the compiler may do before it knows that it is needed.
    kStrong,  // It reaches memory, synchronises, compares or jumps.
  };

  Evidence evidence = Evidence::kNone;
  // A branch or a selection belongs to the line of its condition, so the threads that it passes over count too.
  bool counts_all_arrivals = false;
  // It shows which way a condition went, and the condition's line is that of the instruction `condition`.
  bool is_branch = false;
  u32 condition = 0;
};

struct MappedFunction {
  std::string name;
  std::vector<MappedInstruction> instructions;

  void fields(auto& visit) { visit(name, instructions); }
};

struct CodeMap {
  static constexpr Topic kTopic = Topic::kCodeMap;

  std::string cubin;       // A blob.
  bool is_loaded = false;  // Otherwise the program only holds it, and a GPU might be given another image.
  std::vector<MappedFunction> functions;

  void fields(auto& visit) { visit(cubin, is_loaded, functions); }
};

// What one launch ran of one function.
struct Execution {
  static constexpr Topic kTopic = Topic::kExecution;

  // Neighbouring instructions with the same counts of threads.
  struct Stretch {
    u32 first = 0, length = 0;
    u64 arrived = 0, acted = 0;
  };

  std::string cubin;
  u32 function = 0;  // In the cubin's map.
  std::vector<Stretch> stretches;

  void fields(auto& visit) { visit(cubin, function, stretches); }
};

// It was launched, and has no line information.
struct UnmappedKernel {
  static constexpr Topic kTopic = Topic::kUnmappedKernel;

  std::string name;

  void fields(auto& visit) { visit(name); }
};

// A device function in Python, of which there is no code until it is called.
struct WrittenFunction {
  static constexpr Topic kTopic = Topic::kWrittenFunction;

  // Its body, or a branch within it.
  struct Block {
    u32 first_line = 0, last_line = 0;
    std::vector<u32> statements;  // Their first lines.

    void fields(auto& visit) { visit(first_line, last_line, statements); }
  };

  std::string file, name;
  std::vector<Block> blocks;  // The first is the whole function, from its `def`.

  void fields(auto& visit) { visit(file, name, blocks); }
};

}  // namespace wg::records
