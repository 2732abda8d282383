// Which lines and branches of the user's device code ran, over all the processes of a run.
#pragma once

#include <map>
#include <set>

#include "support/files.h"

namespace wg::analysis {

struct Tally {
  u64 covered = 0, all = 0;

  void add(const Tally& other) {
    covered += other.covered;
    all += other.all;
  }
};

// Every count is of threads.
struct FileCoverage {
  // Its two ways are those of the machine code, which may have turned the source's condition round.
  struct Branch {
    u64 taken = 0, not_taken = 0;
  };
  struct Line {
    u64 count = 0;
    std::vector<Branch> branches;
  };
  struct Function {
    u32 line = 0;
    u64 count = 0;
  };

  Tally line_tally() const;
  // Each way counts as one.
  Tally branch_tally() const;
  Tally function_tally() const;

  std::map<u32, Line> lines;                  // Those that have code.
  std::map<std::string, Function> functions;  // By symbol: kernels, and the functions that were not inlined.
};

struct Coverage {
  Tally total(Tally (FileCoverage::*of)() const) const;

  std::map<std::string, FileCoverage> files;
  std::set<std::string> uncounted;  // The symbols of the kernels that ran without line information.
};

Coverage read_coverage(const Path& spool);

}  // namespace wg::analysis
