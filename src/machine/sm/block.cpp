#include "machine/sm/block.h"

#include <algorithm>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "machine/sm/cluster.h"
#include "machine/sm/waits.h"

namespace wg::sm {

void Launch::number_threads() {
  plane = Plane(info.block, gang);
  for (size_t axis = 0; axis < 3; ++axis) thread_formulas[axis] = plane.thread_index(info.block, axis);
  if (std::ranges::all_of(thread_formulas, &std::optional<Affine>::has_value)) return;
  for (std::vector<u32>& indices : thread_indices) indices.assign(size_t{warps()} * kLanes, 0);
  Dim3 at{0, 0, 0};
  for (u32 thread = 0; thread < warps() * kLanes; ++thread) {
    thread_indices[0][thread] = at.x;
    thread_indices[1][thread] = at.y;
    thread_indices[2][thread] = at.z;
    if (++at.x < info.block.x) continue;
    at.x = 0;
    if (++at.y < info.block.y) continue;
    at.y = 0;
    ++at.z;
  }
}

void Block::prepare(const Launch& for_launch) {
  launch = &for_launch;
  for (Answer& answer : answers) answer.op = nullptr;
  // An odd number of warps to a row spreads the rows over the sets of the host's cache.
  const size_t stride = size_t{launch->warps() | 1} * kLanes;
  const size_t shared_room = round_up(launch->shared_span(), 4 * kKiB) + 128;
  const size_t register_bytes = kRows * stride * sizeof(u32);
  const bool fresh = storage_.reserve(register_bytes + shared_room + launch->local_bytes * stride);
  const bool moved = fresh || stride != stride_;
  stride_ = stride;
  registers_ = reinterpret_cast<u32*>(storage_.data());
  shared_ = storage_.data() + register_bytes;
  local_ = reinterpret_cast<u32*>(shared_ + shared_room);

  constexpr u64 kMostTables = 8;
  const u64 teams = divide_up(launch->warps(), launch->group_size);
  table_mask_ = low_word(std::min(std::bit_ceil(teams), kMostTables) - 1);
  // Stale formulas are as good as stale words, while each table serves the same warps.
  const size_t size = size_t{table_mask_ + 1} * kRows;
  if (team_size_ != launch->group_size || moved || formulas_.size() != size) {
    team_size_ = launch->group_size;
    formulas_.resize(size);
    forget_formulas();
  }
  if (!moved) return;
  std::fill(row(kZeroRow), row(kSinkRow), 0);
  for (size_t member = 0; member < launch->gang; ++member)
    memory::fill_fresh({shared_ + member * launch->shared_step(), launch->shared_bytes}, 0);
  predicates[kTruePredicate].fill(kAllLanes);
}

void Block::start(Dim3 at, u32 rank_in_cluster) {
  index = at;
  rank = rank_in_cluster;
  blocks = std::min(launch->gang, launch->info.grid.x - at.x);
  const u32 threads = low_word(launch->info.block.count()) * blocks, count = low_word(divide_up(threads, kLanes));
  const u32 entry = launch->entry;
  for (Warp& warp : std::span(warps.data(), count)) warp.start(entry, kAllLanes);
  if (threads % kLanes != 0) warps[count - 1].start(entry, low_word(low_mask(threads % kLanes)));
  living = runnable = low_word(low_mask(count));
  unstarted = low_word(low_mask(threads / kLanes));
  for (const unsigned left_over : SetBits(barriers_in_use_)) barriers_[left_over] = {};
  barriers_in_use_ = 0;
  tensor_memory.reset();
  if (launch->code->allocator_mbarrier()) start_allocator();
}

// The allocator's mbarrier expects one arrival. The first block of a pair waits on it before anyone has arrived, so
// there it starts a phase ahead.
void Block::start_allocator() {
  constexpr u64 kExpectsOne = 0x7fff'f800'001f'fffe, kPhase = u64{1} << 63;
  std::fill_n(shared_ + hooks::kAllocatorStart, hooks::kAllocatorBytes, 0);
  store(shared_ + *launch->code->allocator_mbarrier(), rank % 2 == 0 ? kExpectsOne | kPhase : kExpectsOne);
}

void Block::forget_formulas() {
  std::ranges::fill(formulas_, Formula{});
  for (u32 table = 0; table <= table_mask_; ++table)
    std::fill_n(formulas(table), kSinkRow, Formula{.warps = kAllLanes});
}

void Block::clear_registers() {
  const u32 count = std::min(launch->info.registers, 255U);
  std::fill_n(row(kRegisterRow), count * stride_, 0);
  for (u32 table = 0; table <= table_mask_; ++table) std::fill_n(formulas(table) + kRegisterRow, count, Formula{});
}

u32 Block::word(Row index, size_t place) const {
  const u32 warp = low_word(place / kLanes);
  const Formula& formula = formulas_[size_t{warp / launch->group_size & table_mask_} * kRows + index];
  if (!bit(formula.unwritten, warp)) return row(index)[place];
  return formula.value.base + launch->plane.above_base(formula.value, place);
}

u64 Block::fingerprint(u64 seed) const {
  u64 hash = seed;
  const auto add = [&](const void* data, size_t bytes) { hash = XXH3_64bits_withSeed(data, bytes, hash); };
  add(registers_, kRows * stride_ * sizeof(u32));
  add(shared_, launch->shared_span());
  add(local_, launch->local_bytes * stride_);
  add(formulas_.data(), formulas_.size() * sizeof(Formula));
  add(predicates.data(), sizeof predicates);
  for (const unsigned warp : SetBits(living)) {
    for (const Split& split : splits_of(warps[warp])) hash = scramble(hash ^ join(split.lanes, split.pc));
  }
  return hash;
}

void Block::settle(unsigned warp) {
  warps[warp].resume();
  runnable = (runnable & ~(1U << warp)) | (u32{warps[warp].active != 0} << warp);
}

void Block::arrive(u8 barrier, unsigned warp, u32 lanes, u32 expected_warps) {
  barriers_in_use_ |= 1U << barrier;
  barriers_[barrier].expected = expected_warps;
  barriers_[barrier].lanes[warp] |= lanes;
  count_warp(barrier, warp);
  release_if_complete(barrier);
}

void Block::arrive_whole(u8 barrier, u32 whole_warps, u32 pc) {
  Barrier& state = barriers_[barrier];
  for (const unsigned warp : SetBits(whole_warps)) {
    warps[warp].park_whole({kAllLanes, pc, Wait::kBarrier, barrier});
    state.lanes[warp] = 0;
  }
  runnable &= ~whole_warps;
  barriers_in_use_ |= 1U << barrier;
  state.expected = 0;
  state.arrived_warps |= whole_warps;
  state.arrivals += count_bits(whole_warps);
  release_if_complete(barrier);
}

// Nobody leaves before the last one of its block came.
void Block::join_clocks(u32 of_warps) {
  while (of_warps != 0) {
    const u32 own = of_warps & block_mates(lowest_bit(of_warps));
    u64 latest = 0;
    for (const unsigned warp : SetBits(own)) latest = std::max(latest, warps[warp].cycles);
    for (const unsigned warp : SetBits(own)) warps[warp].cycles = latest;
    of_warps ^= own;
  }
}

void Block::count_warp(u8 barrier, unsigned warp) {
  Barrier& state = barriers_[barrier];
  if (state.lanes[warp] == 0 || (warps[warp].alive & ~state.lanes[warp]) != 0) return;
  state.lanes[warp] = 0;
  state.arrived_warps |= 1U << warp;
  ++state.arrivals;
}

// The blocks of a gang count in one Barrier, and each leaves on its own.
u32 Block::warps_released_by(const Barrier& state) const {
  if (state.expected != 0 && state.expected != launch->warps())
    return state.arrivals >= state.expected ? state.arrived_warps : 0;
  u32 released = state.arrived_warps;
  for (u32 missing = living & ~released; missing != 0; missing &= ~block_mates(lowest_bit(missing)))
    released &= ~block_mates(lowest_bit(missing));
  return released;
}

void Block::release_if_complete(u8 index_of_barrier) {
  Barrier& state = barriers_[index_of_barrier];
  const u32 released = warps_released_by(state);
  if (released == 0) return;

  join_clocks(released);
  for (const unsigned warp : SetBits(released)) {
    if (state.reduction != Barrier::Reduction::kNone) {
      warps[warp].reduction = state.true_votes;
      warps[warp].reduction_holds =
          state.reduction == Barrier::Reduction::kAll ? state.true_votes == state.votes : state.true_votes != 0;
    }
    warps[warp].wake(Wait::kBarrier, index_of_barrier);
    settle(warp);
  }
  for (const auto& watcher : cluster.watchers) watcher->barrier_released(rank, index_of_barrier, released);
  state.arrived_warps ^= released;
  state.arrivals = state.true_votes = state.votes = 0;
  state.reduction = Barrier::Reduction::kNone;
}

// Barriers do not wait for lanes that have exited.
void Block::lanes_exited(unsigned warp) {
  if (warps[warp].alive == 0) living &= ~(1U << warp);
  settle(warp);
  for (const unsigned in_use : SetBits(barriers_in_use_)) {
    count_warp(static_cast<u8>(in_use), warp);
    release_if_complete(static_cast<u8>(in_use));
  }
  cluster.lanes_exited();
}

void Block::exit_whole(u32 whole_warps) {
  for (const unsigned warp : SetBits(whole_warps)) warps[warp].exit(kAllLanes);
  living &= ~whole_warps;
  runnable &= ~whole_warps;
  for (const unsigned in_use : SetBits(barriers_in_use_)) {
    for (const unsigned warp : SetBits(whole_warps)) count_warp(static_cast<u8>(in_use), warp);
    release_if_complete(static_cast<u8>(in_use));
  }
  cluster.lanes_exited();
}

}  // namespace wg::sm
