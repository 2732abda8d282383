#include "instruments/check/stand_in_check.h"

#include "support/text.h"

namespace wg::check {
namespace {

std::string action_of(const hooks::Lines& lines) {
  return text("{} {}", lines.written ? "writes" : "reads", lines.operand);
}

}  // namespace

void StandInCheck::fetched(const hooks::Entry& /*entry*/) {
  const Process::Lock lock(process_.mutex);
  process_.order.begin(*work_);
  if (work_->is_exchange) process_.order.begin_exchange(*work_);
  ++process_.running_stand_ins;
}

void StandInCheck::stand_in_booked(bool is_complete, const hooks::Booking& /*booking*/) {
  const Process::Lock lock(process_.mutex);
  process_.host_guard.look(HostGuard::Moment::kOnDevice);
  if (!is_complete) {
    process_.tell_host(work_->clock);
    process_.note_cut_short(work_->stand_in);
  }
  std::set<std::shared_ptr<Allocation>> used;
  for (auto& [allocation, footprint] : footprints()) {
    process_.order.add(*allocation, std::move(footprint));
    used.insert(allocation);
  }
  for (const std::shared_ptr<Allocation>& allocation : used) process_.guard(allocation, *work_);
  if (work_->is_exchange) process_.order.end_exchange(*work_);
  process_.order.end(*work_);
  --process_.running_stand_ins;
  touched_.clear();
}

void StandInCheck::stand_in_reached(const hooks::Lines& lines) {
  const Process::Lock lock(process_.mutex);
  if (lines.address % lines.alignment != 0) {
    return report({FindingKind::kMisaligned,
                   text("{} {} at {:#x}, which is not a multiple of {}", work_->stand_in, action_of(lines),
                        lines.address, lines.alignment),
                   "align the pointer to the size of its elements"},
                  lines);
  }
  // All of an operand belongs in the allocation that it starts in.
  const std::shared_ptr<Allocation> allocation = process_.allocations.at(lines.address);
  for (u64 line = 0; line < (lines.pitch == 0 ? 1 : lines.count); ++line) {
    const u64 address = lines.address + line * lines.pitch;
    // Memory that the program has mapped itself may run on into the next mapping.
    for (u64 from = address, end = address + lines.bytes; from != end;) {
      const bool may_run_on = allocation != nullptr && allocation->kind == Allocation::Kind::kOther;
      const std::shared_ptr<Allocation> holder = may_run_on ? process_.allocations.at(from) : allocation;
      if (holder == nullptr || !holder->holds(from, 1)) {
        records::Finding finding =
            process_.allocations.finding_for(text("{} {}", work_->stand_in, action_of(lines)), from, end - from);
        if (finding.kind == FindingKind::kOutOfBounds && !finding.memory.empty())
          finding.remedy = "check the sizes, the leading dimension or increment, and the size that was allocated";
        return report(std::move(finding), lines);
      }
      const u64 bytes = std::min(end - from, holder->address + holder->size - from);
      if (lines.written) {
        holder->definedness.set(from - holder->address, bytes, {});
      } else if (!lines.is_only_moved && !holder->definedness.is_defined(from - holder->address, bytes)) {
        see_host_writes(*holder);
        insist_on_defined(*holder, lines, {from, from + bytes});
      }
      note(holder, lines.written, {from, from + bytes});
      from += bytes;
    }
  }
}

// Tiles read the same bytes again and again, so the list is tidied whenever it has doubled.
void StandInCheck::note(const std::shared_ptr<Allocation>& allocation, bool written, Run run) {
  constexpr size_t kSlack = 1024;
  auto& [holder, both] = touched_[allocation->address];
  holder = allocation;
  Touched& touched = both[written];
  touched.runs.push_back(run);
  if (touched.runs.size() < 2 * touched.tidy_runs + kSlack) return;
  touched.runs = tidied(touched.runs).all();
  touched.tidy_runs = touched.runs.size();
}

Runs StandInCheck::tidied(std::vector<Run>& runs) {
  std::ranges::sort(runs, {}, &Run::start);
  Runs tidy;
  for (const Run& run : runs) tidy.append(run);
  return tidy;
}

// Nearly every element of an input has a part in many results, so an undefined one is reported as it is read.
void StandInCheck::insist_on_defined(const Allocation& allocation, const hooks::Lines& lines, Run run) {
  const auto report_stretch = [&](u64 offset, u64 /*bytes*/, Mark mark) {
    const Taint taint = mark.taint;
    if (taint == kNeverWritten) {
      report({FindingKind::kUninitialized,
              text("{} {} at {}, which nothing has written", work_->stand_in, action_of(lines),
                   Allocations::describe(allocation, allocation.address + offset)),
              work_->is_exchange ? "fill the memory first"
                                 : "fill the memory first, or pass a factor of 0 for an operand that is not to be read",
              {},
              process_.allocations.history_of(allocation)},
             lines);
    } else if (!process_.taint_sources.is_reported(taint)) {
      process_.taint_sources.report(taint, text("an input of {}", work_->stand_in), party_of(lines));
    }
  };
  allocation.definedness.for_each_tainted(run.start - allocation.address, run.end - run.start, report_stretch);
}

Party StandInCheck::party_of(const hooks::Lines& lines) const {
  return work_->party(process_.findings, text("{} {}", work_->stand_in, action_of(lines)));
}

// One finding of a kind for each place that makes the call.
void StandInCheck::report(records::Finding finding, const hooks::Lines& lines) {
  if (!process_.findings.is_new(finding.kind, work_->stack)) return;
  finding.parties = {party_of(lines)};
  process_.findings.report(std::move(finding));
}

std::vector<std::pair<std::shared_ptr<Allocation>, Footprint>> StandInCheck::footprints() {
  std::vector<std::pair<std::shared_ptr<Allocation>, Footprint>> all;
  for (auto& [address, entry] : touched_) {
    auto& [allocation, both] = entry;
    for (const bool writes : {false, true}) {
      if (allocation->freed || both[writes].runs.empty()) continue;
      all.emplace_back(allocation, Footprint{.work = work_, .writes = writes, .runs = tidied(both[writes].runs)});
    }
  }
  return all;
}

}  // namespace wg::check
