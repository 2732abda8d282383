// What pages of the host's memory held when the GPU last used them, to tell whether the host has written them since.
#pragma once

#include <unordered_map>

#include "instruments/check/host/page_map.h"
#include "machine/memory/address_space.h"

namespace wg::check {

// Pages are read through the device's view, which leaves no touch in the program's.
class PageSnapshots {
 public:
  explicit PageSnapshots(const memory::AddressSpace& memory) : memory_(memory) {}

  // Where any change to the page is a race, a hash will do. So a large buffer is not kept twice.
  void take(u64 page, bool will_hash_do);
  size_t size() const { return snapshots_.size(); }
  std::vector<u64> pages() const;  // In order.
  bool has(u64 page) const { return snapshots_.contains(page); }
  bool has_bytes(u64 page) const { return !snapshots_.at(page).bytes.empty(); }
  // The bytes that differ now. With only a hash, that is none or all of them.
  Runs changes(u64 page) const;

 private:
  struct Snapshot {
    std::vector<u8> bytes;
    u64 hash = 0;
  };

  using Page = std::array<u8, kHostPage>;

  // Null if it is gone. `spare` may get a copy.
  const u8* read(u64 page, Page& spare) const;

  const memory::AddressSpace& memory_;
  std::unordered_map<u64, Snapshot> snapshots_;
  u64 copies_ = 0;
};

}  // namespace wg::check
