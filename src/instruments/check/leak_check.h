// Decides, as a process exits, which of the allocations that it never freed are leaks.
#pragma once

#include <unistd.h>

#include "instruments/check/leaks.h"
#include "instruments/check/process/process.h"

namespace wg::check {

class LeakCheck : public std::enable_shared_from_this<LeakCheck> {
 public:
  explicit LeakCheck(Process& process) : process_(process) {}

  // For any call of the program's. If it is the main thread's, this will learn when that thread begins to exit.
  void follow_main_thread();

  // These two need the process's lock.
  void note_reset(const std::shared_ptr<Allocation>& allocation);
  void report();

 private:
  struct ExitWatch;

  void note_what_is_held();
  AllocationList never_freed() const;

  Process& process_;
  pid_t process_id_ = getpid();
  AllocationList reset_away_;  // A reset freed them, and the program never did.
  std::set<std::shared_ptr<Allocation>> held_as_exit_began_;
};

}  // namespace wg::check
