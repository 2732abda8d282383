#include "machine/device/family.h"

#include "machine/hooks/schedule.h"

namespace wg::device {
namespace {

constexpr size_t kMostConcurrentGrids = 128;
// On an H200, a grid in a chain of tail launches takes about this much longer than one that the host has queued.
constexpr hooks::Nanoseconds kLaunchLatency = 8000;
// An endless chain of launches may be waiting for an older member, so once in this many choices those go first.
constexpr u64 kFairness = 4096;

}  // namespace

FamilyTask::FamilyTask(Engines engines, sm::Services& services, DeviceRuntime& runtime, const Root& root,
                       const std::function<std::unique_ptr<Task>(Member&)>& make_root)
    : engines_(std::move(engines)),
      household_{.services = services, .runtime = runtime, .is_sampled = root.is_sampled},
      submitted_(root.ready),
      end_(root.ready),
      shuffle_(root.shuffle) {
  Member& member = household_.members.emplace_back(household_);
  member.watching = &root.watchers;
  member.time = root.ready;
  member.task = make_root(member);
  started_.push_back(&member);
}

// Another member can have the turn only once every thread has left this one.
bool FamilyTask::claim() {
  const bool has_others = started_.size() > 1 || !waiting_.empty();
  if (turns_ != 0 && (household_.has_born || (has_stalled_ && has_others))) return false;
  if (!current().task->claim()) return false;
  ++turns_;
  return true;
}

Task::Turn FamilyTask::run() {
  if (current().task->run() == Turn::kProgressed) return Turn::kProgressed;
  has_stalled_ = true;
  return household_.has_born || may_start_another() ? Turn::kProgressed : Turn::kStalled;
}

bool FamilyTask::release() {
  const bool has_finished = current().task->release();
  if (--turns_ != 0) return false;

  const bool has_born = household_.has_born.exchange(false), has_stalled = has_stalled_.exchange(false);
  waiting_.insert(waiting_.begin(), household_.born.begin(), household_.born.end());
  household_.born.clear();
  if (has_finished) {
    finish_current();
  } else if (has_stalled) {
    started_.push_back(started_.front());
    started_.pop_front();
  }
  if (is_aborted_ || (started_.empty() && waiting_.empty())) return true;
  choose(!has_finished && !has_stalled && !has_born);
  return false;
}

bool FamilyTask::may_start_another() const { return !waiting_.empty() && started_.size() < kMostConcurrentGrids; }

void FamilyTask::choose(bool may_go_on) {
  bool starts = may_start_another() && !may_go_on;
  size_t chosen = 0;
  if (shuffle_ != 0) {
    shuffle_ = scramble(shuffle_) | 1;
    starts = may_start_another() && (started_.empty() || bit(low_word(shuffle_), 1));
    chosen = starts ? (shuffle_ >> 2) % waiting_.size() : 0;
  } else if (starts && ++choices_ % kFairness == 0) {
    starts = started_.empty() || choices_ / kFairness % 2 == 0;
    chosen = waiting_.size() - 1;
  }
  if (starts) {
    std::swap(waiting_.front(), waiting_[chosen]);
    Member& member = *waiting_.front();
    waiting_.pop_front();
    start(member);
  }
  const bool is_root = current().parent == nullptr;
  if ((current().has_several_parts || is_root) && current().watchers().sight() != hooks::Sight::kInTurn)
    engines_.wake();
}

void FamilyTask::start(Member& member) {
  member.time = std::max(member.time, member.parent->time + kLaunchLatency);
  member.watchers().for_each([&](hooks::OperationWatcher& watcher) { watcher.fetched({.submitted = submitted_}); });
  if (member.work.describe) {
    const Qmd qmd = member.work.describe();
    member.has_several_parts = qmd.grid.count() > qmd.cluster.count();
    member.task = engines_.make_child(qmd, member);
  } else {
    start_transfer(member);
  }
  started_.push_front(&member);
}

void FamilyTask::start_transfer(Member& member) const {
  member.task = std::make_unique<CopyTask>(member.work.transfers.back(), engines_.memory, member.watchers());
  member.work.transfers.pop_back();
}

void FamilyTask::finish_current() {
  Member& member = current();
  member.time = member.task->finish(engines_.timing(), member.time);
  member.end = std::max(member.end, member.time);
  end_ = std::max(end_, member.end);
  error_ = member.task->error();
  is_aborted_ = is_aborted_ || error_.has_value();
  if (!is_aborted_ && !member.work.transfers.empty()) return start_transfer(member);

  started_.pop_front();
  member.task = nullptr;
  member.runtime = nullptr;
  member.work.describe = nullptr;
  member.has_run = true;
  if (!is_aborted_) settle(&member);
}

// A member that completes may be the last that its parent waited for, and so on up the tree.
void FamilyTask::settle(Member* member) {
  while (member != nullptr && member->has_run && member->children.empty()) {
    const bool had_ended = std::exchange(member->has_ended, true);
    if (!had_ended && member->parent != nullptr) {
      member->watchers().for_each([](hooks::OperationWatcher& watcher) { watcher.ended(); });
      member->work.slot = nullptr;
    }
    // A tail hands its own to its parent, so a chain of them takes no more room as it goes on.
    if (member->is_tail) member->parent->tails.splice(member->parent->tails.begin(), member->tails);
    if (!member->tails.empty()) {
      Member& tail = *member->tails.front();
      member->tails.pop_front();
      member->time = member->end;
      member->children[tail.number] = &tail;
      tail.parent = member;
      waiting_.push_front(&tail);
      return;
    }
    member = complete(*member);
  }
}

// Returns its parent.
Member* FamilyTask::complete(Member& member) {
  Member* parent = member.parent;
  if (parent == nullptr) return nullptr;
  parent->end = std::max(parent->end, member.end);
  parent->children.erase(member.number);
  if (!member.is_tail) parent->ends[member.number] = member.end;
  for (Member* follower : member.followers) {
    follower->time = std::max(follower->time, member.end);
    if (--follower->unmet == 0) waiting_.push_front(follower);
  }
  household_.members.erase(member.place);
  return parent;
}

void FamilyTask::abort() {
  is_aborted_ = true;
  for (const Member* member : started_) member->task->abort();
}

void FamilyTask::record_standing(records::Sink& sink) {
  for (const Member* member : started_) member->task->record_standing(sink);
}

hooks::Nanoseconds FamilyTask::finish(hooks::Timing& timing, hooks::Nanoseconds /*ready*/) {
  for (const Member* abandoned : started_) abandoned->task->finish(timing, abandoned->time);
  return end_;
}

}  // namespace wg::device
