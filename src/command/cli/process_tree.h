// Everything that a program starts, however it detaches itself.
#pragma once

#include <sys/types.h>

#include <set>

namespace wg::cli {

std::set<pid_t> children_of(pid_t parent);

// While this lives, a descendant whose parent ends becomes our child. Make it before the program starts.
class ProcessTree {
 public:
  ProcessTree();
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;
  ~ProcessTree();

  // Returns when all have ended.
  void kill_all();

 private:
  std::set<pid_t> spared_;  // Children that a shell left to us, and those that we may not signal.
};

}  // namespace wg::cli
