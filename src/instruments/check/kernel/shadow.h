// Who last touched each cell of some memory, within one launch.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "instruments/check/kernel/causality.h"
#include "support/host_limits.h"

namespace wg::check {

// From the lowest bit: the thread, whether a copy engine did it, the site, whether several threads wrote one value,
// the block and the tick. 0 is no access.
using Stamp = u64;

class StampLayout {
 public:
  static constexpr Stamp kThread = 0x3ff, kAsynchronous = 0x400, kAgreed = Stamp{1} << 25;
  static constexpr u32 kMostSites = (1 << 14) - 1;
  static constexpr u64 kMostBlocks = u64{1} << 24;

  explicit StampLayout(u64 blocks)
      : tick_shift_(kBlockShift + std::clamp<unsigned>(static_cast<unsigned>(std::bit_width(blocks - 1)), 6, 24)) {}

  Stamp make(u32 thread, u32 site, u32 block, Tick tick) const {
    return thread | Stamp{site} << kSiteShift | Stamp{block} << kBlockShift | Stamp{tick} << tick_shift_;
  }
  static u32 thread(Stamp stamp) { return low_word(stamp & kThread); }
  static u32 site(Stamp stamp) { return low_word(stamp >> kSiteShift) & kMostSites; }
  u32 block(Stamp stamp) const { return low_word((stamp & block_bits()) >> kBlockShift); }
  Tick tick(Stamp stamp) const { return low_word(stamp >> tick_shift_); }
  Stamp block_bits() const { return low_mask(tick_shift_) & ~low_mask(kBlockShift); }
  Tick last_tick() const { return low_word(low_mask(64 - tick_shift_)) - 1; }

 private:
  static constexpr unsigned kSiteShift = 11, kBlockShift = 26;

  unsigned tick_shift_;
};

// Plain writes conflict with every other access, so the latest will do. Of the others, which threads may share, a
// cell keeps the latest and one that is not ordered before it.
enum Use : u8 { kWrite, kRead, kStrongWrite, kStrongRead, kUses };

// The cells of a page are as large as the smallest access to it. An array is made when it is first needed.
class ShadowPage {
 public:
  static constexpr u64 kBytes = 4 * kKiB;

  Stamp latest_write = 0;  // Of shared memory. All ones, once a copy or another block has written.

  unsigned shift() const { return shift_; }
  size_t cells() const { return kBytes >> shift_; }
  // Null if nothing is there yet.
  Stamp* find(Use use, bool second = false) const { return arrays_[2 * use + second].get(); }
  Stamp* get(Use use, bool second = false) {
    if (find(use, second) == nullptr)
      arrays_[2 * use + second] = std::make_unique<Stamp[]>(cells());  // NOLINT(modernize-avoid-c-arrays)
    return find(use, second);
  }
  void refine(unsigned shift) {
    if (shift < shift_) split_cells(shift);
  }
  void clear(u64 first, u64 bytes) {
    refine(lowest_bit(low_word(first | bytes)));
    for (const auto& array : arrays_) {
      if (array != nullptr) std::fill_n(&array[first >> shift_], bytes >> shift_, 0);
    }
  }

 private:
  void split_cells(unsigned shift);

  unsigned shift_ = 5;
  std::array<std::unique_ptr<Stamp[]>, 2 * kUses> arrays_;  // NOLINT(modernize-avoid-c-arrays)
};

// The pages of an allocation or of a block's shared memory, by offset.
class Shadow {
 public:
  ShadowPage& page_at(u64 offset) {
    const u64 page = offset / ShadowPage::kBytes;
    if (page / kGroup >= groups_.size()) groups_.resize(page / kGroup + 1);
    std::unique_ptr<Group>& group = groups_[page / kGroup];
    if (group == nullptr) {
      claim_host_memory(kGroup * ShadowPage::kBytes * 4);  // Two stamps for each word is usual.
      group = std::make_unique<Group>();
    }
    return (*group)[page % kGroup];
  }
  void clear(u64 offset, u64 bytes) {
    for (const u64 end = offset + bytes; offset < end;) {
      const u64 first = offset % ShadowPage::kBytes, length = std::min(end - offset, ShadowPage::kBytes - first);
      page_at(std::exchange(offset, offset + length)).clear(first, length);
    }
  }
  // In order of offset.
  void for_each_page(const std::function<void(u64, const ShadowPage&)>& visit) const;

 private:
  static constexpr u64 kGroup = 16;
  using Group = std::array<ShadowPage, kGroup>;

  std::vector<std::unique_ptr<Group>> groups_;
};

inline void ShadowPage::split_cells(unsigned shift) {
  const unsigned finer_by = std::exchange(shift_, shift) - shift;
  for (auto& array : arrays_) {
    if (array == nullptr) continue;
    auto finer = std::make_unique_for_overwrite<Stamp[]>(cells());  // NOLINT(modernize-avoid-c-arrays)
    for (size_t cell = 0; cell < cells(); ++cell) finer[cell] = array[cell >> finer_by];
    array = std::move(finer);
  }
}

inline void Shadow::for_each_page(const std::function<void(u64, const ShadowPage&)>& visit) const {
  for (u64 group = 0; group < groups_.size(); ++group) {
    for (u64 page = 0; groups_[group] != nullptr && page < kGroup; ++page)
      visit((group * kGroup + page) * ShadowPage::kBytes, (*groups_[group])[page]);
  }
}

}  // namespace wg::check
