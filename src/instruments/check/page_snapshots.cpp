#include "instruments/check/page_snapshots.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace wg::check {
namespace {

// Copies give the very byte, so the first pages get them even where a hash would do.
constexpr u64 kFreeCopies = 256;

}  // namespace

void PageSnapshots::take(u64 page, bool will_hash_do) {
  const u8* now = memory_.translate(page, kHostPage);
  if (now == nullptr) return;
  Snapshot& snapshot = snapshots_[page];
  if (snapshot.bytes.empty() && will_hash_do && copies_ >= kFreeCopies) {
    snapshot.hash = XXH3_64bits(now, kHostPage);
    return;
  }
  if (snapshot.bytes.empty()) ++copies_;
  snapshot.bytes.assign(now, now + kHostPage);
}

Runs PageSnapshots::changes(u64 page) const {
  const Snapshot& snapshot = snapshots_.at(page);
  const u8* now = memory_.translate(page, kHostPage);
  Runs changed;
  if (now == nullptr) return changed;
  if (snapshot.bytes.empty()) {
    if (XXH3_64bits(now, kHostPage) != snapshot.hash) changed.append({page, page + kHostPage});
  } else if (std::memcmp(now, snapshot.bytes.data(), kHostPage) != 0) {
    for (u64 at = 0; at < kHostPage; ++at) {
      if (now[at] != snapshot.bytes[at]) changed.append({page + at, page + at + 1});
    }
  }
  return changed;
}

}  // namespace wg::check
