// Pipes and rates follow the throughput table of the CUDA C++ Programming Guide, and the probes in
// benchmarks/accuracy. Register banks and the reuse cache follow Huerta et al., MICRO 2025.
#include "instruments/perf/operation.h"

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

Unit unit_of(const Meaning& meaning) {
  switch (meaning.pipe) {
    case Pipe::kNone: return Unit::kNone;
    case Pipe::kAlu: return Unit::kAlu;
    case Pipe::kFma: return Unit::kFma;
    case Pipe::kFmaHeavy: return Unit::kFmaHeavy;
    case Pipe::kFp64: return Unit::kFp64;
    // A warpgroup's product is queued, and so issues at once.
    case Pipe::kTensor: return meaning.memory.kind == Use::kWarpgroupOperands ? Unit::kNone : Unit::kTensor;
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

// How many of its products take the time of one in FP16. Floats narrower than a byte run as FP8.
double speed_over_fp16(const hooks::Arithmetic& product) {
  const double dense = 16.0 / (product.in == Number::kNarrow ? 8 : product.element_bits);
  return product.is_sparse ? 2 * dense : dense;
}

void decode_product(const Meaning& meaning, const Machine& machine, Operation& operation) {
  const double products = meaning.arithmetic.products;
  const bool warpgroup = operation.action == Action::kWarpgroupProduct, doubles = meaning.arithmetic.in == Number::kF64;
  const double fp16_rate = warpgroup ? machine.warpgroup_products_per_cycle() : machine.figures.mma_products_per_cycle;
  // FP64 tensor cores double the rate of the FP64 pipe, except that Hopper needs its larger shapes for that.
  const bool is_doubled = machine.gpu.sm == 80 || products > 256;
  const double rate =
      doubles ? machine.fp64_lanes_per_sm() * (is_doubled ? 2 : 1) : fp16_rate * speed_over_fp16(meaning.arithmetic);
  operation.interval = static_cast<float>(products * gpus::kSchedulersPerSm / rate);
  operation.latency = kTensorLatency;
  operation.precision = doubles ? Precision::kFp64 : Precision::kTensor;
  operation.operations_per_thread = static_cast<float>(2 * products / gpus::kWarpSize);
  if (meaning.sync.kind == Sync::Kind::kCommitProducts) operation.control.write_scoreboard = kWarpgroupScoreboard;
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

void count_for_roofline(const sass::Instruction& instruction, const hooks::Arithmetic& arithmetic,
                        Operation& operation) {
  const bool is_fused = arithmetic.kind == Computation::kFused;
  if (!is_fused && arithmetic.kind != Computation::kAdd && arithmetic.kind != Computation::kMultiply) return;
  if (starts_with_zeros(instruction)) return;
  operation.precision = arithmetic.in == Number::kF64 ? Precision::kFp64 : Precision::kFp32;
  if (is_half(arithmetic.in)) operation.precision = Precision::kFp16;
  operation.operations_per_thread = static_cast<float>((is_fused ? 2 : 1) * arithmetic.elements);
}

void decode_arithmetic(const sass::Instruction& instruction, const Meaning& meaning, const Machine& machine,
                       Operation& operation) {
  operation.interval = kHalfWarpWide;
  if (operation.unit == Unit::kUniform) return;
  if (meaning.arithmetic.kind == Computation::kWideMultiply) operation.interval *= 2;
  if (operation.unit == Unit::kFma && !machine.has_two_fma_pipes()) operation.unit = Unit::kFmaHeavy;
  if (operation.unit == Unit::kFp64) {
    const double per_sm = gpus::kWarpSize / machine.fp64_lanes_per_sm();
    const bool shared = per_sm > 2;
    operation.interval = static_cast<float>(shared ? per_sm : per_sm * gpus::kSchedulersPerSm);
    operation.latency = shared ? kFp64Latency : 8;
    if (shared) operation.action = Action::kSharedFp64;
  }
  count_for_roofline(instruction, meaning.arithmetic, operation);
}

void decode_special_function(const hooks::Arithmetic& arithmetic, const Machine& machine, Operation& operation) {
  operation.interval = kSpecialInterval;
  operation.latency = static_cast<u16>(whole_cycles(machine.figures.special_function_cycles));
  // Where FP64 is scarce, conversions to and from it share that unit.
  const bool has_doubles = arithmetic.in == Number::kF64 || arithmetic.out == Number::kF64;
  if (!has_doubles || machine.fp64_lanes_per_sm() >= 16) return;
  operation.action = Action::kSharedFp64;
  operation.interval = static_cast<float>(gpus::kWarpSize / machine.fp64_lanes_per_sm());
  operation.latency = kFp64Latency;
}

void decode_memory(const hooks::Effects& effects, Operation& operation) {
  const hooks::MemoryUse& memory = effects.memory;
  if (!effects.accesses.empty()) operation.access = effects.accesses.back();
  const bool atomic = operation.access.kind == AccessKind::kAtomic;
  const bool is_vector = operation.access.bytes > 4 && memory.number != Number::kF64;
  operation.is_strong = atomic || (memory.scope > hooks::Scope::kBlock && memory.kind != Use::kRemoteStore);
  operation.bypasses_l1 = operation.is_strong || memory.bypasses_l1;
  operation.returns = !effects.writes.empty() || effects.predicates_written != 0;
  operation.may_poll = operation.is_strong && operation.returns;
  operation.adds_floats = atomic && is_float(memory.number) && !is_vector;
  operation.merges_lanes = !atomic || memory.update == hooks::MemoryUse::Update::kCountLanes;
  operation.matrices = memory.matrices;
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

}  // namespace

Operation OperationDecoder::decode(const sass::Instruction& instruction, const hooks::Effects& effects) {
  if (!effects.is_declared()) throw not_modelled(text("the timing of `{}`", instruction.text));
  Operation operation{.control = instruction.encoding.control(),
                      .unit = unit_of(effects),
                      .action = action_of(effects),
                      .latency = kSpecialRegisterLatency};
  operation.control.stall = std::max<u8>(operation.control.stall, operation.control.yields ? 2 : 1);

  const Sync& sync = effects.sync;
  switch (operation.action) {
    case Action::kFixed:
      if (effects.arithmetic.kind == Computation::kProduct) {
        decode_product(effects, machine_, operation);
      } else if (operation.unit != Unit::kNone) {
        decode_arithmetic(instruction, effects, machine_, operation);
        if (operation.unit != Unit::kUniform) count_bank_reads(instruction, effects, operation);
      }
      break;
    case Action::kWarpgroupProduct: decode_product(effects, machine_, operation); break;
    case Action::kSpecial: decode_special_function(effects.arithmetic, machine_, operation); break;
    case Action::kMemory:
    case Action::kAsyncCopy: decode_memory(effects, operation); break;
    case Action::kUniformConstant: operation.interval = kHalfWarpWide; break;
    case Action::kDependencyBarrier:
      operation.scoreboard = sync.kind == Sync::Kind::kWaitForProducts ? kWarpgroupScoreboard : sync.scoreboard;
      operation.allowed = sync.may_remain;
      break;
    case Action::kFence: operation.is_strong = sync.scope > hooks::Scope::kBlock; break;
    case Action::kBarrier: operation.waits = sync.waits; break;
    case Action::kMbarrier:
      operation.may_poll = sync.kind == Sync::Kind::kMbarrierTest;
      operation.waits = sync.kind == Sync::Kind::kMbarrierArriveAfterCopies;
      break;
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
    const bool is_wide = operation.unit == Unit::kFp64 || (source == 2 && has_wide_result);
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
