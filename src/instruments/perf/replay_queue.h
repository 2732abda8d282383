// Hands recordings to a replay. Once a launch has proved long, that runs on a thread of its own, beside the
// interpreter. It gets the same recordings in the same order either way.
#pragma once

#include <condition_variable>
#include <thread>

#include "instruments/perf/replay.h"

namespace wg::perf {

class ReplayQueue {
 public:
  using Recording = std::unique_ptr<ClusterRecording>;

  // As for Replay. The counts of `program` may change at any time, but its operations only straight after `drain`.
  ReplayQueue(Chip& chip, const hooks::LaunchInfo& launch, u32 blocks_per_sm, ExecutedCode& program,
              bool may_use_thread);
  ReplayQueue(const ReplayQueue&) = delete;
  ReplayQueue& operator=(const ReplayQueue&) = delete;
  ~ReplayQueue() { stop(); }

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
  void work();
  void stop();

  // The interpreter's.
  bool may_use_thread_;
  u64 added_ = 0;
  Batch batch_;
  std::vector<Recording> spare_;
  std::thread thread_;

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
