// What each instruction means to the checker. docs/check.md tells how CUDA's synchronisation looks in machine code.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "instruments/check/process/findings.h"
#include "instruments/check/process/value_flow.h"

namespace wg::check {

using hooks::Scope;

// Worked out when it is first asked for, by any thread.
template <class T>
class Lazy {
 public:
  const T& get(auto work_out) {
    if (std::atomic_ref(is_known_).load(std::memory_order_acquire)) return value_;
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    if (!std::atomic_ref(is_known_).load(std::memory_order_relaxed)) value_ = work_out();
    std::atomic_ref(is_known_).store(true, std::memory_order_release);
    return value_;
  }

 private:
  bool is_known_ = false;
  T value_{};
};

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
  // It may call the driver, read a clock, or deal with the host or with another launch.
  bool deals_with_outside = false;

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

  const hooks::Effects* effects = nullptr;  // For as long as it can run.
  Party place;

  // What the code round it says.
  Lazy<std::optional<PureRegion>> known_region;
  Lazy<std::optional<ValueFlow>> known_flow;
  Lazy<bool> known_origin, known_sum;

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

// The sites of one module, by program counter. They outlive it, as findings refer to them. Any thread may ask.
class Sites {
 public:
  // `cubin` is the module's, as a blob.
  explicit Sites(std::string cubin) : cubin_(std::move(cubin)) {}

  Site& at(const hooks::Dispatch& dispatch) {
    const u32 pc = dispatch.pc();
    Site* const known = find(pc);
    return known != nullptr ? *known : add(dispatch, pc);
  }
  Site* find(u32 pc) const {
    const Table& table = *by_pc_.load();
    return pc < table.size() ? table[pc].load() : nullptr;
  }

 private:
  using Table = std::vector<std::atomic<Site*>>;

  Site& add(const hooks::Dispatch& dispatch, u32 pc);

  std::string cubin_;
  std::mutex mutex_;  // For adding.
  std::vector<std::unique_ptr<Site>> sites_;
  std::deque<Table> tables_{1};  // One that is outgrown stays, as another thread may be reading it.
  std::atomic<Table*> by_pc_ = &tables_.back();
};

}  // namespace wg::check
