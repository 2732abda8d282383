#include "support/replace_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/diagnostic.h"

namespace wg {

// A link, a device, a mount point and a file in a folder that takes no new ones can only be written in place.
void replace_file(const Path& path, std::string_view content) {
  struct stat old {};
  const bool exists = lstat(path.c_str(), &old) == 0;
  if (exists && (!S_ISREG(old.st_mode) || old.st_nlink > 1)) return write_file(path, content);
  const std::string partial = text("{}.{}.partial", path.string(), gettid());
  const int descriptor = open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0 && errno != ENOSPC && errno != EDQUOT) return write_file(path, content);
  if (descriptor >= 0 && exists) fchmod(descriptor, old.st_mode & 0777);
  bool written = descriptor >= 0 && write_all(descriptor, content);
  if (descriptor >= 0 && close(descriptor) != 0) written = false;
  const std::string problem = system_error_text();
  if (written && rename(partial.c_str(), path.c_str()) == 0) return;
  unlink(partial.c_str());
  if (written) return write_file(path, content);
  throw Stop({text("cannot write {}", path.string()), problem, "make room on that disk"});
}

}  // namespace wg
