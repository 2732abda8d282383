// Watches one piece of work, chosen or not, for what it leaves where the host can read it.
#pragma once

#include <set>

#include "instruments/capture/buffer_uses.h"
#include "instruments/capture/journal.h"
#include "instruments/capture/print_log.h"
#include "machine/hooks/cluster_watcher.h"
#include "machine/hooks/stand_in.h"

namespace wg::capture {

// It serves all the clusters of a launch, or one entry of another operation. Each call may throw Stop.
class ResultCapture final : public hooks::ClusterWatcher {
 public:
  ResultCapture(Journal& journal, const Queued& queued);

  void before(const hooks::Dispatch& dispatch) override;
  void reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) override;
  void printing(const hooks::Dispatch& dispatch, unsigned thread, std::string_view message) override;
  void launch_finished(std::string_view kernel);

  // One line of a copy, or of a fill if `from` is 0.
  void copied(u64 to, u64 from, u64 bytes);
  void copy_finished() { deliver(); }

  void stand_in_reached(const hooks::Lines& lines);
  void stand_in_finished(std::string_view routine);

 private:
  void write(u64 address, u64 bytes);
  void deliver();

  Journal& journal_;
  records::Request request_;
  Submission submission_;
  BufferUses in_place_;
  Extent last_written_;  // The allocation.
  std::set<u64> begun_;  // The ids of those on the host that it has written.
  std::optional<records::Fetch> fetch_;
  records::Delivery fetched_;
  std::vector<hooks::Lines> operands_;  // That a stand-in writes.
  PrintLog log_;
};

// A stream is about to store a value in a semaphore. Throws Stop.
void note_stored(Journal& journal, const Queued& work, u64 semaphore, u64 value);
// A stand-in has given the host a value through a pointer. Throws Stop.
void note_returned(Journal& journal, std::string_view routine, std::string_view type, u64 address, u64 bytes);

}  // namespace wg::capture
