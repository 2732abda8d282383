#include "instruments/check/transfer_check.h"

#include "support/text.h"

namespace wg::check {
namespace {

using Kind = hooks::Operation::Kind;

// Padding within a structure is shorter than this.
constexpr u64 kLongerThanPadding = 16;

// Visits each line of a box, as its offsets from the starts of the two ends. Dense lines go as one.
void for_each_line(const QueuedWork& work, const std::function<void(u64, u64, u64)>& visit) {
  const auto is_dense = [&](const hooks::Operation::Box& box) { return box.address == 0 || box.pitch == work.width; };
  const u64 lines = is_dense(work.to) && is_dense(work.from) ? work.height : 1;
  for (u64 z = 0; z < work.depth; ++z) {
    for (u64 y = 0; y < work.height; y += lines)
      visit(z * work.to.slice_pitch + y * work.to.pitch, z * work.from.slice_pitch + y * work.from.pitch,
            work.width * lines);
  }
}

}  // namespace

void TransferCheck::fetched(const hooks::Entry& /*entry*/) {
  const Process::Lock lock(process_.mutex);
  work_->is_due = true;
}

// Undefined bytes keep their taint from one allocation to another, and are a result once they leave for the host.
void TransferCheck::move_taint(Allocation* to, const Allocation* from) {
  const QueuedWork& work = *work_;
  for_each_line(work, [&](u64 to_offset, u64 from_offset, u64 bytes) {
    std::vector<std::tuple<u64, u64, Taint>> stretches;
    const u64 start = from != nullptr ? work.from.address - from->address + from_offset : 0;
    if (from != nullptr)
      from->definedness.for_each_tainted(
          start, bytes, [&](u64 at, u64 length, Taint taint) { stretches.emplace_back(at - start, length, taint); });
    const bool stays = to != nullptr && !to->is_on_host;
    if (stays) to->definedness.set(work.to.address - to->address + to_offset, bytes, kDefined);
    for (const auto& [at, length, taint] : stretches) {
      if (stays) {
        to->definedness.set(work.to.address - to->address + to_offset + at, length, taint);
      } else if (!process_.taint_sources.is_reported(taint) && (is_computed(taint) || length >= kLongerThanPadding)) {
        process_.taint_sources.report(
            taint, "the host",
            work.party(process_.findings, text("a copy takes it to the host, from {}",
                                               Allocations::describe(*from, from->address + start + at))));
      }
    }
  });
}

// Leaves the footprint of its source or its destination. Returns the allocation there, if there is one.
std::shared_ptr<Allocation> TransferCheck::use_end(bool writes) {
  const u64 address = (writes ? work_->to : work_->from).address;
  std::shared_ptr<Allocation> allocation = process_.allocations.at(address);
  if (allocation == nullptr) {
    if (address != 0 && process_.findings.is_new(FindingKind::kUseAfterFree, work_->stack)) {
      records::Finding finding =
          process_.allocations.finding_for(writes ? "a stream writes" : "a stream reads", address, work_->width);
      finding.parties = {work_->party(process_.findings, writes ? "a copy or fill writes it" : "a copy reads it")};
      process_.findings.report(std::move(finding));
    }
    return nullptr;
  }

  Footprint footprint{.work = work_, .writes = writes};
  for_each_line(*work_, [&](u64 to, u64 from, u64 bytes) {
    const u64 start = address + (writes ? to : from);
    footprint.runs.append({start, start + bytes});
  });
  process_.order.add(*allocation, std::move(footprint));
  return allocation;
}

void TransferCheck::ended() {
  const Process::Lock lock(process_.mutex);
  QueuedWork& work = *work_;
  process_.host_guard.look(HostGuard::Moment::kOnDevice);
  process_.order.begin(work);
  // A host function may tell the program's threads that the work before it is done.
  if (work.kind == Kind::kHostCall) process_.tell_host(work.clock);

  const std::shared_ptr<Allocation> from = use_end(false), to = use_end(true);
  if (from != nullptr) process_.guard(from, work);
  if (to != nullptr) process_.guard(to, work);
  if (work.kind == Kind::kCopy || work.kind == Kind::kFill) move_taint(to.get(), from.get());
  if (work.kind == Kind::kFree && to != nullptr) process_.remove(*to, work.stack);
  process_.order.end(work);
}

}  // namespace wg::check
