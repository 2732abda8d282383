// Pipes and rates follow the throughput table of the CUDA C++ Programming Guide, and the probes in
// benchmarks/accuracy. Register banks and the reuse cache follow Huerta et al., MICRO 2025.
#include "instruments/perf/micro_op.h"

#include "code/sass/queries.h"
#include "support/diagnostic.h"

namespace wg::perf {
namespace {

using hooks::AccessKind;
using hooks::Meaning;
using hooks::Number;
using hooks::Pipe;
using hooks::Sync;
using sass::Operand;
using Computation = hooks::Arithmetic::Kind;
using Use = hooks::MemoryUse::Kind;

constexpr float kHalfWarpWide = 2, kSpecialInterval = 8;
constexpr u16 kSpecialRegisterLatency = 20, kConstantLatency = 26, kTensorLatency = 32, kFp64Latency = 40;
// What FP32 and wide multiplies cost beside a warpgroup's product, as probes/tensor.cu shows.
constexpr float kFmaDelaysProduct = 0.75, kWideDelaysProduct = 8;
constexpr u8 kWideDispatchBesideProduct = 16;
// Results that need a turn of their own at the register file, as probes/dispatch.cu shows.
constexpr u8 kWideDispatch = 3, kSpecialDispatch = 2;
constexpr u16 kWarpgroupLatency = 30, kOperandLatency = 22;  // The second is for an A in shared memory.

Unit unit_of(const Meaning& meaning) {
  switch (meaning.pipe) {
    case Pipe::kNone: return Unit::kNone;
    case Pipe::kAlu: return Unit::kAlu;
    case Pipe::kFma: return Unit::kFma;
    case Pipe::kFmaHeavy: return Unit::kFmaHeavy;
    case Pipe::kFp64: return Unit::kFp64;
    // A product with operands in memory is queued, and so issues at once.
    case Pipe::kTensor: return meaning.memory.kind == Use::kNone ? Unit::kTensor : Unit::kNone;
    case Pipe::kUniform: return Unit::kUniform;
    case Pipe::kSpecial: return Unit::kSpecial;
    case Pipe::kSharedQueue: return Unit::kSharedQueue;
    case Pipe::kGlobalQueue: return Unit::kGlobalQueue;
  }
  return Unit::kNone;
}

std::optional<Action> action_on_memory(const Meaning& meaning) {
  switch (meaning.memory.kind) {
    case Use::kDirect:
    case Use::kMatrices:
    case Use::kRemoteStore: return Action::kMemory;
    case Use::kConstant: return meaning.pipe == Pipe::kUniform ? Action::kUniformConstant : Action::kIndexedConstant;
    case Use::kAsyncCopy: return Action::kAsyncCopy;
    case Use::kMbarrier: return Action::kMbarrier;
    case Use::kTexture:
    case Use::kTextureHeader: return Action::kTexture;
    case Use::kBulkCopy:
    case Use::kBulkFill:
    case Use::kReleasingStore: return Action::kBulkCopy;
    case Use::kWarpgroupOperands: return Action::kWarpgroupProduct;
    case Use::kTensorMemory: return Action::kTensorTransfer;
    case Use::kTensorWork: return Action::kTensorWork;
    case Use::kUndeclared:
    case Use::kNone: break;
  }
  return std::nullopt;
}

std::optional<Action> action_to_synchronise(Sync::Kind kind) {
  using enum Sync::Kind;
  switch (kind) {
    case kBarrier: return Action::kBarrier;
    case kClusterArrive: return Action::kClusterArrive;
    case kClusterWait: return Action::kClusterWait;
    case kFence: return Action::kFence;
    case kInvalidate: return Action::kInvalidate;
    case kCommitCopies:
    case kCommitBulkCopies: return Action::kCommit;
    case kWaitForGroups:
    case kWaitForProducts: return Action::kDependencyBarrier;
    case kSleep: return Action::kSleep;
    default: return std::nullopt;
  }
}

Action action_of(const Meaning& meaning) {
  if (const std::optional<Action> action = action_on_memory(meaning)) return *action;
  if (const std::optional<Action> action = action_to_synchronise(meaning.sync.kind)) return *action;
  if (meaning.pipe == Pipe::kSpecial) return Action::kSpecial;
  if (meaning.pipe != Pipe::kSharedQueue) return Action::kFixed;
  if (meaning.dataflow == hooks::Dataflow::kReduces) return Action::kWarpReduce;
  return meaning.dataflow == hooks::Dataflow::kMatches ? Action::kMatch : Action::kShuffle;
}

// How many of its products take the time of one in FP16. FP6, and FP4 that lies in bytes, run as FP8.
double speed_over_fp16(const hooks::Arithmetic& product) {
  const double dense = 16.0 / product.element_bits;
  return product.is_sparse ? 2 * dense : dense;
}

void decode_product(const sass::Instruction& instruction, const Meaning& meaning, const TimedGpu& machine,
                    MicroOp& uop) {
  const double products = meaning.arithmetic.products;
  const bool warpgroup = uop.action == Action::kWarpgroupProduct, doubles = meaning.arithmetic.in == Number::kF64;
  // GeForce cards halve their rate when the sums are FP32, unless the product is block-scaled.
  const bool is_halved = meaning.arithmetic.out == Number::kF32 && !has_modifier(instruction, "SF");
  const double warp_rate = is_halved ? machine.figures.mma_products_per_cycle : machine.narrow_sum_products_per_cycle();
  const double fp16_rate = warpgroup ? machine.warpgroup_products_per_cycle() : warp_rate;
  // FP64 tensor cores double the rate of the FP64 pipe, except that Hopper needs its larger shapes for that.
  const bool is_doubled = machine.gpu.sm == 80 || products > 256;
  const double rate =
      doubles ? machine.fp64_lanes_per_sm() * (is_doubled ? 2 : 1) : fp16_rate * speed_over_fp16(meaning.arithmetic);
  uop.interval = static_cast<float>(products * gpus::kSchedulersPerSm / rate);
  uop.latency = kTensorLatency;
  uop.precision = doubles ? Precision::kFp64 : Precision::kTensor;
  uop.operations_per_thread = static_cast<float>(2 * products / gpus::kWarpSize);
  if (meaning.sync.kind == Sync::Kind::kCommitProducts) uop.control.write_scoreboard = kWarpgroupScoreboard;
}

// The four warps share B, of which the tensor cores take 64 bytes a cycle. A warp's rows of A are 512 bytes.
void decode_warpgroup_operands(const sass::Instruction& instruction, MicroOp& uop) {
  const bool has_a_in_registers =
      instruction.operands.size() > 1 && instruction.operands[1].kind == Operand::Kind::kRegister;
  uop.operand_wavefronts = static_cast<u8>(whole_cycles(uop.interval / 8) + (has_a_in_registers ? 0 : 4));
  uop.latency = has_a_in_registers ? kWarpgroupLatency : kWarpgroupLatency + kOperandLatency;
}

// An estimate: a warp moves a register a cycle.
void decode_tensor_transfer(const hooks::Effects& effects, MicroOp& uop) {
  for (const auto* ranges : {&effects.reads, &effects.writes}) {
    for (const hooks::RegisterRange& range : *ranges) uop.operand_cycles += range.uniform ? 0 : range.count;
  }
}

// The compiler also moves a constant with a sum or product of -RZ and RZ.
bool starts_with_zeros(const sass::Instruction& instruction) {
  const auto is_zero = [](const Operand& operand) {
    return operand.kind == Operand::Kind::kRegister && operand.index == sass::kZeroRegister;
  };
  const std::vector<Operand>& operands = instruction.operands;
  return operands.size() >= 3 && is_zero(operands[1]) && operands[1].negated && is_zero(operands[2]) &&
         !operands[2].negated;
}

void count_for_roofline(const sass::Instruction& instruction, const hooks::Arithmetic& arithmetic, MicroOp& uop) {
  const bool is_fused = arithmetic.kind == Computation::kFused;
  if (!is_fused && arithmetic.kind != Computation::kAdd && arithmetic.kind != Computation::kMultiply) return;
  if (starts_with_zeros(instruction)) return;
  uop.precision = arithmetic.in == Number::kF64 ? Precision::kFp64 : Precision::kFp32;
  if (is_half(arithmetic.in)) uop.precision = Precision::kFp16;
  uop.operations_per_thread = static_cast<float>((is_fused ? 2 : 1) * arithmetic.elements);
}

void decode_arithmetic(const sass::Instruction& instruction, const Meaning& meaning, const TimedGpu& machine,
                       MicroOp& uop) {
  uop.interval = kHalfWarpWide;
  if (uop.unit == Unit::kUniform) return;
  if (uop.unit == Unit::kFma) uop.delays_product = kFmaDelaysProduct;
  // Its second result takes the tensor core's way into the registers.
  if (meaning.arithmetic.kind == Computation::kWideMultiply) {
    uop.interval *= 2;
    uop.dispatch = kWideDispatch;
    uop.dispatch_beside_product = kWideDispatchBesideProduct;
    uop.delays_product = kWideDelaysProduct;
  }
  if (uop.unit == Unit::kFma && !machine.has_two_fma_pipes()) uop.unit = Unit::kFmaHeavy;
  if (uop.unit == Unit::kFp64) {
    const double per_sm = gpus::kWarpSize / machine.fp64_lanes_per_sm();
    const bool shared = per_sm > 2;
    uop.interval = static_cast<float>(shared ? per_sm : per_sm * gpus::kSchedulersPerSm);
    uop.latency = shared ? kFp64Latency : 8;
    if (shared) uop.action = Action::kSharedFp64;
  }
  count_for_roofline(instruction, meaning.arithmetic, uop);
}

void decode_special_function(const hooks::Arithmetic& arithmetic, const TimedGpu& machine, MicroOp& uop) {
  uop.interval = kSpecialInterval;
  uop.dispatch = kSpecialDispatch;
  uop.latency = static_cast<u16>(whole_cycles(machine.figures.special_function_cycles));
  // Where FP64 is scarce, conversions to and from it share that unit.
  const bool has_doubles = arithmetic.in == Number::kF64 || arithmetic.out == Number::kF64;
  if (!has_doubles || machine.fp64_lanes_per_sm() >= 16) return;
  uop.action = Action::kSharedFp64;
  uop.interval = static_cast<float>(gpus::kWarpSize / machine.fp64_lanes_per_sm());
  uop.latency = kFp64Latency;
}

void decode_memory(const hooks::Effects& effects, MicroOp& uop) {
  const hooks::MemoryUse& memory = effects.memory;
  if (!effects.accesses.empty()) uop.access = effects.accesses.back();
  const bool atomic = uop.access.kind == AccessKind::kAtomic;
  const bool is_vector = uop.access.bytes > 4 && memory.number != Number::kF64;
  uop.is_strong = atomic || (memory.scope > hooks::Scope::kBlock && memory.kind != Use::kRemoteStore);
  uop.bypasses_l1 = uop.is_strong || memory.bypasses_l1;
  uop.returns = !effects.writes.empty() || effects.predicates_written != 0;
  uop.may_poll = uop.is_strong && uop.returns;
  uop.adds_floats = atomic && is_float(memory.number) && !is_vector;
  uop.swaps = memory.update == hooks::MemoryUse::Update::kCompareAndSwap;
  uop.merges_lanes = !atomic || uop.swaps || memory.update == hooks::MemoryUse::Update::kCountLanes;
  uop.matrices = memory.matrices;
  // Half a warp's words go in a cycle.
  for (const hooks::RegisterRange& read : effects.reads) uop.operand_cycles += read.uniform ? 0 : 2 * read.count;
}

void decode_constants(const sass::Instruction& instruction, MicroOp& uop) {
  for (const Operand& operand : instruction.operands) {
    if (operand.kind != Operand::Kind::kConstant) continue;
    uop.bank = static_cast<u8>(operand.bank);
    uop.latency = std::max(uop.latency, kConstantLatency);
    if (operand.index != sass::kZeroRegister || operand.uniform_index != sass::kZeroRegister) continue;
    uop.constant_line = constant_line(operand.bank, static_cast<u64>(operand.value));
    if (uop.action == Action::kUniformConstant) uop.action = Action::kFixed;
    if (uop.action == Action::kIndexedConstant) uop.action = Action::kFixedConstant;
  }
}

}  // namespace

MicroOp MicroOpDecoder::decode(const sass::Instruction& instruction, const hooks::Effects& effects) {
  if (!effects.is_declared()) throw not_modelled(text("the timing of `{}`", instruction.text));
  MicroOp uop{.control = instruction.encoding.control(),
              .unit = unit_of(effects),
              .action = action_of(effects),
              .latency = kSpecialRegisterLatency};
  uop.control.stall = std::max<u8>(uop.control.stall, uop.control.yields ? 2 : 1);

  const Sync& sync = effects.sync;
  switch (uop.action) {
    case Action::kFixed:
      if (effects.arithmetic.kind == Computation::kProduct) {
        decode_product(instruction, effects, machine_, uop);
      } else if (uop.unit != Unit::kNone) {
        decode_arithmetic(instruction, effects, machine_, uop);
        if (uop.unit != Unit::kUniform) count_bank_reads(instruction, effects, uop);
      }
      break;
    case Action::kWarpgroupProduct:
      decode_product(instruction, effects, machine_, uop);
      decode_warpgroup_operands(instruction, uop);
      break;
    case Action::kTensorTransfer: decode_tensor_transfer(effects, uop); break;
    case Action::kTensorWork:
      if (effects.pipe == Pipe::kTensor) uop.precision = Precision::kTensor;
      break;
    case Action::kSpecial: decode_special_function(effects.arithmetic, machine_, uop); break;
    case Action::kMemory:
    case Action::kAsyncCopy: decode_memory(effects, uop); break;
    case Action::kCommit:
      if (sync.kind == Sync::Kind::kCommitCopies) uop.unit = Unit::kSharedQueue;
      break;
    case Action::kUniformConstant: uop.interval = kHalfWarpWide; break;
    case Action::kDependencyBarrier:
      uop.scoreboard = sync.kind == Sync::Kind::kWaitForProducts ? kWarpgroupScoreboard : sync.scoreboard;
      uop.allowed = sync.may_remain;
      break;
    case Action::kFence: uop.is_strong = sync.scope > hooks::Scope::kBlock; break;
    case Action::kBarrier: uop.waits = sync.waits; break;
    case Action::kMbarrier:
      uop.may_poll = sync.kind == Sync::Kind::kMbarrierTest;
      uop.answers_late = uop.may_poll && uop.control.write_scoreboard != sass::Control::kNoScoreboard;
      uop.waits = sync.kind == Sync::Kind::kMbarrierArriveAfterCopies;
      uop.follows_tensor_work = sync.kind == Sync::Kind::kMbarrierArriveAfterTensorWork;
      break;
    default: break;
  }
  uop.has_doubles =
      uop.unit == Unit::kFp64 ||
      (uop.unit == Unit::kSpecial && (effects.arithmetic.in == Number::kF64 || effects.arithmetic.out == Number::kF64));
  decode_constants(instruction, uop);
  uop.whole_interval = static_cast<u16>(whole_cycles(uop.interval));
  return uop;
}

// Even and odd registers are in different banks. An operand that an earlier instruction marked for reuse, in the same
// slot, needs no read.
void MicroOpDecoder::count_bank_reads(const sass::Instruction& instruction, const hooks::Effects& effects,
                                      MicroOp& uop) {
  size_t slot = 0;
  bool is_destination = !effects.writes.empty();
  const bool has_wide_result =
      effects.arithmetic.kind == Computation::kWideMultiply && effects.arithmetic.out == Number::kI64;
  std::vector<u32> seen;
  for (const Operand& operand : instruction.operands) {
    if (is_predicate(operand)) continue;
    if (is_destination) {
      is_destination = false;
      continue;
    }
    if (slot == cached_.size()) break;
    const size_t source = slot++;
    if (operand.kind != Operand::Kind::kRegister || operand.index == sass::kZeroRegister) continue;
    const bool is_wide = uop.unit == Unit::kFp64 || (source == 2 && has_wide_result);
    for (u32 index = operand.index; index < operand.index + (is_wide ? 2 : 1); ++index) {
      u32& cached = cached_[source][index % 2];
      if (std::ranges::count(seen, index) == 0) {
        ++uop.bank_reads[index % 2];
        uop.bank_reads_after_reuse[index % 2] += cached == index + 1 ? 0 : 1;
      }
      seen.push_back(index);
      cached = bit(uop.control.reuse_mask, low_word(source)) ? index + 1 : 0;
    }
  }
}

}  // namespace wg::perf
