// What an instruction means, beyond its result. Its row in the table declares this once, and every instrument reads it
// here: none looks at an opcode's text.
//
// Where a comment names "source 0" or "predicate 0", Dispatch gives that operand's value.
#pragma once

#include "support/bits.h"

namespace wg::hooks {

// What must be free for it to issue.
enum class Pipe : u8 {
  kNone,
  kAlu,
  kFma,       // FP32, on either of the two pipes that have it.
  kFmaHeavy,  // The one of those that also multiplies integers and halves.
  kFp64,
  kTensor,
  kUniform,
  kSpecial,      // MUFU and conversions: the "XU".
  kSharedQueue,  // "MIO"
  kGlobalQueue,  // "LG"
};

// How its results depend on its sources.
enum class Dataflow : u8 {
  kComputes,  // In each lane, from all of that lane's sources.
  kMoves,     // It copies bits.
  kSelects,   // Source 0 where predicate 0 holds, and else source 1.
  kCompares,
  kComparesAnd,  // The comparison is joined with predicate 0.
  kComparesOr,
  kTable,     // A truth table of three predicates.
  kPacks,     // Between predicates or convergence barriers and the bits of a register.
  kShuffles,  // Source 0 of the lane that sources 1 and 2 name.
  kVotes,
  kMatches,
  kReduces,
  kMatrix,  // Lanes hold fragments of matrices.
  kReadsClock,
};

enum class Shuffle : u8 { kIndex, kUp, kDown, kButterfly };

// Where it sends its lanes. All but a trap act in those for which predicate 0 holds as well as the guard.
enum class Control : u8 {
  kNone,
  kBranch,
  kDivergenceTest,  // A branch by whether a warp's lanes are together.
  kBreak,           // Lanes leave a convergence barrier.
  kCall,
  kFarCall,  // To another section, to an address in registers, or to the driver.
  kReturn,
  kExit,
  kTrap,
};

// kNarrow is any float of eight bits or fewer.
enum class Number : u8 { kNone, kU32, kI32, kI64, kNarrow, kF16, kBf16, kTf32, kF32, kF64 };

constexpr bool is_float(Number number) { return number >= Number::kNarrow; }
constexpr bool is_half(Number number) { return number == Number::kF16 || number == Number::kBf16; }

struct Arithmetic {
  enum class Kind : u8 {
    kOther,
    kLogic,
    kWideMultiply,  // Of integers, with a product of 64 bits.
    kProduct,       // Of matrices.
    // The rest are on floats.
    kAdd,
    kMultiply,
    kFused,
    kCompare,
    kReciprocal,
    kFunction,
    kConvert,
    kPack,  // Two floats become the halves of a word.
    kToInteger,
  };

  Kind kind = Kind::kOther;
  Number in = Number::kNone, out = Number::kNone;
  u8 elements = 1;       // For each lane.
  bool is_plain = true;  // Its result is neither clamped nor scaled.

  // Of a product: the multiplications of one warp as if A were dense, and the bits of an element.
  u32 products = 0;
  u8 element_bits = 0;
  bool is_sparse = false;
};

// The threads that an access or a fence is meant for.
enum class Scope : u8 { kNone, kBlock, kDevice, kSystem };

enum class Strength : u8 {
  kNonCoherent,  // The program promises that the launch does not write what it reads.
  kWeak,
  kStrong,  // Volatile, relaxed or atomic. Only this has a scope.
};

// The way by which memory is reached. Accesses through two proxies need a proxy fence between them.
enum class Proxy : u8 { kNone, kGeneric, kAsync, kTexture, kConstant };

struct MemoryUse {
  enum class Kind : u8 {
    kUndeclared,
    kNone,

    // These reach the addresses that Effects::accesses lists.
    kDirect,
    kMatrices,  // Eight lanes name the rows of each.
    kConstant,
    kAsyncCopy,    // cp.async. A lane for which predicate 0 is false reads nothing.
    kRemoteStore,  // To the shared memory of a block of the cluster. It completes on an mbarrier.
    kMbarrier,

    // These tell of each range as they run.
    kTexture,  // Or a surface.
    kBulkCopy,
    kBulkFill,
    kReleasingStore,  // A fence, and then a store to one word.

    // These tell of their TensorWork as they run. The second goes on in the background until a commit covers it.
    kTensorMemory,
    kTensorWork,

    kWarpgroupOperands,  // Dispatch::operand_lines lists them.
    kTextureHeader,      // What it reads is not told.
  };

  enum class Update : u8 { kNone, kExchange, kCompareAndSwap, kCountLanes, kArithmetic };

  Kind kind = Kind::kUndeclared;
  Proxy proxy = Proxy::kNone;
  Strength strength = Strength::kWeak;
  Scope scope = Scope::kNone;

  Update update = Update::kNone;
  Number number = Number::kNone;  // Of an update on floats.
  bool gives_old_value = false;

  bool bypasses_l1 = false;
  bool fills_with_zeros = false;  // The low bits of a copy's source count the bytes that it does not read.
  u8 matrices = 0;
  bool is_transposed = false;  // Of those matrices.
};

struct Sync {
  // ptxas counts the groups of both kinds of copy on this one.
  static constexpr u8 kCopyScoreboard = 0;

  enum class Kind : u8 {
    kUndeclared,
    kNone,

    kConverged,   // What is left of __syncwarp where ptxas knows that the lanes are together.
    kReconverge,  // On a convergence barrier.
    kWarp,        // Source 0 is each lane's mask.
    kCollective,  // The same, and the lanes may come from different places.
    kBarrier,     // Source 0 is its number. Source 1, shifted by `count_shift`, counts its threads.
    kClusterArrive,
    kClusterWait,

    kFence,
    kProxyFence,
    kInvalidate,  // All of L1.

    kCommitCopies,  // Closes a group of cp.async.
    kCommitBulkCopies,
    kWaitForGroups,  // Until at most `may_remain` are left on `scoreboard`.
    kWarpgroupArrive,
    kCommitProducts,
    kWaitForProducts,  // Until at most `may_remain` groups are left.
    kWaitForTensorStores,

    kMbarrierInit,
    kMbarrierArrive,
    kMbarrierArriveAfterCopies,      // Once the thread's earlier cp.async are done.
    kMbarrierArriveAfterTensorWork,  // tcgen05.commit
    kMbarrierTest,
    kMbarrierRead,
    kMbarrierInvalidate,

    kSleep,  // For the nanoseconds in source 0.
    kSleepOnMbarrier,
    kWaitForGrid,  // The two halves of programmatic dependent launch.
    kLaunchDependents,
  };

  Kind kind = Kind::kUndeclared;
  Scope scope = Scope::kNone;  // Of a fence.
  bool is_for_shared = true;   // Of a proxy fence, which may also be for global memory alone.
  bool waits = true;           // A barrier's lanes may also only arrive.
  u8 count_shift = 0;
  u8 scoreboard = 0, may_remain = 0;
};

struct Meaning {
  // A row must say "none" for itself. No instrument can vouch for an instruction that says nothing.
  bool is_declared() const {
    return memory.kind != MemoryUse::Kind::kUndeclared && sync.kind != Sync::Kind::kUndeclared;
  }

  bool multiplies_floats() const { return arithmetic.kind == Arithmetic::Kind::kProduct && is_float(arithmetic.in); }

  Pipe pipe = Pipe::kNone;
  Dataflow dataflow = Dataflow::kComputes;
  Shuffle shuffle = Shuffle::kIndex;
  Control control = Control::kNone;
  bool needs_whole_warp = false;
  Arithmetic arithmetic;
  MemoryUse memory;
  Sync sync;
};

}  // namespace wg::hooks
