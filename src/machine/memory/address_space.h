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

#include "machine/memory/range_allocator.h"
#include "support/descriptor.h"

namespace wg::memory {

constexpr unsigned kPageBits = 21;
constexpr u64 kPageSize = u64{1} << kPageBits;

// What each of up to 16 devices may do with a page.
using Rights = u32;
constexpr Rights reading_by(u32 device) { return 1U << device; }
constexpr Rights writing_by(u32 device) { return 0x1'0000U << device; }
constexpr Rights use_by(u32 device) { return reading_by(device) | writing_by(device); }
constexpr Rights kAllRights = 0xffff'ffff, kAnyReading = 0xffff, kAnyWriting = 0xffff'0000;

class AddressSpace {
 public:
  // `seed` decides what fresh memory holds. `spare` is room that programs may reserve and never fill; it shrinks to
  // what the host allows. Throws Stop if the host refuses even `bytes`.
  AddressSpace(u64 bytes, u64 seed, u64 spare = 0);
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

  // Backs reserved pages with memory that only devices see. It costs the host nothing until it is touched.
  [[nodiscard]] bool map_device(u64 address, u64 size, Rights rights);
  // Backs them with zeroed memory that the program sees too.
  [[nodiscard]] bool map_host(u64 address, u64 size, Rights rights);
  // Backs them with part of a file, which may be mapped more than once. No device has rights to them yet.
  [[nodiscard]] bool map_file(u64 address, u64 size, int descriptor, u64 offset, bool on_host);
  void unmap(u64 address, u64 size);

  // Whole pages that follow each other in one file.
  struct FileRange {
    std::shared_ptr<const Descriptor> file;
    u64 offset = 0, size = 0;
  };
  // Moves the pages of a range of device memory into files, where they are not there yet, so that other processes can
  // map them. No device may be at work meanwhile. Returns them in order, or nothing if the host refuses.
  std::vector<FileRange> share(u64 address, u64 size);
  // Whether another process may be using some of the memory. Once true, it stays so.
  bool is_shared() const { return is_shared_.load(std::memory_order_relaxed); }
  void note_sharing() { is_shared_ = true; }

  void set_rights(u64 address, u64 size, Rights rights);
  // The rights that every page of a range gives.
  Rights rights(u64 address, u64 size) const;

  // Lets the device reach part of the program's own memory, at its own address.
  void add_host_range(u64 address, u64 size);
  void remove_host_range(u64 address);

  // Where the device finds a range, or null unless all of it is mapped and gives one of the rights that are needed.
  // The driver and the copy engines need none in particular.
  u8* translate(u64 address, u64 size, Rights needed = kAllRights) const {
    const bool in_one_page = (address & (kPageSize - 1)) + size <= kPageSize && size <= kPageSize;
    if (in_one_page && page_table(needed).is_ready(address)) return device_view(address);
    return translate_slowly(address, size, needed, false);
  }
  // As translate, for a caller that will write every byte, so that fresh pages need not be filled first.
  u8* translate_for_overwrite(u64 address, u64 size) const { return translate_slowly(address, size, kAllRights, true); }
  // As translate, for a caller that will not write, so that seals can stay.
  const u8* translate_for_reading(u64 address, u64 size) const;

  // A sealed page keeps its stamp until its mapping or rights change, or an address in it is translated other than for
  // reading. So a stamp that is met again proves that the page is as it was.
  struct Seal {
    u64 stamp;
    Rights rights;
    u8* data;  // The start of the page. Reaching it through this breaks no seal.
  };
  // Empty if the page is not mapped, or could change unseen: the host, or another mapping, has it too.
  std::optional<Seal> seal(u64 address) const;

  // A copy of what the fast path needs, for a loop to keep in registers.
  struct PageTable {
    u64 base, size, distance;
    const Rights* ready;
    Rights needed;

    [[gnu::always_inline]] bool is_ready(u64 address) const {
      return address - base < size &&
             (__atomic_load_n(&ready[(address - base) >> kPageBits], __ATOMIC_ACQUIRE) & needed) != 0;
    }
    u8* device_view(u64 address) const { return pointer_to<u8>(address + distance); }
  };
  PageTable page_table(Rights needed) const { return {base_, size_, size_, ready_, needed}; }

 private:
  static constexpr u64 kWindowSize = 4 * kGiB;
  struct Page {
    enum State : u8 { kUnmapped, kFresh, kFilled };

    Rights rights;
    State state;
    bool on_host;
    bool in_file;
    u64 stamp;  // 0 unless it is sealed.
  };

  u8* device_view(u64 address) const { return pointer_to<u8>(address + size_); }
  std::span<Page> pages(u64 address, u64 size) const;
  void publish(Page& page) const;
  void set_pages(u64 address, u64 size, Page value);
  bool move_to_file(u64 address, u64 size);
  u8* translate_slowly(u64 address, u64 size, Rights needed, bool overwrite) const;
  u8* translate_host_range(u64 address, u64 size) const;

  u64 size_ = 0, seed_, base_ = 0;
  // Two tables by page, which cost nothing where no page was ever mapped. `ready_` has the rights of filled pages.
  Rights* ready_ = nullptr;
  Page* pages_ = nullptr;
  mutable std::mutex mutex_;  // Guards `pages_`, the next three, and the filling of fresh pages.
  mutable u64 stamps_ = 0;
  RangeAllocator unreserved_;
  std::map<u64, FileRange> shared_pages_;  // Those that `share` has moved, by address.
  std::atomic<bool> is_shared_ = false;
  mutable std::shared_mutex host_ranges_mutex_;
  std::map<u64, u64> host_ranges_;
};

// Fills memory with what it holds before anything is written: never zero, and the same for the same seed.
void fill_fresh(std::span<u8> memory, u64 seed);

}  // namespace wg::memory
