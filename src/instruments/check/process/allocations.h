// Every allocation of the process, live or freed, with what the checker knows of its bytes.
#pragma once

#include "instruments/check/process/definedness.h"
#include "instruments/check/process/footprint.h"

namespace wg::check {

struct Allocation : hooks::AllocationInfo {
  StackId made = 0;
  std::optional<StackId> freed;
  bool free_is_queued = false;  // It ends when its stream gets there.
  Definedness definedness;
  std::vector<Footprint> footprints;  // Oldest first. Some may no longer be able to race.
  size_t next_sweep = 0;              // At this many, those are dropped.

  u32 running_launches = 0;  // That have used it.
  bool is_heap = false;
  // The latest kernel to write it, and whether any that did used atomics or flags, as one that counts its results does.
  std::shared_ptr<QueuedWork> writer;
  const Site* writer_site = nullptr;
  bool may_hold_count = false;

  bool holds(u64 from, u64 bytes) const { return from - address <= size && bytes <= size - (from - address); }
};

class Allocations {
 public:
  explicit Allocations(Findings& findings) : findings_(findings) {}

  void add(hooks::AllocationInfo info);
  void remove(Allocation& allocation, StackId where);
  // The live one that an address is in, or null.
  std::shared_ptr<Allocation> at(u64 address) const;
  const std::map<u64, std::shared_ptr<Allocation>>& live() const { return live_; }

  // Where it was made, and freed.
  std::vector<Party> history_of(const Allocation& allocation) const;
  // "byte 512 of a 1024-byte allocation".
  static std::string describe(const Allocation& allocation, u64 address);
  // For bytes that no live allocation holds: out of the bounds of the nearest, or in one that was freed. It has no
  // parties yet. `what` is the start of its summary.
  records::Finding finding_for(std::string_view what, u64 address, u64 bytes) const;
  FindingKind kind_for(u64 address) const;

 private:
  using ByAddress = std::map<u64, std::shared_ptr<Allocation>>;

  const Allocation* nearest(u64 address) const;
  std::optional<records::Finding> as_overflow(std::string_view what, u64 address) const;

  Findings& findings_;
  ByAddress live_, freed_;
};

}  // namespace wg::check
