#include "machine/device/family_member.h"

namespace wg::device {
namespace {

Stop cannot_follow(std::string_view cause) {
  return Stop({"dynamic parallelism is not modelled under this command", std::string(cause),
               "use run, check, trace, coverage, or profile on the whole launch"});
}

Watchers watch(const Watchers& of_parent, const hooks::Child& child, const hooks::LaunchFacts* facts) {
  Watchers made;
  for (const auto& watcher : of_parent.of_launch) {
    hooks::ParentWatcher* parent = watcher->as_parent();
    if (parent == nullptr)
      throw cannot_follow("a kernel launches work of its own, which compare, watch and CUPTI cannot follow");
    if (facts != nullptr) {
      if (auto own = parent->watch_child(child, *facts)) made.of_launch.push_back(std::move(own));
    } else if (auto own = parent->watch_child_transfer(child)) {
      made.of_transfer.push_back(std::move(own));
    }
  }
  return made;
}

}  // namespace

std::optional<u64> Member::call(std::string_view function, sm::RuntimeCaller& caller) {
  const std::scoped_lock lock(household.mutex);
  if (runtime == nullptr) runtime = household.runtime.serve(*this);
  return runtime->call(function, caller);
}

u64 Member::add(hooks::Child child, const hooks::LaunchFacts* facts, ChildWork child_work) {
  if (household.is_sampled)
    throw cannot_follow("a kernel launches work of its own, and only a sample of its blocks is being run");
  child.number = ends.size();
  Watchers watchers_of_child = watch(watchers(), child, facts);
  ends.push_back(0);

  Member& added = household.members.emplace_back(household);
  added.place = std::prev(household.members.end());
  added.own_watchers = std::move(watchers_of_child);
  added.work = std::move(child_work);
  added.parent = this;
  added.number = child.number;
  added.is_tail = child.is_tail;
  if (child.is_tail) {
    tails.push_back(&added);
    return child.number;
  }

  for (const u64 earlier : child.after) {
    added.time = std::max(added.time, ends[earlier]);
    if (const auto open = children.find(earlier); open != children.end()) {
      open->second->followers.push_back(&added);
      ++added.unmet;
    }
  }
  children[child.number] = &added;
  if (added.unmet == 0) {
    household.born.push_back(&added);
    household.has_born = true;
  }
  return child.number;
}

}  // namespace wg::device
