#include "instruments/perf/replay_queue.h"

#include "support/own_thread.h"

namespace wg::perf {
namespace {

// In instructions and words. A batch is about a millisecond's work.
constexpr u64 kBatchWeight = 1 << 15, kWeightBeforeThread = 1 << 16, kMostWaiting = 1 << 21;

void move_all(std::vector<ReplayQueue::Recording>& from, std::vector<ReplayQueue::Recording>& to) {
  std::ranges::move(from, std::back_inserter(to));
  from.clear();
}

}  // namespace

ReplayQueue::ReplayQueue(Chip& chip, const hooks::LaunchInfo& launch, u32 blocks_per_sm, ExecutedCode& program,
                         bool may_use_thread)
    : may_use_thread_(may_use_thread),
      replay_(chip, launch, blocks_per_sm, program,
              [this](const ClusterRecording& used) { used_.push_back(std::move(resident_.extract(&used).mapped())); }) {
}

ReplayQueue::Recording ReplayQueue::spare() {
  if (spare_.empty()) return std::make_unique<ClusterRecording>();
  Recording last = std::move(spare_.back());
  spare_.pop_back();
  return last;
}

void ReplayQueue::replay(Recording recording) {
  const ClusterRecording& kept = *recording;
  resident_[&kept] = std::move(recording);
  replay_.add(kept);
}

void ReplayQueue::add(Recording recording) {
  u64 weight = 1;
  for (const WarpRecording& warp : recording->warps) weight += warp.kept + warp.words.size();
  added_ += weight;
  if (may_use_thread_ && added_ > kWeightBeforeThread && replay_.is_full()) {
    may_use_thread_ = false;
    try {
      thread_ = std::thread([this] { work(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it gives the same result without.
    }
  }
  if (!thread_.joinable()) {
    replay(std::move(recording));
    return move_all(used_, spare_);
  }
  batch_.recordings.push_back(std::move(recording));
  batch_.weight += weight;
  if (batch_.weight >= kBatchWeight) hand_over(kMostWaiting);
}

void ReplayQueue::hand_over(u64 most_waiting) {
  std::unique_lock lock(mutex_);
  waiting_ += batch_.weight;
  if (batch_.weight != 0) batches_.push_back(std::exchange(batch_, {}));
  changed_.notify_all();
  changed_.wait(lock, [&] { return waiting_ <= most_waiting || error_; });
  if (error_) std::rethrow_exception(error_);
  move_all(returned_, spare_);
}

void ReplayQueue::drain() {
  if (thread_.joinable()) hand_over(0);
}

void ReplayQueue::work() {
  isolate_thread();
  std::unique_lock lock(mutex_);
  while (!error_) {
    changed_.wait(lock, [&] { return !batches_.empty() || is_stopping_; });
    if (is_stopping_) return;
    Batch batch = std::move(batches_.front());
    batches_.pop_front();
    lock.unlock();
    std::exception_ptr error;
    try {
      for (Recording& recording : batch.recordings) replay(std::move(recording));
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    error_ = error;
    waiting_ -= batch.weight;
    move_all(used_, returned_);
    changed_.notify_all();
  }
}

void ReplayQueue::stop() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

ReplayResult ReplayQueue::finish() {
  drain();
  stop();
  return replay_.finish();
}

}  // namespace wg::perf
