// Allocations of any size, carved from pages as the driver does: small ones share a page.
#pragma once

#include <memory>
#include <unordered_map>

#include "machine/memory/address_space.h"

namespace wg::memory {

// Not thread-safe.
class Heap {
 public:
  enum class Kind : u8 { kDevice, kHost };
  static constexpr u64 kAlignment = 512;
  // Anything larger has pages of its own.
  static constexpr u64 kLargestSmall = kPageSize / 2;
  static constexpr u64 kNoLimit = u64{1} << 62;

  Heap(AddressSpace& space, Kind kind, u64 capacity, Rights rights = kAllRights)
      : space_(space), kind_(kind), capacity_(capacity), rights_(rights) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  // Empty if there is no room.
  std::optional<u64> allocate(u64 size);
  void free(u64 address, u64 size);

  // For what it holds now, and for what it will.
  Rights rights() const { return rights_; }
  void set_rights(Rights rights);

  // Backs reserved pages with this heap's kind of memory, for an owner that manages addresses and rights itself.
  [[nodiscard]] bool back(u64 address, u64 size, Rights rights);
  void unback(u64 address, u64 size);

  // Counts memory that is mapped by other means against the capacity.
  [[nodiscard]] bool charge(u64 size);
  void refund(u64 size) { used_ -= size; }

  // A heap with the same kind and rights, whose memory does not count against this one's capacity.
  Heap& uncounted();

  u64 capacity() const { return capacity_; }
  u64 used() const { return used_; }

 private:
  std::optional<u64> map_pages(u64 size);
  void unmap_pages(u64 address, u64 size);

  AddressSpace& space_;
  Kind kind_;
  u64 capacity_, used_ = 0;
  Rights rights_;
  std::unordered_map<u64, u64> mapped_sizes_;
  RangeAllocator small_;
  std::unordered_map<u64, u32> allocations_in_page_;
  std::unique_ptr<Heap> uncounted_;
};

}  // namespace wg::memory
