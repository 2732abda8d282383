#include "instruments/check/transfer_check.h"

#include "support/text.h"

namespace wg::check {
namespace {

using Kind = hooks::Operation::Kind;

// Padding within a structure is shorter than this.
constexpr u64 kLongerThanPadding = 16;

// Visits each line of a box, as its offsets from the starts of the two ends. Dense lines go as one.
void for_each_line(const Task& task, const std::function<void(u64, u64, u64)>& visit) {
  const auto is_dense = [&](const hooks::Operation::Box& box) { return box.address == 0 || box.pitch == task.width; };
  const u64 lines = is_dense(task.to) && is_dense(task.from) ? task.height : 1;
  for (u64 z = 0; z < task.depth; ++z) {
    for (u64 y = 0; y < task.height; y += lines)
      visit(z * task.to.slice_pitch + y * task.to.pitch, z * task.from.slice_pitch + y * task.from.pitch,
            task.width * lines);
  }
}

}  // namespace

void TransferCheck::fetched(const hooks::Entry& /*entry*/) {
  const Process::Lock lock(process_.mutex);
  task_->is_due = true;
}

// Undefined bytes keep their taint from one allocation to another, and are a result once they leave for the host.
void TransferCheck::move_taint(Allocation* to, const Allocation* from) {
  const Task& task = *task_;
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

// Leaves the footprint of its source or its destination. Returns the allocation there, if there is one.
std::shared_ptr<Allocation> TransferCheck::use_end(bool writes) {
  const u64 address = (writes ? task_->to : task_->from).address;
  std::shared_ptr<Allocation> allocation = process_.allocations.at(address);
  if (allocation == nullptr) {
    if (address != 0 && process_.findings.is_new(FindingKind::kUseAfterFree, task_->stack)) {
      records::Finding finding =
          process_.allocations.finding_for(writes ? "a stream writes" : "a stream reads", address, task_->width);
      finding.parties = {task_->party(process_.findings, writes ? "a copy or fill writes it" : "a copy reads it")};
      process_.findings.report(std::move(finding));
    }
    return nullptr;
  }

  Footprint footprint{.task = task_, .writes = writes};
  for_each_line(*task_, [&](u64 to, u64 from, u64 bytes) {
    const u64 start = address + (writes ? to : from);
    footprint.runs.append({start, start + bytes});
  });
  process_.order.add(*allocation, std::move(footprint));
  return allocation;
}

void TransferCheck::ended() {
  const Process::Lock lock(process_.mutex);
  Task& task = *task_;
  process_.host_guard.look(HostGuard::Moment::kOnDevice);
  process_.order.begin(task);
  // A host function may tell the program's threads that the work before it is done.
  if (task.kind == Kind::kHostCall) process_.tell_host(task.clock);

  const std::shared_ptr<Allocation> from = use_end(false), to = use_end(true);
  if (from != nullptr) process_.guard(from, task);
  if (to != nullptr) process_.guard(to, task);
  if (task.kind == Kind::kCopy || task.kind == Kind::kFill) move_taint(to.get(), from.get());
  if (task.kind == Kind::kFree && to != nullptr) process_.remove(*to, task.stack);
  process_.order.end(task);
}

}  // namespace wg::check
