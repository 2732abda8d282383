#include "instruments/check/host/page_map.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace wg::check {
namespace {

constexpr unsigned kPresentBit = 63;
constexpr int kDontNeedThoughLocked = 24;  // MADV_DONTNEED_LOCKED, which older C libraries do not name.

bool advise(Run pages, int advice) { return madvise(pointer_to(pages.start), pages.end - pages.start, advice) == 0; }

}  // namespace

// This advice is about reading ahead from a disk, so it does nothing else here.
bool paint(Run pages, Colour colour) {
  constexpr std::array kAdvice{MADV_NORMAL, MADV_RANDOM, MADV_SEQUENTIAL};
  return advise(pages, kAdvice[static_cast<size_t>(colour)]);
}

bool forget_touches(Run pages) { return advise(pages, MADV_DONTNEED) || advise(pages, kDontNeedThoughLocked); }

u64 page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<u64>(usage.ru_minflt + usage.ru_majflt);
}

// /proc/self is empty once the main thread has ended.
PageMap::PageMap() : descriptor_(open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC)) {}

PageMap::~PageMap() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool PageMap::is_touched(u64 page) {
  const u64 number = page / kHostPage;
  const u64 first = round_down(number, entries_.size());
  if (first != first_ && !has_failed_) {
    first_ = first;
    const auto offset = static_cast<off_t>(first * sizeof(u64));
    has_failed_ = pread(descriptor_, entries_.data(), sizeof entries_, offset) != sizeof entries_;
  }
  return !has_failed_ && (entries_[number - first] >> kPresentBit) != 0;
}

}  // namespace wg::check
