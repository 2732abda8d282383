#include "instruments/check/sites.h"

namespace wg::check {
namespace {

using Role = Site::Role;
using Kind = sass::Operand::Kind;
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
      return effects.sync.kind == hooks::Sync::Kind::kMbarrierArriveAfterCopies ? Role::kArriveAfterCopies
                                                                                : Role::kMbarrier;
    case kTexture: return Role::kIndirectAccess;
    case kBulkCopy: return Role::kBulkCopy;
    case kBulkFill: return Role::kAccess;
    case kReleasingStore: return Role::kFence;
    case kTextureHeader:
    case kWarpgroupOperands: return Role::kCompute;
    case kUndeclared:
    case kNone: break;
  }
  return std::nullopt;
}

std::optional<Role> role_in_synchronising(hooks::Sync::Kind kind) {
  using enum hooks::Sync::Kind;
  switch (kind) {
    case kConverged:
    case kWarp:
    case kCollective: return Role::kWarpSync;
    case kBarrier: return Role::kBarrier;
    case kClusterArrive: return Role::kClusterArrive;
    case kClusterWait: return Role::kClusterWait;
    case kFence: return Role::kFence;
    case kProxyFence: return Role::kProxyFence;
    case kCommitCopies: return Role::kCommitCopies;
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

}  // namespace

Site site_of(const sass::Instruction& instruction, const hooks::Effects& effects) {
  const hooks::MemoryUse& memory = effects.memory;
  Site site{.role = role_of(effects),
            .scope = std::max(memory.scope, effects.sync.scope),
            .is_atomic = memory.update != Update::kNone,
            .gives_old_value = memory.gives_old_value,
            .overwrites = memory.update == Update::kNone || memory.update == Update::kExchange,
            .compares = memory.update == Update::kCompareAndSwap,
            .bytes = effects.accesses.empty() ? 0 : effects.accesses.front().bytes};
  if (memory.matrices != 0) site.lanes_with_addresses = low_word(low_mask(8 * memory.matrices));

  bool is_past_address = false;
  for (const sass::Operand& operand : instruction.operands) {
    if (operand.kind == Kind::kConstant && operand.bank == 0) site.bank0_offset = static_cast<u32>(operand.value);
    if (is_past_address && operand.kind == Kind::kRegister && site.data == sass::kZeroRegister)
      site.data = operand.index;
    is_past_address = is_past_address || operand.kind == Kind::kAddress;
  }
  return site;
}

Site& Sites::add(const hooks::Dispatch& dispatch, u32 pc) {
  by_pc_.resize(std::max<size_t>(by_pc_.size(), pc + 1));
  Site& site = *(by_pc_[pc] = std::make_unique<Site>(site_of(dispatch.instruction(), dispatch.effects())));
  const hooks::CodePlace place = dispatch.place();
  site.place = {.function = std::string(place.function),
                .cubin = cubin_,
                .instruction = dispatch.instruction().text,
                .offset = place.offset};
  return site;
}

}  // namespace wg::check
