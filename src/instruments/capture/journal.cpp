#include "instruments/capture/journal.h"

#include <pthread.h>
#include <unistd.h>

#include "instruments/capture/host_reads.h"
#include "support/diagnostic.h"

namespace wg::capture {
namespace {

using records::ResultNote;

Journal* instance = nullptr;

}  // namespace

Journal& Journal::of_process() {
  static Journal& journal = *(instance = new Journal);
  return journal;
}

// A child reads through page tables of its own, so whatever it can see counts as read.
Journal::Journal() : process_(getpid()) {
  const auto prepare = [] {
    if (instance->process_ != getpid()) return;
    const std::scoped_lock lock(instance->mutex_);
    instance->written_.clear();
  };
  pthread_atfork(prepare, nullptr, nullptr);
}

// It runs after the program's static destructors. Work that is still queued gets time to finish, so that what is
// recorded does not depend on who is quicker. A kernel may also never end.
void Journal::end_process() {
  constexpr std::chrono::seconds kPatience{10};
  if (instance == nullptr || instance->process_ != getpid()) return;
  std::unique_lock lock(instance->mutex_);
  instance->progressed_.wait_for(lock, kPatience, [] {
    return instance->has_faulted_ || std::ranges::all_of(instance->channels_ | std::views::values, &Channel::is_idle);
  });
  while (!instance->written_.empty()) instance->end_version(instance->written_.begin()->first);
}

void Journal::allocated(Extent extent) {
  if (extent.is_on_host()) {
    const std::scoped_lock lock(mutex_);
    extent.rank = made_on_host_[{gettid(), extent.size}]++;
    has_host_memory_ = true;
    ResultNote{.kind = ResultNote::Kind::kAllocated, .amount = extent.size}.append();
  }
  history_.add(extent);
}

void Journal::freed(u64 address) {
  history_.remove(address);
  const std::scoped_lock lock(mutex_);
  end_version(address);
}

void Journal::end_version(u64 address) {
  const auto entry = written_.extract(address);
  if (entry.empty()) return;
  const auto& [allocation, request] = entry.mapped();
  if (!has_host_touched(allocation)) ResultNote{ResultNote::Kind::kUnread, request, allocation.id}.append();
}

void Journal::begin_writing(const Extent& allocation, u64 request) {
  const std::scoped_lock lock(mutex_);
  end_version(allocation.address);
  forget_host_touches(allocation);
  written_[allocation.address] = {allocation, request};
  ResultNote{ResultNote::Kind::kWriting, request}.append();
}

Queued Journal::now(const memory::AddressSpace& memory) {
  return {records::Request::numbered(requests_++), &memory, history_.now()};
}

void Journal::queue(const memory::AddressSpace& memory, u32 channel, u64 progress, u64 sequence) {
  Queued work = now(memory);
  const std::scoped_lock lock(mutex_);
  channels_[channel].progress = progress;
  channels_[channel].queued.emplace_back(sequence, std::move(work));
}

// One piece of work may take many submissions, so it is dropped only when the next one starts.
void Journal::released(u32 channel, u64 semaphore, u64 value) {
  const std::scoped_lock lock(mutex_);
  Channel& own = channels_[channel];
  if (semaphore != own.progress) return;
  own.done = value;
  while (own.queued.size() > 1 && own.queued[1].first <= own.done + 1) own.queued.pop_front();
  if (own.is_idle()) progressed_.notify_all();
}

Queued Journal::current(u32 channel) {
  const std::scoped_lock lock(mutex_);
  Channel& own = channels_[channel];
  while (own.queued.size() > 1 && own.queued[1].first <= own.done + 1) own.queued.pop_front();
  if (own.queued.empty()) throw not_modelled("comparing work that did not come from the driver");
  return own.queued.front().second;
}

void Journal::announce(const u8* data, Submission submission) {
  const std::scoped_lock lock(mutex_);
  submissions_[data] = std::move(submission);
}

Submission Journal::claim(const u8* constants) {
  const std::scoped_lock lock(mutex_);
  const auto after = submissions_.upper_bound(constants);
  if (after == submissions_.begin()) throw not_modelled("comparing a launch that did not come from the driver");
  return std::move(submissions_.extract(std::prev(after)).mapped());
}

void Journal::faulted() {
  const std::scoped_lock lock(mutex_);
  has_faulted_ = true;
  progressed_.notify_all();
}

void Journal::flushed() {
  ++flushes_;
  ResultNote{ResultNote::Kind::kFlushed}.append();
}

}  // namespace wg::capture
