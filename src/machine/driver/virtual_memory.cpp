#include "machine/driver/virtual_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "machine/driver/error.h"

namespace wg::driver {
namespace {

using memory::kPageSize;

bool is_whole_pages(u64 size) { return size != 0 && size % kPageSize == 0; }

struct SharedFile {
  int descriptor = memfd_create("warpglass", MFD_CLOEXEC);
  u64 size = 0;
};

SharedFile& shared_file() {
  static SharedFile file;
  return file;
}

std::optional<VirtualMemory::Range> range_at(const std::map<u64, u64>& ranges, u64 address) {
  const auto after = ranges.upper_bound(address);
  if (after == ranges.begin()) return std::nullopt;
  const auto [start, size] = *std::prev(after);
  return address - start < size ? std::optional(VirtualMemory::Range{start, size}) : std::nullopt;
}

}  // namespace

PhysicalMemory::PhysicalMemory(Memory& memory, Location location, u64 size, bool exportable)
    : memory_(memory), location_(location), size_(size), charged_(size), is_exportable_(exportable) {
  require(is_whole_pages(size));
  require(memory.heap(location).charge(size), cudaErrorMemoryAllocation);
  descriptor_ = exportable ? memfd_create("warpglass", MFD_CLOEXEC) : shared_file().descriptor;
  if (!exportable) offset_ = std::exchange(shared_file().size, shared_file().size + size);
  if (ftruncate(descriptor_, static_cast<off_t>(offset_ + size)) == 0) return;
  if (exportable) close(descriptor_);
  memory.heap(location).refund(size);
  throw Error(cudaErrorMemoryAllocation, Diagnostic{"the host refuses memory for cuMemCreate", system_error_text(),
                                                    "raise the limits on open files and file size (ulimit -n, -f)"});
}

PhysicalMemory::PhysicalMemory(Memory& memory, Location location, int exported) : memory_(memory), location_(location) {
  struct stat file {};
  require(fstat(exported, &file) == 0 && is_whole_pages(size_ = static_cast<u64>(file.st_size)));
  memory.space().note_sharing();
  descriptor_ = fcntl(exported, F_DUPFD_CLOEXEC, 0);
  require(descriptor_ >= 0, cudaErrorOperatingSystem);
}

PhysicalMemory::~PhysicalMemory() {
  memory_.heap(location_).refund(charged_);
  if (is_exportable_) {
    close(descriptor_);
  } else {
    fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset_),
              static_cast<off_t>(size_));
  }
}

int PhysicalMemory::export_descriptor() const {
  require(is_exportable_);
  memory_.space().note_sharing();
  const int copy = fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  require(copy >= 0, cudaErrorOperatingSystem);
  return copy;
}

bool PhysicalMemory::map_at(u64 address) const {
  return memory_.space().map_file(address, size_, descriptor_, offset_, location_.on_host);
}

u64 VirtualMemory::reserve(u64 size, u64 alignment) {
  require(is_whole_pages(size) && (alignment == 0 || std::has_single_bit(alignment)));
  require(size <= low_mask(48) && alignment <= low_mask(48), cudaErrorMemoryAllocation);
  const std::optional<u64> address = memory_.space().reserve(size, std::max(alignment, kPageSize));
  if (!address) throw Error(cudaErrorMemoryAllocation);
  reservations_[*address] = size;
  return *address;
}

void VirtualMemory::release(u64 address, u64 size) {
  const auto found = reservations_.find(address);
  require(found != reservations_.end() && found->second == size && mappings_in(address, size).empty());
  reservations_.erase(found);
  memory_.space().release(address, size);
}

std::optional<VirtualMemory::Range> VirtualMemory::reservation_at(u64 address) const {
  return range_at(reservations_, address);
}

std::vector<VirtualMemory::Range> VirtualMemory::mappings_in(u64 address, u64 size) const {
  require(is_whole_pages(size) && address % kPageSize == 0 && size <= low_mask(48));
  // Reservations that happen to touch serve as one.
  for (u64 at = address; at < address + size;) {
    const std::optional<Range> reservation = reservation_at(at);
    if (!reservation) throw Error(cudaErrorInvalidValue);
    at = reservation->start + reservation->size;
  }
  for (const u64 edge : {address, address + size})
    require(range_at(mappings_, edge).value_or(Range{edge}).start == edge);
  std::vector<Range> inside;
  for (auto at = mappings_.lower_bound(address); at != mappings_.end() && at->first < address + size; ++at)
    inside.push_back({at->first, at->second});
  return inside;
}

void VirtualMemory::map(u64 address, u64 size, const std::shared_ptr<PhysicalMemory>& physical) {
  require(mappings_in(address, size).empty());
  require(size == physical->size(), cudaErrorNotSupported);
  require(physical->map_at(address), cudaErrorMemoryAllocation);
  mappings_[address] = size;
  memory_.add({.address = address,
               .size = size,
               .kind = Allocation::Kind::kMapped,
               .location = physical->location(),
               .source = physical});
}

void VirtualMemory::unmap(u64 address, u64 size) {
  for (const Range& mapping : mappings_in(address, size)) {
    memory_.space().unmap(mapping.start, mapping.size);
    memory_.remove(mapping.start);
    mappings_.erase(mapping.start);
  }
}

void VirtualMemory::set_rights(u64 address, u64 size, memory::Rights which, memory::Rights given) {
  const std::vector<Range> mappings = mappings_in(address, size);
  u64 mapped = 0;
  for (const Range& mapping : mappings) mapped += mapping.size;
  require(mapped == size);
  for (const auto& [start, bytes] : mappings)
    memory_.space().set_rights(start, bytes, (memory_.space().rights(start, bytes) & ~which) | (given & which));
}

}  // namespace wg::driver
