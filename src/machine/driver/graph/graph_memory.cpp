#include "machine/driver/graph/graph_memory.h"

namespace wg::driver {

std::shared_ptr<GraphBlock> GraphMemory::reserve(u64 size, u32 device, memory::Rights rights) {
  require(size <= memory_.heap({device}).capacity(), cudaErrorMemoryAllocation);
  // Sweeping only when the count has doubled keeps the building of a large graph linear.
  if (blocks_.size() >= next_sweep_) {
    release_idle(device, false);
    next_sweep_ = 2 * blocks_.size();
  }
  size = round_up(size, memory::kPageSize);
  const std::optional<u64> address = memory_.space().reserve(size);
  if (!address) throw Error(cudaErrorMemoryAllocation);
  memory_.add({.address = *address, .size = size, .kind = Allocation::Kind::kGraph, .location = {device}});
  return blocks_[*address] = std::make_shared<GraphBlock>(GraphBlock{*address, size, device, rights});
}

std::shared_ptr<GraphBlock> GraphMemory::block_at(u64 address) const {
  const auto found = blocks_.find(address);
  require(found != blocks_.end());
  return found->second;
}

void GraphMemory::count(u32 device, i64 change) {
  usage_[device].set(round_up(backed_bytes_[device] += static_cast<u64>(change), Pool::kGranule));
}

void GraphMemory::back(GraphBlock& block) {
  if (block.is_backed) return;
  memory::Heap& heap = memory_.heap({block.device});
  if (!heap.back(block.address, block.size, block.rights)) {
    trim(block.device);
    require(heap.back(block.address, block.size, block.rights), cudaErrorMemoryAllocation);
  }
  block.is_backed = true;
  count(block.device, static_cast<i64>(block.size));
}

void GraphMemory::trim(u32 device) { release_idle(device, true); }

void GraphMemory::release_idle(u32 device, bool even_if_held) {
  std::erase_if(blocks_, [&](const auto& entry) {
    GraphBlock& block = *entry.second;
    const bool is_held = entry.second.use_count() > 1;
    if (block.device != device || !block.is_idle() || (is_held && !even_if_held)) return false;
    if (block.is_backed) {
      block.is_backed = false;
      memory_.heap({device}).unback(block.address, block.size);
      count(device, -static_cast<i64>(block.size));
    }
    if (is_held) return false;
    memory_.remove(block.address);
    memory_.space().release(block.address, block.size);
    return true;
  });
}

}  // namespace wg::driver
