#include "command/analysis/remedies.h"

#include "command/analysis/bottleneck.h"

namespace wg::analysis {
namespace {

using records::InstructionProfile;
using ReliefKind = records::Relief::Kind;

// If every SM were busy throughout, until L2 or DRAM were. That needs no replay.
double saved_by_balance(const ProfiledLaunch& launch) {
  double used = launch.metric("sm__cycles_active.avg") / std::max(launch.metric("sm__cycles_active.max"), 1.0);
  for (const UnitLoad& load : unit_loads(launch)) {
    if (load.kind == "dram" || load.kind.starts_with("l2")) used = std::max(used, load.percent / 100);
  }
  return launch.metric(records::kDurationMetric) * launch.running_share * (1 - used);
}

}  // namespace

Remedy remedy_for(const ProfiledLaunch& launch, ReliefKind cost) {
  const auto remedy = [&](const char* kind, const char* advice, auto weight) {
    return Remedy{kind, advice, 0, heaviest(launch, weight)};
  };
  switch (cost) {
    case ReliefKind::kBankConflicts:
      return remedy("bank-conflicts", "Pad or swizzle the array, so that the lanes of a warp fall in different banks.",
                    [](const InstructionProfile& at) { return at.counts.wavefronts - at.counts.ideal_wavefronts; });
    case ReliefKind::kUncoalesced:
      return remedy(
          "uncoalesced",
          "Have neighbouring lanes use neighbouring addresses: change the layout, or stage a tile in shared memory.",
          [](const InstructionProfile& at) { return at.counts.sectors - at.counts.ideal_sectors; });
    case ReliefKind::kLocalMemory:
      return remedy("local-memory", "Allow more registers if they spill, and index a thread's arrays with constants.",
                    [](const InstructionProfile& at) { return at.is_local ? at.counts.sectors : 0; });
    case ReliefKind::kAtomics:
      return remedy("atomics", "Combine values within the warp or block first, or spread them over more addresses.",
                    [](const InstructionProfile& at) { return at.is_atomic ? at.counts.sectors : 0; });
    case ReliefKind::kDivergence:
      return remedy("divergence", "Group the work so that the lanes of a warp take the same path.",
                    [](const InstructionProfile& at) { return 32 * at.counts.executed - at.counts.threads; });
    case ReliefKind::kFp64:
      return remedy("fp64", "Use float where it is precise enough, and look for literals that lack an f.",
                    [](const InstructionProfile& at) { return at.has_doubles ? at.counts.executed : 0; });
    case ReliefKind::kSpecialFunctions:
      return remedy("xu", "Use fewer special functions, divisions and conversions, or lift them out of the loop.",
                    [](const InstructionProfile& at) { return at.is_special ? at.counts.executed : 0; });
    case ReliefKind::kConstants:
      return remedy("constants", "Put a table that is indexed at run time in shared or global memory.",
                    [](const InstructionProfile& at) { return at.reads_table ? at.counts.executed : 0; });
    case ReliefKind::kOccupancy: break;
  }
  const bool by_registers =
      launch.metric("launch__occupancy_limit_registers") <= launch.metric("launch__occupancy_limit_shared_mem");
  return {"occupancy", by_registers ? "Use fewer registers, so that an SM holds more blocks."
                                    : "Use less shared memory, so that an SM holds more blocks."};
}

std::vector<Remedy> find_remedies(const ProfiledLaunch& launch) {
  if (!launch.complete) return {};
  std::vector<Remedy> remedies;
  for (const records::Relief& relief : launch.reliefs) {
    remedies.push_back(remedy_for(launch, relief.kind));
    remedies.back().saved_ns = relief.saved_ns;
  }
  if (const std::optional<Bottleneck> idle = idle_sms(launch);
      idle && saved_by_balance(launch) >= 0.03 * launch.metric(records::kDurationMetric))
    remedies.push_back({idle->kind, idle->advice, saved_by_balance(launch)});
  if (const Bottleneck bottleneck = find_bottleneck(launch); bottleneck.kind == "launch")
    remedies.push_back(
        {bottleneck.kind, bottleneck.advice, launch.metric(records::kDurationMetric) * (1 - launch.running_share)});
  std::ranges::stable_sort(remedies, std::greater<>(), &Remedy::saved_ns);
  return remedies;
}

}  // namespace wg::analysis
