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

struct ListedInstruction {
  std::string text;      // A label of this section has become its offset.
  std::string function;  // The symbol that starts here, if any: the kernel, or a function that it calls.

  std::vector<u64> targets;  // The offsets of the labels that it names, an indirect branch's among them.
};

// The section of the function with that index in the symbol table, with all that the cubin says of it. Throws Stop.
std::vector<ListedInstruction> list_function(std::string_view cubin, u32 symbol, std::string_view section_name,
                                             u64 section_size);

}  // namespace wg::toolkit
