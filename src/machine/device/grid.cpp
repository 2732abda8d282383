#include "machine/device/grid.h"

#include "machine/device/standing.h"
#include "machine/hooks/attempt.h"
#include "machine/sm/gangs.h"
#include "records/launch_counts.h"
#include "support/names.h"

namespace wg::device {
namespace {

// A thread reports back after about a millisecond's work, so that other channels are served.
constexpr u64 kSliceInstructions = 1 << 19;
// Short clusters are admitted in batches of about this much work, as the shared counter would cost more than they do.
constexpr u64 kBatchInstructions = 1 << 13, kLargestBatch = 32;

// A card starts blocks a wave at a time, and programs count on that, so a seed moves them only within their wave.
u64 cluster_in_turn(const sm::Launch& launch, u64 turn, u64 clusters, u64 resident) {
  if (launch.shuffle == 0) return launch.schedule->cluster_at(turn, clusters, resident);
  const u64 first = round_down(turn, resident);
  return first + hooks::shuffled(turn - first, std::min(resident, clusters - first), launch.shuffle >> 1);
}

// A watcher that sees everything in turn, and can do with a sample, keeps a time of its own.
bool is_timed_by(const std::unique_ptr<hooks::LaunchWatcher>& watcher) {
  return watcher->gives_time() ||
         (watcher->sight() == hooks::Sight::kInTurn && watcher->sampling() != hooks::Sampling::kNeedsAll);
}

}  // namespace

std::unique_ptr<sm::Cluster> ClusterPool::take() {
  const std::scoped_lock lock(mutex_);
  if (spare_.empty()) return std::make_unique<sm::Cluster>();
  std::unique_ptr<sm::Cluster> cluster = std::move(spare_.back());
  spare_.pop_back();
  return cluster;
}

void ClusterPool::give(std::unique_ptr<sm::Cluster> cluster) {
  constexpr size_t kMostKept = 256;
  const std::scoped_lock lock(mutex_);
  if (cluster != nullptr && spare_.size() < kMostKept) spare_.push_back(std::move(cluster));
}

GridTask::GridTask(sm::Launch launch, std::shared_ptr<sm::Code> code, const Watchers& watchers,
                   std::unique_ptr<hooks::Sampler> sampler, ClusterPool& pool, records::ActivityWriter& activity)
    : launch_(std::move(launch)),
      code_(std::move(code)),
      watchers_(watchers),
      sampler_(std::move(sampler)),
      budget_(watchers.budget()),
      pool_(pool),
      activity_(activity),
      clusters_(launch_.clusters()),
      resident_limit_(std::max<u64>(launch_.resident_blocks / launch_.cluster.count(), 1)) {
  launch_.number_threads();
  for (const auto& watcher : watchers_.of_launch) watcher->start(launch_.info);
  for (const auto& watcher : watchers_.of_launch) {
    if (launch_.follower == nullptr && !launch_.info.is_sampled) launch_.follower = watcher->follow(launch_, code_);
  }
  if (launch_.info.is_sampled) undo_ = std::make_shared<UndoLog>(*launch_.memory);
  if (sampler_ != nullptr) start_sampling();
  if (std::ranges::any_of(watchers_.of_launch, is_timed_by)) shares_.emplace(clusters_, resident_limit_);
  launch_.cancel_cluster = [this] { return cancel_cluster(); };
  const bool is_followed = launch_.is_watched || launch_.follower != nullptr || launch_.tap != nullptr ||
                           launch_.link != nullptr || undo_ != nullptr || shares_ || budget_;
  if (!is_followed) form_gangs();
}

void GridTask::form_gangs() {
  launch_.gang = sm::choose_gang(launch_);
  if (launch_.gang == 1) return;
  launch_.group_size = launch_.warps();
  launch_.plane = sm::Plane(launch_.info.block, launch_.gang);
  clusters_ = launch_.clusters();
  resident_limit_ = divide_up(resident_limit_, launch_.gang);
}

void GridTask::start_sampling() {
  is_sampling_ = launch_.is_watched = launch_.lanes_stay_apart = true;
  usual_quantum_ = launch_.quantum;
  launch_.quantum = std::min(usual_quantum_, sampler_->quantum());
}

// On a card, clusters that ask for work take over all that follow the first wave.
bool GridTask::is_sample_over() {
  return sampler_->has_enough() || (sample_asked_for_work_ && next_ >= resident_limit_ && sampled_.empty());
}

void GridTask::stop_sampling() {
  for (sm::Cluster* cluster : sampled_) cluster->watchers.pop_back();
  sampled_.clear();
  launch_.is_watched = launch_.lanes_stay_apart = watchers_.sight() != hooks::Sight::kEnds;
  launch_.quantum = usual_quantum_;
  is_sampling_ = false;
}

bool GridTask::claim() {
  if (launch_.link != nullptr && !launch_.link->may_start() && !aborted_) return false;
  if ((is_sampling_ || launch_.follower != nullptr) && runners_ != 0) return false;
  const std::scoped_lock lock(mutex_);
  const u64 unadmitted = clusters_ - std::min(next_.load(), clusters_);
  const u64 room = resident_limit_ - std::min(parked_.size() + running_, resident_limit_);
  // An aborted grid needs one more turn to end.
  if (aborted_ ? runners_ != 0 : parked_.size() + std::min(unadmitted, room) <= runners_ - running_) return false;
  ++runners_;
  return true;
}

// After a finish the parked go first, as they probably waited for it. After a stall a newcomer does.
bool GridTask::next_cluster(std::unique_ptr<sm::Cluster>& cluster, Batch& batch, u64 wanted, bool prefer_parked) {
  if (batch.next != batch.end) {
    start(cluster, batch.next++);
    return true;
  }
  if (parked_count_.load(std::memory_order_relaxed) != 0) {
    const std::scoped_lock lock(mutex_);
    const bool full = parked_.size() + running_ > resident_limit_;
    if (!parked_.empty() && (prefer_parked || full || !may_admit())) {
      pool().give(std::exchange(cluster, std::move(parked_.front())));
      parked_.pop_front();
      parked_count_ = parked_.size();
      return true;
    }
  }
  while (shares_ && shares_->is_taken(next_)) ++next_;
  const u64 first = next_.fetch_add(wanted, std::memory_order_relaxed);
  if (first >= clusters_) return false;
  batch = {first + 1, std::min(first + wanted, clusters_)};
  start(cluster, first);
  return true;
}

void GridTask::start(std::unique_ptr<sm::Cluster>& cluster, u64 turn) {
  if (cluster == nullptr) cluster = pool().take();
  const u64 number = cluster_in_turn(launch_, turn, clusters_, resident_limit_);
  cluster->start(launch_, number);
  if (!launch_.is_watched) return;
  if (shares_) shares_->start(*cluster, turn);
  if (is_attempt()) {
    join_attempt(*cluster);
  } else {
    for (const auto& watcher : watchers_.of_launch) watcher->watch(number, cluster->block(0).index, cluster->watchers);
  }
  if (undo_ != nullptr && !cluster->watchers.empty()) cluster->watchers.push_back(undo_);
  if (std::shared_ptr<hooks::ClusterWatcher> watcher = is_sampling_ ? sampler_->watch() : nullptr) {
    cluster->watchers.push_back(std::move(watcher));
    sampled_.push_back(cluster.get());
  }
}

// A cluster in a sample stands for one of the grid's, so it takes no other's work.
std::optional<u64> GridTask::cancel_cluster() {
  if (is_attempt()) throw hooks::Attempt::GiveUp{};  // Which one it would get depends on the other threads.
  if (is_sampling_) sample_asked_for_work_ = true;
  if (is_sampling_ || launch_.info.is_sampled) return std::nullopt;
  const u64 turn = shares_ ? shares_->take(next_).value_or(clusters_) : next_.fetch_add(1, std::memory_order_relaxed);
  if (turn >= clusters_) return std::nullopt;
  for (u64 block = 0; launch_.link != nullptr && block < launch_.cluster.count(); ++block) launch_.link->trigger();
  const std::scoped_lock lock(mutex_);
  ++finished_;
  finished_blocks_ += launch_.cluster.count();
  turns_without_finish_ = 0;
  return cluster_in_turn(launch_, turn, clusters_, resident_limit_);
}

void GridTask::retire(sm::Cluster& cluster, bool is_complete) {
  if (cluster.watchers.empty()) return;
  std::unique_lock lock(mutex_, std::defer_lock);
  if (!is_attempt()) lock.lock();
  for (const auto& watcher : cluster.watchers) watcher->finish(is_complete);
  cluster.watchers.clear();
  if (is_sampling_) std::erase(sampled_, &cluster);
}

void GridTask::give_up(sm::Cluster* cluster) {
  aborted_ = true;
  if (cluster != nullptr) retire(*cluster, false);
}

Task::Turn GridTask::run() {
  std::unique_lock lock(mutex_);
  ++running_;
  // The clusters of an attempt never wait for each other.
  const bool was_stalling = turns_without_finish_ != 0 && (!is_attempt() || is_sampling_);
  const bool takes_batches = is_attempt() ? !is_sampling_ : !launch_.is_watched && launch_.shuffle == 0;
  lock.unlock();

  std::unique_ptr<sm::Cluster> cluster;
  hooks::Work work;
  Batch batch;
  u64 finished = 0, finished_blocks = 0, wanted = 1;
  bool unfinished = false;
  try {
    while (!unfinished && !aborted_ && (work.warp_instructions < kSliceInstructions || batch.next != batch.end) &&
           next_cluster(cluster, batch, wanted, finished != 0 || !was_stalling)) {
      if (is_left_out(*cluster)) {
        has_left_out_ = true;
        ++finished;
        finished_blocks += cluster->blocks();
        continue;
      }
      if (shares_) shares_->resume(*cluster);
      unfinished = cluster->run(work) != sm::Cluster::Outcome::kFinished;
      finished += unfinished ? 0 : 1;
      finished_blocks += unfinished ? 0 : cluster->blocks();
      if (!unfinished) retire(*cluster, true);
      if (is_sampling_ && is_sample_over()) {
        stop_sampling();
        break;
      }
      if (batch.next == batch.end && takes_batches && !has_parked_)
        wanted = std::clamp<u64>(kBatchInstructions * finished / (work.warp_instructions + 1), 1, kLargestBatch);
    }
  } catch (const sm::Fault& fault) {
    if (!is_attempt()) fail(fault);
    give_up(cluster.get());
  } catch (const hooks::Attempt::GiveUp&) {
    give_up(cluster.get());
  } catch (const Failure&) {
    if (!is_attempt()) throw;
    give_up(cluster.get());
  }

  lock.lock();
  --running_;
  work_.add(work);
  finished_ += finished;
  finished_blocks_ += finished_blocks;
  if (finished != 0) turns_without_finish_ = 0;
  if (cluster != nullptr) hold_to_budget(*cluster);
  if (cluster != nullptr && finished_ < clusters_ && !aborted_) publish(*cluster);
  if (!unfinished) {
    pool().give(std::move(cluster));
    return Turn::kProgressed;
  }
  has_parked_ = true;
  parked_.push_back(std::move(cluster));
  // It may be waiting for the rest of its batch.
  for (; batch.next != batch.end; ++batch.next) {
    std::unique_ptr<sm::Cluster> unstarted;
    start(unstarted, batch.next);
    parked_.push_back(std::move(unstarted));
  }
  parked_count_ = parked_.size();
  // Every resident cluster has had a turn, and none has finished.
  const u64 round = std::min(resident_limit_, clusters_ - finished_);
  if (++turns_without_finish_ % round != 0 || is_attempt()) return Turn::kProgressed;
  if (launch_.link != nullptr) launch_.link->stall();
  return Turn::kStalled;
}

bool GridTask::release() {
  std::unique_lock lock(mutex_);
  const bool has_ended = --runners_ == 0 && (aborted_ || finished_ == clusters_);
  lock.unlock();
  return has_ended && (!is_attempt() || end_attempt());
}

void GridTask::publish(const sm::Cluster& cluster) const {
  const u32 pc = cluster.last_pc();
  activity_.publish({.kernel = std::string(launch_.info.kernel),
                     .instruction = code_->ops()[pc].detail->instruction.text,
                     .launch = launch_.info.id,
                     .blocks_done = finished_blocks_,
                     .blocks = launch_.info.grid.count(),
                     .block = cluster.last_block(),
                     .offset = u64{pc} * 16 - code_->function_at(pc).offset});
}

void GridTask::record_standing(records::Sink& sink) {
  std::vector<const sm::Cluster*> resident;
  for (const std::unique_ptr<sm::Cluster>& cluster : parked_) resident.push_back(cluster.get());
  device::record_standing(sink, launch_, resident, finished_blocks_);
  activity_.finish(launch_.info.id);
}

std::string GridTask::place_of(Dim3 block, std::optional<u32> thread, std::optional<u32> pc) const {
  std::string place = text("kernel {}, block {}", name_in_message(launch_.info.kernel), to_string(block));
  if (thread) place += text(", thread {}", to_string(launch_.info.block.position(*thread)));
  if (pc) place += text(",\nin `{}` at {}", code_->ops()[*pc].detail->instruction.text, code_->describe(*pc));
  return place;
}

// It is asked after the last turn too, so whether a launch passes depends only on its work.
void GridTask::hold_to_budget(const sm::Cluster& cluster) {
  if (!budget_ || work_.warp_instructions <= *budget_ || aborted_.exchange(true)) return;
  hang_ = text("it took more than {} warp instructions, and was last in {}", *budget_,
               place_of(cluster.last_block(), std::nullopt, cluster.last_pc()));
}

void GridTask::fail(const sm::Fault& fault) {
  if (aborted_.exchange(true)) return;
  const bool is_deadlock = fault.kind == sm::Fault::Kind::kDeadlock;
  const std::string place = place_of(fault.block, fault.thread, is_deadlock ? std::nullopt : std::optional(fault.pc));
  const std::scoped_lock lock(mutex_);
  if (is_deadlock && budget_) {
    hang_ = text("it deadlocked in {}: {}", place, fault.cause);
  } else {
    error_ = {fault.kind, place, fault.cause};
  }
}

hooks::Nanoseconds GridTask::finish(hooks::Timing& timing, hooks::Nanoseconds ready) {
  activity_.finish(launch_.info.id);
  if (launch_.link != nullptr) launch_.link->end();
  for (const std::unique_ptr<sm::Cluster>& abandoned : parked_) retire(*abandoned, false);

  const hooks::LaunchEnding ending{.is_complete = finished_ == clusters_,
                                   .was_sampled = undo_ != nullptr && (has_left_out_ || undo_->has_skipped_products()),
                                   .hang = hang_};
  if (ending.was_sampled) undo_->undo(watchers_.sampling());
  if (sampler_ != nullptr && ending.is_complete) sampler_->finish(work_);

  hooks::KernelRun run{work_, launch_.info.grid.count(), launch_.resident_blocks, &launch_.info};
  for (const auto& watcher : watchers_.of_launch) {
    const std::optional<hooks::Demand> demand = watcher->finish(ending);
    if (!run.demand) run.demand = demand;
  }
  const hooks::Booking booking = timing.finish_kernel(ready, run);
  for (const auto& watcher : watchers_.of_launch) watcher->booked(booking);
  records::count_ended_kernel();
  return booking.end;
}

}  // namespace wg::device
