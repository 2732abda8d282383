#include "machine/driver/foreign_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "machine/driver/error.h"

namespace wg::driver {

FileName FileName::of(const Descriptor& file) {
  struct stat status {};
  fstat(file.number(), &status);
  return {getpid(), file.number(), status.st_ino};
}

bool FileName::is_own() const { return process == getpid(); }

// The number may have gone to some other file, which is not to be opened.
Descriptor FileName::open() const {
  const std::string path = text("/proc/{}/fd/{}", process, descriptor);
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || status.st_ino != inode || status.st_nlink > 1 || !S_ISREG(status.st_mode))
    return Descriptor();
  return Descriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC));
}

Descriptor make_shareable_file() {
  Descriptor file(memfd_create("warpglass", MFD_CLOEXEC));
  if (file.is_open()) return file;
  throw Error(cudaErrorOperatingSystem, Diagnostic{"the host refuses a file for memory that processes share",
                                                   system_error_text(), "raise the limit on open files (ulimit -n)"});
}

bool is_running(i32 process) { return access(text("/proc/{}/exe", process).c_str(), F_OK) == 0 || errno != ENOENT; }

}  // namespace wg::driver
