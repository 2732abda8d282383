#include "machine/memory/address_space.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "support/diagnostic.h"
#include "support/files.h"
#include "support/host_limits.h"

namespace wg::memory {
namespace {

// A range of the program's own memory has the same rights for every device, so one bit beside its size holds them.
constexpr u64 kReadOnlyRange = u64{1} << 63;

bool is_in_read_only_range(const std::map<u64, u64>& ranges, u64 address) {
  const auto after = ranges.upper_bound(address);
  return after != ranges.begin() && (std::prev(after)->second & kReadOnlyRange) != 0;
}

constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
constexpr int kReadWrite = PROT_READ | PROT_WRITE;

bool map_at(u64 address, u64 size, int protection, int flags, int descriptor = -1, u64 offset = 0) {
  return mmap(pointer_to(address), size, protection, flags | MAP_FIXED, descriptor, static_cast<off_t>(offset)) !=
         MAP_FAILED;
}

// A fixed address makes runs repeatable. This one is free in ordinary processes and under AddressSanitizer;
// ThreadSanitizer keeps it for itself, and there the kernel chooses.
std::optional<u64> reserve_views(u64 size, u64 alignment) {
  constexpr u64 kPreferred = 0x2000'0000'0000;
  void* got = mmap(pointer_to(kPreferred), size + alignment, PROT_NONE, kAnonymous, -1, 0);
  if (got == MAP_FAILED) return std::nullopt;
  const u64 start = address_of(got), aligned = round_up(start, alignment);
  if (aligned > start) munmap(got, aligned - start);
  munmap(pointer_to(aligned + size), start + alignment - aligned);
  return aligned;
}

template <class Entry>
Entry* zeroed_table(u64 entries) {
  void* table = mmap(nullptr, entries * sizeof(Entry), kReadWrite, kAnonymous, -1, 0);
  if (table == MAP_FAILED) throw std::bad_alloc();
  madvise(table, entries * sizeof(Entry), MADV_NOHUGEPAGE);
  return static_cast<Entry*>(table);
}

}  // namespace

void fill_fresh(std::span<u8> memory, u64 seed) {
  // Every byte has its low bit set, and every float, half and double in the pattern is finite.
  const u64 pattern = (scramble(seed + 1) | 0x0101'0101'0101'0101) & 0xbfff'bfff'bfff'bfff;
  for (size_t at = 0; at + sizeof pattern <= memory.size(); at += sizeof pattern) store(&memory[at], pattern);
}

AddressSpace::AddressSpace(u64 bytes, u64 seed, u64 spare) : seed_(seed) {
  for (; base_ == 0; spare /= 4) {
    size_ = round_up(bytes + spare, kWindowSize) + 2 * kWindowSize;
    base_ = reserve_views(2 * size_, kWindowSize).value_or(0);
    if (base_ != 0 || spare != 0) continue;
    throw Stop({text("cannot reserve {} GiB of addresses for the GPU", 2 * size_ / kGiB), system_error_text(),
                "lift the limit on virtual memory (ulimit -v); reserved addresses use no real memory"});
  }
  ready_ = zeroed_table<Rights>(size_ >> kPageBits);
  pages_ = zeroed_table<Page>(size_ >> kPageBits);
  unreserved_.release(base_ + 2 * kWindowSize, size_ - 2 * kWindowSize);
}

AddressSpace::~AddressSpace() {
  munmap(pointer_to(base_), 2 * size_);
  munmap(ready_, (size_ >> kPageBits) * sizeof(Rights));
  munmap(pages_, (size_ >> kPageBits) * sizeof(Page));
}

std::optional<u64> AddressSpace::reserve(u64 size, u64 alignment) {
  const std::scoped_lock lock(mutex_);
  return unreserved_.take(size, alignment);
}

void AddressSpace::release(u64 address, u64 size) {
  const std::scoped_lock lock(mutex_);
  unreserved_.release(address, size);
}

// Empty unless the whole range is in the space.
std::span<AddressSpace::Page> AddressSpace::pages(u64 address, u64 size) const {
  if (!contains(address) || size == 0 || size > base_ + size_ - address) return {};
  const u64 first = (address - base_) >> kPageBits, last = (address - base_ + size - 1) >> kPageBits;
  return {&pages_[first], last - first + 1};
}

void AddressSpace::publish(Page& page) const {
  page.stamp = 0;
  __atomic_store_n(&ready_[&page - pages_], page.state == Page::kFilled ? page.rights : 0, __ATOMIC_RELEASE);
}

void AddressSpace::set_pages(u64 address, u64 size, Page value) {
  const std::scoped_lock lock(mutex_);
  for (Page& page : pages(address, size)) publish(page = value);
  shared_pages_.erase(shared_pages_.lower_bound(address), shared_pages_.lower_bound(address + size));
}

void AddressSpace::set_rights(u64 address, u64 size, Rights rights) {
  if (!contains(address)) {
    const std::scoped_lock lock(host_ranges_mutex_);
    const auto range = host_ranges_.find(address);
    if (range != host_ranges_.end()) range->second = size | ((rights & kAnyWriting) == 0 ? kReadOnlyRange : 0);
    return;
  }
  const std::scoped_lock lock(mutex_);
  for (Page& page : pages(address, size)) {
    page.rights = rights;
    publish(page);
  }
}

Rights AddressSpace::rights(u64 address, u64 size) const {
  const std::scoped_lock lock(mutex_);
  const std::span<Page> range = pages(address, size);
  Rights common = range.empty() ? 0 : kAllRights;
  for (const Page& page : range) common &= page.rights;
  return common;
}

// The fast path turns a sealed page down, and the slow one publishes it again.
std::optional<AddressSpace::Seal> AddressSpace::seal(u64 address) const {
  const std::scoped_lock lock(mutex_);
  if (!contains(address)) return std::nullopt;
  Page& page = pages(address, 1).front();
  if (page.state == Page::kUnmapped || page.in_file) return std::nullopt;
  u8* data = device_view(round_down(address, kPageSize));
  if (page.state == Page::kFresh) fill_fresh({data, kPageSize}, seed_);
  page.state = Page::kFilled;
  if (page.stamp == 0) page.stamp = ++stamps_;
  __atomic_store_n(&ready_[&page - pages_], 0, __ATOMIC_RELEASE);
  return Seal{page.stamp, page.rights, data};
}

bool AddressSpace::map_device(u64 address, u64 size, Rights rights) {
  if (!map_at(address + size_, size, kReadWrite, kAnonymous)) return false;
  madvise(device_view(address), size, MADV_HUGEPAGE);
  set_pages(address, size, {rights, Page::kFresh, false});
  return true;
}

bool AddressSpace::map_host(u64 address, u64 size, Rights rights) {
  const int descriptor = memfd_create("warpglass", MFD_CLOEXEC);
  if (descriptor < 0) return false;
  const bool mapped =
      ftruncate(descriptor, static_cast<off_t>(size)) == 0 && map_file(address, size, descriptor, 0, true);
  close(descriptor);
  if (mapped) set_rights(address, size, rights);
  return mapped;
}

bool AddressSpace::map_file(u64 address, u64 size, int descriptor, u64 offset, bool on_host) {
  if (!map_at(address + size_, size, kReadWrite, MAP_SHARED, descriptor, offset)) return false;
  if (on_host && !map_at(address, size, kReadWrite, MAP_SHARED, descriptor, offset)) return false;
  set_pages(address, size, {0, Page::kFilled, on_host, true});
  return true;
}

bool AddressSpace::is_on_host(u64 address) const {
  const std::scoped_lock lock(mutex_);
  return !contains(address) || pages(address, 1).front().on_host;
}

// The device's view stays writable, so a kernel that races with the release writes to nothing that matters.
void AddressSpace::unmap(u64 address, u64 size) {
  set_pages(address, size, {});
  map_at(address + size_, size, kReadWrite, kAnonymous);
  map_at(address, size, PROT_NONE, kAnonymous);
}

bool AddressSpace::move_to_file(u64 address, u64 size) {
  const auto file = std::make_shared<const Descriptor>(memfd_create("warpglass", MFD_CLOEXEC));
  if (!write_all(file->number(), {pointer_to<const char>(address + size_), size})) return false;
  if (!map_at(address + size_, size, kReadWrite, MAP_SHARED, file->number())) return false;
  for (u64 offset = 0; offset < size; offset += kPageSize) {
    Page& page = pages(address + offset, 1).front();
    page.in_file = true;
    publish(page);
    shared_pages_[address + offset] = {file, offset, kPageSize};
  }
  return true;
}

std::vector<AddressSpace::FileRange> AddressSpace::share(u64 address, u64 size) {
  note_sharing();
  if (translate(address, size) == nullptr) return {};  // This fills fresh pages.
  const std::scoped_lock lock(mutex_);
  const u64 end = round_up(address + size, kPageSize);
  std::vector<FileRange> ranges;
  for (u64 page = round_down(address, kPageSize); page < end; page += kPageSize) {
    const auto next_shared = shared_pages_.lower_bound(page);
    const u64 private_end = next_shared == shared_pages_.end() ? end : std::min(end, next_shared->first);
    if (private_end != page && !move_to_file(page, private_end - page)) return {};

    const FileRange& place = shared_pages_.at(page);
    if (!ranges.empty() && ranges.back().file == place.file) {
      ranges.back().size += kPageSize;
    } else {
      ranges.push_back(place);
    }
  }
  return ranges;
}

// The program may have mapped it in other processes too.
void AddressSpace::add_host_range(u64 address, u64 size) {
  note_sharing();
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
  const u64 end = round_up(range->first + (range->second & ~kReadOnlyRange), 16);
  return address < end && size <= end - address ? pointer_to<u8>(address) : nullptr;
}

const u8* AddressSpace::translate_for_reading(u64 address, u64 size) const {
  {
    const std::scoped_lock lock(mutex_);
    const std::span<Page> range = pages(address, size);
    if (!range.empty() && std::ranges::count(range, Page::kFilled, &Page::state) == std::ssize(range))
      return device_view(address);
  }
  return translate(address, size);
}

u8* AddressSpace::translate_slowly(u64 address, u64 size, Rights needed, bool overwrite) const {
  if (!contains(address)) {
    u8* data = translate_host_range(address, size);
    if (data == nullptr || (needed & kAnyReading) != 0) return data;
    const std::shared_lock lock(host_ranges_mutex_);
    return is_in_read_only_range(host_ranges_, address) ? nullptr : data;
  }
  const std::scoped_lock lock(mutex_);
  const std::span<Page> range = pages(address, size);
  const auto is_barred = [&](const Page& page) {
    return page.state == Page::kUnmapped || (needed != kAllRights && (page.rights & needed) == 0);
  };
  if (range.empty() || std::ranges::any_of(range, is_barred)) return nullptr;
  claim_host_memory(static_cast<u64>(std::ranges::count(range, Page::kFresh, &Page::state)) * kPageSize);
  u64 start = round_down(address, kPageSize);
  for (Page& page : range) {
    const bool covered = overwrite && start >= address && start + kPageSize <= address + size;
    if (page.state == Page::kFresh && !covered) fill_fresh({device_view(start), kPageSize}, seed_);
    page.state = Page::kFilled;
    publish(page);
    start += kPageSize;
  }
  return device_view(address);
}

}  // namespace wg::memory
