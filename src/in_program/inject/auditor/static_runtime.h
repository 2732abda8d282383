// Finds the public entry points of a CUDA runtime that was linked into a file statically.
#pragma once

#include <string>
#include <vector>

#include "in_program/inject/auditor/loaded_file.h"

namespace wg::inject {

struct EntryPoint {
  std::string symbol;  // With its release, as in Slot.
  u64 address;         // As the file counts it.
  u64 room;
};

// A release that is newer than our table is found by the file's symbols or, if it is stripped, by those of one of
// `archives` (a colon-separated list of libcudart_static.a). Empty if the file holds no runtime that we can stand in
// for.
std::vector<EntryPoint> find_entry_points(const LoadedFile& file, std::string_view archives);

}  // namespace wg::inject
