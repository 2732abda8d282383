// Puts functions of ours in place of those of the program's C library, for its own calls too.
#pragma once

#include "in_program/inject/auditor/loaded_file.h"

namespace wg::inject {

// 0 if the library has no such function.
u64 address_in(const LoadedFile& library, std::string_view name);
void replace(const LoadedFile& library, std::string_view name, u64 replacement);

}  // namespace wg::inject
