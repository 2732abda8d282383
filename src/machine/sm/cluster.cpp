#include "machine/sm/cluster.h"

#include <algorithm>
#include <map>
#include <utility>

#include "machine/hooks/schedule.h"
#include "machine/sm/dispatch.h"
#include "machine/sm/group.h"
#include "machine/sm/waits.h"
#include "support/text.h"

namespace wg::sm {
namespace {

// So many failed waits with no phase completed and nothing else awaited cannot be a loop with a time-out.
constexpr u64 kHopelessWaits = 1 << 22;

}  // namespace

void Cluster::start(const Launch& launch, u64 index) {
  if (launch_ != &launch || prepared_for_ != launch.info.id) {
    launch_ = &launch;
    prepared_for_ = launch.info.id;
    size_ = static_cast<u32>(launch.cluster.count());
    teams_ = divide_up(launch.warps(), launch.group_size);
    while (blocks_.size() < size_) blocks_.push_back(std::make_unique<Block>(*this));
    for (u32 rank = 0; rank < size_; ++rank) blocks_[rank]->prepare(launch);
    progress_.any_arrived = true;
  }
  if (progress_.any_arrived) progress_.arrived.assign(size_t{size_} * kMaxWarps, 0);
  progress_.any_arrived = progress_.other_waits = false;
  progress_.mbarrier_waits = 0;
  progress_.has_seen_outside = true;
  progress_.triggered = 0;
  progress_.dispatches = 0;
  number_ = index;
  if (launch.completes_late) in_flight.start(launch.shuffle + index);
  progress_.shuffle = launch.shuffle == 0 ? 0 : (launch.shuffle + 2 * index) | 1;

  if (launch.gang != 1) {
    const Dim3 gang = launch.gangs().position(index);
    return blocks_[0]->start({gang.x * launch.gang, gang.y, gang.z}, 0);
  }
  if (size_ == 1) return blocks_[0]->start(launch.info.grid.position(index), 0);
  const Dim3 first = launch.first_block_of(index);
  for (u32 rank = 0; rank < size_; ++rank) {
    const Dim3 inner = launch.cluster.position(rank);
    blocks_[rank]->start({first.x + inner.x, first.y + inner.y, first.z + inner.z}, rank);
  }
}

// Warps run in fixed teams, each as far as it can, so that one team's registers stay in the host's cache.
bool Cluster::run_block(Block& block, hooks::Work& work) {
  if ((block.runnable & ~block.resting) == 0) return false;
  last_block_ = launch_->gang == 1 ? block.index : block.index_of(lowest_bit(block.runnable));
  if (progress_.shuffle != 0) progress_.shuffle = scramble(progress_.shuffle) | 1;
  for (u64 turn = 0; turn < teams_; ++turn) {
    const u64 team = progress_.shuffle == 0 ? turn : hooks::shuffled(turn, teams_, progress_.shuffle >> 1);
    const u32 dispatches = run_team(block, low_word(team), work, last_pc_);
    budget_ -= dispatches;
    if (launch_->completes_late) in_flight.pass_time(dispatches);
  }
  return true;
}

Cluster::Outcome Cluster::run(hooks::Work& work) {
  Follower* const follower = launch_->follower;
  if (follower == nullptr) return take_turn(work);
  follower->begin_turn(*this);
  Outcome outcome{};
  try {
    outcome = take_turn(work);
  } catch (const Fault& fault) {
    follower->end_turn(*this, false, &fault);
    throw;
  } catch (...) {
    follower->end_turn(*this, false, nullptr);
    throw;
  }
  follower->end_turn(*this, outcome == Outcome::kFinished, nullptr);
  return outcome;
}

Cluster::Outcome Cluster::take_turn(hooks::Work& work) {
  const std::span blocks(blocks_.data(), size_);
  for (const auto& block : blocks) block->resting = 0;
  budget_ = launch_->quantum;
  for (bool ran = true; ran;) {
    if (budget_ <= 0) return Outcome::kPreempted;
    const u64 traffic = work.global_bytes;
    ran = false;
    for (const auto& block : blocks) ran = run_block(*block, work) || ran;
    progress_.has_seen_outside |= work.global_bytes != traffic;
  }
  if (std::ranges::any_of(blocks, [](const auto& block) { return block->living != 0; })) return judge_idle();

  if (launch_->completes_late) in_flight.complete_all();
  for (const auto& block : blocks) {
    if (block->tensor_memory.allocated() != 0) throw_leak(*block);
    if (launch_->link != nullptr) trigger(*block);
    const u32 warps = block->warps_per_block();
    for (u32 first = 0; first < warps * block->blocks; first += warps) {
      u64 slowest = 0;
      for (u32 warp = first; warp < first + warps; ++warp) slowest = std::max(slowest, block->warps[warp].cycles);
      work.add({.block_cycles = slowest, .longest_block_cycles = slowest});
    }
  }
  return Outcome::kFinished;
}

Cluster::Outcome Cluster::judge_idle() {
  const std::span blocks(blocks_.data(), size_);
  if (progress_.other_waits) progress_.mbarrier_waits = 0;
  progress_.other_waits = false;
  if (!in_flight.is_empty()) in_flight.hurry();
  const bool any_runnable = std::ranges::any_of(blocks, [](const auto& block) { return block->runnable != 0; });
  if (!any_runnable || progress_.mbarrier_waits > kHopelessWaits || goes_in_circles()) throw_deadlock();
  return Outcome::kSpinning;
}

// A cluster that waits on an mbarrier, looks at nothing outside itself, and is in a state that it has been in before,
// can never get further. A loop that gives up after some tries has a counter, and so is never in one state twice.
bool Cluster::goes_in_circles() {
  // States are compared for a while, and then not until the wait has doubled.
  constexpr u64 kFirstLook = 64, kLooks = 64;
  if (progress_.has_seen_outside) {
    progress_.has_seen_outside = progress_.has_failed_test = false;
    progress_.idle_turns = 0;
  }
  if (!progress_.has_failed_test || ++progress_.idle_turns < kFirstLook) return false;
  const u64 look = progress_.idle_turns - std::bit_floor(progress_.idle_turns);
  if (look == 0) idle_states_.clear();
  if (look >= kLooks) return false;
  u64 state = 0;
  for (u32 rank = 0; rank < size_; ++rank) state = blocks_[rank]->fingerprint(state);
  return !idle_states_.insert(state).second;
}

void Cluster::trigger(const Block& block) {
  if (!bit(progress_.triggered, block.rank)) launch_->link->trigger();
  progress_.triggered |= 1U << block.rank;
}

void Cluster::throw_deadlock() const {
  struct Waiters {
    u32 pc = 0;
    std::vector<std::string> warps;
  };
  std::map<std::pair<u32, std::string>, Waiters> places;
  for (u32 rank = 0; rank < size_; ++rank) {
    const Block& block = *blocks_[rank];
    for (const unsigned index : SetBits(block.living)) {
      const Warp& warp = block.warps[index];
      for (const Split& split : splits_of(warp)) {
        Waiters& waiters =
            places[{split.pc, text("of block {} {}", to_string(block.index_of(index)), describe_wait(block, split))}];
        waiters.pc = split.pc - 1;  // A split waits with its counter past the instruction.
        if (waiters.warps.empty()) {
          for (const auto& watcher : watchers)
            watcher->stuck(rank, index * kLanes + lowest_bit(split.lanes), waiters.pc, describe_wait(block, split));
        }
        const u32 number = index % block.warps_per_block();
        waiters.warps.push_back(split.lanes == warp.alive ? text("{}", number)
                                                          : text("{} (lanes {:#010x})", number, split.lanes));
      }
    }
  }
  std::vector<std::string> lines;
  for (const auto& [place, waiters] : places) {
    lines.push_back(text("warp{} {} {}, at {}", waiters.warps.size() > 1 ? "s" : "", joined(waiters.warps, ", "),
                         place.second, launch_->code->describe(waiters.pc)));
  }
  Fault fault(Fault::Kind::kDeadlock, "every thread that is left waits:\n" + joined(lines, "\n"));
  fault.pc = last_pc_;
  fault.block = launch_->gang == 1 ? last_block_ : blocks_[0]->index_of(lowest_bit(blocks_[0]->living));
  throw fault;  // NOLINT(misc-throw-by-value-catch-by-reference)
}

void Cluster::throw_leak(const Block& block) const {
  Fault fault(Fault::Kind::kTensorMemoryLeak,
              text("the block exits while it holds {} of tensor memory", block.tensor_memory.describe_allocated()));
  fault.pc = last_pc_;
  fault.block = block.index;
  throw fault;  // NOLINT(misc-throw-by-value-catch-by-reference)
}

void Cluster::arrive(const Block& block, unsigned warp, u32 lanes) {
  progress_.arrived[block.rank * kMaxWarps + warp] |= lanes;
  progress_.any_arrived = true;
  release_if_complete();
}

void Cluster::release_if_complete() {
  for (u32 rank = size_; rank-- > 0;) {
    for (const unsigned warp : SetBits(blocks_[rank]->living)) {
      if ((blocks_[rank]->warps[warp].alive & ~progress_.arrived[rank * kMaxWarps + warp]) != 0) return;
    }
  }
  std::ranges::fill(progress_.arrived, 0);
  progress_.any_arrived = false;
  for (const auto& watcher : watchers) watcher->cluster_barrier_released();
  for (u32 rank = 0; rank < size_; ++rank) {
    for (const unsigned warp : SetBits(blocks_[rank]->living)) {
      blocks_[rank]->warps[warp].wake(Wait::kClusterBarrier, 0);
      blocks_[rank]->settle(warp);
    }
  }
}

void Cluster::hold(Group& group, u32 warps) {
  const u32 pc = group.pc();
  group.dissolve();
  if (warps == 0) return;
  for (const unsigned warp : SetBits(warps)) group.block.warps[warp].pc = pc;
  group.block.resting |= warps;
  note_other_wait();
  note_outside();
}

void Cluster::wake_resting() {
  progress_.mbarrier_waits = 0;
  progress_.has_seen_outside = true;
  for (u32 rank = 0; rank < size_; ++rank) blocks_[rank]->resting = 0;
}

}  // namespace wg::sm
