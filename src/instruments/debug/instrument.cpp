#include "instruments/debug/instrument.h"

#include "code/binary/cubin.h"
#include "instruments/debug/live_launch.h"
#include "instruments/debug/transfers.h"

namespace wg::debug {
namespace {

// Taking the host's stack costs more than a small launch does, so only so many of each kernel or routine get one.
constexpr u32 kMostStacks = 1000;

// The driver's lock guards what it has of its own.
class DebuggedDevice final : public hooks::DeviceWatcher {
 public:
  DebuggedDevice(Debuggee& debuggee, u32 ordinal) : debuggee_(debuggee), ordinal_(ordinal) {}

  std::unique_ptr<hooks::LaunchWatcher> watch_launch(const hooks::Operation& /*operation*/,
                                                     const hooks::LaunchFacts& facts) override {
    std::shared_ptr<RecordedModule>& module = modules_[facts.module.id];
    if (module == nullptr) {
      module = std::make_shared<RecordedModule>(facts.module);
      const std::scoped_lock lock(debuggee_.mutex);
      debuggee_.line.add(facts.module.id, module);
    }
    auto launch = std::make_shared<RecordedLaunch>(module, facts, ordinal_);
    launch->stack = stack_for(&facts.kernel);
    return follow_launch(debuggee_, std::move(launch));
  }

  std::unique_ptr<hooks::TransferWatcher> watch_transfer(const hooks::Operation& operation) override {
    return note_transfer(debuggee_, operation, stack_for(operation.stand_in.data()));
  }

 private:
  std::shared_ptr<const records::RawStack> stack_for(const void* subject) {
    return ++stacks_taken_[subject] > kMostStacks ? nullptr
                                                  : std::make_shared<records::RawStack>(records::this_stack());
  }

  Debuggee& debuggee_;
  u32 ordinal_;
  std::unordered_map<u64, std::shared_ptr<RecordedModule>> modules_;
  std::unordered_map<const void*, u64> stacks_taken_;
};

class Debugging final : public hooks::Instrument {
 public:
  Debugging(const records::InstrumentSettings& settings, const records::Sink& sink)
      : settings_(settings), sink_(sink) {}

  std::unique_ptr<hooks::DeviceWatcher> watch_device(const gpus::Gpu& /*gpu*/, u32 ordinal) override {
    return std::make_unique<DebuggedDevice>(*debuggee_, ordinal);
  }

  void started(const memory::AddressSpace& memory) override {
    try {
      debuggee_ = std::make_unique<Debuggee>(memory, settings_.history_bytes, settings_.debugger, sink_);
    } catch (const wire::Closed&) {
      end_without_debugger();
    }
    debuggee_->is_checked = settings_.instruments.size() > 1;
  }

  void exiting() override {
    const std::scoped_lock lock(debuggee_->mutex);
    try {
      if (debuggee_->has_new_findings()) debuggee_->halt_for_findings();
    } catch (const wire::Closed&) {
      end_without_debugger();
    }
  }

  void allocated(const hooks::AllocationInfo& allocation) override {
    const std::scoped_lock lock(debuggee_->mutex);
    debuggee_->history.allocated(allocation);
  }

  void freed(u64 address, hooks::FreedBy /*by*/) override {
    const std::scoped_lock lock(debuggee_->mutex);
    debuggee_->history.freed(address);
  }

  void exported(u64 address) override {
    const std::scoped_lock lock(debuggee_->mutex);
    debuggee_->history.exported(address);
  }

 private:
  const records::InstrumentSettings& settings_;
  const records::Sink& sink_;
  std::unique_ptr<Debuggee> debuggee_;  // From when the process starts to use CUDA.
};

}  // namespace

std::unique_ptr<hooks::Instrument> make_instrument(const records::InstrumentSettings& settings, records::Sink& sink) {
  return std::make_unique<Debugging>(settings, sink);
}

}  // namespace wg::debug
