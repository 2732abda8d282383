#include "instruments/debug/past_memory.h"

namespace wg::debug {

void PastMemory::start(u64 epoch) {
  constexpr u64 kMostKept = 256 * kMiB;
  epoch_ = epoch;
  chunks_.clear();
  recent_ = {};
  if (filled_ < kMostKept) return;
  windows_.clear();
  filled_ = 0;
}

u8* PastMemory::fill(u64 chunk) {
  if (const auto known = chunks_.find(chunk); known != chunks_.end()) return known->second;
  const u64 address = chunk * kChunkBytes;
  const u8* content = history_.inputs().as_found(address, epoch_);
  if (content == nullptr) throw Refusal("the launch reached other memory when it was run again");
  sm::Pages& window = windows_[address / kWindowBytes];
  window.reserve(kWindowBytes);
  u8* const copy = window.data() + address % kWindowBytes;
  std::memcpy(copy, content, kChunkBytes);
  filled_ += kChunkBytes;
  return chunks_[chunk] = copy;
}

u8* PastMemory::reach(hooks::AccessKind /*kind*/, u64 address, u32 bytes) {
  const u64 first = address / kChunkBytes, last = (address + std::max(bytes, 1U) - 1) / kChunkBytes;
  auto& [chunk, copy] = recent_[scramble(first) % recent_.size()];
  if (chunk != first || copy == nullptr) {
    copy = fill(first);
    chunk = first;
  }
  for (u64 next = first + 1; next <= last; ++next) {
    if (address_of(fill(next)) != address_of(copy) + (next - first) * kChunkBytes)
      throw Refusal("a bulk copy crosses a multiple of 16 GiB");
  }
  return copy + address % kChunkBytes;
}

const u8* PastMemory::chunk_at(u64 address) const {
  if (const auto own = chunks_.find(address / kChunkBytes); own != chunks_.end()) return own->second;
  const std::span<const u64> writers = history_.inputs().writers(address);
  const auto next = std::ranges::lower_bound(writers, epoch_);
  return next == writers.end() ? nullptr : history_.inputs().as_found(address, *next);
}

}  // namespace wg::debug
