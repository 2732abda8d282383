// A process's past on its GPUs: enough to run any stretch of a launch again, and to say what else wrote its memory.
#pragma once

#include <deque>
#include <map>

#include "instruments/debug/calls.h"
#include "instruments/debug/inputs.h"
#include "machine/hooks/driver_watcher.h"
#include "machine/hooks/stand_in.h"
#include "machine/sm/snapshot.h"
#include "wire/slice.h"

namespace wg::debug {

using wire::Refusal;

// Some turns of one launch, with nothing else between them. It needs no other stretch to be run again.
struct Stretch {
  struct Start {
    sm::Snapshot cluster;
    Calls calls;
  };
  struct Turn {
    u64 cluster = 0;
    u64 first = 0, last = 0;  // Its cluster's count of dispatches, before and after it.
    u32 slot = 0;             // Turns in one slot used the same storage, and so each finds what the last left.
    u32 quantum = 0;
    bool lanes_stay_apart = false;
    bool has_faulted = false;
    std::unique_ptr<const Start> start;  // For the first turn in a slot.
  };
  // What malloc or cluster launch control gave.
  struct Grant {
    wire::Moment moment;
    std::optional<u64> value;
    u64 bytes = 0;
  };

  bool has(u64 cluster) const { return std::ranges::find(turns, cluster, &Turn::cluster) != turns.end(); }

  u64 epoch = 0;
  std::shared_ptr<const RecordedLaunch> launch;
  std::vector<Turn> turns;
  std::vector<Grant> grants;
  u64 bytes = 0;  // That it holds.
  u64 work = 0;   // About how many warp instructions it has.
};

// A change to memory that no kernel made.
struct Transfer {
  bool holds(u64 address) const;
  // Of an address that it holds: how many bytes come before it, and where a copy took it from.
  u64 offset_of(u64 address) const;
  u64 source_of(u64 address) const;

  wire::Step::Kind kind = wire::Step::Kind::kUnknown;
  u64 to = 0, bytes = 0, lines = 1, pitch = 0;
  u64 from = 0, from_pitch = 0;
  std::string_view name;
  std::shared_ptr<const records::RawStack> stack;
  bool is_allocation = false;
  u64 epoch = 0;
};

class History {
 public:
  // It forgets its oldest stretches so as to hold about `limit` bytes, beside one copy of the memory that kernels use.
  History(const memory::AddressSpace& memory, u64 limit);

  const memory::AddressSpace& memory() const { return memory_; }
  const Inputs& inputs() const { return inputs_; }

  // Recording.
  Stretch* open_stretch() { return is_open_ ? &stretches_.back() : nullptr; }
  Stretch& open(std::shared_ptr<const RecordedLaunch> launch);
  void close();
  u64 reaching(u64 address, u64 bytes, const u8* data, bool writes) {
    return inputs_.reaching(next_epoch_ - 1, address, bytes, data, writes);
  }
  void add(Transfer transfer);
  void allocated(const hooks::AllocationInfo& allocation);
  void exported(u64 address);
  void freed(u64 address);
  // A launch that was not followed may have written anything.
  void lose_track();

  u64 next_epoch() const { return next_epoch_; }
  // Null if the epoch is none of a stretch that is kept.
  const Stretch* stretch_at(u64 epoch) const;
  const Stretch* next_after(u64 epoch) const;
  const Stretch* last_before(u64 epoch, const RecordedLaunch& launch) const;
  // The latest before an epoch that wrote this byte.
  const Transfer* transfer_to(u64 address, u64 before) const;
  u64 start_of_allocation(u64 address, u64 before) const;
  bool is_volatile(u64 address) const;

 private:
  const memory::AddressSpace& memory_;
  u64 limit_;
  Inputs inputs_;
  std::deque<Stretch> stretches_;
  std::deque<Transfer> transfers_;
  std::map<u64, hooks::AllocationInfo> allocations_;
  bool is_open_ = false;
  u64 next_epoch_ = 1, bytes_ = 0;
};

}  // namespace wg::debug
