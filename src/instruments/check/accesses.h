// Checks each access of a launch for bounds and alignment, carries undefined values between memory and registers, and
// hands the rest to the race detector.
#pragma once

#include "instruments/check/races.h"
#include "machine/hooks/cluster_watcher.h"

namespace wg::check {

// One warp at one instruction.
struct Step {
  const hooks::Dispatch& dispatch;
  Site& site;
  BlockState& block;
  unsigned warp;
  u32 lanes;

  u32 source(size_t index, unsigned lane) const { return dispatch.source(index, warp * 32 + lane); }
  WarpState& state() const { return block.warps[warp]; }
  // Null while every register of the warp is defined.
  RegisterTaint* registers() const { return bit(block.tainted_warps, warp) ? state().registers.get() : nullptr; }
  RegisterTaint& registers_to_taint() const;
};

class Accesses {
 public:
  explicit Accesses(LaunchState& launch) : launch_(launch), races_(launch) {}

  Races& races() { return races_; }
  // Those that the instruction's operands name.
  void check(const Step& step);
  // Those of textures and bulk copies.
  void check_range(Site& site, BlockState& block, const hooks::Reach& reach);
  // Reports an undefined value that decides something. `what` completes "the value reaches ...".
  void insist_on_defined(const Step& step, Tainted value, std::string_view what);

  bool uses_reserve = false;  // Cooperative groups keeps its own data in the system's part of shared memory.

 private:
  // The taint of each word that is moved.
  using Words = std::array<Tainted, 8>;

  void check(const Step& step, size_t index, u32 lanes, Words& words);
  void check_global(Access access, Words& words);
  void check_shared(Access access, bool has_ranks, Words& words);
  void check_local(const Step& step, const Access& access, Words& words);
  void check_constant(const Step& step, const Access& access);
  u32 aligned_lanes(const Access& access);
  void move_taint(const Access& access, Definedness& definedness, u64 base, Words& words);
  Taint origin_of(const Access& access, unsigned lane, std::string_view where);
  void report(const Access& access, unsigned lane, FindingKind kind, const std::string& where, std::string remedy);
  UsedAllocation* allocation_at(u64 address);

  LaunchState& launch_;
  Races races_;
  std::array<UsedAllocation*, 4> recent_{};
  size_t next_recent_ = 0;
};

}  // namespace wg::check
