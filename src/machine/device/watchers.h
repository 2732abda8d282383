// The watchers of one operation, from every instrument that wants it.
#pragma once

#include "machine/hooks/operation_watcher.h"
#include "machine/sm/grid_link.h"

namespace wg::device {

class DeviceRuntime;

struct Watchers {
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& watcher : of_launch) visit(*watcher);
    for (const auto& watcher : of_transfer) visit(*watcher);
  }

  hooks::Sight sight() const {
    hooks::Sight closest = hooks::Sight::kEnds;
    for_each([&](const hooks::OperationWatcher& watcher) { closest = std::max(closest, watcher.sight()); });
    return closest;
  }

  std::optional<u64> budget() const {
    std::optional<u64> least;
    for (const auto& watcher : of_launch) {
      if (const std::optional<u64> own = watcher->budget()) least = std::min(*own, least.value_or(*own));
    }
    return least;
  }

  bool gives_time() const {
    return std::ranges::any_of(of_launch, [](const auto& watcher) { return watcher->gives_time(); });
  }

  hooks::Sampling sampling() const {
    hooks::Sampling asked = hooks::Sampling::kNeedsAll;
    for (const auto& watcher : of_launch) {
      const hooks::Sampling own = watcher->sampling();
      if (own == hooks::Sampling::kNeedsAll && watcher->sight() != hooks::Sight::kEnds) return own;
      if (own >= hooks::Sampling::kAndRestore) asked = std::max(asked, own);
    }
    return asked;
  }

  // One of these is empty.
  std::vector<std::unique_ptr<hooks::LaunchWatcher>> of_launch;
  std::vector<std::unique_ptr<hooks::TransferWatcher>> of_transfer;
};

// Null if nobody wants the operation.
using SharedWatchers = std::shared_ptr<const Watchers>;

// For work whose SharedWatchers is null.
inline const Watchers& no_watchers() {
  static const Watchers& none = *new Watchers;
  return none;
}

// What a doorbell tells the device of a submission, beside its entry.
struct Escort {
  SharedWatchers watchers;
  bool is_last = true;                     // Of its operation's submissions.
  std::shared_ptr<sm::GridLink> link;      // Only for a kernel under a shuffled schedule.
  bool is_timed = false;                   // The program has recorded an event that can time.
  u64 arguments = 0;                       // Of a kernel that is timed: LaunchInfo::timed_arguments.
  std::shared_ptr<DeviceRuntime> runtime;  // Only for a kernel that is linked with it.
};

}  // namespace wg::device
