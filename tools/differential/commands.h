// Each command returns the exit status.
#pragma once

#include "differential/module.h"
#include "support/files.h"

namespace wg::differential {

struct Options {
  std::vector<std::string> opcodes;  // Empty for all.
  std::string match;                 // A part of a kernel's title.
  unsigned share = 0, shares = 1;
  Compiler compiler;  // Commands that run take the architecture from the GPU.
  Path records, dump;
  unsigned threads_shown = 4;
};

int record(Options options);
int replay(Options options);
int census(const Options& options);
int show(const Options& options);

}  // namespace wg::differential
