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
//     of each use: the latest, and one that is not ordered before it. A race with a third may be missed, but none is
//     invented.
//  4. Order is asked for in rising cost: the stamp's own bits (same thread, or same block before its last barrier),
//     the warp's own synchronisation (block_order.h), and the graph of releases and acquires (causality.h).
//  5. Work in flight belongs to no thread. Its stamp has kAsynchronous, and the tick of its flight
//     (flights.h). Only the write of a cp.async, once waited for, gets a plain stamp, as so many reads meet it.
//  6. A block's barrier orders its loads before all that follows. So a load from shared memory leaves its stamps only
//     if a write to its page comes before the next barrier.
//
// For example, thread 0 of block 1 stores x at tick 3, fences, and stores a flag. The fence adds the node {block 1,
// warp 0, tick 4}, and the flag's word keeps it in `released_`. A warp of block 2 loads the flag and so acquires the
// node. When it loads x, it finds a stamp of another block, searches what it has acquired, and meets tick 4 > 3: no
// race. Without the fence the flag carries no node, the search fails, and the two accesses are reported.
#pragma once

#include "instruments/check/kernel/step.h"

namespace wg::check {

inline bool is_writing(Use use) { return use == kWrite || use == kStrongWrite; }

// A name for the word that a lane uses, whichever memory it is in.
inline u64 word_of(const Access& access, unsigned lane) {
  const u64 place = access.owner == nullptr ? access.addresses[lane]
                                            : u64{1} << 63 | u64{access.owner->id} << 24 | access.offset(lane);
  return place & ~u64{3};
}

class Races {
 public:
  explicit Races(LaunchState& launch);

  void add(const Access& access);
  // The threads have waited for a cp.async, so from now on it is a write of their own.
  void complete(BlockState& block, unsigned warp, const PendingCopy& copy);
  // Reports the races that were held back, unless a load has turned out to start a compare-and-swap loop, or the
  // block's threads to drop what they read.
  void report_deferred(BlockState& block);
  void forget_releases() {
    if (!released_.empty()) released_.clear();
  }
  bool has_strong_accesses() const { return has_strong_accesses_; }
  const std::vector<Site*>& sites() const { return sites_; }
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
  enum class Problem : u8 { kUnordered, kNoProxyFence, kStaleLine, kNonCoherent };
  // One lane of an access, and an earlier stamp on its bytes.
  struct Conflict {
    const Access& access;
    unsigned lane;
    Stamp earlier;
    Use earlier_use;
    Site& other;
    u32 other_block, other_thread;

    bool is_in_flight() const { return (earlier & StampLayout::kAsynchronous) != 0; }
    bool is_within_block() const { return other_block == access.block.id; }
  };

  bool can_go_on(const Access& access);
  void give_up(std::string_view limit);
  void number(Site& site);
  Use use_of(const Access& access) const;
  Visit plan_for(const Access& access, Use use) const;
  bool put_off(const Visit& visit);
  static void stamp_reads(Visit visit);
  void visit(const Visit& visit, ShadowPage& page, u32 lanes);
  u32 overwrite(const Visit& visit, ShadowPage& page, const Cells& cells, u32 lanes);
  void compare_with(const Visit& visit, Use earlier_use, const ShadowPage& page, const Cells& cells, u32 lanes);
  static void remember(Visit visit, ShadowPage& page, const Cells& cells, u32 lanes);

  // In race_order.cpp.
  void synchronise(const Access& access, Use use);
  void publish(const Access& access, Released& released, u64 word);
  Conflict conflict(const Access& access, unsigned lane, Stamp earlier, Use earlier_use) const;
  // Returns whether the two write one value.
  bool judge(const Conflict& conflict, Use use);
  std::optional<Problem> problem_in(const Conflict& conflict);
  bool has_observed(const Access& access, unsigned lane, const ShadowPage& page, u32 cell);
  bool is_ordered(const Conflict& conflict);
  bool has_landed(const Conflict& conflict);
  void check_proxy(const Conflict& conflict);

  // In race_idioms.cpp.
  void note_idioms(const Access& access, Use use) const;
  static bool is_swap_loop(const Site& first, const Site& second);
  std::optional<Exemption> idiom_of(const Conflict& conflict) const;
  bool writes_agree(const Conflict& conflict) const;
  bool drops_value(const BlockState& block, const Suspect& suspect) const;

  // In race_findings.cpp.
  void report(const Conflict& conflict, Problem problem);
  bool hold_as_suspect(const Conflict& conflict, Problem problem);
  records::Finding finding_for(const Conflict& conflict, Problem problem) const;
  static std::string remedy_for(const Conflict& conflict);

  LaunchState& launch_;
  StampLayout layout_;
  std::vector<Site*> sites_{nullptr};  // By number.
  std::unordered_map<const Site*, u32> numbers_;
  u32 number_ = 0;  // Of the latest access's site.
  std::unordered_map<u64, Released> released_;
  std::vector<Deferred> deferred_;
  bool has_strong_accesses_ = false, has_narrow_scopes_ = false, has_given_up_ = false;
};

}  // namespace wg::check
