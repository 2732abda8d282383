// The functions of libcudadevrt in a cubin that was linked with it. The library is closed, so they are never loaded or
// disassembled. Their names alone tell them from the program's.
#pragma once

#include <set>
#include <string>

#include "code/binary/elf.h"

namespace wg::binary {

// Their text sections.
std::set<u32> device_runtime_sections(const Elf& cubin);

// A copy in which they hold no instruction of theirs, for a tool that follows calls.
std::string without_device_runtime(std::string_view cubin);

}  // namespace wg::binary
