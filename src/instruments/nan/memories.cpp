#include "instruments/nan/memories.h"

#include "machine/sm/access.h"

namespace wg::nan {

Location Location::shared(u32 rank, u64 offset) {
  return {false, (u64{rank} << sm::kSharedOffsetBits) | (offset & sm::kSharedOffsetMask)};
}

Location Location::local(u32 rank, unsigned thread, u64 address) {
  constexpr u32 kMostThreads = 1024;
  return {false, join(low_word(address) & sm::kSharedOffsetMask, 1 + rank * kMostThreads + thread)};
}

const std::vector<Memories::Found>& Memories::load(Location from, u64 bytes, bool is_unchanged) {
  found_.clear();
  if (from.is_global) {
    ledger_.load(from.address, bytes, conduct_, found_, is_unchanged);
  } else {
    own_.for_each(from.address, bytes, [&](u64 at, const Shadow::Cell& cell) {
      found_.push_back({at - from.address, cell.mark});
    });
  }
  return found_;
}

void Memories::put(Location at, const Mark& mark, const Step& step, unsigned lane) {
  if (mark == nullptr) return;
  at.is_global ? ledger_.put(at.address, mark, step.spot(lane), conduct_) : own_.put(at.address, {mark});
}

void Memories::erase(Location from, u64 bytes) {
  from.is_global ? ledger_.erase(from.address, bytes, conduct_) : own_.erase(from.address, bytes);
}

void Memories::copy(Location to, Location from, u64 bytes, const Step& step, unsigned lane) {
  load(from, bytes);
  if (to.is_global) conduct_.note_access(to.address, true);
  to.is_global ? ledger_.erase_changed(to.address, bytes, conduct_) : own_.erase(to.address, bytes);
  for (const auto& [offset, mark] : found_) put(to + offset, mark, step, lane);
}

}  // namespace wg::nan
