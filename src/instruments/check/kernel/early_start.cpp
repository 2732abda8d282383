#include "instruments/check/kernel/early_start.h"

namespace wg::check {

// A dependent starts once every block has triggered, so one block that waits first holds it back.
void EarlyStart::wait(const Step& step) {
  if (!step.block.has_triggered) launch_.work->waits_before_trigger = true;
  if (launch_.work->overlaps_from == 0) return;
  if (primary_ended_ == 0) primary_ended_ = launch_.causality.add({.agent = primary_, .tick = 1});
  step.block.order.acquire(step.warp, primary_ended_);
}

void EarlyStart::trigger(const Step& step) {
  if (!step.block.has_triggered && step.block.order.has_fenced(step.warp, true))
    launch_.work->fences_before_trigger = true;
  step.block.has_triggered = true;
}

bool EarlyStart::is_early(const Access& access) const {
  bool& follows_primary = access.state().follows_primary;
  if (launch_.work->overlaps_from == 0 || follows_primary) return false;
  follows_primary = primary_ended_ != 0 && access.block.order.has_learnt(access.warp, {primary_, 0, 0, primary_ended_});
  return !follows_primary;
}

// What was loaded before the trigger has arrived. What was stored shows only if it was fenced too.
bool EarlyStart::may_overlap(const Footprint& footprint) const {
  if (footprint.site == nullptr || !launch_.process().order.may_still_run(*footprint.work, *launch_.work)) return false;
  return footprint.site->follows_trigger || (footprint.writes && !footprint.work->fences_before_trigger);
}

void EarlyStart::add(const Access& access) {
  if (access.block.has_triggered) access.site.follows_trigger = true;
  if (!is_early(access)) return;
  for (const Footprint& footprint : access.used->allocation->footprints) {
    if (!(footprint.writes || access.writes) || !may_overlap(footprint)) continue;
    for (const unsigned lane : SetBits(access.lanes)) {
      const std::optional<u64> address =
          footprint.runs.first_within({access.addresses[lane], access.addresses[lane] + access.bytes});
      if (!address) continue;
      if (footprint.is_strong && access.site.scope != Scope::kNone) {
        if (!access.writes || access.site.gives_old_value) polled_.insert(footprint.work.get());
      } else if (footprint.site->precedes_flag && polled_.contains(footprint.work.get())) {
        launch_.forgive(Exemption::kKernelFlags, footprint.site, &access.site);
      } else {
        report(access, lane, footprint, *address);
      }
      break;
    }
  }
}

void EarlyStart::report(const Access& access, unsigned lane, const Footprint& footprint, u64 address) {
  Process& process = launch_.process();
  if (!process.findings.is_new(FindingKind::kStreamRace, address_of(footprint.site), address_of(&access.site))) return;
  const Allocation& allocation = *access.used->allocation;
  const std::string_view verb = access.site.verb(access.writes);
  std::string remedy =
      "call cudaGridDependencySynchronize() before this access, or launch with no programmatic attribute";
  if (access.site.is_non_coherent)
    remedy += "; if the source does, the compiler has moved the load, so take __restrict__ or __ldg off it";
  process.findings.report(
      {FindingKind::kStreamRace,
       text("a dependent launch {} {} before its wait, while the kernel before it may still be {} it", verb,
            Allocations::describe(allocation, address), footprint.writes ? "writing" : "reading"),
       std::move(remedy),
       {process.order.party_of(footprint, address),
        launch_.party(text("{} it", verb), access.site, access.block, access.thread(lane))},
       process.allocations.history_of(allocation)});
}

}  // namespace wg::check
