#include "machine/repeats/history.h"

namespace wg::repeats {
namespace {

constexpr size_t kMostMetOnce = 1 << 16;
// Enough for a loop that swaps a few sets of inputs through the same buffers.
constexpr size_t kMostRecordings = 4;

}  // namespace

std::shared_ptr<History::Entry> History::meet(std::string identity, const std::shared_ptr<sm::Code>& code) {
  if (const auto found = by_identity_.find(identity); found != by_identity_.end()) {
    // Another module may have been loaded at the address of one that was unloaded.
    if (!(*found->second)->code.expired()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      return entries_.front();
    }
    forget(found->second);
  }
  if (met_once_.size() == kMostMetOnce) met_once_.clear();
  if (met_once_.insert(std::hash<std::string>{}(identity)).second) return nullptr;
  auto entry = std::make_shared<Entry>(std::move(identity), code);
  entries_.push_front(entry);
  by_identity_.emplace(entry->identity, entries_.begin());
  recount(*entry);
  return entry;
}

std::optional<hooks::Work> History::replay(Entry& entry, const sm::Launch& launch) {
  std::list<Recording>& recordings = entry.recordings;
  for (auto recording = recordings.begin(); recording != recordings.end(); ++recording) {
    if (!recording->replay(launch)) continue;
    recordings.splice(recordings.begin(), recordings, recording);
    entry.attempts = 0;
    entry.pause = 0;
    credit_ += static_cast<i64>(recording->work.warp_instructions);
    return recording->work;
  }
  return std::nullopt;
}

// The first two attempts come at once, as a kernel's scratch memory may need a launch to settle. Then pauses double.
bool History::should_record(Entry& entry) const {
  if (entry.pause != 0) {
    --entry.pause;
    return false;
  }
  if (credit_ <= 0) return false;
  entry.pause = low_mask(entry.attempts++);
  return true;
}

void History::simulated(const hooks::Work& work) { credit_ += static_cast<i64>(work.warp_instructions / 8); }

void History::recorded(Entry& entry, std::variant<Recording, records::Repeat> result, u64 cost) {
  credit_ -= static_cast<i64>(cost);
  if (const auto* obstacle = std::get_if<records::Repeat>(&result)) {
    entry.miss = *obstacle;
    return;
  }
  entry.miss = records::Repeat::kNewInputs;
  // It may have been forgotten while it ran.
  const auto found = by_identity_.find(entry.identity);
  if (found == by_identity_.end() || found->second->get() != &entry) return;
  entry.recordings.push_front(std::get<Recording>(std::move(result)));
  if (entry.recordings.size() > kMostRecordings) entry.recordings.pop_back();
  recount(entry);
}

void History::recount(Entry& entry) {
  constexpr u64 kIndexBytes = 128;
  bytes_ -= std::exchange(entry.bytes, sizeof entry + kIndexBytes + entry.identity.size());
  for (const Recording& recording : entry.recordings) entry.bytes += recording.bytes();
  while (entry.bytes > byte_limit_ && !entry.recordings.empty()) {
    entry.bytes -= entry.recordings.back().bytes();
    entry.recordings.pop_back();
  }
  bytes_ += entry.bytes;
  while (bytes_ > byte_limit_) forget(std::prev(entries_.end()));
}

void History::forget(Entries::iterator entry) {
  bytes_ -= (*entry)->bytes;
  (*entry)->recordings.clear();
  by_identity_.erase((*entry)->identity);
  entries_.erase(entry);
}

}  // namespace wg::repeats
