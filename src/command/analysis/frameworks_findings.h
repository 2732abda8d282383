// What the command knows of frameworks and libraries when it reads findings: their words, and their harmless defects.
#pragma once

#include "command/analysis/check_run.h"

namespace wg::analysis {

// A true defect in a library's own kernel, which its users can neither cause nor mend. docs/check.md gives the reasons.
struct LibraryDefect {
  std::string_view name;
  std::string warning;  // Empty if it is known to be harmless.
};

std::optional<LibraryDefect> as_library_defect(const records::Finding& finding);

// The finding's remedy, in the language that its kernel or its allocation was written in.
std::string remedy_in_users_words(const records::Finding& finding);

}  // namespace wg::analysis
