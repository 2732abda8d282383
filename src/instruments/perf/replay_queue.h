// Hands recordings to a replay. Once a launch has proved long, that runs on a thread of its own, beside the
// interpreter. It leads a crew of the remaining threads, and of the interpreter's whenever that must wait. It gets the
// same recordings in the same order either way.
#pragma once

#include <condition_variable>
#include <thread>

#include "instruments/perf/replay.h"

namespace wg::perf {

class ReplayQueue {
 public:
  using Recording = std::unique_ptr<ClusterRecording>;

  // As for Replay. The counts of `program` may change at any time, but its operations only straight after `drain`.
  ReplayQueue(Chip& chip, const hooks::LaunchInfo& launch, u32 blocks_per_sm, ExecutedCode& program, u32 threads);
  ReplayQueue(const ReplayQueue&) = delete;
  ReplayQueue& operator=(const ReplayQueue&) = delete;
  ~ReplayQueue();

  // One that has been replayed, with its storage, or else a new one.
  Recording spare();
  void add(Recording recording);
  // Returns when the replay has taken all that was added.
  void drain();
  ReplayResult finish();
  // Once it has finished.
  const Stage& stage() const { return replay_.stage(); }

 private:
  struct Batch {
    std::vector<Recording> recordings;
    u64 weight = 0;  // Their instructions and words.
  };

  void replay(Recording recording);
  void hand_over(u64 most_waiting);
  bool wants_threads() const;
  void start_crew();
  void add_helper(u32 member);
  void dismiss_helpers();
  void work();
  void stop_leader();

  // The interpreter's.
  u32 threads_;
  bool has_crew_ = false;
  u64 added_ = 0;
  Batch batch_;
  std::vector<Recording> spare_;
  std::thread leader_;
  std::vector<std::thread> helpers_;

  Crew crew_;
  std::atomic<bool> is_dismissed_ = false;

  // The replay's.
  alignas(64) Replay replay_;
  std::unordered_map<const ClusterRecording*, Recording> resident_;
  std::vector<Recording> used_;

  alignas(64) std::mutex mutex_;  // Guards the rest.
  std::condition_variable changed_;
  std::deque<Batch> batches_;
  u64 waiting_ = 0;  // The weight of those, and of the one that is being replayed.
  std::vector<Recording> returned_;
  std::exception_ptr error_;
  bool is_stopping_ = false;
};

}  // namespace wg::perf
