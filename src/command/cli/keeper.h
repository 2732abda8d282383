// A small process between the command and the program, which has all that the program starts for its descendants.
//
// Nothing can tidy up after its own SIGKILL. So the command and the keeper watch each other, and whichever is left
// ends the program.
#pragma once

#include <csignal>
#include <functional>
#include <optional>

#include "command/cli/process_tree.h"

namespace wg::cli {

// They are passed on to the program.
constexpr auto kRequestsToStop = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};

class Keeper {
 public:
  // Both are called in the keeper's process. `start` returns the program's id, or -1 and sets errno. `tidy` follows
  // the program's end if the command was killed.
  Keeper(const std::function<pid_t()>& start, const std::function<void()>& tidy);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  // Lets go of the processes that are left.
  ~Keeper();

  pid_t id() const { return id_; }
  // Why the program did not start, as errno; 0 if it did.
  int start_error() const { return start_error_; }

  // It is readable when `listen` has news.
  int descriptor() const { return descriptor_; }
  void listen();
  // As waitpid gives it, once the program has ended.
  std::optional<int> program_status() const { return program_status_; }
  bool have_all_ended() const { return have_all_ended_; }

  // It goes to the program, or after that has ended, to the processes that it left.
  void pass_on(int signal) const;
  // Returns when all have ended.
  void kill_all();

 private:
  std::optional<ProcessTree> heir_{std::in_place};  // Should the keeper be killed, its descendants become ours.
  pid_t id_ = -1;
  int descriptor_ = -1, start_error_ = 0;
  std::optional<int> program_status_;
  bool have_all_ended_ = false;
};

}  // namespace wg::cli
