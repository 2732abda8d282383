#include "instruments/trace/log.h"

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "records/packing.h"

namespace wg::trace {
namespace {

struct Releases {
  std::mutex mutex;
  std::unordered_map<u64, Release> by_semaphore;
};

Releases& releases() {
  static Releases& instance = *new Releases;
  return instance;
}

}  // namespace

void log(const records::Span& span) {
  constexpr u64 kOverflowStep = 10'000;
  static std::atomic<u64> count = 0;
  const u64 number = count++;
  if (number < records::kMostSpans) return records::append_packed(records::Topic::kSpan, span);
  if ((number - records::kMostSpans) % kOverflowStep != 0) return;
  records::append_packed(records::Topic::kSpan, records::Span{.kind = records::Span::Kind::kOverflow,
                                                              .amount = number - records::kMostSpans + 1});
}

u32 thread_lane() {
  static std::atomic<u32> threads = 0;
  thread_local const u32 lane = ++threads;
  return lane;
}

void note_release(u64 semaphore, const Release& release) {
  const std::scoped_lock lock(releases().mutex);
  releases().by_semaphore[semaphore] = release;
}

std::optional<Release> release_of(u64 semaphore) {
  const std::scoped_lock lock(releases().mutex);
  const auto found = releases().by_semaphore.find(semaphore);
  return found == releases().by_semaphore.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace wg::trace
