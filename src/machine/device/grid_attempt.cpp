// How a grid is attempted on every thread, and starts over in turn. hooks/attempt.h has the idea.
#include "machine/device/grid.h"
#include "machine/hooks/attempt.h"

namespace wg::device {

// Whatever else follows the launch closely could not be told to forget it.
void GridTask::attempt(ClusterPool& pool, MakeSampler make_sampler) {
  if (clusters_ < 2 || budget_ || launch_.shuffle != 0 || launch_.info.is_sampled || launch_.follower != nullptr)
    return;
  hooks::LaunchWatcher* only = nullptr;
  for (const auto& watcher : watchers_.of_launch) {
    if (watcher->sight() == hooks::Sight::kEnds) continue;
    if (only != nullptr) return;
    only = watcher.get();
  }
  attempt_ = only != nullptr ? only->attempt() : nullptr;
  if (attempt_ == nullptr) return;
  pool_of_attempt_ = &pool;
  make_sampler_ = std::move(make_sampler);
}

// What an earlier block left in the registers depends on which thread ran it.
void GridTask::join_attempt(sm::Cluster& cluster) {
  for (u32 rank = 0; rank < cluster.size(); ++rank) {
    sm::Block& block = cluster.block(rank);
    block.clear_registers();
    std::fill_n(block.predicates.begin(), sm::kTruePredicate, decltype(block.predicates)::value_type{});
  }
  cluster.watchers.push_back(attempt_->watch(cluster.block(0).index));
}

// No thread is in `run`.
bool GridTask::end_attempt() {
  for (std::unique_ptr<sm::Cluster>& abandoned : std::exchange(parked_, {})) {
    retire(*abandoned, false);
    pool().give(std::move(abandoned));
  }
  hooks::Attempt* const attempt = std::exchange(attempt_, nullptr);
  if (attempt->end(!aborted_)) return true;

  next_ = parked_count_ = finished_ = finished_blocks_ = turns_without_finish_ = 0;
  has_parked_ = false;
  work_ = {};
  aborted_ = is_abandoned_;
  if (is_sampling_) stop_sampling();
  if (sampler_ != nullptr) sampler_ = make_sampler_(launch_.info);
  if (sampler_ != nullptr) start_sampling();
  return is_abandoned_;
}

}  // namespace wg::device
