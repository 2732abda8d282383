// The report files that a command line asks for. A command that fails or is killed must not leave an earlier run's
// report in one of them, to go on saying that all is well.
#pragma once

#include <vector>

#include "support/diagnostic.h"
#include "support/files.h"

namespace wg::cli {

class AskedReports {
 public:
  // It reads the arguments for itself, as they may not parse.
  explicit AskedReports(const std::vector<std::string>& arguments);

  // Before the command starts: each earlier report says that the command has not finished.
  void withdraw() const;
  // Each report says that it failed, and why.
  void fail(const Diagnostic& diagnostic, int status) const;

 private:
  struct File {
    std::string option;
    Path path;
  };

  void write(const File& file, const Diagnostic& diagnostic, int status) const;

  std::string command_;
  std::vector<File> files_;
};

}  // namespace wg::cli
