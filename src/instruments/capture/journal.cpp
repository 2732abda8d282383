#include "instruments/capture/journal.h"

#include <unistd.h>

#include "instruments/capture/host_reads.h"

namespace wg::capture {

using records::ResultNote;

// A child reads through page tables of its own, so whatever it can see counts as read.
void Journal::forking() {
  const std::scoped_lock lock(mutex_);
  written_.clear();
}

// Work that is still queued gets time to finish, so that what is recorded does not depend on who is quicker. A kernel
// may also never end.
void Journal::exiting() {
  constexpr std::chrono::seconds kPatience{10};
  std::unique_lock lock(mutex_);
  progressed_.wait_for(lock, kPatience, [&] { return has_faulted_ || unfinished_ == 0; });
  while (!written_.empty()) end_version(written_.begin()->first);
}

void Journal::allocated(Extent extent) {
  if (extent.is_on_host()) {
    const std::scoped_lock lock(mutex_);
    extent.rank = made_on_host_[{gettid(), extent.size}]++;
    has_host_memory_ = true;
    sink_.put(ResultNote{.kind = ResultNote::Kind::kAllocated, .amount = extent.size});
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
  if (!has_host_touched(allocation)) sink_.put(ResultNote{ResultNote::Kind::kUnread, request, allocation.id});
}

void Journal::begin_writing(const Extent& allocation, u64 request) {
  const std::scoped_lock lock(mutex_);
  end_version(allocation.address);
  forget_host_touches(allocation);
  written_[allocation.address] = {allocation, request};
  sink_.put(ResultNote{ResultNote::Kind::kWriting, request});
}

Queued Journal::queue() {
  Queued work{records::Request::numbered(requests_++), {.memory = memory_, .allocations = history_.now()}};
  const std::scoped_lock lock(mutex_);
  ++unfinished_;
  work.unfinished = {this, [](Journal* journal) { journal->end_work(); }};
  return work;
}

void Journal::end_work() {
  const std::scoped_lock lock(mutex_);
  if (--unfinished_ == 0) progressed_.notify_all();
}

void Journal::faulted() {
  const std::scoped_lock lock(mutex_);
  has_faulted_ = true;
  progressed_.notify_all();
}

void Journal::flushed() {
  ++flushes_;
  sink_.put(ResultNote{ResultNote::Kind::kFlushed});
}

}  // namespace wg::capture
