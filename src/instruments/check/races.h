// Finds races between the threads of one launch. Two accesses race if one writes, they are not both strong with scopes
// that include each other, and no synchronisation orders them. The order in which they happened to run plays no part.
//
// Every access leaves a stamp in the shadow of its bytes (shadow.h), and is compared with the stamps that it finds.
// These hold throughout a launch:
//
//  1. A block's ticks only grow, and every synchronisation of a warp takes a new one. So "the warp has learnt of tick
//     T of another" covers exactly the accesses that the other stamped before T.
//  2. A plain write has been compared with all that its cells hold, so it may replace the plain write before it.
//  3. Reads, and strong accesses, do not conflict among themselves, so one cannot stand for another. A cell keeps two
//  of
//     each use: the latest, and one that is not ordered before it. A race with a third may be missed; none is invented.
//  4. Order is asked for in rising cost: the stamp's own bits (same thread, or same block before its last barrier),
//  then
//     the warp's own synchronisation (block_order.h), then the graph of releases and acquires (causality.h).
//  5. Work in flight belongs to no thread. Its stamp has kAsynchronous, which no barrier orders, until it is awaited.
//
// For example, thread 0 of block 1 stores x at tick 3, fences, and stores a flag. The fence adds the node {block 1,
// warp 0, tick 4}, and the flag's word keeps it in `released_`. A warp of block 2 loads the flag and so acquires the
// node. When it loads x, it finds a stamp of another block, searches what it has acquired, and meets tick 4 > 3: no
// race. Without the fence the flag carries no node, the search fails, and the two accesses are reported.
#pragma once

#include "instruments/check/launch_state.h"

namespace wg::check {

// Lanes of one warp, at one instruction, within one allocation or one block's shared memory.
struct Access {
  const hooks::Dispatch* dispatch;  // Null for textures and bulk copies.
  Site& site;
  BlockState& block;
  unsigned warp;
  u32 lanes;
  const Addresses& addresses;
  u32 bytes;
  bool writes;
  // One of these two.
  UsedAllocation* used;
  BlockState* owner;

  u64 offset(unsigned lane) const {
    return used != nullptr ? addresses[lane] - used->base() : addresses[lane] & 0xff'ffff;
  }
  Shadow& shadow() const { return used != nullptr ? used->shadow : owner->shared_shadow; }
};

inline bool is_writing(Use use) { return use == kWrite || use == kStrongWrite; }

class Races {
 public:
  explicit Races(LaunchState& launch);

  void add(const Access& access);
  // The threads have waited for a cp.async, so from now on it is a write of their own.
  void complete(BlockState& block, unsigned warp, const PendingCopy& copy);
  // Reports the races of loads that have not turned out to start a compare-and-swap loop.
  void report_deferred();
  bool has_strong_accesses() const { return has_strong_accesses_; }
  // What the launch has read and written of an allocation, a site at a time.
  std::vector<Footprint> footprints(const UsedAllocation& used) const;

 private:
  // What strong writes to a word pass on, to any block and to the writer's own.
  struct Released {
    NodeId to_any = 0, to_own = 0;
    u32 own_block = 0;
  };
  struct Deferred {
    const Site *first, *second;
    records::Finding finding;
  };
  struct Visit;
  struct Cells;

  bool can_go_on(const Access& access);
  void synchronise(const Access& access, Use use);
  void publish(const Access& access, Released& released, u64 word);
  void note_idioms(const Access& access, Use use);
  void visit(const Visit& visit, ShadowPage& page, u32 lanes);
  u32 overwrite(const Visit& visit, ShadowPage& page, const Cells& cells, u32 lanes);
  void compare_with(const Visit& visit, Use earlier_use, const ShadowPage& page, const Cells& cells, u32 lanes);
  static void remember(Visit visit, ShadowPage& page, const Cells& cells, u32 lanes);
  void judge(const Visit& visit, unsigned lane, Stamp earlier, Use earlier_use, Stamp& result);
  bool has_observed(const Access& access, unsigned lane, const ShadowPage& page, u32 cell) const;
  bool is_ordered(const Access& access, unsigned lane, Stamp earlier) const;
  void check_proxy(const Access& access, unsigned lane, Stamp earlier);

  // In race_idioms.cpp.
  static bool is_swap_loop(const Site& first, const Site& second);
  bool is_idiom(const Access& access, unsigned lane, Stamp earlier, Use earlier_use) const;
  bool writes_agree(const Access& access, unsigned lane, Stamp earlier, Use earlier_use) const;
  bool writes_same_value(const Access& access, unsigned lane, Stamp earlier) const;

  // In race_findings.cpp.
  void report(const Access& access, unsigned lane, Stamp earlier, Use earlier_use, std::string_view problem,
              std::string remedy);
  std::string remedy_for(const Access& access, Stamp earlier) const;

  LaunchState& launch_;
  StampLayout layout_;
  std::vector<const Site*> sites_{nullptr};  // By number.
  std::unordered_map<u64, Released> released_;
  std::unordered_map<u32, Tick> flags_stored_;  // When each block last made a strong store to global memory.
  std::vector<Deferred> deferred_;
  bool has_strong_accesses_ = false, has_narrow_scopes_ = false, has_given_up_ = false;
};

}  // namespace wg::check
