#include "instruments/trace/log.h"

namespace wg::trace {

void Log::add(const records::Span& span) {
  constexpr u64 kOverflowStep = 10'000;
  const u64 number = spans_++;
  if (number < records::kMostSpans) return sink_.put(span);
  if ((number - records::kMostSpans) % kOverflowStep != 0) return;
  sink_.put(records::Span{.kind = records::Span::Kind::kOverflow, .amount = number - records::kMostSpans + 1});
}

void Log::note_release(u64 semaphore, const Release& release) {
  const std::scoped_lock lock(mutex_);
  releases_[semaphore] = release;
}

std::optional<Release> Log::release_of(u64 semaphore) const {
  const std::scoped_lock lock(mutex_);
  const auto found = releases_.find(semaphore);
  return found == releases_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace wg::trace
