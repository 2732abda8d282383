// Checks a copy, a fill, a host function, or a pool's allocation or free. Each is taken whole, as it ends.
#pragma once

#include "instruments/check/kernel/family.h"
#include "machine/hooks/operation_watcher.h"

namespace wg::check {

class TransferCheck final : public hooks::TransferWatcher {
 public:
  TransferCheck(Process& process, std::shared_ptr<QueuedWork> work, Kin kin = {})
      : process_(process), work_(std::move(work)), kin_(std::move(kin)) {}

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }
  void fetched(const hooks::Entry& entry) override;
  void ended() override;

 private:
  std::shared_ptr<Allocation> use_end(bool writes);
  void move_taint(Allocation* to, Allocation* from);
  void judge_results(const Allocation& from, const std::vector<Definedness::Stretch>& stretches);
  void report_unwritten(const Allocation& from, const Definedness::Stretch& gap);

  Process& process_;
  std::shared_ptr<QueuedWork> work_;
  Kin kin_;  // If a kernel has queued it.
};

}  // namespace wg::check
