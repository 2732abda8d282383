#include "instruments/check/host/page_snapshots.h"

#include <sys/uio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace wg::check {
namespace {

// Copies give the very byte, so the first pages get them even where a hash would do.
constexpr u64 kFreeCopies = 256;

}  // namespace

// The program may have unmapped memory that it registered, so the kernel reads that.
const u8* PageSnapshots::read(u64 page, Page& spare) const {
  if (memory_.contains(page)) return memory_.translate(page, kHostPage);
  const iovec to{spare.data(), kHostPage}, from{pointer_to(page), kHostPage};
  return process_vm_readv(gettid(), &to, 1, &from, 1, 0) == kHostPage ? spare.data() : nullptr;
}

std::vector<u64> PageSnapshots::pages() const {
  std::vector<u64> all;
  all.reserve(snapshots_.size());
  for (const auto& [page, snapshot] : snapshots_) all.push_back(page);
  std::ranges::sort(all);
  return all;
}

void PageSnapshots::take(u64 page, bool will_hash_do) {
  Page spare;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const u8* now = read(page, spare);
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
  Page spare;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const u8* now = read(page, spare);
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
