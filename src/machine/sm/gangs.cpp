#include "machine/sm/gangs.h"

#include <algorithm>

#include "machine/sm/launch.h"

namespace wg::sm {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

std::string_view special_register_of(const sass::Instruction& instruction) {
  for (const sass::Operand& operand : instruction.operands) {
    if (operand.name.starts_with("SR_")) return operand.name;
  }
  return {};
}

bool is_strong(const Op& op) {
  const hooks::Effects& effects = op.detail->effects;
  return effects.memory.strength == hooks::Strength::kStrong ||
         std::ranges::count(effects.accesses, hooks::AccessKind::kAtomic, &hooks::Effects::Access::kind) != 0;
}

// Atomics and strong accesses must keep the order of their blocks. So there may be one, in code with no branch.
bool keeps_order(std::span<const Op> kernel) {
  const auto is_end = [](const Op& op) {
    return op.detail->effects.control == hooks::Control::kExit && !op.detail->effects.is_conditional;
  };
  const auto is_straight = [](const Op& op) {
    return op.detail->effects.control == hooks::Control::kNone || op.detail->effects.control == hooks::Control::kExit;
  };
  const auto count = std::ranges::count_if(kernel, is_strong);
  return count == 0 || (count == 1 && std::all_of(kernel.begin(), std::ranges::find_if(kernel, is_end), is_straight));
}

bool is_blind_to_its_block(const OpDetail& detail) {
  using Memory = hooks::MemoryUse::Kind;
  using enum hooks::Sync::Kind;
  const hooks::Effects& effects = detail.effects;
  const auto is_outside = [](const hooks::Effects::Access& access) {
    return access.space != hooks::Space::kShared && access.space != hooks::Space::kGeneric;
  };
  const Memory memory = effects.memory.kind;
  const hooks::Sync::Kind sync = effects.sync.kind;
  return detail.refusal.empty() && effects.control != hooks::Control::kFarCall &&
         (memory == Memory::kNone || memory == Memory::kConstant || memory == Memory::kDirect) &&
         std::ranges::all_of(effects.accesses, is_outside) &&
         (sync == kNone || sync == kConverged || sync == kReconverge || sync == kWarp || sync == kCollective ||
          sync == kWaitForGroups) &&
         is_among(special_register_of(detail.instruction),
                  {"", "SR_TID.X", "SR_TID.Y", "SR_TID.Z", "SR_CTAID.X", "SR_CTAID.Y", "SR_CTAID.Z"});
}

// Which of the two indices each register depends on, as if the code ran straight through. It only guides a choice.
class IndexFlow {
 public:
  // False if the instruction would have a formula in a lone block, and not in a gang.
  bool follow(const OpDetail& detail) {
    const sass::Instruction& instruction = detail.instruction;
    const std::string_view special = special_register_of(instruction);
    u8 sources = special == "SR_TID.X" ? kThread : special == "SR_CTAID.X" ? kBlock : 0;
    for (const hooks::RegisterRange& range : detail.effects.reads) {
      for (const u8 source : of(range)) sources |= source;
    }
    const bool loads = detail.effects.memory.kind != hooks::MemoryUse::Kind::kNone && !detail.effects.writes.empty();
    for (const hooks::RegisterRange& range : detail.effects.writes)
      std::ranges::fill(of(range), loads && sources != 0 ? kThread | kBlock : sources);

    std::string_view opcode = instruction.opcode;
    if (opcode.starts_with('U')) opcode.remove_prefix(1);
    const bool shifts_right = opcode == "SHF" && std::ranges::count(instruction.modifiers, "R") != 0;
    const i64 immediate = largest_immediate(instruction);
    const bool takes_sign = shifts_right && immediate == 31;
    if (sources == kThread) {
      const bool takes_lane = opcode == "LOP3" && immediate != 0 && count_bits(low_word(immediate)) <= 5;
      return takes_sign || !(shifts_right || takes_lane);
    }
    if (sources != kBlock) return true;
    if (shifts_right) return takes_sign;
    if (opcode == "LOP3") return immediate == 0;
    if (opcode == "IMAD") return std::ranges::count(instruction.modifiers, "HI") == 0;
    return is_among(opcode, {"S2R", "S2UR", "R2UR", "MOV", "IADD3", "IADD", "VIADD", "LEA", "SHF", "ISETP"});
  }

 private:
  static constexpr u8 kThread = 1, kBlock = 2;

  // Among the first three sources, so never a truth table.
  static i64 largest_immediate(const sass::Instruction& instruction) {
    i64 largest = 0;
    size_t place = 0;
    for (const sass::Operand& operand : instruction.operands) {
      using enum sass::Operand::Kind;
      place += operand.kind == kPredicate || operand.kind == kUniformPredicate ? 0 : 1;
      if (operand.kind == kNumber && place <= 4) largest = std::max(largest, operand.value);
    }
    return largest;
  }

  std::span<u8> of(const hooks::RegisterRange& range) {
    return std::span(depends_on_).subspan((range.uniform ? kUniformRow : kRegisterRow) + range.first, range.count);
  }

  std::array<u8, kRows> depends_on_{};
};

}  // namespace

bool suits_gangs(std::span<const Op> kernel) {
  IndexFlow flow;
  return keeps_order(kernel) && std::ranges::all_of(kernel, [&](const Op& op) {
           return is_blind_to_its_block(*op.detail) && flow.follow(*op.detail);
         });
}

u32 choose_gang(const Launch& launch) {
  const Dim3 block = launch.info.block, grid = launch.info.grid;
  const bool is_line = block.count() == block.x && block.x >= kLanes && std::has_single_bit(block.x);
  if (!is_line || launch.cluster.count() != 1 || launch.group_size == 1 || !launch.code->suits_gangs(launch.entry))
    return 1;
  // Such kernels have few live registers, so the host's cache holds those of more warps than in a team.
  const u64 warps = std::min(launch.group_size * 4, kMaxWarps);
  constexpr u64 kGangsForEachThread = 4;
  const u64 spare = launch.host_threads == 1 ? grid.x : grid.count() / (kGangsForEachThread * launch.host_threads);
  return low_word(std::bit_floor(std::max<u64>(std::min({warps * kLanes / block.x, spare, u64{grid.x}}), 1)));
}

}  // namespace wg::sm
