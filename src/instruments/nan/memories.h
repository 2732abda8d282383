// The marks of all the memory that one cluster reaches.
#pragma once

#include "instruments/nan/step.h"
#include "machine/hooks/cluster_watcher.h"

namespace wg::nan {

// An address in global memory, or in the cluster's own.
struct Location {
  static Location shared(u32 rank, u64 offset);
  static Location local(u32 rank, unsigned thread, u64 address);
  // Of one end of a bulk copy.
  static Location of(hooks::Space space, u64 address) { return {space == hooks::Space::kGlobal, address}; }

  Location operator+(u64 bytes) const { return {is_global, address + bytes}; }
  auto operator<=>(const Location&) const = default;

  bool is_global = false;
  u64 address = 0;
};

class Memories {
 public:
  using Found = Ledger::Found;

  explicit Memories(LaunchState& launch) : ledger_(launch.process.ledger), conduct_(launch.conduct) {}

  bool is_empty() const { return own_.is_empty() && ledger_.is_empty(); }

  // Valid until the next call.
  const std::vector<Found>& load(Location from, u64 bytes, bool is_unchanged = true);
  void put(Location at, const Mark& mark, const Step& step, unsigned lane);
  void erase(Location from, u64 bytes);
  // A bulk copy may also add to global memory, and then leaves a NaN there as it was.
  void copy(Location to, Location from, u64 bytes, const Step& step, unsigned lane);

 private:
  Ledger& ledger_;
  Conduct& conduct_;
  Shadow own_;
  std::vector<Found> found_;
};

}  // namespace wg::nan
