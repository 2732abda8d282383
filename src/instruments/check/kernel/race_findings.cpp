// Puts a race into words, and reports it now or when its block has ended.
#include "instruments/check/kernel/races.h"

namespace wg::check {
namespace {

using Role = Site::Role;

FindingKind kind_of(const Access& access) {
  return access.owner != nullptr ? FindingKind::kSharedRace : FindingKind::kGlobalRace;
}

std::string_view subject_for(const Site& site, std::string_view thread) {
  if (site.role == Role::kProduct) return "a wgmma";
  if (site.role == Role::kTensorWork) return "a tcgen05.mma or cp";
  return site.is_flight() ? "an asynchronous copy" : thread;
}

std::string_view remedy_for_flight(const Site& site, bool is_store) {
  if (site.role == Role::kSmallCopy)
    return "wait for the copy first, with cp.async.wait_group or the pipeline, and then synchronise";
  if (site.role == Role::kProduct)
    return "wait for the wgmma first, with wgmma.wait_group, and only then release its operands, by a barrier or an "
           "arrival";
  if (site.role == Role::kTensorWork)
    return "let its thread call tcgen05.commit after it, and wait on that mbarrier before its operands are used again";
  return is_store ? "let the thread that started the copy commit it and wait, with cp.async.bulk.wait_group, and then "
                    "synchronise with that thread"
                  : "wait on the copy's mbarrier first; check the parity of the wait, and the bytes that it expects";
}

}  // namespace

std::string Races::remedy_for(const Conflict& conflict) {
  const Access& access = conflict.access;
  const Site &site = access.site, &other = conflict.other;
  if (conflict.is_in_flight())
    return std::string(remedy_for_flight(other, is_writing(conflict.earlier_use) == (access.used != nullptr)));
  if (site.role == Role::kMbarrierInit || other.role == Role::kMbarrierInit)
    return text("put {} between the initialisation of the mbarrier and its other uses",
                conflict.is_within_block() ? "__syncthreads()" : "cluster.sync()");
  if (conflict.is_within_block()) {
    if (conflict.other_thread / 32 == access.warp)
      return "put __syncwarp() between the two; the lanes of a warp need not run in step";
    return access.block.mbarriers.empty() ? "put __syncthreads() between the two, or make both atomic"
                                          : "let the first thread arrive on an mbarrier that the second waits on, or "
                                            "put __syncthreads() between the two";
  }
  if (access.owner != nullptr) return "put cluster.sync() between the two; a relaxed arrival does not publish stores";
  if (site.scope != Scope::kNone && other.scope != Scope::kNone)
    return "give both accesses the scope of the device, not of the block";
  return "blocks run in any order: make both atomic, use two buffers or two launches, or put __threadfence() after the "
         "first and pass an atomic flag";
}

records::Finding Races::finding_for(const Conflict& conflict, Problem problem) const {
  const Access& access = conflict.access;
  std::string_view cause = "nothing orders them";
  std::string remedy = remedy_for(conflict);
  if (problem == Problem::kNoProxyFence) {
    cause = "no proxy fence lies between them";
    remedy = "put fence.proxy.async after the write, before the barrier that leads to the read";
  } else if (problem == Problem::kStaleLine) {
    cause = "no acquire follows the flag between them, so the load may find an old line in L1";
    remedy = "put __threadfence() after the flag is read, or read the flag with acquire order";
  } else if (problem == Problem::kNonCoherent) {
    cause = "the load is non-coherent, so it may miss what its own launch writes";
    remedy = "read it with a plain load: take off __ldg, or the const and __restrict__ that allow one";
  }

  const std::string place =
      access.owner != nullptr
          ? text("byte {} of shared memory", static_cast<i64>(access.offset(conflict.lane) - launch_.shared.start))
          : Allocations::describe(*access.used->allocation, access.addresses[conflict.lane]);
  const std::string_view first = conflict.other.verb(is_writing(conflict.earlier_use)),
                         second = access.site.verb(access.writes);
  const std::string_view subject = subject_for(conflict.other, "one thread");
  return {kind_of(access),
          text("{} {} {} and {} {} it, and {}", subject, first, place,
               subject_for(access.site, subject == "one thread" ? "another" : "a thread"), second, cause),
          std::move(remedy),
          {launch_.party(text("{} it", first), conflict.other, launch_.info.grid.position(conflict.other_block),
                         conflict.other_thread),
           launch_.party(text("{} it", second), access.site, access.block, access.thread(conflict.lane))},
          access.used != nullptr ? launch_.process().allocations.history_of(*access.used->allocation)
                                 : std::vector<Party>()};
}

// Returns whether the verdict depends on what a thread of this block does with a value that it has loaded.
bool Races::hold_as_suspect(const Conflict& conflict, Problem problem) {
  const Access& access = conflict.access;
  Site& reader = access.writes ? conflict.other : access.site;
  const Site& writer = access.writes ? access.site : conflict.other;
  const bool is_resident_load =
      access.writes ? conflict.earlier_use == kRead && conflict.is_within_block() : !access.actor;
  if (!is_resident_load || reader.role != Role::kAccess || reader.lanes_with_addresses != kEveryLane) return false;
  const std::optional<ValueFlow>& flow = reader.flow(access.dispatch);
  if (!flow || reader.is_atomic || writer.is_atomic) return false;

  const u32 thread = access.writes ? conflict.other_thread : access.thread(conflict.lane);
  // The load has arrived by the time that its value goes to other lanes.
  if (access.writes && thread / 32 == access.warp && flow->leaves_lane_at > reader.pc &&
      flow->leaves_lane_at < writer.pc) {
    launch_.forgive(Exemption::kUnusedValue, &reader, &writer);
    return true;
  }
  std::vector<Suspect>& suspects = access.block.suspects;
  auto suspect = std::ranges::find_if(
      suspects, [&](const Suspect& one) { return one.reader == &reader && one.writer == &writer; });
  if (suspect == suspects.end()) {
    suspect = suspects.insert(suspect, {&reader, &writer, &*flow});
    if (!launch_.is_attempt()) suspect->finding = finding_for(conflict, problem);
  }
  suspect->threads[thread / 32] |= 1U << thread % 32;
  return true;
}

void Races::report(const Conflict& conflict, Problem problem) {
  const Access& access = conflict.access;
  const Site &site = access.site, &other = conflict.other;
  if (launch_.is_attempt() && hold_as_suspect(conflict, problem)) return;
  Findings& findings = launch_.process().findings;
  if (findings.is_known(kind_of(access), address_of(&site), address_of(&other)) || hold_as_suspect(conflict, problem))
    return;
  findings.is_new(kind_of(access), address_of(&site), address_of(&other));
  const bool may_start_loop = !(access.writes && is_writing(conflict.earlier_use)) &&
                              (site.is_atomic || other.is_atomic || site.bytes != other.bytes);
  if (!may_start_loop) return findings.report(finding_for(conflict, problem));
  deferred_.push_back({&site, &other, finding_for(conflict, problem)});
}

void Races::report_deferred(BlockState& block) {
  for (Suspect& suspect : block.suspects) {
    if (drops_value(block, suspect)) {
      launch_.forgive(Exemption::kUnusedValue, suspect.reader, suspect.writer);
    } else if (launch_.process().findings.is_new(suspect.finding.kind, address_of(suspect.reader),
                                                 address_of(suspect.writer))) {
      deferred_.push_back({suspect.reader, suspect.writer, std::move(suspect.finding)});
    }
  }
  for (Deferred& race : std::exchange(deferred_, {})) {
    if (is_swap_loop(*race.first, *race.second)) {
      launch_.forgive(Exemption::kSwapLoop, race.first, race.second);
    } else {
      launch_.process().findings.report(std::move(race.finding));
    }
  }
}

}  // namespace wg::check
