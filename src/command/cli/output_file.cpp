#include "command/cli/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "command/cli/progress.h"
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

void check_outputs(const std::vector<std::string>& program, const std::vector<std::optional<std::string>>& paths) {
  std::set<Path> taken;
  std::error_code error;
  if (!program.empty()) taken.insert(std::filesystem::weakly_canonical(program.front(), error));
  for (const std::optional<std::string>& path : paths) {
    if (!path) continue;
    if (*path == "-") throw BadInput({"bad usage", "standard output is the program's", "name a file for the report"});
    check_writable(path);
    if (!taken.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(*path), error)).second)
      throw BadInput({"bad usage", text("{} is named twice", *path), "give each report a file of its own"});
  }
}

std::string expand_log_name(std::string_view pattern) {
  std::string name;
  while (!pattern.empty()) {
    size_t length = 2;
    if (pattern.starts_with("%p")) {
      name += std::to_string(getpid());
    } else if (pattern.starts_with("%q{") && pattern.find('}') != std::string_view::npos) {
      length = pattern.find('}') + 1;
      name += environment(std::string(pattern.substr(3, length - 4)).c_str()).value_or("");
    } else {
      length = pattern.starts_with("%%") ? 2 : 1;
      name += pattern.front();
    }
    pattern.remove_prefix(length);
  }
  return name;
}

void print(std::string_view words) {
  const OwnProgress::Pause pause;
  if (!write_all(STDOUT_FILENO, words) && errno != EPIPE)
    throw Stop({"cannot write to standard output", system_error_text(), "check where the output goes"});
}

}  // namespace wg::cli
