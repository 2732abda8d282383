// Chooses among the legal orders of a simulation. The defaults are the fastest.
#pragma once

#include <numeric>

#include "support/bits.h"

namespace wg::hooks {

class Schedule {
 public:
  virtual ~Schedule() = default;

  // How many warps one dispatch may step, from 1 to 32. Their live registers should fit the host's L1 cache.
  virtual u32 group_size(u32 registers_per_thread) const {
    return registers_per_thread <= 32 ? 16 : registers_per_thread <= 40 ? 8 : 4;
  }

  // The dispatches after which a group of warps gives the others a turn.
  virtual u32 quantum() const { return 1 << 16; }

  // Unless it is 0, this decides the order of warps, blocks and streams. The device then works only while the host
  // waits for it, so that what is queued by then does not depend on timing.
  virtual u64 seed() const { return 0; }

  // Without a seed: which of a grid's `clusters` starts as number `turn`, on a GPU that holds `resident` at once.
  virtual u64 cluster_at(u64 turn, u64 /*clusters*/, u64 /*resident*/) const { return turn; }
};

// Runs warps one at a time, for a few instructions each.
class ShuffledSchedule final : public Schedule {
 public:
  explicit ShuffledSchedule(u64 seed) : seed_(scramble(seed) | 1) {}

  u32 group_size(u32 /*registers_per_thread*/) const override { return 1; }
  u32 quantum() const override { return 2U << (seed_ >> 32) % 7; }
  u64 seed() const override { return seed_; }

 private:
  u64 seed_;
};

// The place of `index` in an order of `count` things that `seed` chooses. It steps by a number coprime to the count.
constexpr u64 shuffled(u64 index, u64 count, u64 seed) {
  u64 step = scramble(seed) % count;
  while (std::gcd(step, count) != 1) ++step;
  return (index * step + seed % count) % count;
}

}  // namespace wg::hooks
