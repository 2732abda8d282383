// The work distributor for one launch. It admits clusters in order, up to what the card would hold at once, and
// gives those that have not finished their turns in rotation.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "machine/device/shares.h"
#include "machine/device/task.h"
#include "machine/device/undo_log.h"
#include "machine/device/watchers.h"
#include "machine/sm/cluster.h"
#include "records/activity.h"

namespace wg::device {

// Clusters are reused from block to block and launch to launch, with their storage.
class ClusterPool {
 public:
  std::unique_ptr<sm::Cluster> take();
  void give(std::unique_ptr<sm::Cluster> cluster);

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<sm::Cluster>> spare_;
};

class GridTask final : public Task {
 public:
  using MakeSampler = std::function<std::unique_ptr<hooks::Sampler>(const hooks::LaunchInfo&)>;

  GridTask(sm::Launch launch, std::shared_ptr<sm::Code> code, const Watchers& watchers,
           std::unique_ptr<hooks::Sampler> sampler, ClusterPool& pool, records::ActivityWriter& activity);

  // Before its first turn. It becomes an attempt if it can, with clusters from this pool.
  void attempt(ClusterPool& pool, MakeSampler make_sampler);

  bool claim() override;
  Turn run() override;
  bool release() override;
  void abort() override { aborted_ = is_abandoned_ = true; }
  bool is_attempt() const override { return attempt_ != nullptr; }
  void record_standing(records::Sink& sink) override;
  std::optional<Error> error() const override { return error_; }
  hooks::Nanoseconds finish(hooks::Timing& timing, hooks::Nanoseconds ready) override;

 private:
  // The clusters that a thread has admitted and not yet started.
  struct Batch {
    u64 next = 0, end = 0;
  };

  bool may_admit() const { return next_.load(std::memory_order_relaxed) < clusters_; }
  bool next_cluster(std::unique_ptr<sm::Cluster>& cluster, Batch& batch, u64 wanted, bool prefer_parked);
  void start(std::unique_ptr<sm::Cluster>& cluster, u64 turn);
  std::optional<u64> cancel_cluster();
  bool is_left_out(const sm::Cluster& cluster) const { return undo_ != nullptr && cluster.watchers.empty(); }
  void form_gangs();
  void start_sampling();
  bool is_sample_over();
  void stop_sampling();
  void publish(const sm::Cluster& cluster) const;
  void retire(sm::Cluster& cluster, bool is_complete);
  void hold_to_budget(const sm::Cluster& cluster);
  std::string place_of(Dim3 block, std::optional<u32> thread, std::optional<u32> pc) const;
  void fail(const sm::Fault& fault);
  void give_up(sm::Cluster* cluster);
  ClusterPool& pool() const { return is_attempt() ? *pool_of_attempt_ : pool_; }

  // In grid_attempt.cpp.
  void join_attempt(sm::Cluster& cluster);
  // Returns whether the task has ended with it.
  bool end_attempt();

  sm::Launch launch_;
  std::shared_ptr<sm::Code> code_;
  const Watchers& watchers_;
  std::unique_ptr<hooks::Sampler> sampler_;
  std::optional<u64> budget_;
  ClusterPool& pool_;
  records::ActivityWriter& activity_;
  u64 clusters_, resident_limit_;
  // Under the device's lock.
  u32 runners_ = 0;
  bool is_abandoned_ = false;

  // These change only while no thread is in `run`.
  hooks::Attempt* attempt_ = nullptr;
  ClusterPool* pool_of_attempt_ = nullptr;
  MakeSampler make_sampler_;

  std::optional<Shares> shares_;  // Of a launch that is timed, and so has one runner.

  // Of a launch whose results are not needed.
  std::shared_ptr<UndoLog> undo_;
  bool has_left_out_ = false;

  // While the sampler watches the launch, it has one runner, which alone uses these.
  std::atomic<bool> is_sampling_ = false;
  std::vector<sm::Cluster*> sampled_;  // Those whose last watcher is the sampler's.
  u32 usual_quantum_ = 0;
  bool sample_asked_for_work_ = false;

  alignas(64) std::atomic<u64> next_ = 0;
  alignas(64) std::atomic<bool> aborted_ = false;
  std::atomic<bool> has_parked_ = false;  // Some cluster did not finish in one turn.
  std::atomic<u64> parked_count_ = 0;

  std::mutex mutex_;  // Guards the rest.
  std::deque<std::unique_ptr<sm::Cluster>> parked_;
  u64 running_ = 0;  // Threads in `run`, each with a resident cluster.
  u64 finished_blocks_ = 0;
  u64 finished_ = 0;
  u64 turns_without_finish_ = 0;
  hooks::Work work_;
  std::optional<Error> error_;
  std::string hang_;
};

}  // namespace wg::device
