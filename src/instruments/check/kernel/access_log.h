// What one cluster of an attempt has done in global memory. A warp's contiguous access is one entry.
//
// The log stands in for the shadow, and asks for more than the shadow does: a byte that is written belongs to one
// thread. Only its own block may read it too, on the other side of a barrier. So there is no race, and every cluster
// computes what it would have in turn. Wherever that may not hold, the attempt is given up.
#pragma once

#include "instruments/check/kernel/marked_memory.h"
#include "instruments/check/kernel/step.h"

namespace wg::check {

class AccessLog {
 public:
  // The thread of an instruction that used the lowest address, in the last block that did.
  struct Witness {
    u64 address = ~u64{0};
    u32 block = 0, thread = 0;

    bool is_better_than(const Witness& other) const {
      return std::tuple(other.address, block, thread) > std::tuple(address, other.block, other.thread);
    }
  };
  using Witnesses = std::map<MarkedMemory::User, Witness>;

  struct Entry {
    u64 end() const { return start + bytes; }

    u64 start;
    const Site* site;
    const BlockState* block;
    Tick floor;  // It tells which of the block's barriers came before.
    u16 bytes, lane_bytes;
    u16 thread;       // The first.
    bool has_owners;  // Each lane's bytes are its thread's alone.
  };
  // The part of the log for one allocation.
  struct Part {
    MarkedMemory& memory;
    u64 address, size;
    std::vector<Entry> reads, writes;
    Witnesses witnesses;  // Of every cluster that the log has served.
  };

  explicit AccessLog(MarkedAllocations& allocations) : allocations_(allocations) {}

  // All three may give up.
  Part& part_at(u64 address) {
    for (Part* part : recent_) {
      if (part != nullptr && address - part->address < part->size) return *part;
    }
    return find(address);
  }
  // The lanes must be within the allocation.
  void add(Part& part, const Access& access);
  // Compares the entries with each other and with the marks of other clusters, and turns them into marks.
  void settle();

  // Leaves what is needed to undo its writes.
  void abandon();
  const std::map<u64, Part>& parts() const { return parts_; }

 private:
  // Bytes of a write that no earlier one in the order of addresses has, with the floors of all that write them.
  struct Owned {
    Run run;
    const Entry* write;
    Tick first, last;
  };

  Part& find(u64 address);
  void settle(Part& part);
  void find_owners(std::vector<Entry>& writes);
  void check_beside_writes(MarkedMemory& memory, const Entry& read) const;

  MarkedAllocations& allocations_;
  std::map<u64, Part> parts_;  // By address.
  std::array<Part*, 4> recent_{};
  size_t next_recent_ = 0;
  std::vector<Part*> unsettled_;
  std::vector<Owned> owned_;  // Sorted, and apart.
};

}  // namespace wg::check
