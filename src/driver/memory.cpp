#include "driver/memory.h"

#include "driver/error.h"

namespace wg::driver {
namespace {

using Kind = Allocation::Kind;
using memory::Heap;

constexpr u64 kMostPinned = 64 * kGiB, kMostOwn = 16 * kGiB;

u64 take_from(Heap& heap, u64 size) {
  const std::optional<u64> address = heap.allocate(size);
  if (!address) throw Error(cudaErrorMemoryAllocation);
  return *address;
}

}  // namespace

Buffer::Buffer(Heap& heap, const memory::AddressSpace& space, u64 size)
    : heap_(heap), space_(space), address_(take_from(heap, size)), size_(size) {}

Memory::Memory(const gpus::Gpu& gpu, u64 seed)
    : space_(gpu.memory_bytes() + kMostPinned + 2 * kMostOwn, seed),
      device_(space_, Heap::Kind::kDevice, gpu.memory_bytes()),
      host_(space_, Heap::Kind::kHost, kMostPinned),
      own_device_(space_, Heap::Kind::kDevice, kMostOwn),
      own_host_(space_, Heap::Kind::kHost, kMostOwn) {}

u64 Memory::allocate(Allocation wanted) {
  if (wanted.kind == Kind::kRegistered) {
    require(wanted.address != 0 && wanted.size != 0 && wanted.address + wanted.size > wanted.address);
    require(!space_.contains(wanted.address));
    const auto next = allocations_.lower_bound(wanted.address);
    require(
        find(wanted.address) == nullptr && (next == allocations_.end() || next->first - wanted.address >= wanted.size),
        cudaErrorHostMemoryAlreadyRegistered);
    space_.add_host_range(wanted.address, wanted.size);
  } else {
    wanted.address = take_from(wanted.kind == Kind::kDevice ? device_ : host_, wanted.size);
  }
  allocations_[wanted.address] = wanted;
  return wanted.address;
}

void Memory::free(u64 address) {
  const auto entry = allocations_.extract(address);
  require(!entry.empty());
  const Allocation& allocation = entry.mapped();
  if (allocation.kind == Kind::kRegistered) return space_.remove_host_range(address);
  (allocation.kind == Kind::kDevice ? device_ : host_).free(address, allocation.size);
}

void Memory::free_all_of(const Context& owner) {
  for (auto entry = allocations_.begin(); entry != allocations_.end();) {
    const Allocation& allocation = entry++->second;
    if (allocation.owner == &owner) free(allocation.address);
  }
}

const Allocation* Memory::find(u64 address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  const Allocation& candidate = std::prev(after)->second;
  return candidate.holds(address, 1) ? &candidate : nullptr;
}

}  // namespace wg::driver
