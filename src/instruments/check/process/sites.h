// What each instruction means to the checker. docs/check.md tells how CUDA's synchronisation looks in machine code.
#pragma once

#include <memory>
#include <unordered_map>
#include <utility>

#include "instruments/check/process/findings.h"
#include "instruments/check/process/value_flow.h"

namespace wg::check {

using hooks::Scope;

struct Site {
  enum class Role : u8 {
    kCompute,
    kBranch,
    kUndeclared,  // Its row does not say what it means.

    kDivergenceTest,  // Comes before a barrier or shuffle that threads may reach from different places.
    kClock,
    kShuffle,
    kMatrix,  // A warp's product or move of matrices in registers.
    kAccess,
    kIndirectAccess,  // Textures and surfaces.
    kSmallCopy,       // cp.async, with the three instructions that end it.
    kCommitCopies,
    kWaitForCopies,
    kArriveAfterCopies,
    kBulkCopy,
    kRemoteStore,
    kProduct,  // wgmma
    kWaitForProducts,
    kTensorAccess,  // tcgen05.ld, st, alloc and dealloc.
    kTensorWork,    // tcgen05.mma, cp and shift.
    kArriveAfterTensorWork,
    kWaitForTensorStores,
    kMbarrierInit,
    kMbarrier,
    kBarrier,
    kClusterArrive,
    kClusterWait,
    kWarpSync,
    kFence,
    kProxyFence,
    kInvalidate,
    kWaitForPrimary,
    kTrigger,
  };

  Role role = Role::kCompute;
  Scope scope = Scope::kNone;  // Of a strong access, or a fence.

  bool is_atomic = false, gives_old_value = false, overwrites = false;
  bool compares = false;  // A compare-and-swap.
  bool is_non_coherent = false;
  bool is_cached = false;  // A load that may be served from L1.
  bool is_call = false, follows_call = false;

  u32 pc = 0;
  u32 bytes = 0;
  u32 lanes_with_addresses = 0xffff'ffff;
  u32 data = sass::kZeroRegister;  // The first register that a store or atomic takes its value from.
  u32 bank0_offset = 0;            // Of the constant that it reads, if any.

  // A plain load whose thread goes on to an atomic on the same word, as a compare-and-swap loop does.
  bool precedes_atomic = false;
  // A store to shared memory straight after a fence, which is all that shows of a volatile flag there.
  bool is_flag_store = false;

  // Whether a block has run it after its trigger for dependent launches, after a poll, and before setting a flag.
  bool follows_trigger = false, follows_poll = false, precedes_flag = false;

  Party place;
  u64 launch = 0;  // The latest launch to give it a number, and that number.
  u32 number = 0;

  // What the code round it says. Each is worked out when it is first asked for.
  std::optional<std::optional<PureRegion>> known_region;
  std::optional<std::optional<ValueFlow>> known_flow;
  std::optional<bool> known_origin, known_sum;

  const std::optional<PureRegion>& pure_region(const hooks::Dispatch& dispatch);
  const std::optional<ValueFlow>& flow(const hooks::Dispatch& dispatch);
  bool has_one_origin(const hooks::Dispatch& dispatch);
  bool stores_butterfly_sum(const hooks::Dispatch& dispatch);

  bool touches_no_state() const { return role <= Role::kBranch && !is_call && !follows_call; }
  // Whether the warp's own lanes are not what does it.
  bool is_asynchronous() const {
    return role == Role::kBulkCopy || role == Role::kRemoteStore || role == Role::kProduct || role == Role::kTensorWork;
  }
  bool is_flight() const { return is_asynchronous() || role == Role::kSmallCopy; }
  std::string_view verb(bool writes) const;
};

Site site_of(const sass::Instruction& instruction, const hooks::Effects& effects);

// The sites of one module, by program counter. They outlive it, as findings refer to them.
class Sites {
 public:
  // `cubin` is the module's, as a blob.
  explicit Sites(std::string cubin) : cubin_(std::move(cubin)) {}

  Site& at(const hooks::Dispatch& dispatch) {
    const u32 pc = dispatch.pc();
    return pc < by_pc_.size() && by_pc_[pc] != nullptr ? *by_pc_[pc] : add(dispatch, pc);
  }
  Site* find(u32 pc) const { return pc < by_pc_.size() ? by_pc_[pc].get() : nullptr; }

 private:
  Site& add(const hooks::Dispatch& dispatch, u32 pc);

  std::vector<std::unique_ptr<Site>> by_pc_;
  std::string cubin_;
};

}  // namespace wg::check
