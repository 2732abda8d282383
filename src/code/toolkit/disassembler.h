// nvdisasm is the decoder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "code/binary/image.h"

namespace wg::toolkit {

constexpr u64 kInstructionBytes = 16;

// One line of text for each instruction of bare machine code, with branch targets counted from its start.
// Cached on disk. Throws Stop.
std::string disassemble(Bytes code, binary::Target target);

// All that nvdisasm prints of a cubin's code with one of its options for line information. Cached on disk. Empty if
// the tool fails: a fault or a finding is still worth reporting without its line.
std::string listing_with_lines(std::string_view cubin, const std::string& option);

// "file.cu:12" for the instruction at `offset` in a function's section, if the cubin has line information.
std::optional<std::string> source_line(std::string_view cubin, std::string_view section_name, u64 offset);

struct ListedInstruction {
  std::string text;      // A label of this section has become its offset.
  std::string function;  // The symbol that starts here, if any: the kernel, or a function that it calls.
  std::string file;      // Empty without line information.
  u32 line = 0;
  std::vector<u64> targets;  // The offsets of the labels that it names, an indirect branch's among them.
};

// The section of the function with that index in the symbol table, with all that the cubin says of it. Throws Stop.
std::vector<ListedInstruction> list_function(std::string_view cubin, u32 symbol, std::string_view section_name,
                                             u64 section_size);

}  // namespace wg::toolkit
