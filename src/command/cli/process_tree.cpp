#include "command/cli/process_tree.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/files.h"
#include "support/text.h"

namespace wg::cli {

// A process's stat file is "ID (NAME) STATE PARENT ...", and its name may hold anything.
std::set<pid_t> children_of(pid_t parent) {
  std::set<pid_t> found;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end; entry.increment(error)) {
    const std::optional<u64> id = parse_unsigned(entry->path().filename().string());
    const std::string stat = id ? read_file(entry->path() / "stat").value_or("") : "";
    const std::vector<std::string_view> words = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    if (words.size() > 1 && words[1] == std::to_string(parent)) found.insert(static_cast<pid_t>(id.value_or(0)));
  }
  return found;
}

ProcessTree::ProcessTree() {
  siginfo_t any{};
  const bool has_children = waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) == 0;
  if (has_children) spared_ = children_of(getpid());
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

ProcessTree::~ProcessTree() { prctl(PR_SET_CHILD_SUBREAPER, 0); }

// A generation at a time. Only our own children are signalled, as their ids cannot pass to a stranger before we wait.
void ProcessTree::kill_all() {
  for (std::vector<pid_t> killed{0}; !killed.empty();) {
    killed.clear();
    for (const pid_t child : children_of(getpid())) {
      if (spared_.contains(child)) continue;
      kill(child, SIGKILL) == 0 ? killed.push_back(child) : void(spared_.insert(child));
    }
    for (const pid_t child : killed) waitpid(child, nullptr, 0);
  }
}

}  // namespace wg::cli
