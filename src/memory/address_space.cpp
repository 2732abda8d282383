#include "memory/address_space.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "support/diagnostic.h"

namespace wg::memory {
namespace {

constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
constexpr int kReadWrite = PROT_READ | PROT_WRITE;

bool map_at(u64 address, u64 size, int protection, int flags, int descriptor = -1, u64 offset = 0) {
  return mmap(pointer_to(address), size, protection, flags | MAP_FIXED, descriptor, static_cast<off_t>(offset)) !=
         MAP_FAILED;
}

// A fixed address makes runs repeatable. This one is free in ordinary processes and under AddressSanitizer;
// ThreadSanitizer keeps it for itself, and there the kernel chooses.
u64 reserve_views(u64 size, u64 alignment) {
  constexpr u64 kPreferred = 0x2000'0000'0000;
  void* got = mmap(pointer_to(kPreferred), size + alignment, PROT_NONE, kAnonymous, -1, 0);
  if (got == MAP_FAILED) {
    throw Stop({text("cannot reserve {} GiB of addresses for the GPU", size / kGiB), system_error_text(),
                "lift the limit on virtual memory (ulimit -v); reserved addresses use no real memory"});
  }
  const u64 start = address_of(got), aligned = round_up(start, alignment);
  if (aligned > start) munmap(got, aligned - start);
  munmap(pointer_to(aligned + size), start + alignment - aligned);
  return aligned;
}

}  // namespace

void fill_fresh(std::span<u8> memory, u64 seed) {
  // Every byte has its low bit set, and every float, half and double in the pattern is finite.
  const u64 pattern = (scramble(seed + 1) | 0x0101'0101'0101'0101) & 0xbfff'bfff'bfff'bfff;
  for (size_t at = 0; at + sizeof pattern <= memory.size(); at += sizeof pattern) store(&memory[at], pattern);
}

AddressSpace::AddressSpace(u64 bytes, u64 seed)
    : size_(round_up(bytes, kWindowSize) + 2 * kWindowSize),
      seed_(seed),
      base_(reserve_views(2 * size_, kWindowSize)),
      distance_(size_),
      states_(new std::atomic<u8>[size_ >> kPageBits]()),
      on_host_(size_ >> kPageBits) {
  unreserved_.release(base_ + 2 * kWindowSize, size_ - 2 * kWindowSize);
}

AddressSpace::~AddressSpace() { munmap(pointer_to(base_), 2 * size_); }

std::optional<u64> AddressSpace::reserve(u64 size, u64 alignment) {
  const std::scoped_lock lock(mutex_);
  return unreserved_.take(size, alignment);
}

void AddressSpace::release(u64 address, u64 size) {
  const std::scoped_lock lock(mutex_);
  unreserved_.release(address, size);
}

std::span<std::atomic<u8>> AddressSpace::states(u64 address, u64 size) const {
  const u64 first = (address - base_) >> kPageBits, last = (address - base_ + size - 1) >> kPageBits;
  return {&states_[first], last - first + 1};
}

void AddressSpace::set_state(u64 address, u64 size, State state) {
  const std::scoped_lock lock(mutex_);
  for (std::atomic<u8>& page : states(address, size)) page.store(state, std::memory_order_release);
}

bool AddressSpace::map_device(u64 address, u64 size) {
  if (!map_at(address + distance_, size, kReadWrite, kAnonymous)) return false;
  madvise(device_view(address), size, MADV_HUGEPAGE);
  set_state(address, size, kFresh);
  return true;
}

bool AddressSpace::map_host(u64 address, u64 size) {
  const int descriptor = memfd_create("warpglass", MFD_CLOEXEC);
  if (descriptor < 0) return false;
  const bool mapped = ftruncate(descriptor, static_cast<off_t>(size)) == 0 && map_file(address, size, descriptor, 0) &&
                      map_at(address, size, kReadWrite, MAP_SHARED, descriptor);
  close(descriptor);
  if (!mapped) return false;
  set_state(address, size, kReady);
  set_on_host(address, size, true);
  return true;
}

void AddressSpace::set_on_host(u64 address, u64 size, bool on_host) {
  const std::scoped_lock lock(mutex_);
  for (u64 page = address; page < address + size; page += kPageSize) on_host_[(page - base_) >> kPageBits] = on_host;
}

bool AddressSpace::is_on_host(u64 address) const {
  const std::scoped_lock lock(mutex_);
  return !contains(address) || on_host_[(address - base_) >> kPageBits];
}

bool AddressSpace::map_file(u64 address, u64 size, int descriptor, u64 offset) {
  return map_at(address + distance_, size, kReadWrite, MAP_SHARED, descriptor, offset);
}

// The device's view stays writable, so a kernel that races with the release writes to nothing that matters.
void AddressSpace::unmap(u64 address, u64 size) {
  set_state(address, size, kUnmapped);
  set_on_host(address, size, false);
  map_at(address + distance_, size, kReadWrite, kAnonymous);
  map_at(address, size, PROT_NONE, kAnonymous);
}

void AddressSpace::add_host_range(u64 address, u64 size) {
  const std::scoped_lock lock(host_ranges_mutex_);
  host_ranges_[address] = size;
}

void AddressSpace::remove_host_range(u64 address) {
  const std::scoped_lock lock(host_ranges_mutex_);
  host_ranges_.erase(address);
}

// The card would also reach the rest of the first and last host page. That is the program's heap, and ours, so
// only the 16-byte chunks that a vector load can touch are let through.
u8* AddressSpace::translate_host_range(u64 address, u64 size) const {
  const std::shared_lock lock(host_ranges_mutex_);
  auto range = host_ranges_.upper_bound(address);
  if (range == host_ranges_.begin()) return nullptr;
  --range;
  const u64 end = round_up(range->first + range->second, 16);
  return address < end && size <= end - address ? pointer_to<u8>(address) : nullptr;
}

u8* AddressSpace::translate_slowly(u64 address, u64 size, bool overwrite) const {
  if (!contains(address)) return translate_host_range(address, size);
  if (size == 0 || size > base_ + size_ - address) return nullptr;
  const std::scoped_lock lock(mutex_);
  const std::span<std::atomic<u8>> pages = states(address, size);
  if (std::ranges::any_of(pages, [](const std::atomic<u8>& state) { return state == kUnmapped; })) return nullptr;
  u64 page = round_down(address, kPageSize);
  for (std::atomic<u8>& state : pages) {
    const bool covered = overwrite && page >= address && page + kPageSize <= address + size;
    if (state == kFresh && !covered) fill_fresh({device_view(page), kPageSize}, seed_);
    state.store(kReady, std::memory_order_release);
    page += kPageSize;
  }
  return device_view(address);
}

}  // namespace wg::memory
