// Has the program's files call a function of ours in place of one of the C library's.
//
// The slots of their global offset tables are rewritten. Unlike a preloaded library, this costs nothing until it is
// needed, and does not come between the program and its allocator or sanitizer.
#pragma once

#include <span>
#include <string_view>

#include "support/bits.h"

namespace wg::check {

struct Redirection {
  std::string_view name;
  u64 replacement = 0;  // It calls the function by name, as our own slots are left as they are.
};

// Whether a slot is also rewritten if the program may take the function's address from it.
enum class Pointers : u8 { kKept, kChanged };

// Returns false if some file still calls one of them directly.
bool redirect_imports(std::span<const Redirection> redirections, Pointers pointers);

// It changes whenever a file is loaded.
u64 files_loaded();
bool has_loaded_any_of(std::initializer_list<std::string_view> names);

}  // namespace wg::check
