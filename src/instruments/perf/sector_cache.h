// The tags of a cache whose 128-byte lines are filled a sector at a time. It holds no data.
#pragma once

#include <emmintrin.h>

#include <array>

#include "instruments/perf/arena.h"
#include "instruments/perf/timed_gpu.h"

namespace wg::perf {

class SectorCache {
 public:
  static constexpr u32 kWays = 16;

  // Sectors are masks.
  struct Line {
    // When a request for these sectors, made at `now`, can be answered.
    Cycle ready_for(u32 sectors, Cycle now) const {
      constexpr u32 kLongestFill = 1 << 24;  // Only the low bits of the time are kept.
      const u32 wait = filled_at - low_word(now);
      return (sectors & filling) != 0 && wait < kLongestFill ? now + wait : now;
    }
    void fill(u32 sectors, Cycle now, Cycle done) {
      const Cycle earlier = ready_for(filling, now);
      filling = static_cast<u8>(sectors | (earlier > now ? filling : 0));
      filled_at = low_word(std::max(done, earlier));
      valid |= static_cast<u8>(sectors);
    }

    u32 filled_at = 0;
    u8 valid = 0, filling = 0, dirty = 0;
    u8 copied : 4 = 0;                                // To the other partition of L2.
    u8 asked : 4 = 0;                                 // By L1, which has not had the answer.
    std::array<u8, kSectorsPerLine> bytes_written{};  // Of sectors that are not valid yet.
  };

  struct alignas(64) Set {
    Line& at_rank(u32 rank) { return lines[way_at(rank)]; }
    u32 way_at(u32 rank) const { return order >> (4 * rank) & 15; }
    // A mask. Compilers make a branch of each comparison, which the host cannot predict.
    u32 ways_with(u32 line) const {
      const auto four = [&](size_t first) {
        return _mm_cmpeq_epi32(load<__m128i>(&tags[first]), _mm_set1_epi32(static_cast<i32>(line)));
      };
      const __m128i all = _mm_packs_epi16(_mm_packs_epi32(four(0), four(4)), _mm_packs_epi32(four(8), four(12)));
      return static_cast<u32>(_mm_movemask_epi8(all));
    }

    std::array<u32, kWays> tags;  // Line numbers.
    u64 order;                    // The ways by nibble, the latest used lowest.
    u32 epoch;
    std::array<Line, kWays> lines;
  };

  explicit SectorCache(Arena& arena) : arena_(arena) {}

  // Empties the cache, in constant time.
  void reset(u64 bytes) {
    count_ = low_word(std::max<u64>(bytes / kLineBytes / kWays, 1));
    if (sets_.size() < count_) sets_ = arena_.make<Set>(count_);
    invalidate();
  }
  u64 lines() const { return u64{count_} * kWays; }
  void invalidate() { ++epoch_; }

  // For a line that will soon be used.
  void expect(u32 line) const { prefetch(place_of(line)); }

  [[gnu::always_inline]] Set& set_of(u32 line) {
    Set& set = place_of(line);
    if (set.epoch != epoch_) {
      set.order = 0xfedc'ba98'7654'3210;
      set.epoch = epoch_;
      set.tags.fill(~0U);
      set.lines.fill({});
    }
    return set;
  }

  // Makes the line the latest used of its set. If it is new, `evict(line number, line)` sees what it replaces.
  template <class Evict>
  static Line& touch(Set& set, u32 line, Evict evict) {
    const u32 found = set.ways_with(line);
    const u32 way = found != 0 ? lowest_bit(found) : set.way_at(kWays - 1);
    if (found == 0) {
      evict(std::exchange(set.tags[way], line), set.lines[way]);
      set.lines[way] = {};
    }
    constexpr u64 kOnes = 0x1111'1111'1111'1111;
    const u64 others = set.order ^ (way * kOnes);
    const auto shift =
        static_cast<u32>(std::countr_zero((others - kOnes) & ~others & (8 * kOnes))) - 3;  // Of its nibble.
    const u64 later = (u64{1} << shift) - 1;
    set.order = (set.order & ~(later << 4 | 15)) | (set.order & later) << 4 | way;
    return set.lines[way];
  }
  Line& touch(u32 line) {
    return touch(set_of(line), line, [](u32, const Line&) {});
  }

 private:
  // Consecutive lines fill the sets evenly. Each lap starts somewhere else, so that no stride crowds a few sets.
  Set& place_of(u32 line) const {
    const u32 lap = line / count_, start = low_word((u64{low_word(scramble(lap))} * count_) >> 32);
    const u32 index = line - lap * count_ + start;
    return sets_[index < count_ ? index : index - count_];
  }

  Arena& arena_;
  std::span<Set> sets_;
  u32 count_ = 0, epoch_ = 0;
};

constexpr u32 count_sectors(u32 mask) { return 0x4332'3221'3221'2110 >> (4 * mask) & 15; }

}  // namespace wg::perf
