#include "instruments/nan/tracker.h"

#include "code/binary/cubin.h"
#include "instruments/nan/cluster_tracker.h"
#include "instruments/nan/transfers.h"
#include "machine/hooks/parent_watcher.h"

namespace wg::nan {
namespace {

using OperationKind = hooks::Operation::Kind;

class LaunchTracker final : public hooks::LaunchWatcher, hooks::ParentWatcher {
 public:
  LaunchTracker(Process& process, const Work& work, Sites& sites, std::span<const u8> arguments)
      : launch_{process, work, sites, process.ledger.begin(true)}, arguments_(arguments.begin(), arguments.end()) {}

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }

  void start(const hooks::LaunchInfo& info) override {
    info_ = &info;
    launch_.process.ledger.find_arguments(arguments_, launch_.conduct);
  }
  void watch(u64 /*cluster*/, Dim3 /*first_block*/, hooks::ClusterWatchers& watchers) override {
    watchers.push_back(std::make_shared<ClusterTracker>(launch_, *info_));
  }

  // A launch that was cut short may not have got as far as to store what it loaded.
  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& ending) override {
    launch_.conduct.is_seen_inside = ending.is_complete;
    launch_.process.ledger.end(launch_.conduct);
    return std::nullopt;
  }

  // A child is of its parent's module.
  hooks::ParentWatcher* as_parent() override { return this; }
  std::unique_ptr<hooks::LaunchWatcher> watch_child(const hooks::Child& /*child*/,
                                                    const hooks::LaunchFacts& facts) override {
    Process& process = launch_.process;
    launch_.conduct.arguments.clear();  // The child may be the one to read them.
    return std::make_unique<LaunchTracker>(process, process.child_work(facts.kernel.name, launch_.work), launch_.sites,
                                           facts.arguments);
  }
  std::unique_ptr<hooks::TransferWatcher> watch_child_transfer(const hooks::Child& /*child*/) override {
    return track_copy(launch_.process, launch_.process.child_work("a copy", launch_.work));
  }

 private:
  LaunchState launch_;
  std::vector<u8> arguments_;
  const hooks::LaunchInfo* info_ = nullptr;
};

class TrackedDevice final : public hooks::DeviceWatcher {
 public:
  explicit TrackedDevice(Process& process) : process_(process) {}

  std::unique_ptr<hooks::LaunchWatcher> watch_launch(const hooks::Operation& /*operation*/,
                                                     const hooks::LaunchFacts& facts) override {
    return std::make_unique<LaunchTracker>(process_, process_.work_queued_here(facts.kernel.name),
                                           process_.sites_of(facts.module), facts.arguments);
  }

  std::unique_ptr<hooks::TransferWatcher> watch_transfer(const hooks::Operation& operation) override {
    if (operation.kind == OperationKind::kStandIn)
      return track_stand_in(process_, process_.work_queued_here(operation.stand_in), operation.is_exchange);
    const bool writes = operation.kind == OperationKind::kCopy || operation.kind == OperationKind::kFill;
    return writes ? track_copy(process_, process_.work_queued_here("a copy")) : nullptr;
  }

 private:
  Process& process_;
};

class Tracker final : public hooks::Instrument {
 public:
  explicit Tracker(records::Sink& sink) : sink_(sink) {}

  std::unique_ptr<hooks::DeviceWatcher> watch_device(const gpus::Gpu& /*gpu*/, u32 /*ordinal*/) override {
    return std::make_unique<TrackedDevice>(*process_);
  }

  void started(const memory::AddressSpace& memory) override { process_ = std::make_unique<Process>(memory, sink_); }
  void checkpoint() override {
    if (process_ != nullptr) process_->ledger.forget();
  }

  void allocated(const hooks::AllocationInfo& allocation) override {
    process_->ledger.allocated(allocation.address, allocation.size);
  }
  void freed(u64 address, hooks::FreedBy /*by*/) override { process_->ledger.freed(address); }

 private:
  records::Sink& sink_;
  std::unique_ptr<Process> process_;  // Made when the process starts to use CUDA.
};

}  // namespace

std::unique_ptr<hooks::Instrument> make_tracker(const records::InstrumentSettings& /*settings*/, records::Sink& sink) {
  return std::make_unique<Tracker>(sink);
}

}  // namespace wg::nan
