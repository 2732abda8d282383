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

bool has_modifier(const sass::Instruction& instruction, std::string_view name) {
  return std::ranges::count(instruction.modifiers, name) != 0;
}

bool is_in(hooks::Space space, const hooks::Effects& effects) {
  return std::ranges::count(effects.accesses, space, &hooks::Effects::Access::space) != 0;
}

// Whether other blocks may see when it runs.
bool is_strong(const Op& op) {
  const hooks::Effects& effects = op.detail->effects;
  const bool is_atomic =
      std::ranges::count(effects.accesses, hooks::AccessKind::kAtomic, &hooks::Effects::Access::kind) != 0;
  return !is_in(hooks::Space::kShared, effects) && (is_atomic || effects.memory.strength == hooks::Strength::kStrong);
}

bool commutes(const Op& op) {
  const hooks::MemoryUse& memory = op.detail->effects.memory;
  const sass::Instruction& instruction = op.detail->instruction;
  return memory.update == hooks::MemoryUse::Update::kArithmetic && memory.number == hooks::Number::kNone &&
         !memory.gives_old_value && !has_modifier(instruction, "INC") && !has_modifier(instruction, "DEC");
}

// Atomics and strong accesses must keep the order of their blocks. So there may be one, in code with no branch,
// or else one whose order cannot show.
bool keeps_order(std::span<const Op> kernel) {
  const auto is_end = [](const Op& op) {
    return op.detail->effects.control == hooks::Control::kExit && !op.detail->effects.is_conditional;
  };
  const auto is_straight = [](const Op& op) {
    return op.detail->effects.control == hooks::Control::kNone || op.detail->effects.control == hooks::Control::kExit;
  };
  const auto count = std::ranges::count_if(kernel, is_strong);
  if (count != 1) return count == 0;
  return commutes(*std::ranges::find_if(kernel, is_strong)) ||
         std::all_of(kernel.begin(), std::ranges::find_if(kernel, is_end), is_straight);
}

// __syncthreads(), and no barrier that counts or votes.
bool is_plain_barrier(const Op& op) {
  return op.detail->effects.sync.kind == hooks::Sync::Kind::kBarrier && has_modifier(op.detail->instruction, "SYNC") &&
         op.in[0].kind == Source::Kind::kImmediate && op.in[1].is_zero();
}

bool runs_in_gang(const Op& op) {
  using Memory = hooks::MemoryUse::Kind;
  using enum hooks::Sync::Kind;
  const hooks::Effects& effects = op.detail->effects;
  const Memory memory = effects.memory.kind;
  const hooks::Sync::Kind sync = effects.sync.kind;
  const bool waits_in_warp = sync == kConverged || sync == kReconverge || sync == kWarp || sync == kCollective;
  return op.detail->refusal.empty() && effects.control != hooks::Control::kFarCall &&
         (memory == Memory::kNone || memory == Memory::kConstant || memory == Memory::kDirect) &&
         !is_in(hooks::Space::kGeneric, effects) &&
         (sync == kNone || waits_in_warp || sync == kWaitForGroups || is_plain_barrier(op)) &&
         is_among(special_register_of(op.detail->instruction),
                  {"", "SR_TID.X", "SR_TID.Y", "SR_TID.Z", "SR_CTAID.X", "SR_CTAID.Y", "SR_CTAID.Z", "SR_LANEID",
                   "SR_CgaCtaId"});
}

// What each register depends on, as if the code ran straight through. It only guides a choice.
class IndexFlow {
 public:
  // False if the instruction would work on formulas in a lone block, and not in a gang.
  bool follow(const Op& op) {
    const hooks::Effects& effects = op.detail->effects;
    const std::string_view special = special_register_of(op.detail->instruction);
    u8 sources = special.starts_with("SR_TID") || special == "SR_LANEID" ? kThread
                 : special == "SR_CTAID.X"                               ? kBlock
                                                                         : 0;
    for (const hooks::RegisterRange& range : effects.reads) {
      for (const u8 source : of(range)) sources |= source;
    }
    const u8 address = depends_on_[op.address[0].low] | depends_on_[op.address[0].uniform_low];
    if (!effects.accesses.empty() && (sources != 0 || is_in(hooks::Space::kShared, effects)))
      sources = (address & (kThread | kThreadData)) != 0 ? kThreadData : kBlockData;
    for (const hooks::RegisterRange& range : effects.writes) std::ranges::fill(of(range), sources);

    if (!effects.accesses.empty()) return (address & (kBlockData | kThreadData)) != kBlockData;
    return sources != kBlock || is_affine(op.detail->instruction);
  }

 private:
  // The two indices, and what is loaded for a whole block or for each thread.
  static constexpr u8 kThread = 1, kBlock = 2, kBlockData = 4, kThreadData = 8;

  static bool is_affine(const sass::Instruction& instruction) {
    std::string_view opcode = instruction.opcode;
    if (opcode.starts_with('U')) opcode.remove_prefix(1);

    if (opcode == "SHF") return !has_modifier(instruction, "R") || largest_immediate(instruction) == 31;
    if (opcode == "LOP3") return largest_immediate(instruction) == 0;
    if (opcode == "IMAD") return !has_modifier(instruction, "HI");
    return is_among(opcode, {"S2R", "S2UR", "R2UR", "MOV", "IADD3", "IADD", "VIADD", "LEA", "ISETP"});
  }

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
  // Subroutines follow the last exit. Most are slow paths of the maths library, which seldom run.
  const auto is_exit = [](const Op& op) { return op.detail->effects.control == hooks::Control::kExit; };
  const auto body_end = std::find_if(kernel.rbegin(), kernel.rend(), is_exit).base();
  IndexFlow flow;
  return keeps_order(kernel) && std::ranges::all_of(kernel, runs_in_gang) &&
         std::all_of(kernel.begin(), body_end, [&](const Op& op) { return flow.follow(op); });
}

u32 choose_gang(const Launch& launch) {
  const Dim3 grid = launch.info.grid;
  const u64 threads = launch.info.block.count();
  const bool has_formulas = std::ranges::all_of(launch.thread_formulas, &std::optional<Affine>::has_value);
  // A block of several teams runs them one after another, and its warps must meet in the same order in a gang.
  if (!has_formulas || !std::has_single_bit(threads) || threads < kLanes || launch.warps() > launch.group_size ||
      launch.cluster.count() != 1 || launch.group_size == 1 || !launch.code->suits_gangs(launch.entry))
    return 1;
  // Such kernels have few live registers, so the host's cache holds those of more warps than in a team.
  const u64 warps = std::min(launch.group_size * 4, kMaxWarps);
  constexpr u64 kGangsForEachThread = 4;
  const u64 spare = launch.host_threads == 1 ? grid.x : grid.count() / (kGangsForEachThread * launch.host_threads);
  constexpr u64 kMostShared = 64 * kKiB;
  const u64 fitting = std::min(warps * kLanes / threads, kMostShared / std::max(launch.shared_bytes, 1U));
  return low_word(std::bit_floor(std::max<u64>(std::min({fitting, spare, u64{grid.x}}), 1)));
}

}  // namespace wg::sm
