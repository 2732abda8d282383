#include "instruments/check/checker.h"

#include "instruments/check/kernel/launch_check.h"
#include "instruments/check/leak_check.h"
#include "instruments/check/stand_in_check.h"
#include "instruments/check/transfer_check.h"
#include "support/names.h"
#include "support/text.h"

namespace wg::check {
namespace {

using hooks::AccessKind;
using Kind = hooks::Operation::Kind;
using Lock = Process::Lock;
using Moment = HostGuard::Moment;

bool is_shared(const Process& process, u64 semaphore) {
  const std::shared_ptr<Allocation> allocation = process.allocations.at(semaphore);
  return allocation != nullptr && allocation->is_shared;
}

std::unique_ptr<hooks::TransferWatcher> watch_child_transfer(Process& process, std::shared_ptr<QueuedWork> work,
                                                             Kin kin) {
  return std::make_unique<TransferCheck>(process, std::move(work), std::move(kin));
}

class CheckedDevice final : public hooks::DeviceWatcher {
 public:
  explicit CheckedDevice(Process& process) : process_(process) {}

  std::unique_ptr<hooks::LaunchWatcher> watch_launch(const hooks::Operation& operation,
                                                     const hooks::LaunchFacts& facts) override {
    const Lock lock(process_.mutex);
    return std::make_unique<LaunchCheck>(process_, queue(operation), facts, watch_child_transfer);
  }

  std::unique_ptr<hooks::TransferWatcher> watch_transfer(const hooks::Operation& operation) override {
    if (operation.kind == Kind::kSemaphores) return nullptr;  // The channel tells of each.
    const Lock lock(process_.mutex);
    if (operation.kind == Kind::kStandIn) return std::make_unique<StandInCheck>(process_, queue(operation));
    if (operation.kind == Kind::kFree) {
      if (const std::shared_ptr<Allocation> doomed = process_.allocations.at(operation.to.address))
        doomed->free_is_queued = true;
    }
    return std::make_unique<TransferCheck>(process_, queue(operation));
  }

  void released(u32 channel, u64 semaphore, hooks::Nanoseconds /*time*/) override {
    const Lock lock(process_.mutex);
    process_.order.release(channel, semaphore);
    if (is_shared(process_, semaphore)) process_.order.release_outside(channel);
    const std::shared_ptr<Allocation> allocation = process_.allocations.at(semaphore);
    if (allocation == nullptr || allocation->kind == Allocation::Kind::kDriver) return;

    // The program's own semaphore, which its host may be polling.
    allocation->definedness.set(semaphore - allocation->address, sizeof(u64), {});
    if (!allocation->is_on_host) return;
    process_.host_guard.look(Moment::kOnDevice);
    process_.order.tell_host(semaphore);
    process_.host_guard.refresh();
  }

  void acquired(u32 channel, u64 semaphore, hooks::Nanoseconds /*time*/) override {
    const Lock lock(process_.mutex);
    process_.order.acquire(channel, semaphore);
    if (is_shared(process_, semaphore)) process_.order.acquire_outside(channel);
  }

 private:
  std::shared_ptr<QueuedWork> queue(const hooks::Operation& operation) {
    process_.host_guard.look(Moment::kInCall);
    std::shared_ptr<QueuedWork> work = process_.order.queue(operation);
    if (work->is_in_graph && work->pageable != 0) process_.captured_buffers.check_launch(*work);
    return work;
  }

  Process& process_;
};

class Checker final : public hooks::Instrument {
 public:
  explicit Checker(records::Sink& sink) : sink_(sink) {}

  // With settled calls, what a call's work touched is known before the host's next access.
  hooks::Needs needs() const override { return {.redzones = true, .stream_order = true, .settled_calls = true}; }

  std::unique_ptr<hooks::DeviceWatcher> watch_device(const gpus::Gpu& /*gpu*/, u32 /*ordinal*/) override {
    return std::make_unique<CheckedDevice>(*process_);
  }

  u64 polls() const override { return process_->polls.load(std::memory_order_relaxed); }

  void started(const memory::AddressSpace& memory) override {
    sink_.put(records::CheckStarted{});
    process_ = std::make_unique<Process>(memory, sink_);
    leaks_ = std::make_shared<LeakCheck>(*process_);
  }

  void checkpoint() override {
    if (process_ == nullptr) return;
    const Lock lock(process_->mutex);
    process_->findings.forget();
    process_->taint_sources.forget_reported();
  }

  void exiting() override {
    const Lock lock(process_->mutex);
    for (const auto& [id, launch] : process_->launches) {
      process_->findings.note_incomplete(
          text("the program exited while {} was running", name_in_message(launch->work->kernel_name)),
          "synchronise before the program ends");
    }
    process_->host_guard.look(Moment::kAtExit);
    // A process that a fault has cut short seldom frees anything.
    if (!process_->has_faulted) leaks_->report();
  }

  void allocated(const hooks::AllocationInfo& allocation) override {
    leaks_->follow_main_thread();
    const Lock lock(process_->mutex);
    process_->allocations.add(allocation);
    if (allocation.is_on_host) process_->host_guard.expect_host_memory();
  }

  void freed(u64 address, hooks::FreedBy by) override {
    const Lock lock(process_->mutex);
    const std::shared_ptr<Allocation> allocation = process_->allocations.at(address);
    if (allocation == nullptr || allocation->address != address || allocation->free_is_queued) return;
    if (allocation->is_on_host) process_->host_guard.look(Moment::kInCall);
    if (by == hooks::FreedBy::kContext) leaks_->note_reset(allocation);
    process_->remove(*allocation, by == hooks::FreedBy::kDriver ? 0 : process_->findings.capture_stack());
  }

  // What others write is not seen, so all of it counts as written.
  void exported(u64 address) override {
    const Lock lock(process_->mutex);
    if (const std::shared_ptr<Allocation> allocation = process_->allocations.at(address))
      allocation->definedness.set(0, allocation->size, {});
  }

  void pitched(u64 address, u64 width, u64 pitch) override {
    const Lock lock(process_->mutex);
    const std::shared_ptr<Allocation> allocation = process_->allocations.at(address);
    for (u64 row = 0; allocation != nullptr && width < pitch && row < allocation->size; row += pitch)
      allocation->definedness.set(row + width, pitch - width, {});
  }

  void refused(u64 address, u64 bytes, AccessKind kind) override {
    const Lock lock(process_->mutex);
    const std::shared_ptr<Allocation> allocation = process_->allocations.at(address);
    const FindingKind finding_kind = process_->allocations.kind_for(address);
    // A pointer of the wrong kind is the driver's to refuse.
    if (finding_kind != FindingKind::kUseAfterFree &&
        (bytes == 0 || (allocation == nullptr && !process_->memory.contains(address))))
      return;
    if (bytes == 0 && !process_->memory.contains(address)) return;  // To unregister twice frees nothing.
    const std::string action =
        bytes == 0 ? "frees memory" : text("would {} {} bytes", kind == AccessKind::kLoad ? "read" : "write", bytes);
    report_call(process_->allocations.finding_for(text("a call {}", action), address, bytes), action);
  }

  void overran_variable(u64 size, u64 offset, u64 bytes) override {
    const Lock lock(process_->mutex);
    const std::string action = text("would copy {} bytes", bytes);
    report_call(
        {FindingKind::kOutOfBounds, text("a call {} at byte {} of a variable of {} bytes", action, offset, size),
         "check the size and the offset"},
        action);
  }

  void saw(u64 semaphore) override {
    const Lock lock(process_->mutex);
    process_->host_guard.look(Moment::kInCall);
    process_->order.tell_host(semaphore);
    if (is_shared(*process_, semaphore)) process_->order.tell_host_of_outside();
    process_->host_guard.refresh();
  }

  void saw_staged(u64 semaphore, u32 channel) override {
    const Lock lock(process_->mutex);
    process_->host_guard.look(Moment::kInCall);
    process_->order.tell_host_of_all_but_last(semaphore, channel);
    process_->host_guard.refresh();
  }

  void captured_pageable(u64 address) override {
    const Lock lock(process_->mutex);
    process_->captured_buffers.add(address);
  }

  void closed(u32 channel) override {
    const Lock lock(process_->mutex);
    process_->host_guard.look(Moment::kInCall);
    process_->order.close(channel);
    process_->host_guard.refresh();
  }

 private:
  void report_call(records::Finding finding, const std::string& action) {
    const StackId stack = process_->findings.capture_stack();
    finding.parties = {process_->findings.host_party(text("the call {}", action), stack)};
    if (process_->findings.is_new(finding.kind, stack)) process_->findings.report(std::move(finding));
  }

  records::Sink& sink_;
  // Both are made when the process starts to use CUDA.
  std::unique_ptr<Process> process_;
  std::shared_ptr<LeakCheck> leaks_;
};

}  // namespace

std::unique_ptr<hooks::Instrument> make_checker(const records::InstrumentSettings& /*settings*/, records::Sink& sink) {
  return std::make_unique<Checker>(sink);
}

}  // namespace wg::check
