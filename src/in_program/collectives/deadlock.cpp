#include "in_program/collectives/deadlock.h"

#include <algorithm>

namespace wg::collectives {
namespace {

// Ranks of one process often have a thread each, so there a long wait proves nothing.
bool never_comes(const Standing::Missing& missing, const Standing& waiter, const std::map<Process, Standing>& blocked) {
  const auto found = blocked.find(missing.sender);
  if (found == blocked.end()) return false;
  const Standing& sender = found->second;
  const auto listed = std::ranges::find(sender.counts, missing.key.route, &RouteCounts::route);
  const RouteCounts counts = listed == sender.counts.end() ? RouteCounts{} : *listed;
  if (missing.key.number < counts.sent) return false;
  if (missing.key.number < counts.queued) return true;
  return sender.host == HostState::kHeld || (sender.host == HostState::kLongHeld && sender.process != waiter.process);
}

bool may_go_on(const Standing& waiter, const std::map<Process, Standing>& blocked) {
  const auto may_end = [&](const std::vector<Standing::Missing>& wait) {
    return std::ranges::none_of(wait,
                                [&](const Standing::Missing& each) { return never_comes(each, waiter, blocked); });
  };
  return waiter.waits.empty() || std::ranges::any_of(waiter.waits, may_end);
}

}  // namespace

std::map<Process, Standing> deadlocked(std::map<Process, Standing> blocked) {
  for (;;) {
    const auto free =
        std::ranges::find_if(blocked, [&](const auto& entry) { return may_go_on(entry.second, blocked); });
    if (free == blocked.end()) return blocked;
    blocked.erase(free);
  }
}

}  // namespace wg::collectives
