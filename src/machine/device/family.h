// A launch of the host's with all that descends from it. To its channel they are one task, so a parent completes only
// after its children.
//
// One member has the turn at a time, and any number of threads may join it. Children start as soon as a turn of their
// parent is over, the newest family first, which keeps few launches pending. A member that stalls makes way, as it may
// be waiting for another.
#pragma once

#include <deque>

#include "machine/device/family_member.h"

namespace wg::device {

class FamilyTask final : public Task {
 public:
  // What it needs of its device, whose lock is held for each.
  struct Engines {
    std::function<std::unique_ptr<Task>(const Qmd&, Member&)> make_child;
    std::function<hooks::Timing&()> timing;
    std::function<void()> wake;  // Idle threads.
    const memory::AddressSpace& memory;
  };
  struct Root {
    const Watchers& watchers;
    hooks::Nanoseconds ready = 0;
    u64 shuffle = 0;
    bool is_sampled = false;
  };

  FamilyTask(Engines engines, sm::Services& services, DeviceRuntime& runtime, const Root& root,
             const std::function<std::unique_ptr<Task>(Member&)>& make_root);

  bool claim() override;
  Turn run() override;
  bool release() override;
  void abort() override;
  void record_standing(records::Sink& sink) override;
  std::optional<Error> error() const override { return error_; }
  hooks::Nanoseconds finish(hooks::Timing& timing, hooks::Nanoseconds ready) override;

 private:
  Member& current() const { return *started_.front(); }
  bool may_start_another() const;
  void start(Member& member);
  void start_transfer(Member& member) const;
  void finish_current();
  void settle(Member* member);
  Member* complete(Member& member);
  void choose(bool may_go_on);

  Engines engines_;
  Household household_;
  hooks::Nanoseconds submitted_, end_;
  u64 shuffle_, choices_ = 0;

  std::deque<Member*> started_;  // The first has the turn.
  std::deque<Member*> waiting_;  // They are free to start.
  u32 turns_ = 0;                // That are under way.
  std::atomic<bool> has_stalled_ = false;
  bool is_aborted_ = false;
  std::optional<Error> error_;
};

}  // namespace wg::device
