#include "instruments/check/process/sites.h"

namespace wg::check {
namespace {

using Role = Site::Role;
using OperandKind = sass::Operand::Kind;
using Update = hooks::MemoryUse::Update;

std::optional<Role> role_on_memory(const hooks::Effects& effects) {
  using enum hooks::MemoryUse::Kind;
  switch (effects.memory.kind) {
    case kDirect:
    case kMatrices: return effects.accesses.empty() ? Role::kCompute : Role::kAccess;
    // A constant at a fixed place cannot be out of bounds.
    case kConstant: return effects.reads.empty() ? Role::kCompute : Role::kAccess;
    case kAsyncCopy: return Role::kSmallCopy;
    case kRemoteStore: return Role::kRemoteStore;
    case kMbarrier:
      if (effects.sync.kind == hooks::Sync::Kind::kMbarrierInit) return Role::kMbarrierInit;
      if (effects.sync.kind == hooks::Sync::Kind::kMbarrierArriveAfterTensorWork) return Role::kArriveAfterTensorWork;
      return effects.sync.kind == hooks::Sync::Kind::kMbarrierArriveAfterCopies ? Role::kArriveAfterCopies
                                                                                : Role::kMbarrier;
    case kTexture: return Role::kIndirectAccess;
    case kBulkCopy: return Role::kBulkCopy;
    case kBulkFill: return Role::kAccess;
    case kReleasingStore: return Role::kFence;
    case kWarpgroupOperands: return Role::kProduct;
    case kTensorMemory: return Role::kTensorAccess;
    case kTensorWork: return Role::kTensorWork;
    case kTextureHeader: return Role::kCompute;
    case kUndeclared:
    case kNone: break;
  }
  return std::nullopt;
}

std::optional<Role> role_in_synchronising(hooks::Sync::Kind kind) {
  using enum hooks::Sync::Kind;
  switch (kind) {
    case kConverged:
    case kWarpgroupArrive:
    case kWarp:
    case kCollective: return Role::kWarpSync;
    case kBarrier: return Role::kBarrier;
    case kClusterArrive: return Role::kClusterArrive;
    case kClusterWait: return Role::kClusterWait;
    case kFence: return Role::kFence;
    case kProxyFence: return Role::kProxyFence;
    case kInvalidate: return Role::kInvalidate;
    case kWaitForGrid: return Role::kWaitForPrimary;
    case kLaunchDependents: return Role::kTrigger;
    case kWaitForProducts: return Role::kWaitForProducts;
    case kWaitForTensorStores: return Role::kWaitForTensorStores;
    case kCommitCopies:
    case kCommitBulkCopies: return Role::kCommitCopies;
    case kWaitForGroups: return Role::kWaitForCopies;
    case kSleep:
    case kSleepOnMbarrier: return Role::kClock;
    default: return std::nullopt;
  }
}

Role role_of(const hooks::Effects& effects) {
  if (!effects.is_declared()) return Role::kUndeclared;
  if (effects.control == hooks::Control::kDivergenceTest) return Role::kDivergenceTest;
  if (effects.control != hooks::Control::kNone) return Role::kBranch;
  if (const std::optional<Role> role = role_on_memory(effects)) return *role;
  if (const std::optional<Role> role = role_in_synchronising(effects.sync.kind)) return *role;
  switch (effects.dataflow) {
    case hooks::Dataflow::kReadsClock: return Role::kClock;
    case hooks::Dataflow::kShuffles: return Role::kShuffle;
    case hooks::Dataflow::kMatrix: return Role::kMatrix;
    default: return Role::kCompute;
  }
}

bool is_call(const hooks::Effects* effects) {
  return effects != nullptr &&
         (effects->control == hooks::Control::kCall || effects->control == hooks::Control::kFarCall);
}

bool deals_with_outside(const hooks::Effects& effects) {
  using enum hooks::Sync::Kind;
  const hooks::Sync::Kind sync = effects.sync.kind;
  const bool is_system_fence =
      role_of(effects) == Role::kFence && std::max(effects.memory.scope, effects.sync.scope) == Scope::kSystem;
  return effects.control == hooks::Control::kFarCall || effects.dataflow == hooks::Dataflow::kReadsClock ||
         sync == kSleep || sync == kWaitForGrid || sync == kLaunchDependents || is_system_fence;
}

}  // namespace

const std::optional<PureRegion>& Site::pure_region(const hooks::Dispatch& dispatch) {
  return known_region.get([&] { return pure_region_after(dispatch, pc); });
}

const std::optional<ValueFlow>& Site::flow(const hooks::Dispatch& dispatch) {
  return known_flow.get([&] { return flow_from(dispatch, pc); });
}

bool Site::has_one_origin(const hooks::Dispatch& dispatch) {
  return known_origin.get([&] { return check::has_one_origin(dispatch); });
}

bool Site::stores_butterfly_sum(const hooks::Dispatch& dispatch) {
  return known_sum.get([&] { return holds_butterfly_sum(dispatch, data); });
}

std::string_view Site::verb(bool writes) const {
  if (role == Role::kMbarrierInit) return "initialises";
  if (role == Role::kMbarrier || role == Role::kArriveAfterCopies || role == Role::kArriveAfterTensorWork)
    return "uses";
  return is_atomic ? "updates" : writes ? "writes" : "reads";
}

Site site_of(const sass::Instruction& instruction, const hooks::Effects& effects) {
  const hooks::MemoryUse& memory = effects.memory;
  Site site{.role = role_of(effects),
            .scope = std::max(memory.scope, effects.sync.scope),
            .is_atomic = memory.update != Update::kNone,
            .gives_old_value = memory.gives_old_value,
            .overwrites = memory.update == Update::kNone || memory.update == Update::kExchange,
            .compares = memory.update == Update::kCompareAndSwap,
            .is_non_coherent = memory.strength == hooks::Strength::kNonCoherent,
            .is_cached = memory.strength == hooks::Strength::kWeak && memory.proxy == hooks::Proxy::kGeneric &&
                         !memory.bypasses_l1,
            .is_call = is_call(&effects),
            .deals_with_outside = deals_with_outside(effects),
            .bytes = effects.accesses.empty() ? 0 : effects.accesses.front().bytes};
  if (memory.matrices != 0) site.lanes_with_addresses = low_word(low_mask(8 * memory.matrices));

  bool is_past_address = false;
  for (const sass::Operand& operand : instruction.operands) {
    if (operand.kind == OperandKind::kConstant && operand.bank == 0)
      site.bank0_offset = static_cast<u32>(operand.value);
    if (is_past_address && operand.kind == OperandKind::kRegister && site.data == sass::kZeroRegister)
      site.data = operand.index;
    is_past_address = is_past_address || operand.kind == OperandKind::kAddress;
  }
  return site;
}

Site& Sites::add(const hooks::Dispatch& dispatch, u32 pc) {
  const std::scoped_lock lock(mutex_);
  if (Site* const known = find(pc)) return *known;
  if (pc >= tables_.back().size()) {
    Table& larger = tables_.emplace_back(std::bit_ceil(size_t{pc} + 1));
    for (const std::unique_ptr<Site>& site : sites_) larger[site->pc] = site.get();
    by_pc_ = &larger;
  }
  Site& site = *sites_.emplace_back(std::make_unique<Site>(site_of(dispatch.instruction(), dispatch.effects())));
  site.pc = pc;
  site.effects = &dispatch.effects();
  site.follows_call = is_call(dispatch.effects_at(pc - 1));
  const hooks::CodePlace place = dispatch.place();
  site.place = {.function = std::string(place.function),
                .cubin = cubin_,
                .instruction = dispatch.instruction().text,
                .offset = place.offset};
  tables_.back()[pc] = &site;
  return site;
}

}  // namespace wg::check
