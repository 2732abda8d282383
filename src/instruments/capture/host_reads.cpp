#include "instruments/capture/host_reads.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace wg::capture {
namespace {

using records::Extent;

constexpr u64 kPageBytes = 4 * kKiB;
constexpr u64 kPresentOrSwapped = u64{3} << 62;

// Dropping a page of any other memory would lose what it holds.
bool is_mapped_twice(const Extent& allocation) {
  return allocation.kind == Extent::Kind::kManaged || allocation.kind == Extent::Kind::kPinned;
}

}  // namespace

void forget_host_touches(const Extent& allocation) {
  if (is_mapped_twice(allocation)) madvise(pointer_to(allocation.address), allocation.size, MADV_DONTNEED);
}

bool has_host_touched(const Extent& allocation) {
  if (!is_mapped_twice(allocation)) return true;
  const int descriptor = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return true;
  std::vector<u64> pages(divide_up(allocation.size, kPageBytes));
  const size_t bytes = pages.size() * sizeof(u64);
  const auto first = static_cast<off_t>(allocation.address / kPageBytes * sizeof(u64));
  const bool is_known = pread(descriptor, pages.data(), bytes, first) == static_cast<ssize_t>(bytes);
  close(descriptor);
  return !is_known || std::ranges::any_of(pages, [](u64 page) { return (page & kPresentOrSwapped) != 0; });
}

}  // namespace wg::capture
