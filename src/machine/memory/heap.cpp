#include "machine/memory/heap.h"

namespace wg::memory {

bool Heap::charge(u64 size) {
  if (size > capacity_ - used_) return false;
  used_ += size;
  return true;
}

bool Heap::back(u64 address, u64 size, Rights rights) {
  if (!charge(size)) return false;
  if (kind_ == Kind::kDevice ? space_.map_device(address, size, rights) : space_.map_host(address, size, rights))
    return true;
  refund(size);
  return false;
}

void Heap::unback(u64 address, u64 size) {
  space_.unmap(address, size);
  refund(size);
}

std::optional<u64> Heap::map_pages(u64 size) {
  const std::optional<u64> address = space_.reserve(size);
  if (!address) return std::nullopt;
  if (!back(*address, size, rights_)) {
    space_.release(*address, size);
    return std::nullopt;
  }
  mapped_sizes_[*address] = size;
  return address;
}

void Heap::unmap_pages(u64 address, u64 size) {
  mapped_sizes_.erase(address);
  unback(address, size);
  space_.release(address, size);
}

void Heap::set_rights(Rights rights) {
  rights_ = rights;
  for (const auto& [address, size] : mapped_sizes_) space_.set_rights(address, size, rights);
  if (uncounted_ != nullptr) uncounted_->set_rights(rights);
}

Heap& Heap::uncounted() {
  if (uncounted_ == nullptr) uncounted_ = std::make_unique<Heap>(space_, kind_, kNoLimit, rights_);
  return *uncounted_;
}

std::optional<u64> Heap::allocate(u64 size) {
  if (size == 0 || size > capacity_) return std::nullopt;
  if (size > kLargestSmall) return map_pages(round_up(size, kPageSize));
  size = round_up(size, kAlignment);
  std::optional<u64> address = small_.take(size, kAlignment);
  if (!address) {
    address = map_pages(kPageSize);
    if (!address) return std::nullopt;
    small_.release(*address + size, kPageSize - size);
  }
  // Free ranges merge across neighbouring pages, so an allocation may lie in two.
  for (u64 page = round_down(*address, kPageSize); page < *address + size; page += kPageSize) {
    ++allocations_in_page_[page];
  }
  return address;
}

void Heap::free(u64 address, u64 size) {
  if (size > kLargestSmall) return unmap_pages(address, round_up(size, kPageSize));
  size = round_up(size, kAlignment);
  small_.release(address, size);
  for (u64 page = round_down(address, kPageSize); page < address + size; page += kPageSize) {
    if (--allocations_in_page_[page] != 0) continue;
    allocations_in_page_.erase(page);
    small_.take_at(page, kPageSize);
    unmap_pages(page, kPageSize);
  }
}

}  // namespace wg::memory
