// Pipes and rates follow the throughput table of the CUDA C++ Programming Guide, and the probes in
// benchmarks/accuracy. Register banks and the reuse cache follow Huerta et al., MICRO 2025.
#include "instruments/perf/operation.h"

#include <unordered_map>

#include "code/sass/queries.h"
#include "support/diagnostic.h"

namespace wg::perf {
namespace {

using hooks::AccessKind;
using sass::Operand;

constexpr float kHalfWarpWide = 2, kSpecialInterval = 8;
constexpr u16 kSpecialRegisterLatency = 20, kConstantLatency = 26, kTensorLatency = 32, kFp64Latency = 40;

struct Family {
  Unit unit;
  Action action;
  std::string_view opcodes;
};

constexpr std::array kFamilies{
    Family{
        Unit::kAlu, Action::kFixed,
        "BMSK CS2R F2FP F2IP FMNMX FMNMX3 FSEL FSET FSETP I2FP I2I I2IP IABS IADD IADD3 IMNMX ISETP LEA LOP3 MOV P2R "
        "PLOP3 PRMT R2P SEL SGXT SHF VABSDIFF VABSDIFF4 VIADDMNMX VIMNMX VIMNMX3 VOTE HMNMX2 VHMNMX LEPC RPCMOV"},
    Family{Unit::kFma, Action::kFixed, "FADD FFMA FMUL FHADD FHFMA"},
    Family{Unit::kFmaHeavy, Action::kFixed, "IMAD IDP VIADD FADD2 FFMA2 FMUL2 HADD2 HFMA2 HMUL2 HSET2 HSETP2"},
    Family{Unit::kFp64, Action::kFixed, "DADD DFMA DMUL DSETP CLMAD"},
    Family{Unit::kTensor, Action::kFixed, "HMMA IMMA BMMA DMMA QMMA"},
    Family{Unit::kNone, Action::kWarpgroupProduct, "HGMMA IGMMA QGMMA BGMMA"},
    Family{Unit::kUniform, Action::kFixed, "R2UR UP2UR UR2UP VOTEU CS2UR CREDUX"},
    Family{Unit::kSpecial, Action::kSpecial, "MUFU F2F F2I I2F FRND POPC FLO BREV FCHK"},
    Family{Unit::kSharedQueue, Action::kShuffle, "SHFL MOVM"},
    Family{Unit::kSharedQueue, Action::kWarpReduce, "REDUX"},
    Family{Unit::kSharedQueue, Action::kMatch, "MATCH"},
    Family{Unit::kSharedQueue, Action::kMemory, "LDS STS ATOMS LDSM STSM STAS REDAS"},
    Family{Unit::kGlobalQueue, Action::kMemory, "LD ST LDG LDGMC STG LDL STL ATOM ATOMG RED REDG"},
    Family{Unit::kGlobalQueue, Action::kAsyncCopy, "LDGSTS"},
    Family{Unit::kGlobalQueue, Action::kTexture, "TEX TLD TLD4 TXD TXQ SULD SUST SURED"},
    Family{Unit::kSharedQueue, Action::kBulkCopy, "UBLKCP UBLKRED UTMALDG UTMASTG UTMAREDG UMEMSETS USTGR UREDGR"},
    Family{Unit::kSharedQueue, Action::kMbarrier, "SYNCS ARRIVES"},
    Family{Unit::kSharedQueue, Action::kIndexedConstant, "LDC"},
    Family{Unit::kUniform, Action::kUniformConstant, "ULDC LDCU"},
    Family{Unit::kNone, Action::kCommit, "LDGDEPBAR UTMACMDFLUSH"},
    Family{Unit::kNone, Action::kDependencyBarrier, "DEPBAR WARPGROUP"},
    Family{Unit::kNone, Action::kFence, "MEMBAR"},
    Family{Unit::kNone, Action::kInvalidate, "CCTL"},
    Family{Unit::kNone, Action::kBarrier, "BAR"},
    Family{Unit::kNone, Action::kClusterArrive, "UCGABAR_ARV"},
    Family{Unit::kNone, Action::kClusterWait, "UCGABAR_WAIT"},
    Family{Unit::kNone, Action::kSleep, "NANOSLEEP"},
    Family{
        Unit::kNone, Action::kFixed,
        "ACQBULK ACQSHMINIT B2R BMOV BPT BRA BREAK BRX BRXU BSSY BSYNC CALL CCTLL CGAERRBAR ELECT ENDCOLLECTIVE ERRBAR "
        "EXIT FENCE NOP PMTRIG PREEXIT QSPC RET S2R S2UR UBLKPF USETMAXREG UTMACCTL UTMAPF WARPSYNC YIELD"},
};

const Family* family_of(std::string_view opcode) {
  static const auto* const by_opcode = [] {
    auto* map = new std::unordered_map<std::string_view, const Family*>;
    for (const Family& family : kFamilies) {
      for (const std::string_view name : split(family.opcodes, ' ')) map->emplace(name, &family);
    }
    return map;
  }();
  static constexpr Family kUniformTwin{Unit::kUniform, Action::kFixed, {}};
  if (const auto found = by_opcode->find(opcode); found != by_opcode->end()) return found->second;
  return opcode.starts_with('U') && by_opcode->contains(opcode.substr(1)) ? &kUniformTwin : nullptr;
}

// The products of one warp. A shape is written "16816" or, for a warpgroup, "64x128x16".
double products_of(const sass::Instruction& instruction) {
  for (const std::string& modifier : instruction.modifiers) {
    const std::vector<std::string_view> extents = split(modifier, 'x');
    if (extents.size() == 3) {
      u64 products = 1;
      for (const std::string_view extent : extents) products *= parse_unsigned(extent).value_or(0);
      return static_cast<double>(products) / (instruction.opcode.ends_with("GMMA") ? 4 : 1);
    }
    if (!parse_unsigned(modifier)) continue;
    const size_t digits = modifier.starts_with("16") ? 2 : 1;
    const u64 depth = parse_unsigned(modifier.substr(std::min(digits + 1, modifier.size()))).value_or(0);
    if (depth != 0) return static_cast<double>((digits == 2 ? 16 : 8) * 8 * depth);
  }
  return 0;
}

// How many of its products take the time of one in FP16.
double speed_over_fp16(const sass::Instruction& instruction) {
  const char type = instruction.opcode.front();
  const double dense = type == 'B'                                   ? 16
                       : has_any_modifier(instruction, {"S4", "U4"}) ? 4
                       : type != 'H'                                 ? 2
                       : has_modifier(instruction, "TF32")           ? 0.5
                                                                     : 1;
  return has_modifier(instruction, "SP") ? 2 * dense : dense;
}

void decode_tensor(const sass::Instruction& instruction, const Machine& machine, Operation& operation) {
  const double products = products_of(instruction);
  const bool warpgroup = operation.action == Action::kWarpgroupProduct, doubles = instruction.opcode == "DMMA";
  const double fp16_rate = warpgroup ? machine.warpgroup_products_per_cycle() : machine.figures.mma_products_per_cycle;
  // FP64 tensor cores double the rate of the FP64 pipe, except that Hopper needs its larger shapes for that.
  const bool is_doubled = machine.gpu.sm == 80 || products > 256;
  const double rate =
      doubles ? machine.fp64_lanes_per_sm() * (is_doubled ? 2 : 1) : fp16_rate * speed_over_fp16(instruction);
  operation.interval = static_cast<float>(products * gpus::kSchedulersPerSm / rate);
  operation.latency = kTensorLatency;
  operation.precision = doubles ? Precision::kFp64 : Precision::kTensor;
  operation.operations_per_thread = static_cast<float>(2 * products / gpus::kWarpSize);
  if (warpgroup && instruction.text.ends_with("gsb0")) operation.control.write_scoreboard = kWarpgroupScoreboard;
}

void decode_arithmetic(const sass::Instruction& instruction, const Machine& machine, Operation& operation) {
  const std::string_view opcode = instruction.opcode, verb = opcode.substr(1, 3);
  operation.interval = kHalfWarpWide;
  if (opcode == "IMAD" && has_any_modifier(instruction, {"WIDE", "HI"})) operation.interval *= 2;
  if (operation.unit == Unit::kFma && !machine.has_two_fma_pipes()) operation.unit = Unit::kFmaHeavy;
  // Turing does all of its FP16 arithmetic in the tensor core, and later GPUs what the compiler marks.
  if (opcode.front() == 'H' && operation.unit == Unit::kFmaHeavy &&
      (machine.gpu.sm < 80 || has_modifier(instruction, "MMA")))
    operation.unit = Unit::kTensor;
  if (operation.unit == Unit::kFp64) {
    const double per_sm = gpus::kWarpSize / machine.fp64_lanes_per_sm();
    const bool shared = per_sm > 2;
    operation.interval = static_cast<float>(shared ? per_sm : per_sm * gpus::kSchedulersPerSm);
    operation.latency = shared ? kFp64Latency : 8;
    if (shared) operation.action = Action::kSharedFp64;
  }
  // The compiler also writes HFMA2 to move a constant, with a product of zeros.
  const bool is_move = instruction.text.find("-RZ, RZ") != std::string::npos;
  if (opcode.find_first_of("FDH") != 0 || (verb != "ADD" && verb != "MUL" && verb != "FMA") || is_move) return;
  operation.precision = opcode.front() == 'F'   ? Precision::kFp32
                        : opcode.front() == 'D' ? Precision::kFp64
                                                : Precision::kFp16;
  operation.operations_per_thread = (verb == "FMA" ? 2.0F : 1.0F) * (opcode.ends_with('2') ? 2.0F : 1.0F);
}

void decode_memory(const sass::Instruction& instruction, const hooks::Effects& effects, Operation& operation) {
  if (!effects.accesses.empty()) operation.access = effects.accesses.back();
  const bool atomic = operation.access.kind == AccessKind::kAtomic;
  operation.is_strong =
      atomic || (has_any_modifier(instruction, {"STRONG", "MMIO"}) && has_any_modifier(instruction, {"GPU", "SYS"}));
  operation.bypasses_l1 = operation.is_strong || has_modifier(instruction, "BYPASS");
  operation.returns = !effects.writes.empty() || effects.predicates_written != 0;
  operation.may_poll = operation.is_strong && operation.returns;
  operation.adds_floats = atomic && has_any_modifier(instruction, {"F32", "F64", "F16x2", "BF16x2"});
  operation.merges_lanes = !atomic || has_modifier(instruction, "POPC");
  if (instruction.opcode.ends_with("SM")) operation.matrices = static_cast<u8>(matrix_registers(instruction));
  if (has_modifier(instruction, "ARRIVE")) operation.action = Action::kMbarrier;  // Ampere's form.
}

void decode_constants(const sass::Instruction& instruction, Operation& operation) {
  for (const Operand& operand : instruction.operands) {
    if (operand.kind != Operand::Kind::kConstant) continue;
    operation.bank = static_cast<u8>(operand.bank);
    operation.latency = std::max(operation.latency, kConstantLatency);
    if (operand.index != sass::kZeroRegister || operand.uniform_index != sass::kZeroRegister) continue;
    operation.constant_line = constant_line(operand.bank, static_cast<u64>(operand.value));
    if (operation.action == Action::kUniformConstant) operation.action = Action::kFixed;
    if (operation.action == Action::kIndexedConstant) operation.action = Action::kFixedConstant;
  }
}

// "DEPBAR.LE SB0, 0x1" and "WARPGROUP.DEPBAR.LE gsb0, 0x0".
void decode_dependency_barrier(const sass::Instruction& instruction, Operation& operation) {
  if (instruction.operands.size() < 2 || instruction.operands[0].name.empty()) {
    operation.action = Action::kFixed;
    return;
  }
  const std::string& name = instruction.operands[0].name;
  operation.scoreboard = name == "gsb0" ? kWarpgroupScoreboard : static_cast<u8>((name.back() - '0') & 7);
  operation.allowed = static_cast<u8>(instruction.operands[1].value);
}

}  // namespace

bool has_timing(std::string_view opcode) { return family_of(opcode) != nullptr; }

Operation OperationDecoder::decode(const sass::Instruction& instruction, const hooks::Effects& effects) {
  const Family* family = family_of(instruction.opcode);
  if (family == nullptr) throw not_modelled(text("the timing of `{}`", instruction.text));
  Operation operation{.control = instruction.encoding.control(),
                      .unit = family->unit,
                      .action = family->action,
                      .latency = kSpecialRegisterLatency};
  operation.control.stall = std::max<u8>(operation.control.stall, operation.control.yields ? 2 : 1);
  switch (operation.action) {
    case Action::kFixed:
      if (operation.unit == Unit::kTensor) {
        decode_tensor(instruction, machine_, operation);
      } else if (operation.unit != Unit::kNone) {
        decode_arithmetic(instruction, machine_, operation);
        if (operation.unit != Unit::kUniform) count_bank_reads(instruction, effects, operation);
      }
      break;
    case Action::kWarpgroupProduct: decode_tensor(instruction, machine_, operation); break;
    case Action::kSpecial:
      operation.interval = kSpecialInterval;
      operation.latency = static_cast<u16>(whole_cycles(machine_.figures.special_function_cycles));
      // Where FP64 is scarce, conversions to and from it share that unit.
      if (has_modifier(instruction, "F64") && machine_.fp64_lanes_per_sm() < 16) {
        operation.action = Action::kSharedFp64;
        operation.interval = static_cast<float>(gpus::kWarpSize / machine_.fp64_lanes_per_sm());
        operation.latency = kFp64Latency;
      }
      break;
    case Action::kMemory:
    case Action::kAsyncCopy: decode_memory(instruction, effects, operation); break;
    case Action::kUniformConstant: operation.interval = kHalfWarpWide; break;
    case Action::kDependencyBarrier: decode_dependency_barrier(instruction, operation); break;
    case Action::kFence: operation.is_strong = !has_any_modifier(instruction, {"CTA", "SM"}); break;
    case Action::kInvalidate:
      operation.action = has_modifier(instruction, "IVALL") ? Action::kInvalidate : Action::kFixed;
      break;
    case Action::kBarrier: operation.waits = !has_modifier(instruction, "ARV"); break;
    case Action::kMbarrier:
      operation.may_poll = has_modifier(instruction, "PHASECHK");
      operation.waits = instruction.opcode == "ARRIVES";  // For the thread's earlier copies.
      break;
    case Action::kSleep: operation.action = has_modifier(instruction, "SYNCS") ? Action::kFixed : Action::kSleep; break;
    default: break;
  }
  decode_constants(instruction, operation);
  operation.whole_interval = static_cast<u16>(whole_cycles(operation.interval));
  return operation;
}

// Even and odd registers are in different banks. An operand that an earlier instruction marked for reuse, in the same
// slot, needs no read.
void OperationDecoder::count_bank_reads(const sass::Instruction& instruction, const hooks::Effects& effects,
                                        Operation& operation) {
  size_t slot = 0;
  bool is_destination = !effects.writes.empty();
  std::vector<u32> seen;
  for (const Operand& operand : instruction.operands) {
    const bool is_predicate =
        operand.kind == Operand::Kind::kPredicate || operand.kind == Operand::Kind::kUniformPredicate;
    if (is_predicate || std::exchange(is_destination, false) || slot == cached_.size()) continue;
    const size_t source = slot++;
    if (operand.kind != Operand::Kind::kRegister || operand.index == sass::kZeroRegister) continue;
    const bool is_wide = operation.unit == Unit::kFp64 || (source == 2 && has_modifier(instruction, "WIDE"));
    for (u32 index = operand.index; index < operand.index + (is_wide ? 2 : 1); ++index) {
      u32& cached = cached_[source][index % 2];
      if (std::ranges::count(seen, index) == 0) {
        ++operation.bank_reads[index % 2];
        operation.bank_reads_after_reuse[index % 2] += cached == index + 1 ? 0 : 1;
      }
      seen.push_back(index);
      cached = bit(operation.control.reuse_mask, low_word(source)) ? index + 1 : 0;
    }
  }
}

}  // namespace wg::perf
