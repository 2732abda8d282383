#include "instruments/perf/arena.h"

#include <sys/mman.h>

namespace wg::perf {

Arena::~Arena() {
  for (const std::span<u8> mapping : mappings_) munmap(mapping.data(), mapping.size());
}

void* Arena::take(size_t bytes) {
  constexpr size_t kHugePage = 2 * kMiB, kLeastMapping = 16 * kMiB;
  bytes = round_up(bytes, kHostLineBytes);
  if (bytes > free_.size()) {
    const size_t size = std::max(round_up(bytes, kHugePage) + kHugePage, kLeastMapping);
    void* const data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) throw std::bad_alloc();
    madvise(data, size, MADV_HUGEPAGE);
    free_ = mappings_.emplace_back(static_cast<u8*>(data), size);
    free_ = free_.subspan(round_up(address_of(data), kHugePage) - address_of(data));
  }
  void* const taken = free_.data();
  free_ = free_.subspan(bytes);
  return taken;
}

}  // namespace wg::perf
