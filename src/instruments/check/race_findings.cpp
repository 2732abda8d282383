// Puts a race into words.
#include "instruments/check/races.h"
#include "support/text.h"

namespace wg::check {
namespace {

using Layout = StampLayout;

std::string_view verb_for(const Site& site, bool writes) {
  return site.is_atomic ? "updates" : writes ? "writes" : "reads";
}

}  // namespace

std::string Races::remedy_for(const Access& access, Stamp earlier) const {
  const Site& other = *sites_[Layout::site(earlier)];
  if ((earlier & Layout::kAsynchronous) != 0)
    return other.is_asynchronous()
               ? "wait on the copy's mbarrier first"
               : "wait for the copy first, with cp.async.wait_group or the pipeline, and then synchronise";
  if (layout_.block(earlier) == access.block.id)
    return Layout::thread(earlier) / 32 == access.warp
               ? "put __syncwarp() between the two; the lanes of a warp need not run in step"
               : "put __syncthreads() between the two, or make both atomic";
  if (access.owner != nullptr) return "put cluster.sync() between the two";
  if (access.site.scope != Scope::kNone && other.scope != Scope::kNone)
    return "give both accesses the scope of the device, not of the block";
  return "blocks run in any order: make both atomic, use two buffers or two launches, or put __threadfence() after the "
         "first and pass an atomic flag";
}

void Races::report(const Access& access, unsigned lane, Stamp earlier, Use earlier_use, std::string_view problem,
                   std::string remedy) {
  const Site& other = *sites_[Layout::site(earlier)];
  const FindingKind kind = access.owner != nullptr ? FindingKind::kSharedRace : FindingKind::kGlobalRace;
  Process& process = launch_.process;
  if (!process.findings.is_new(kind, address_of(&access.site), address_of(&other))) return;
  const std::string place =
      access.owner != nullptr
          ? text("byte {} of shared memory", static_cast<i64>(access.offset(lane) - launch_.shared.start))
          : Allocations::describe(*access.used->allocation, access.addresses[lane]);
  const std::string_view first = verb_for(other, is_writing(earlier_use)),
                         second = verb_for(access.site, access.writes);
  records::Finding finding{
      kind,
      text("one thread {} {} and another {} it, and {}", first, place, second, problem),
      remedy.empty() ? remedy_for(access, earlier) : std::move(remedy),
      {launch_.party(text("{} it", first), other, launch_.info.grid.position(layout_.block(earlier)),
                     Layout::thread(earlier)),
       launch_.party(text("{} it", second), access.site, access.block.index, access.warp * 32 + lane)},
      access.used != nullptr ? process.allocations.history_of(*access.used->allocation) : std::vector<Party>()};
  const bool may_start_loop = !(access.writes && is_writing(earlier_use)) &&
                              (access.site.is_atomic || other.is_atomic || access.site.bytes != other.bytes);
  if (!may_start_loop) return process.findings.report(std::move(finding));
  deferred_.push_back({&access.site, &other, std::move(finding)});
}

void Races::report_deferred() {
  for (Deferred& race : std::exchange(deferred_, {})) {
    if (!is_swap_loop(*race.first, *race.second)) launch_.process.findings.report(std::move(race.finding));
  }
}

}  // namespace wg::check
