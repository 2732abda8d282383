#include "cli/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/diagnostic.h"
#include "support/files.h"

namespace wg::cli {

void check_writable(const std::optional<std::string>& path) {
  if (!path) return;
  const bool existed = access(path->c_str(), F_OK) == 0;
  const int descriptor = open(path->c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0)
    throw BadInput(
        {text("cannot write {}", *path), system_error_text(), "name a file in a folder that you can write to"});
  close(descriptor);
  if (!existed) unlink(path->c_str());
}

void print(std::string_view words) {
  if (!write_all(STDOUT_FILENO, words) && errno != EPIPE)
    throw Stop({"cannot write to standard output", system_error_text(), "check where the output goes"});
}

}  // namespace wg::cli
