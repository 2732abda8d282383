// Recognises a release of the static runtime by where its public entry points lie.
//
// A linker keeps the runtime's code in one piece, and stripping leaves the unwinding table, which says where each
// function starts. The entry points stand in two unbroken runs, so the lengths of some 400 neighbours name the release
// and place every one of them. None of the runtime's code is read.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "code/binary/elf.h"

namespace wg::inject {

struct RuntimeFunction {
  std::string_view symbol;
  u64 address;
  u64 room = 0;  // Up to the next function; 0 if that is not known.
};

struct RuntimeLayout {
  u32 release;                             // As CUDART_VERSION; 0 if it is not known.
  std::vector<RuntimeFunction> functions;  // In order of address.
};

// Those of inject/releases/runtime_layouts.txt.
std::vector<RuntimeLayout> released_layouts();

// From a symbol table; with no functions unless the file holds a runtime.
RuntimeLayout layout_from_symbols(const binary::Elf& file);

// Where each function starts, in order, by the file's unwinding table.
std::vector<u64> function_starts(const binary::Elf& file);

// The candidate that the functions fit best, with their addresses; empty if they fit none.
std::optional<RuntimeLayout> place(std::span<const RuntimeLayout> candidates, std::span<const u64> starts);

}  // namespace wg::inject
