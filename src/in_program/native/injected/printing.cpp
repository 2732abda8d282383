#include "in_program/native/injected/printing.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

#include "support/diagnostic.h"
#include "support/files.h"

namespace wg::native {

OverheardOutput::OverheardOutput()
    : file_(memfd_create("warpglass-printf", MFD_CLOEXEC)), saved_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) {
  std::ignore = std::fflush(stdout);
  if (file_ < 0 || saved_ < 0 || dup2(file_, STDOUT_FILENO) < 0)
    throw Stop(
        {"cannot see what kernels print", system_error_text(), "leave standard output open, and raise ulimit -n"});
}

OverheardOutput::~OverheardOutput() {
  std::ignore = std::fflush(stdout);
  dup2(saved_, STDOUT_FILENO);
  std::ignore = write_all(STDOUT_FILENO, text());
  close(saved_);
  close(file_);
}

std::string OverheardOutput::text() const {
  std::ignore = std::fflush(stdout);
  return read_file(wg::text("/proc/self/fd/{}", file_)).value_or("");
}

}  // namespace wg::native
