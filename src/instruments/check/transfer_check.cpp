#include "instruments/check/transfer_check.h"

#include "support/quantities.h"
#include "support/text.h"

namespace wg::check {
namespace {

using Kind = hooks::Operation::Kind;

// Padding within a structure is shorter than this.
constexpr u64 kLongerThanPadding = 16;
// A copy of this much is of an array, so any padding in it would recur.
constexpr u64 kLongerThanStructure = 256;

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
  // Like a stand-in, a kernel's copy writes where no stream's queue says.
  if (kin_.family != nullptr) ++process_.running_stand_ins;
}

void TransferCheck::report_unwritten(const Allocation& from, const Definedness::Stretch& gap) {
  Findings& findings = process_.findings;
  if (!findings.is_new(FindingKind::kUninitialized, work_->stack)) return;
  findings.report(
      {FindingKind::kUninitialized,
       text("a copy takes {} that nothing has written to the host, from {}, among a kernel's results",
            counted(gap.bytes, "byte"), Allocations::describe(from, from.address + gap.offset)),
       "check the grid's size and the kernel's guard; if the bytes are not needed, fill them or leave them out",
       {work_->party(findings, "a copy takes them to the host"),
        from.writer->party(findings, "writes others", from.writer_site)},
       process_.allocations.history_of(from)});
}

// Bytes that nothing wrote are missing results only if they are the one gap in what a kernel wrote. Several gaps are
// padding or borders, and a kernel that counts its results leaves the rest of their buffer alone.
void TransferCheck::judge_results(const Allocation& from, const std::vector<Definedness::Stretch>& stretches) {
  TaintSources& sources = process_.taint_sources;
  for (const auto& [offset, bytes, mark] : stretches) {
    const bool is_padding = !is_computed(mark.taint) && (bytes < kLongerThanPadding || mark.bits != 0xff);
    if (is_padding || sources.is_reported(mark.taint)) continue;
    sources.report(mark.taint, "the host",
                   work_->party(process_.findings, text("a copy takes it to the host, from {}",
                                                        Allocations::describe(from, from.address + offset))));
  }

  const auto is_unwritten = [](const Definedness::Stretch& stretch) { return stretch.mark.taint == kNeverWritten; };
  const auto gap = std::ranges::find_if(stretches, is_unwritten);
  if (gap == stretches.end()) return;
  const u64 copied = work_->width * work_->height * work_->depth;
  const bool is_only_gap = std::ranges::count_if(stretches, is_unwritten) == 1 && gap->bytes < copied;
  const bool may_be_padding = gap->bytes < kLongerThanPadding && copied < kLongerThanStructure;
  if (is_only_gap && !may_be_padding && from.writer != nullptr && !from.may_hold_count)
    return report_unwritten(from, *gap);
  process_.findings.forgive(Exemption::kUnwrittenBytes, pointer_to(u64{work_->stack}));
}

// Undefined bytes keep their taint from one allocation to another, and are a result once they leave for the host.
void TransferCheck::move_taint(Allocation* to, Allocation* from) {
  const QueuedWork& work = *work_;
  if (from != nullptr) see_host_writes(*from);
  std::vector<Definedness::Stretch> results;
  for_each_line(work, [&](u64 to_offset, u64 from_offset, u64 bytes) {
    const u64 source = from != nullptr ? work.from.address - from->address + from_offset : 0;
    const u64 target = to != nullptr ? work.to.address - to->address + to_offset : 0;
    const auto stretches = from != nullptr ? from->definedness.stretches(source, bytes) : decltype(results)();
    if (to != nullptr) to->definedness.set(target, bytes, {});
    if (to == nullptr || to->is_on_host) {
      results.insert(results.end(), stretches.begin(), stretches.end());
      return;
    }
    for (const auto& [offset, length, mark] : stretches) to->definedness.set(target + offset - source, length, mark);
  });
  if (from != nullptr) judge_results(*from, results);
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
  if (kin_.family != nullptr) kin_.family->add(*kin_.member, allocation, footprint);
  process_.order.add(*allocation, std::move(footprint));
  return allocation;
}

void TransferCheck::ended() {
  const Process::Lock lock(process_.mutex);
  QueuedWork& work = *work_;
  process_.host_guard.look(HostGuard::Moment::kOnDevice);
  if (kin_.family != nullptr) {
    --process_.running_stand_ins;
  } else {
    process_.order.begin(work);
  }
  // A host function may tell the program's threads that the work before it is done.
  if (work.kind == Kind::kHostCall) process_.tell_host(work.clock);

  const std::shared_ptr<Allocation> from = use_end(false), to = use_end(true);
  if (from != nullptr) process_.guard(from, work);
  if (to != nullptr) process_.guard(to, work);
  if (work.kind == Kind::kCopy || work.kind == Kind::kFill) move_taint(to.get(), from.get());
  if (work.kind == Kind::kFree && to != nullptr) process_.remove(*to, work.stack);
  if (kin_.family == nullptr) process_.order.end(work);
}

}  // namespace wg::check
