// Finds the public entry points of a CUDA runtime that was linked into a file statically.
#pragma once

#include <vector>

#include "binary/elf.h"

namespace wg::inject {

struct EntryPoint {
  const char* symbol;
  u64 address;  // As the file counts it.
  u64 size;
};

// From the file's symbol table or, if it is stripped, by finding the code of one of `archives` (a colon-separated
// list of libcudart_static.a) in it. Empty if it holds no runtime that can be recognised.
std::vector<EntryPoint> find_entry_points(const binary::Elf& file, std::string_view archives);

}  // namespace wg::inject
