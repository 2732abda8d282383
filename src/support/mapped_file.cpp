#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/diagnostic.h"
#include "support/files.h"

namespace wg {

MappedFile::MappedFile(const char* path) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status {};
  std::string problem;
  if (descriptor < 0 || fstat(descriptor, &status) != 0) {
    problem = system_error_text();
  } else if (!S_ISREG(status.st_mode)) {
    problem = "it is not a regular file";
  } else if (status.st_size > 0) {
    size_ = static_cast<size_t>(status.st_size);
    data_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data_ == MAP_FAILED) problem = system_error_text();
  }
  if (descriptor >= 0) close(descriptor);
  if (!problem.empty()) {
    throw BadInput({text("cannot read {}", path), problem, "check the path and the file's permissions"});
  }
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) munmap(data_, size_);
}

}  // namespace wg
