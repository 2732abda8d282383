// Follows marks through loads, stores, cp.async and atomics. A sum of floats in memory can also make a NaN.
#pragma once

#include "instruments/nan/memories.h"

namespace wg::nan {

class Accesses {
 public:
  explicit Accesses(Memories& memories) : memories_(memories) {}

  // Whether an access matters even though nothing has a mark.
  static bool computes(const hooks::Effects& effects) { return is_float(effects.memory.number); }

  // Addresses are known only before the instruction runs, and its effect only after. Each warp comes to both.
  void prepare(const Step& step);
  void follow(const Step& step);

 private:
  using Bytes = std::array<u8, 16>;

  struct Lane {
    Location at, source;  // Only cp.async has a source.
    u32 copied = 0;
    Bytes old{}, operand{};  // Of an atomic.
  };

  Location locate(const Step& step, size_t access, unsigned lane, u64 address) const;
  Bytes read(const Step& step, Location at, u32 bytes) const;

  void load(const Step& step, unsigned lane, bool is_unchanged);
  void store(const Step& step, unsigned lane);
  void move_matrices(const Step& step);
  void update(const Step& step, unsigned lane);
  void add_floats(const Step& step, unsigned lane);

  Lane& lane_of(const Step& step, unsigned lane) { return lanes_[step.thread(lane)]; }

  Memories& memories_;
  std::vector<Lane> lanes_;
  // For each number that the dispatch has added to: what the lanes so far have left there.
  std::map<Location, double> sums_;
};

}  // namespace wg::nan
