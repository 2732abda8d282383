// One grid, copy or fill of a family: its place in the tree, and the services that its threads call.
#pragma once

#include <list>
#include <mutex>
#include <unordered_map>

#include "machine/device/device_runtime.h"

namespace wg::device {

struct Member;

// What the members of one family share.
struct Household {
  sm::Services& services;
  DeviceRuntime& runtime;
  bool is_sampled = false;

  std::mutex mutex;  // Held through each call of the runtime.
  std::list<Member> members;
  std::vector<Member*> born;  // In this turn, and free to start.
  std::atomic<bool> has_born = false;
};

struct Member final : sm::RuntimeServices, Parent {
  explicit Member(Household& own) : household(own) {}

  void print(std::string_view message) override { household.services.print(message); }
  void report_assertion(std::string_view message) override { household.services.report_assertion(message); }
  u64 allocate(u64 bytes) override { return household.services.allocate(bytes); }
  bool free(u64 address) override { return household.services.free(address); }
  void note_unconfirmed(std::string_view feature) override { household.services.note_unconfirmed(feature); }
  std::optional<u64> call(std::string_view function, sm::RuntimeCaller& caller) override;

  u64 add(hooks::Child child, const hooks::LaunchFacts* facts, ChildWork child_work) override;
  const Watchers& watchers() const override { return *watching; }

  Household& household;
  std::list<Member>::iterator place;
  Watchers own_watchers;
  const Watchers* watching = &own_watchers;  // The root's are its channel's.

  ChildWork work;
  std::unique_ptr<Task> task;
  std::unique_ptr<GridRuntime> runtime;
  bool has_several_parts = false;
  bool has_run = false;    // Its own blocks have all exited.
  bool has_ended = false;  // So have its children, but for tails.

  Member* parent = nullptr;
  u64 number = 0;
  bool is_tail = false;
  u64 unmet = 0;                   // How many siblings it waits for.
  std::vector<Member*> followers;  // The siblings that wait for it.

  std::unordered_map<u64, Member*> children;  // That are not complete, by number. A tail joins them when it may start.
  std::list<Member*> tails;

  // When it may start, and then when its own work ended; when all that is complete below it did.
  hooks::Nanoseconds time = 0, end = 0;
  std::vector<hooks::Nanoseconds> ends;  // Of its complete children, by number.
};

}  // namespace wg::device
