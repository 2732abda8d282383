#include "instruments/check/checker.h"

#include <unistd.h>

#include <atomic>

#include "instruments/check/host_guard.h"
#include "instruments/check/kernel_check.h"
#include "instruments/check/leaks.h"
#include "instruments/check/stand_in_check.h"
#include "records/packing.h"
#include "support/names.h"
#include "support/text.h"

namespace wg::check {
namespace {

using hooks::AccessKind;
using hooks::LaunchInfo;
using Kind = hooks::Operation::Kind;
using Moment = HostGuard::Moment;
using Lock = std::scoped_lock<std::mutex>;

// Padding within a structure is shorter than this.
constexpr u64 kLongerThanPadding = 16;

// Whether the instruction looks at something that another may change. After a fence, even a plain load does.
bool may_poll(const Site& site, const hooks::Dispatch& dispatch) {
  if (site.role == Site::Role::kClock) return true;
  if (site.role == Site::Role::kFence) return site.scope > Scope::kBlock;
  return site.scope != Scope::kNone && (site.gives_old_value || !dispatch.effects().writes.empty());
}

class Checker final : public hooks::Observer, public hooks::OrderObserver {
 public:
  explicit Checker(const memory::AddressSpace& memory) : process_{memory} {}

  void allocated(const hooks::AllocationInfo& allocation) override {
    if (gettid() == process_id_) thread_local const ExitWatch watch{*this};
    const Lock lock(mutex_);
    process_.allocations.add(allocation);
    if (allocation.is_on_host) guard_.expect_host_memory();
  }

  void freed(u64 address, bool with_its_context) override {
    const Lock lock(mutex_);
    const std::shared_ptr<Allocation> allocation = process_.allocations.at(address);
    if (allocation == nullptr || allocation->address != address || allocation->free_is_queued) return;
    if (allocation->is_on_host) guard_.look(Moment::kInCall);
    if (with_its_context && can_leak(*allocation)) reset_away_.push_back(allocation);
    remove(*allocation, allocation->kind == Allocation::Kind::kDriver ? 0 : process_.findings.capture_stack());
  }

  void recycled(u64 address, u64 bytes) override {
    const Lock lock(mutex_);
    const std::shared_ptr<Allocation> heap = process_.allocations.at(address);
    for (auto& [id, kernel] : kernels_) kernel.forget(heap.get(), address, bytes);
  }

  void is_pitched(u64 address, u64 width, u64 pitch) override {
    const Lock lock(mutex_);
    const std::shared_ptr<Allocation> allocation = process_.allocations.at(address);
    for (u64 row = 0; allocation != nullptr && width < pitch && row < allocation->size; row += pitch)
      allocation->definedness.set(row + width, pitch - width, kDefined);
  }

  void refused(u64 address, u64 bytes, AccessKind kind) override {
    const Lock lock(mutex_);
    const std::shared_ptr<Allocation> allocation = process_.allocations.at(address);
    const FindingKind finding_kind = process_.allocations.kind_for(address);
    // A pointer of the wrong kind is the driver's to refuse.
    if (finding_kind != FindingKind::kUseAfterFree &&
        (bytes == 0 || (allocation == nullptr && !process_.memory.contains(address))))
      return;
    if (bytes == 0 && !process_.memory.contains(address)) return;  // To unregister twice frees nothing.
    const std::string action =
        bytes == 0 ? "frees memory" : text("would {} {} bytes", kind == AccessKind::kLoad ? "read" : "write", bytes);
    report_call(process_.allocations.finding_for(text("a call {}", action), address, bytes), action);
  }

  void overran_variable(u64 size, u64 offset, u64 bytes) override {
    const Lock lock(mutex_);
    const std::string action = text("would copy {} bytes", bytes);
    report_call(
        {FindingKind::kOutOfBounds, text("a call {} at byte {} of a variable of {} bytes", action, offset, size),
         "check the size and the offset"},
        action);
  }

  void queued(const hooks::Operation& operation) override {
    const Lock lock(mutex_);
    guard_.look(Moment::kInCall);
    if (const auto doomed = operation.kind == Kind::kFree ? process_.allocations.at(operation.to.address) : nullptr)
      doomed->free_is_queued = true;
    order_.queue(operation);
  }

  void saw(u64 semaphore) override {
    const Lock lock(mutex_);
    guard_.look(Moment::kInCall);
    order_.tell_host(semaphore);
    guard_.refresh();
  }

  void closed(u32 channel) override {
    const Lock lock(mutex_);
    guard_.look(Moment::kInCall);
    order_.close(channel);
    guard_.refresh();
  }

  u64 polls() const override { return polls_.load(std::memory_order_relaxed); }

  void launch_started(const LaunchInfo& launch) override {
    const Lock lock(mutex_);
    const std::shared_ptr<Task> task = order_.begin_next(launch.channel);
    task->kernel_name = launch.kernel;
    kernels_.try_emplace(launch.id, process_, modules_[task->kernel.module], launch, task);
  }

  void before(const hooks::Dispatch& dispatch) override {
    KernelCheck& kernel = kernel_of(dispatch.launch());
    Site* site = kernel.site_to_check(dispatch);
    if (site == nullptr) return;
    if (may_poll(*site, dispatch)) polls_.store(polls() + 1, std::memory_order_relaxed);
    const Lock lock(mutex_);
    Task& task = *kernel.state().task;
    const bool had_talked = task.talks_to_host;
    kernel.before(dispatch, *site);
    if (site->role == Site::Role::kFence && site->scope == Scope::kSystem) task.has_fenced_for_host = true;
    // The host may see the flag long before the kernel ends.
    if (task.talks_to_host && !had_talked) {
      guard_.look(Moment::kOnDevice);
      tell_host(task.clock);
    }
  }

  void reached(const LaunchInfo& launch, Dim3 /*block*/, unsigned thread, AccessKind kind, u64 address,
               u32 bytes) override {
    with_kernel(launch, &KernelCheck::reached, thread, hooks::Space::kGlobal, kind, address, bytes);
  }
  void reached_shared(const LaunchInfo& launch, unsigned thread, AccessKind kind, u32 address, u32 bytes) override {
    with_kernel(launch, &KernelCheck::reached, thread, hooks::Space::kShared, kind, address, bytes);
  }
  void mbarrier_used(const LaunchInfo& launch, Dim3 /*block*/, unsigned warp, u32 address,
                     hooks::MbarrierEvent event) override {
    with_kernel(launch, &KernelCheck::mbarrier_used, warp, address, event);
  }
  void barrier_released(const LaunchInfo& launch, Dim3 block, u32 barrier, u32 warps) override {
    with_kernel(launch, &KernelCheck::barrier_released, block, barrier, warps);
  }
  void cluster_barrier_released(const LaunchInfo& launch, Dim3 first_block) override {
    with_kernel(launch, &KernelCheck::cluster_barrier_released, first_block);
  }
  void stuck(const LaunchInfo& launch, Dim3 block, unsigned thread, u32 pc, std::string_view wait) override {
    with_kernel(launch, &KernelCheck::stuck, block, thread, pc, wait);
  }
  void cluster_finished(const LaunchInfo& launch, Dim3 first_block) override {
    with_kernel(launch, &KernelCheck::cluster_finished, first_block);
  }

  void launch_finished(const LaunchInfo& launch) override {
    const Lock lock(mutex_);
    guard_.look(Moment::kOnDevice);
    KernelCheck& kernel = kernels_.at(launch.id);
    Task& task = *kernel.state().task;
    if (!kernel.is_complete()) {
      kernel.end_early();
      has_faulted_ = task.talks_to_host = true;
      process_.findings.note_incomplete(
          text("{} did not run to its end, so what follows it was not checked", name_in_message(task.kernel_name)),
          "correct the fault, and check again");
    }
    // Flags go first, as they may order the rest.
    for (const bool strong : {true, false}) {
      for (const auto& [key, watched] : kernel.state().watched) {
        if (watched.allocation->kind == Allocation::Kind::kDriver || watched.allocation->freed ||
            (strong && !kernel.has_strong_accesses()))
          continue;
        for (Footprint& footprint : kernel.footprints(watched)) {
          if (footprint.is_strong == strong) order_.add(*watched.allocation, std::move(footprint));
        }
      }
    }
    if (task.talks_to_host) tell_host(task.clock);
    for (const auto& [key, watched] : kernel.state().watched) guard(watched.allocation, task);
    order_.end(task);
    kernels_.erase(launch.id);
  }

  void stand_in_reached(u32 channel, const hooks::Lines& lines) override {
    const Lock lock(mutex_);
    stand_in_on(channel).reached(lines);
  }

  void stand_in_finished(u32 channel, bool is_complete) override {
    const Lock lock(mutex_);
    StandInCheck& stand_in = stand_in_on(channel);
    guard_.look(Moment::kOnDevice);
    if (!is_complete) {
      has_faulted_ = true;
      tell_host(stand_in.task().clock);
      process_.findings.note_incomplete(
          text("{} did not run to its end, so what follows it was not checked", stand_in.task().stand_in),
          "correct the fault, and check again");
    }
    std::set<std::shared_ptr<Allocation>> used;
    for (auto& [allocation, footprint] : stand_in.footprints()) {
      order_.add(*allocation, std::move(footprint));
      used.insert(allocation);
    }
    for (const std::shared_ptr<Allocation>& allocation : used) guard(allocation, stand_in.task());
    order_.end(stand_in.task());
    stand_ins_.erase(channel);
  }

  void released(u32 channel, u64 semaphore, u64 value, hooks::Nanoseconds /*time*/) override {
    const Lock lock(mutex_);
    guard_.look(Moment::kOnDevice);
    if (const std::shared_ptr<Task> task = order_.begin_next(channel)) perform(task);
    order_.release(channel, semaphore);
    const std::shared_ptr<Allocation> allocation = process_.allocations.at(semaphore);
    if (allocation == nullptr) return;
    if (allocation->kind == Allocation::Kind::kDriver) return order_.note_release(channel, semaphore, value);
    // The program's own semaphore, which its host may be polling.
    allocation->definedness.set(semaphore - allocation->address, sizeof(u64), kDefined);
    if (!allocation->is_on_host) return;
    order_.tell_host(semaphore);
    guard_.refresh();
  }

  void acquired(u32 channel, u64 semaphore, u64 /*value*/, hooks::Nanoseconds /*time*/) override {
    const Lock lock(mutex_);
    order_.acquire(channel, semaphore);
  }

  void forget_findings() {
    const Lock lock(mutex_);
    process_.findings.forget();
    process_.origins.forget_reported();
  }

  // A process that a fault has cut short seldom frees anything, and a forked child owns nothing.
  void at_exit() {
    if (getpid() != process_id_) return;
    const Lock lock(mutex_);
    for (const auto& [id, kernel] : kernels_) {
      process_.findings.note_incomplete(
          text("the program exited while {} was running", name_in_message(kernel.state().task->kernel_name)),
          "synchronise before the program ends");
    }
    guard_.look(Moment::kAtExit);
    if (has_faulted_) return;
    AllocationList lost = unreachable(never_freed(), process_.memory, process_.allocations);
    std::erase_if(lost, [&](const auto& allocation) { return held_as_exit_began_.contains(allocation); });
    report_leaks(lost, process_.findings);
  }

 private:
  // A pool's destructor may drop its lists and leave the memory to the driver. The main thread's thread-local objects
  // are destroyed before any static one.
  struct ExitWatch {
    Checker& checker;

    ~ExitWatch() {
      if (getpid() != checker.process_id_) return;
      const Lock lock(checker.mutex_);
      const AllocationList all = checker.never_freed();
      checker.held_as_exit_began_ = {all.begin(), all.end()};
      for (const auto& lost : unreachable(all, checker.process_.memory, checker.process_.allocations))
        checker.held_as_exit_began_.erase(lost);
    }
  };

  AllocationList never_freed() const {
    AllocationList all = reset_away_;
    for (const auto& [address, allocation] : process_.allocations.live()) {
      if (can_leak(*allocation) && !allocation->free_is_queued) all.push_back(allocation);
    }
    return all;
  }

  static bool can_leak(const Allocation& allocation) { return allocation.kind <= Allocation::Kind::kPinned; }

  // Numbers of launches are never reused, so a thread's latest needs no lock.
  KernelCheck& kernel_of(const LaunchInfo& launch) {
    thread_local std::pair<u64, KernelCheck*> latest{0, nullptr};
    auto& [id, kernel] = latest;
    if (id != launch.id) {
      const Lock lock(mutex_);
      latest = {launch.id, &kernels_.at(launch.id)};
    }
    return *kernel;
  }

  StandInCheck& stand_in_on(u32 channel) {
    if (!stand_ins_.contains(channel)) stand_ins_.try_emplace(channel, process_, order_.begin_next(channel));
    return stand_ins_.at(channel);
  }

  template <class Method, class... Arguments>
  void with_kernel(const LaunchInfo& launch, Method method, Arguments... arguments) {
    KernelCheck& kernel = kernel_of(launch);
    const Lock lock(mutex_);
    (kernel.*method)(arguments...);
  }

  void report_call(records::Finding finding, const std::string& action) {
    const StackId stack = process_.findings.capture_stack();
    finding.parties = {process_.findings.host_party(text("the call {}", action), stack)};
    if (process_.findings.is_new(finding.kind, stack)) process_.findings.report(std::move(finding));
  }

  bool is_being_written(const Allocation& allocation, Run bytes) const {
    const auto uses_it = [&](const auto& entry) { return entry.second.state().watched.contains(&allocation); };
    return !stand_ins_.empty() || std::ranges::any_of(kernels_, uses_it) || order_.may_write(bytes);
  }

  // Registered memory has one view, for the host and the device alike, so it cannot be guarded.
  void guard(const std::shared_ptr<Allocation>& allocation, const Task& task) {
    if (allocation->is_on_host && !allocation->freed && process_.memory.contains(allocation->address))
      guard_.guard(allocation, task);
  }

  void tell_host(const Clock& clock) {
    order_.tell_host(clock);
    guard_.refresh();
  }

  void remove(Allocation& allocation, StackId where) {
    guard_.release(allocation);
    process_.allocations.remove(allocation, where);
  }

  // Visits each line of a box, as its offsets from the starts of the two ends. Dense lines go as one.
  static void for_each_line(const Task& task, const std::function<void(u64, u64, u64)>& visit) {
    const auto is_dense = [&](const hooks::Operation::Box& box) { return box.address == 0 || box.pitch == task.width; };
    const u64 lines = is_dense(task.to) && is_dense(task.from) ? task.height : 1;
    for (u64 z = 0; z < task.depth; ++z) {
      for (u64 y = 0; y < task.height; y += lines)
        visit(z * task.to.slice_pitch + y * task.to.pitch, z * task.from.slice_pitch + y * task.from.pitch,
              task.width * lines);
    }
  }

  // Undefined bytes keep their taint from one allocation to another, and are a result once they leave for the host.
  void move_taint(const Task& task, Allocation* to, const Allocation* from) {
    for_each_line(task, [&](u64 to_offset, u64 from_offset, u64 bytes) {
      std::vector<std::tuple<u64, u64, Taint>> stretches;
      const u64 start = from != nullptr ? task.from.address - from->address + from_offset : 0;
      if (from != nullptr)
        from->definedness.for_each_tainted(
            start, bytes, [&](u64 at, u64 length, Taint taint) { stretches.emplace_back(at - start, length, taint); });
      const bool stays = to != nullptr && !to->is_on_host;
      if (stays) to->definedness.set(task.to.address - to->address + to_offset, bytes, kDefined);
      for (const auto& [at, length, taint] : stretches) {
        if (stays) {
          to->definedness.set(task.to.address - to->address + to_offset + at, length, taint);
        } else if (!process_.origins.is_reported(taint) && (is_computed(taint) || length >= kLongerThanPadding)) {
          process_.origins.report(
              taint, "the host",
              task.party(process_.findings, text("a copy takes it to the host, from {}",
                                                 Allocations::describe(*from, from->address + start + at))));
        }
      }
    });
  }

  // For all but kernels, which are followed as they run.
  void perform(const std::shared_ptr<Task>& task) {
    // A host function may tell the program's threads that the work before it is done.
    if (task->kind == Kind::kHostCall) tell_host(task->clock);
    std::array<std::shared_ptr<Allocation>, 2> ends;
    for (const bool writes : {false, true}) {
      const u64 address = (writes ? task->to : task->from).address;
      const std::shared_ptr<Allocation>& allocation = ends[writes] = process_.allocations.at(address);
      if (allocation == nullptr) {
        if (address != 0 && process_.findings.is_new(FindingKind::kUseAfterFree, task->stack)) {
          records::Finding finding =
              process_.allocations.finding_for(writes ? "a stream writes" : "a stream reads", address, task->width);
          finding.parties = {task->party(process_.findings, writes ? "a copy or fill writes it" : "a copy reads it")};
          process_.findings.report(std::move(finding));
        }
        continue;
      }
      Footprint footprint{.task = task, .writes = writes};
      for_each_line(*task, [&](u64 to, u64 from, u64 bytes) {
        footprint.runs.append({address + (writes ? to : from), address + (writes ? to : from) + bytes});
      });
      order_.add(*allocation, std::move(footprint));
    }
    for (const std::shared_ptr<Allocation>& allocation : ends) {
      if (allocation != nullptr) guard(allocation, *task);
    }
    if (task->kind == Kind::kCopy || task->kind == Kind::kFill) move_taint(*task, ends[1].get(), ends[0].get());
    if (task->kind == Kind::kFree && ends[1] != nullptr) remove(*ends[1], task->stack);
    order_.end(*task);
  }

  std::mutex mutex_;
  Process process_;
  StreamOrder order_{process_.findings, process_.allocations};
  HostGuard guard_{process_.memory, process_.findings, process_.allocations, order_,
                   std::bind_front(&Checker::is_being_written, this)};
  std::map<u64, Sites> modules_;
  std::map<u64, KernelCheck> kernels_;
  std::map<u32, StandInCheck> stand_ins_;  // By channel.
  std::set<std::shared_ptr<Allocation>> held_as_exit_began_;
  AllocationList reset_away_;  // A reset freed them, and the program never did.
  std::atomic<u64> polls_ = 0;
  bool has_faulted_ = false;
  pid_t process_id_ = getpid();
};

Checker* the_checker = nullptr;

// A library's destructor runs after the program's own static destructors, which may still free memory.
[[gnu::destructor]] void seek_leaks() {
  if (the_checker != nullptr) the_checker->at_exit();
}

}  // namespace

Observers start(const memory::AddressSpace& memory) {
  records::append_frame(records::Topic::kCheckStarted, {});
  the_checker = new Checker(memory);
  return {*the_checker, *the_checker};
}

void forget_findings() {
  if (the_checker != nullptr) the_checker->forget_findings();
}

}  // namespace wg::check
