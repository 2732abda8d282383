#include "machine/driver/memory.h"

#include <sys/mman.h>

#include "machine/driver/error.h"
#include "machine/driver/redzones.h"

namespace wg::driver {
namespace {

using Kind = Allocation::Kind;
using hooks::DriverWatcher;
using hooks::FreedBy;
using memory::Heap;

constexpr u64 kMostPinned = 64 * kGiB, kMostOwn = 16 * kGiB;
// Addresses for programs and pools to reserve.
constexpr u64 kSpare = 4096 * kGiB;

u64 take_from(Heap& heap, u64 size) {
  const std::optional<u64> address = heap.allocate(size);
  if (!address) throw Error(cudaErrorMemoryAllocation);
  return *address;
}

u64 bytes_needed(const std::vector<gpus::Gpu>& devices) {
  u64 bytes = kMostPinned + 2 * kMostOwn;
  for (const gpus::Gpu& gpu : devices) bytes += gpu.memory_bytes();
  return bytes;
}

hooks::AllocationInfo info_of(const Allocation& allocation) {
  using enum hooks::AllocationInfo::Kind;
  constexpr std::array kKinds{kDevice, kManaged, kPinned, kOther, kOther, kPooled, kOther, kOther, kOther};
  return {.address = allocation.address,
          .size = allocation.size,
          .kind = kKinds[static_cast<size_t>(allocation.kind)],
          .is_on_host = allocation.kind == Kind::kManaged || allocation.is_on_host(),
          .is_variable = allocation.is_variable,
          .id = allocation.id};
}

}  // namespace

Buffer::Buffer(Heap& heap, const memory::AddressSpace& space, u64 size, const hooks::Instruments& instruments)
    : heap_(heap), space_(space), instruments_(instruments), address_(take_from(heap, size)), size_(size) {
  instruments_.tell(&DriverWatcher::allocated, {address_, size_, hooks::AllocationInfo::Kind::kDriver});
}

Buffer::~Buffer() {
  instruments_.tell(&DriverWatcher::freed, address_, FreedBy::kDriver);
  heap_.free(address_, size_);
}

Memory::Memory(const std::vector<gpus::Gpu>& devices, u64 seed, const hooks::Instruments& instruments)
    : instruments_(instruments),
      space_(bytes_needed(devices), seed, kSpare),
      host_(space_, Heap::Kind::kHost, kMostPinned),
      own_device_(space_, Heap::Kind::kDevice, kMostOwn),
      own_host_(space_, Heap::Kind::kHost, kMostOwn) {
  for (const gpus::Gpu& gpu : devices) {
    const memory::Rights rights = memory::use_by(low_word(devices_.size()));
    devices_.push_back(std::make_unique<Heap>(space_, Heap::Kind::kDevice, gpu.memory_bytes(), rights));
  }
  instruments_.tell(&DriverWatcher::started, space_);
}

std::shared_ptr<void> Memory::register_range(u64 address, u64 size) {
  require(address != 0 && size != 0 && address + size > address);
  require(!space_.contains(address) && is_mapped_on_host(address, size));
  const auto next = allocations_.lower_bound(address);
  require(find(address) == nullptr && (next == allocations_.end() || next->first - address >= size),
          cudaErrorHostMemoryAlreadyRegistered);
  space_.add_host_range(address, size);
  return {pointer_to(address), [this](const void* start) { space_.remove_host_range(address_of(start)); }};
}

// The allocation keeps its first source too, which is the room that it counts for.
void Memory::move_between_redzones(Allocation& allocation, Heap& heap) {
  std::shared_ptr<Redzones>& redzones = redzones_[&heap];
  if (redzones == nullptr) redzones = std::make_shared<Redzones>(heap.uncounted(), space_);
  allocation.address = redzones->allocate(allocation.size);
  allocation.source = {pointer_to(allocation.address),
                       [redzones, room = allocation.source](const void* start) { redzones->free(address_of(start)); }};
}

u64 Memory::allocate(Allocation wanted) {
  if (wanted.kind == Kind::kRegistered) {
    wanted.source = register_range(wanted.address, wanted.size);
  } else {
    Heap& from = wanted.kind == Kind::kDevice ? heap(wanted.location) : host_;
    const u64 spacing = wanted.kind == Kind::kDevice ? 1 : instruments_.needs().host_spacing;
    // Rounding a size that is near the top of its range would wrap.
    const auto buffer = std::make_shared<Buffer>(from, space_, std::max(wanted.size, round_up(wanted.size, spacing)));
    wanted.address = buffer->address();
    wanted.source = buffer;
    if (instruments_.needs().redzones) move_between_redzones(wanted, from);
  }
  add(wanted);
  return wanted.address;
}

void Memory::add(Allocation made) {
  made.id = ++last_id_;
  instruments_.tell(&DriverWatcher::allocated, info_of(made));
  const u64 address = made.address;

  allocations_[address] = std::move(made);
}

Allocation Memory::remove(u64 address) {
  auto entry = allocations_.extract(address);
  require(!entry.empty());
  instruments_.tell(&DriverWatcher::freed, address, FreedBy::kProgram);
  return std::move(entry.mapped());
}

void Memory::remove_all_of(const Context& owner) {
  std::erase_if(allocations_, [&](const auto& entry) {
    const bool is_owned = entry.second.owner == &owner;
    if (is_owned) instruments_.tell(&DriverWatcher::freed, entry.first, FreedBy::kContext);
    return is_owned;
  });
}

Allocation* Memory::find(u64 address) {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  Allocation& candidate = std::prev(after)->second;
  return candidate.holds(address, 1) ? &candidate : nullptr;
}

// On ordinary memory msync does nothing, except to fail at a hole.
bool is_mapped_on_host(u64 address, u64 size) {
  const u64 first = round_down(address, 4 * kKiB);
  return msync(pointer_to(first), address + size - first, MS_ASYNC) == 0 || errno != ENOMEM;
}

}  // namespace wg::driver
