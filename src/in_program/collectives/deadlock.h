// Finds ranks that wait for each other in a ring, across communicators and processes.
//
// A process that has been blocked for a while tells the others where it stands. Some processes are deadlocked if each
// wait of each of them lacks a message that one of them has not sent, and cannot send before a wait of its own ends.
// The standings need not be of one moment: the first of them to go on would need another to have gone on before.
#pragma once

#include <map>

#include "in_program/collectives/message.h"

namespace wg::collectives {

// Whether the host could still queue more work.
enum class HostState : u8 {
  kFree,
  kLongHeld,  // A thread has long been waiting for a GPU. Others might still act.
  kHeld,      // Every thread is waiting for a GPU.
};

struct RouteCounts {
  Route route;
  u64 queued = 0, sent = 0;
};

// A process whose GPUs can do nothing until one of its waits ends.
struct Standing {
  struct Missing {
    void fields(auto& visit) { visit(key, sender, caller); }

    Key key;
    Process sender;
    Caller caller;  // Of the rank that waits.
  };

  void fields(auto& visit) { visit(process, host, waits, counts); }

  Process process;
  HostState host = HostState::kFree;
  std::vector<std::vector<Missing>> waits;
  std::vector<RouteCounts> counts;
};

// Those that can never go on.
std::map<Process, Standing> deadlocked(std::map<Process, Standing> blocked);

}  // namespace wg::collectives
