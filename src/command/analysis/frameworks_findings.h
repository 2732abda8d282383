// What the command knows of frameworks and libraries when it reads findings: their words, and their harmless defects.
#pragma once

#include "command/analysis/check_run.h"

namespace wg::analysis {

// A true defect in a library's own kernel, which its users cannot mend. docs/check.md gives each one's reason.
struct KnownDefect {
  std::string_view name;
  records::FindingKind kind;
  const char *kernel, *summary;  // Patterns for the first party's kernel, and for the finding.
  std::string_view warning;      // Empty if it is harmless.
};

// Null if the finding is none.
const KnownDefect* known_defect(const records::Finding& finding);

// The finding's remedy, in the language that its kernel or its allocation was written in.
std::string remedy_in_users_words(const records::Finding& finding);

}  // namespace wg::analysis
