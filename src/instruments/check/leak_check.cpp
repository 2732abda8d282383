#include "instruments/check/leak_check.h"

namespace wg::check {
namespace {

bool can_leak(const Allocation& allocation) { return allocation.kind <= Allocation::Kind::kPinned; }

}  // namespace

// A pool's destructor may drop its lists and leave the memory to the driver. The main thread's thread-local objects are
// destroyed before any static one.
struct LeakCheck::ExitWatch {
  ~ExitWatch() {
    if (const std::shared_ptr<LeakCheck> living = check.lock()) living->note_what_is_held();
  }

  std::weak_ptr<LeakCheck> check;
};

void LeakCheck::follow_main_thread() {
  if (gettid() == process_id_) thread_local const ExitWatch watch{weak_from_this()};
}

// A forked child owns nothing.
void LeakCheck::note_what_is_held() {
  if (getpid() != process_id_) return;
  const Process::Lock lock(process_.mutex);
  const AllocationList all = never_freed();
  held_as_exit_began_ = {all.begin(), all.end()};
  for (const auto& lost : unreachable(all, process_.memory, process_.allocations)) held_as_exit_began_.erase(lost);
}

void LeakCheck::note_reset(const std::shared_ptr<Allocation>& allocation) {
  if (can_leak(*allocation)) reset_away_.push_back(allocation);
}

AllocationList LeakCheck::never_freed() const {
  AllocationList all = reset_away_;
  for (const auto& [address, allocation] : process_.allocations.live()) {
    if (can_leak(*allocation) && !allocation->free_is_queued) all.push_back(allocation);
  }
  return all;
}

void LeakCheck::report() {
  const auto was_held = [&](const auto& allocation) { return held_as_exit_began_.contains(allocation); };
  const AllocationList all = never_freed();
  if (std::ranges::all_of(all, was_held)) return;
  AllocationList lost = unreachable(all, process_.memory, process_.allocations);
  std::erase_if(lost, was_held);
  report_leaks(lost, process_.findings);
}

}  // namespace wg::check
