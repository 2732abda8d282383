// Follows what one launch asks of the device runtime.
#pragma once

#include "instruments/check/kernel/family.h"

namespace wg::check {

class ParentCheck final : public hooks::ParentWatcher {
 public:
  // Makes the watcher of a copy or fill, which this folder may not include.
  using WatchTransfer = std::unique_ptr<hooks::TransferWatcher> (*)(Process&, std::shared_ptr<QueuedWork>, Kin);

  ParentCheck(LaunchState& launch, WatchTransfer watch_transfer) : launch_(launch), watch_transfer_(watch_transfer) {}

  std::unique_ptr<hooks::LaunchWatcher> watch_child(const hooks::Child& child,
                                                    const hooks::LaunchFacts& facts) override;
  std::unique_ptr<hooks::TransferWatcher> watch_child_transfer(const hooks::Child& child) override;
  void answered(u32 thread) override;
  void stored(const hooks::Reach& reach) override;
  void lent(u64 address, u64 bytes) override;

 private:
  Kin adopt(const hooks::Child& child);
  void check_arguments(const hooks::LaunchFacts& facts) const;
  std::shared_ptr<QueuedWork> work_of(const hooks::Child& child) const;

  LaunchState& launch_;
  WatchTransfer watch_transfer_;
};

}  // namespace wg::check
