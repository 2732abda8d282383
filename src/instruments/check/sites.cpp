#include "instruments/check/sites.h"

#include "code/sass/queries.h"
#include "records/packing.h"

namespace wg::check {
namespace {

using Role = Site::Role;
using Flow = Site::Flow;
using Kind = sass::Operand::Kind;
using Names = std::initializer_list<std::string_view>;

struct Reader {
  const sass::Instruction& instruction;

  bool is(Names opcodes) const { return std::ranges::count(opcodes, instruction.opcode) != 0; }
  bool has(Names modifiers) const { return has_any_modifier(instruction, modifiers); }
  Scope scope() const { return has({"CTA", "SM"}) ? Scope::kBlock : has({"SYS"}) ? Scope::kSystem : Scope::kDevice; }
};

Role role_of(const Reader& in, const hooks::Effects& effects) {
  const auto names_clock = [](const sass::Operand& operand) {
    return operand.name.starts_with("SR_CLOCK") || operand.name.starts_with("SR_GLOBALTIMER");
  };
  if (in.is({"BRA"}) && in.has({"DIV", "CONV"})) return Role::kDivergenceTest;
  if (in.is({"BRA", "BRX", "BRXU", "EXIT", "CALL", "RET", "BREAK", "BPT"})) return Role::kBranch;
  if (in.is({"NANOSLEEP"}) || std::ranges::any_of(in.instruction.operands, names_clock)) return Role::kClock;
  if (in.is({"SHFL"})) return Role::kShuffle;
  if (in.is({"HMMA", "IMMA", "BMMA", "DMMA", "QMMA", "MOVM"})) return Role::kMatrix;
  if (in.is({"LDGSTS"})) return Role::kSmallCopy;
  if (in.is({"LDGDEPBAR"})) return Role::kCommitCopies;
  if (in.is({"DEPBAR"})) return Role::kWaitForCopies;
  if (in.is({"ARRIVES"})) return Role::kArriveAfterCopies;
  if (in.is({"UBLKCP", "UBLKRED", "UTMALDG", "UTMASTG", "UTMAREDG"})) return Role::kBulkCopy;
  if (in.is({"STAS", "REDAS"})) return Role::kRemoteStore;
  if (in.is({"SYNCS"}) || (in.is({"ATOMS"}) && in.has({"ARRIVE"}))) return Role::kMbarrier;
  if (in.is({"BAR"})) return Role::kBarrier;
  if (in.is({"UCGABAR_ARV"})) return Role::kClusterArrive;
  if (in.is({"UCGABAR_WAIT"})) return Role::kClusterWait;
  if (in.is({"NOP", "WARPSYNC"})) return Role::kWarpSync;
  // The last two are fences that then reach one word.
  if (in.is({"MEMBAR", "USTGR", "UREDGR"})) return Role::kFence;
  if (in.is({"FENCE"})) return Role::kProxyFence;
  if (in.is({"TEX", "TLD", "TLD4", "TXD", "SULD", "SUST", "SURED"})) return Role::kIndirectAccess;
  if (in.is({"UMEMSETS"})) return Role::kAccess;  // Its range is told as it runs.
  if (effects.accesses.empty() || effects.accesses.front().bytes == 0) return Role::kCompute;
  // A constant at a fixed place cannot be out of bounds.
  return effects.accesses.front().space == hooks::Space::kConstant && effects.reads.empty() ? Role::kCompute
                                                                                            : Role::kAccess;
}

// Tensor cores and votes mix lanes that matter with lanes that do not, so their results count as defined.
Flow flow_of(const Reader& in) {
  const std::string& opcode = in.instruction.opcode;
  if (opcode.ends_with("MMA") || in.is({"VOTE", "VOTEU", "MATCH", "MOVM", "P2R", "R2P", "UP2UR", "UR2UP", "BMOV"}))
    return Flow::kNone;
  if (in.is({"MOV", "UMOV", "PRMT", "R2UR"}) || in.has({"MOV"})) return Flow::kMoves;
  if (in.is({"SEL", "FSEL", "USEL"})) return Flow::kSelects;
  if (in.is({"PLOP3", "UPLOP3"})) return Flow::kTable;
  if (in.is({"REDUX", "CREDUX"})) return Flow::kReduces;
  if (opcode.find("SETP") != std::string::npos)
    return in.has({"AND"}) ? Flow::kAnd : in.has({"OR"}) ? Flow::kOr : Flow::kComputes;
  return Flow::kComputes;
}

Site site_of(const sass::Instruction& instruction, const hooks::Effects& effects) {
  const Reader in{instruction};
  Site site{.role = role_of(in, effects), .flow = flow_of(in)};
  const bool declares_atomic = !effects.accesses.empty() && effects.accesses.front().kind == hooks::AccessKind::kAtomic;
  site.is_atomic =
      in.is({"UBLKRED", "UTMAREDG", "REDAS", "SURED", "UREDGR"}) || (site.role == Role::kAccess && declares_atomic);
  site.gives_old_value = site.is_atomic && instruction.opcode.starts_with("ATOM");
  site.compares = site.is_atomic && in.has({"CAS", "CAST"});
  const bool is_by_quad_pairs = in.is({"HMMA"}) && in.has({"884"});
  site.needs_whole_warp = (site.role == Role::kMatrix && !is_by_quad_pairs) || in.is({"LDSM", "STSM"});
  site.bytes = effects.accesses.empty() ? 0 : effects.accesses.front().bytes;
  site.overwrites = !site.is_atomic || in.has({"EXCH"});
  if (site.is_atomic || site.role == Role::kFence || in.has({"STRONG", "MMIO"})) site.scope = in.scope();
  site.shuffle = in.has({"UP"})     ? sm::Shuffle::kUp
                 : in.has({"DOWN"}) ? sm::Shuffle::kDown
                 : in.has({"BFLY"}) ? sm::Shuffle::kButterfly
                                    : sm::Shuffle::kIndex;
  if (in.is({"LDSM", "STSM"})) site.lanes_with_addresses = low_word(low_mask(8 * matrix_registers(instruction)));

  bool is_past_address = false;
  for (const sass::Operand& operand : instruction.operands) {
    if (operand.kind == Kind::kConstant && operand.bank == 0) site.bank0_offset = static_cast<u32>(operand.value);
    if (is_past_address && operand.kind == Kind::kRegister && site.data == sass::kZeroRegister)
      site.data = operand.index;
    is_past_address = is_past_address || operand.kind == Kind::kAddress;
  }
  return site;
}

}  // namespace

Site& Sites::add(const hooks::Dispatch& dispatch, u32 pc) {
  if (by_pc_.empty()) cubin_ = records::keep_blob(dispatch.launch().cubin);
  by_pc_.resize(std::max<size_t>(by_pc_.size(), pc + 1));
  Site& site = *(by_pc_[pc] = std::make_unique<Site>(site_of(dispatch.instruction(), dispatch.effects())));
  const hooks::CodePlace place = dispatch.place();
  site.place = {.function = std::string(place.function),
                .cubin = cubin_,
                .instruction = dispatch.instruction().text,
                .offset = place.offset};
  return site;
}

u32 value_of(const hooks::Dispatch& dispatch, const sass::Operand& operand, unsigned warp, unsigned lane) {
  if (operand.kind == Kind::kNumber) return static_cast<u32>(operand.value);
  if (operand.kind == Kind::kConstant) {
    const std::span<const u8> bank = dispatch.launch().constants;
    const bool is_known = operand.bank == 0 && static_cast<u64>(operand.value) + sizeof(u32) <= bank.size();
    return is_known ? load<u32>(&bank[static_cast<size_t>(operand.value)]) : 0xffff'ffff;
  }
  if (operand.index == sass::kZeroRegister) return 0;
  return dispatch.read_register(warp, operand.kind == Kind::kUniformRegister, operand.index)[lane];
}

}  // namespace wg::check
