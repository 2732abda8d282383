// Runs a stand-in's parts on the device's threads, and holds it to the memory that a kernel could reach.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "machine/device/task.h"
#include "machine/device/watchers.h"
#include "machine/hooks/stand_in.h"
#include "machine/memory/address_space.h"

namespace wg::device {

// A stand-in as a channel gets it.
struct QueuedStandIn {
  std::shared_ptr<const hooks::StandIn> routine;
  std::unique_ptr<hooks::Exchange> exchange;  // If the routine makes one.
};

// An exchange has two parts, between which the task is parked.
class StandInTask final : public Task, private hooks::StandInMemory {
 public:
  StandInTask(QueuedStandIn queued, hooks::Nanoseconds ready, const memory::AddressSpace& memory, u32 ordinal,
              const Watchers& watchers)
      : stand_in_(std::move(queued.routine)),
        exchange_(std::move(queued.exchange)),
        parts_(exchange_ != nullptr ? 2 : stand_in_->parts),
        ready_(ready),
        memory_(memory),
        ordinal_(ordinal),
        watchers_(watchers),
        tells_lines_(watchers.sight() != hooks::Sight::kEnds) {}

  bool claim() override;
  Turn run() override;
  bool release() override { return --running_ == 0 && is_dealt_out(); }
  void abort() override { aborted_ = true; }
  bool is_parked() const override;
  std::optional<Error> error() const override { return error_; }
  hooks::Nanoseconds finish(hooks::Timing& timing, hooks::Nanoseconds ready) override;

 private:
  bool is_dealt_out() const { return aborted_ || claimed_ >= parts_; }
  void run_part(u64 part);
  u8* reach(const hooks::Lines& lines) override;

  std::shared_ptr<const hooks::StandIn> stand_in_;
  std::unique_ptr<hooks::Exchange> exchange_;
  u64 parts_;
  hooks::Nanoseconds ready_;
  const memory::AddressSpace& memory_;
  u32 ordinal_;
  const Watchers& watchers_;
  bool tells_lines_;
  u64 claimed_ = 0, running_ = 0;
  std::atomic<u64> started_ = 0;
  std::atomic<bool> aborted_ = false;
  std::mutex error_mutex_;
  std::optional<Error> error_;
};

}  // namespace wg::device
