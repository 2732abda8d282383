// The addresses that kernels and copy engines use, in pages of 2 MiB as on the card.
//
// The whole space is reserved twice. The program's view holds the addresses that CUDA hands out; only pinned and
// managed pages are accessible there. The device's view, a fixed distance away, holds every page. So the host cannot
// touch device memory, and no address that a kernel makes up reaches the simulator's own data.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>
#include <vector>

#include "memory/range_allocator.h"

namespace wg::memory {

constexpr unsigned kPageBits = 21;
constexpr u64 kPageSize = u64{1} << kPageBits;

class AddressSpace {
 public:
  // `seed` decides what fresh memory holds. Throws Stop if the host refuses the reservation.
  AddressSpace(u64 bytes, u64 seed);
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;
  ~AddressSpace();

  // Generic addresses in these two 4 GiB windows mean shared and local memory. No page is ever mapped there.
  u64 shared_window() const { return base_; }
  u64 local_window() const { return base_ + kWindowSize; }
  bool contains(u64 address) const { return address - base_ < size_; }

  // Whether an address is in the host's memory and not the card's, so that reaching it crosses PCIe.
  bool is_on_host(u64 address) const;

  // Whole pages, not yet accessible.
  std::optional<u64> reserve(u64 size, u64 alignment = kPageSize);
  void release(u64 address, u64 size);

  // Backs reserved pages with memory that only the device sees. It costs the host nothing until it is touched.
  [[nodiscard]] bool map_device(u64 address, u64 size);
  // Backs them with zeroed memory that the program sees too.
  [[nodiscard]] bool map_host(u64 address, u64 size);
  // Backs them with part of a file, which may be mapped more than once. They start inaccessible.
  [[nodiscard]] bool map_file(u64 address, u64 size, int descriptor, u64 offset);
  void unmap(u64 address, u64 size);

  // Lets the device reach part of the program's own memory, at its own address.
  void add_host_range(u64 address, u64 size);
  void remove_host_range(u64 address);

  // Where the device finds a range, or null if any of it is not mapped.
  u8* translate(u64 address, u64 size) const {
    const bool in_one_page = (address & (kPageSize - 1)) + size <= kPageSize && size <= kPageSize;
    if (in_one_page && is_ready(address)) return device_view(address);
    return translate_slowly(address, size, false);
  }
  // As translate, for a caller that will write every byte, so that fresh pages need not be filled first.
  u8* translate_for_overwrite(u64 address, u64 size) const { return translate_slowly(address, size, true); }

  // A copy of what the fast path needs, for a loop to keep in registers.
  struct PageTable {
    u64 base, size, distance;
    const std::atomic<u8>* states;

    bool is_ready(u64 address) const {
      return address - base < size && states[(address - base) >> kPageBits].load(std::memory_order_acquire) == kReady;
    }
    u8* device_view(u64 address) const { return pointer_to<u8>(address + distance); }
  };
  PageTable page_table() const { return {base_, size_, distance_, states_.get()}; }

 private:
  static constexpr u64 kWindowSize = 4 * kGiB;
  enum State : u8 { kUnmapped, kFresh, kReady };

  bool is_ready(u64 address) const { return page_table().is_ready(address); }
  u8* device_view(u64 address) const { return page_table().device_view(address); }
  std::span<std::atomic<u8>> states(u64 address, u64 size) const;
  void set_state(u64 address, u64 size, State state);
  void set_on_host(u64 address, u64 size, bool on_host);
  u8* translate_slowly(u64 address, u64 size, bool overwrite) const;
  u8* translate_host_range(u64 address, u64 size) const;

  u64 size_, seed_;
  u64 base_ = 0, distance_ = 0;
  std::unique_ptr<std::atomic<u8>[]> states_;  // NOLINT(modernize-avoid-c-arrays)
  mutable std::mutex mutex_;                   // Guards the next two, and the filling of fresh pages.
  RangeAllocator unreserved_;
  std::vector<bool> on_host_;
  mutable std::shared_mutex host_ranges_mutex_;
  std::map<u64, u64> host_ranges_;
};

// Fills memory with what it holds before anything is written: never zero, and the same for the same seed.
void fill_fresh(std::span<u8> memory, u64 seed);

}  // namespace wg::memory
