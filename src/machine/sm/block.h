// A thread block as resumable data: registers, shared and local memory, warps and barriers.
#pragma once

#include <array>

#include "machine/sm/launch.h"
#include "machine/sm/pages.h"
#include "machine/sm/tensor_memory.h"
#include "machine/sm/warp.h"

namespace wg::sm {

class Cluster;

// Counts whole warps. A warp has arrived once each of its living lanes has.
struct Barrier {
  std::array<u32, kMaxWarps> lanes{};
  u32 arrived_warps = 0;  // A mask.
  u32 arrivals = 0;
  u32 expected = 0;  // 0 stands for every living warp.
  u32 true_votes = 0, votes = 0;
  enum class Reduction : u8 { kNone, kCount, kAll, kAny } reduction = Reduction::kNone;
};

// What an instruction gave when all of its lanes agreed. The next block often asks the same, as in a division by a
// size.
struct Answer {
  const Op* op = nullptr;
  std::array<u32, 7> question{};  // The sources, and the predicates.
  std::array<u32, 2> words{};
  std::array<bool, 2> predicates{};
};

// What is known of a row's words in some lanes. The ends need not be reached.
struct Bounds {
  u32 least = 0, most = 0;
  u32 differing = 0;  // Below its lowest bit, all agree with `least`.
};

// Those of the current group's latest addresses, in its active lanes.
struct NotedBounds {
  struct Note {
    Row row = 0;
    u32 warps = 0;
    Bounds bounds;
  };

  u32 in_use = 0;                // A bit for each note.
  std::array<Note, 16> notes{};  // By the low bits of the row.
};

// Where a load or store last began, and how far that was from the time before. It only guides the host's prefetching.
struct Stride {
  u64 origin = 0, step = 0;
};

class Block {
 public:
  // After the 16 that programs name comes one for each warpgroup.
  static constexpr u8 kWarpgroupBarrier = 16, kBarriers = kWarpgroupBarrier + kMaxWarps / 4;

  explicit Block(Cluster& owner) : cluster(owner) {}

  // Lays out storage for a launch. Blocks are reused, so registers and shared memory start with stale values.
  void prepare(const Launch& for_launch);
  void start(Dim3 at, u32 rank_in_cluster);
  void clear_registers();

  u32* row(Row index) const { return registers_ + size_t{index} * stride_; }
  // The formulas of every row, for the team of warps with this number. Large blocks have fewer tables than teams.
  Formula* formulas(u32 team) { return &formulas_[size_t{team & table_mask_} * kRows]; }
  // One thread's word of a row, whether or not its formula has been written out.
  u32 word(Row index, size_t place) const;
  size_t stride() const { return stride_; }
  u8* shared() const { return shared_; }  // In a gang, that of the first block.
  // Local memory is interleaved by word, as on the card, so a spill is a copy of one row.
  u32* local_row(u32 word) const { return local_ + size_t{word} * stride_; }

  // In a gang, a warp's block is a later one than `index`.
  u32 warps_per_block() const { return low_word(divide_up(launch->info.block.count(), kLanes)); }
  Dim3 index_of(unsigned warp) const { return {index.x + warp / warps_per_block(), index.y, index.z}; }

  // The warps of a warp's block, as a mask.
  u32 block_mates(unsigned warp) const {
    const u32 count = 1U << launch->plane.block_shift();
    return low_word(low_mask(count) << (warp & (0 - count)));
  }

  // A hash of its registers, its memory and where its lanes stand.
  u64 fingerprint(u64 seed) const;

  // Call after any change to a warp's lanes.
  void settle(unsigned warp);
  // `expected_warps` is 0 for the whole block. A waiting warp must be parked first.
  void arrive(u8 barrier, unsigned warp, u32 lanes, u32 expected_warps);
  // The same for a mask of warps that come whole, and wait for the whole block. It parks them at `pc`.
  void arrive_whole(u8 barrier, u32 whole_warps, u32 pc);
  // Whether these are all the warps that a barrier waits for, so that they need only join their clocks to pass it.
  bool may_pass_together(u8 barrier, u32 whole_warps) const {
    return whole_warps == living && !bit(barriers_in_use_, barrier);
  }
  void join_clocks(u32 of_warps);
  Barrier& barrier(u8 index) { return barriers_[index]; }
  const Barrier& barrier(u8 index) const { return barriers_[index]; }
  void lanes_exited(unsigned warp);
  void exit_whole(u32 whole_warps);

  Cluster& cluster;
  const Launch* launch = nullptr;
  Dim3 index;
  u32 rank = 0;
  u32 blocks = 1;  // A gang at the end of a row of the grid may have fewer than the others.

  // Masks of warps. A resting warp seems to spin, and sits out the rest of the block's turn.
  u32 living = 0, runnable = 0, resting = 0;
  u32 unstarted = 0;  // Whole, and still at the entry.
  alignas(64) std::array<std::array<u32, kMaxWarps>, kPredicates> predicates{};
  std::array<Warp, kMaxWarps> warps{};
  // By the low bits of the instruction's number.
  std::array<Answer, 64> answers{};
  std::array<Stride, 64> strides{};
  NotedBounds noted;
  TensorMemory tensor_memory;

 private:
  friend class Snapshot;

  void forget_formulas();
  void start_allocator();
  void count_warp(u8 barrier, unsigned warp);
  u32 warps_released_by(const Barrier& state) const;
  void release_if_complete(u8 index);

  Pages storage_;
  std::vector<Formula> formulas_;
  u32 table_mask_ = 0, team_size_ = 0;
  u32* registers_ = nullptr;
  u8* shared_ = nullptr;
  u32* local_ = nullptr;
  size_t stride_ = 0;  // Words from one row to the next.
  u32 barriers_in_use_ = 0;
  std::array<Barrier, kBarriers> barriers_{};
};

}  // namespace wg::sm
