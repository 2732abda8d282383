#include "instruments/perf/replay_queue.h"

#include "support/own_thread.h"

namespace wg::perf {
namespace {

// In instructions and words. A batch is about a millisecond's work.
constexpr u64 kBatchWeight = 1 << 15, kWeightBeforeThread = 1 << 16, kMostWaiting = 1 << 21;
// Recording and L2 have one thread each, so more than these would only wait.
constexpr u32 kMostThreads = 8;
constexpr u32 kInterpreter = 1;  // Its number in the crew.

// The thread is not joinable if the host refuses one. Results are the same without it.
std::thread try_thread(std::function<void()> work) {
  try {
    return std::thread([work = std::move(work)] {
      isolate_thread();
      work();
    });
  } catch (const std::system_error&) {
    return {};
  }
}

void move_all(std::vector<ReplayQueue::Recording>& from, std::vector<ReplayQueue::Recording>& to) {
  std::ranges::move(from, std::back_inserter(to));
  from.clear();
}

}  // namespace

ReplayQueue::ReplayQueue(Chip& chip, const hooks::LaunchInfo& launch, u32 blocks_per_sm, ExecutedCode& program,
                         u32 threads)
    : threads_(std::min(threads, kMostThreads)),
      crew_(chip.machine.gpu.sm_count),
      replay_(chip, launch, blocks_per_sm, program,
              [this](const ClusterRecording& used) { used_.push_back(std::move(resident_.extract(&used).mapped())); }) {
}

ReplayQueue::~ReplayQueue() {
  stop_leader();
  dismiss_helpers();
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

bool ReplayQueue::wants_threads() const { return threads_ > 1 && !has_crew_ && added_ > kWeightBeforeThread; }

void ReplayQueue::start_crew() {
  has_crew_ = true;
  replay_.share_with(crew_, threads_);
  for (u32 member = kInterpreter + 1; member < threads_; ++member) add_helper(member);
}

void ReplayQueue::add_helper(u32 member) {
  helpers_.reserve(threads_);
  helpers_.push_back(try_thread([this, member] { crew_.help(member, [this] { return is_dismissed_.load(); }); }));
}

void ReplayQueue::dismiss_helpers() {
  is_dismissed_ = true;
  crew_.rouse();
  for (std::thread& helper : helpers_) {
    if (helper.joinable()) helper.join();
  }
}

void ReplayQueue::add(Recording recording) {
  u64 weight = 1;
  for (const WarpRecording& warp : recording->warps) weight += warp.kept + warp.words.size();
  added_ += weight;
  if (wants_threads() && replay_.is_full()) {
    start_crew();
    leader_ = try_thread([this] { work(); });
  }
  if (!leader_.joinable()) {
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
  lock.unlock();
  crew_.help(kInterpreter, [&] {
    const std::scoped_lock looking(mutex_);
    return waiting_ <= most_waiting || error_;
  });
  lock.lock();
  if (error_) std::rethrow_exception(error_);
  move_all(returned_, spare_);
}

void ReplayQueue::drain() {
  if (leader_.joinable()) hand_over(0);
}

void ReplayQueue::work() {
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
    crew_.rouse();
  }
}

void ReplayQueue::stop_leader() {
  if (!leader_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  leader_.join();
}

// The interpreter's thread leads from here on, and a new one takes its place in the crew.
ReplayResult ReplayQueue::finish() {
  drain();
  stop_leader();
  if (wants_threads()) start_crew();
  if (has_crew_) add_helper(kInterpreter);
  ReplayResult result = replay_.finish();
  dismiss_helpers();
  return result;
}

}  // namespace wg::perf
