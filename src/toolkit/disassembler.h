// nvdisasm is the decoder.
#pragma once

#include <optional>
#include <string>

#include "binary/image.h"

namespace wg::toolkit {

constexpr u64 kInstructionBytes = 16;

// One line of text for each instruction of bare machine code, with branch targets counted from its start.
// Cached on disk. Throws Stop.
std::string disassemble(Bytes code, binary::Target target);

// "file.cu:12" for the instruction at `offset` in a function's section, if the cubin has line information.
std::optional<std::string> source_line(std::string_view cubin, std::string_view section_name, u64 offset);

}  // namespace wg::toolkit
