// What the timing model needs to know of an instruction, worked out once from its meaning and its control bits.
#pragma once

#include <array>

#include "instruments/perf/timed_gpu.h"
#include "machine/hooks/dispatch.h"
#include "records/profile.h"

namespace wg::perf {

// What must be free for an instruction to issue. Each scheduler has its own.
enum class Unit : u8 {
  kNone,
  kAlu,
  kFmaHeavy,  // FP32, and all that multiplies integers or halves.
  kFmaLite,   // FP32 alone.
  kFma,       // Either of those.
  kFp64,
  kTensor,
  kUniform,
  kSpecial,      // MUFU and conversions: the "XU". It and the next two are queues.
  kSharedQueue,  // "MIO"
  kGlobalQueue,  // "LG"
};
constexpr size_t kUnits = 11;

// What happens once it has issued.
enum class Action : u8 {
  kFixed,  // The result takes `latency` cycles.
  kSpecial,
  kSharedFp64,  // On GPUs where one small FP64 unit serves the whole SM.
  kFixedConstant,
  kShuffle,
  kWarpReduce,
  kCommit,  // Closes a group of asynchronous copies.
  kDependencyBarrier,
  kFence,
  kInvalidate,
  kWarpgroupProduct,
  kTensorTransfer,  // Between registers and tensor memory.
  // The rest differ from one execution to the next, and have an entry in the warp's recording.
  kMemory,
  kAsyncCopy,
  kTexture,
  kBulkCopy,
  kIndexedConstant,
  kUniformConstant,
  kMatch,
  kBarrier,
  kClusterArrive,
  kClusterWait,
  kMbarrier,
  kSleep,
  kTensorWork,
};

enum class Precision : u8 { kFp32, kFp64, kFp16, kTensor };
constexpr size_t kPrecisions = 4;

// The six of the encoding, one for warpgroup products, and one that stands for none.
constexpr u8 kWarpgroupScoreboard = 6, kScoreboards = 8;
constexpr u32 kConstantLineBytes = 64;

struct alignas(64) MicroOp {
  bool is_recorded() const { return action >= Action::kMemory; }

  sass::Control control;
  Unit unit = Unit::kNone;
  Action action = Action::kFixed;
  std::array<u8, 2> bank_reads{}, bank_reads_after_reuse{};
  u16 latency = 0;
  float interval = 0;  // The cycles for which it keeps its unit.
  u16 whole_interval = 0;
  u8 dispatch = 1;  // The cycles for which it keeps others from issuing.
  // The same while a warpgroup's product runs, and for how long it keeps that product waiting.
  u8 dispatch_beside_product = 1;
  float delays_product = 0;
  u8 operand_cycles = 0;           // For a memory instruction's registers to leave their scheduler.
  u16 constant_line = 0;           // Of a constant at a fixed address, from 1; else 0.
  u8 scoreboard = 0, allowed = 0;  // A dependency barrier waits until at most `allowed` remain on `scoreboard`.

  hooks::Effects::Access access;
  bool bypasses_l1 : 1 = false;
  bool may_poll : 1 = false;    // It can see another thread's write, so a loop around it may be a spin.
  bool is_retried : 1 = false;  // A loop repeats it on one word until it gets the answer that it wants.
  bool swaps : 1 = false;
  bool has_doubles : 1 = false;
  bool is_strong : 1 = false;
  bool returns : 1 = false;
  bool adds_floats : 1 = false;
  bool merges_lanes : 1 = false;  // Lanes that name one word are served together.
  bool waits : 1 = false;
  bool follows_tensor_work : 1 = false;  // Of an arrival on an mbarrier.
  bool answers_late : 1 = false;         // A test of an mbarrier that holds up only what uses its answer.
  u8 operand_wavefronts = 0;             // Of a warp's part of a warpgroup's product.
  u8 matrices = 0;                       // Of LDSM and STSM.
  u8 bank = 0;                           // Of a constant.

  Precision precision = Precision::kFp32;
  float operations_per_thread = 0;  // For the roofline.
};

// Follows the operand reuse cache along the code, so instructions must come in the order in which they first run.
class MicroOpDecoder {
 public:
  explicit MicroOpDecoder(const TimedGpu& machine) : machine_(machine) {}

  // Throws Stop for an instruction that has not declared its meaning.
  MicroOp decode(const sass::Instruction& instruction, const hooks::Effects& effects);

 private:
  void count_bank_reads(const sass::Instruction& instruction, const hooks::Effects& effects, MicroOp& uop);

  const TimedGpu& machine_;
  std::array<std::array<u32, 2>, 4> cached_{};  // By source slot and bank: the register, from 1.
};

constexpr u16 constant_line(u32 bank, u64 offset) {
  return static_cast<u16>(1 + ((bank & 31) << 10 | (offset & 0xffff) / kConstantLineBytes));
}

}  // namespace wg::perf
