// The marks of global memory, and which of its NaNs are findings.
//
// A NaN is reported as the operation that stored it ends, so that no crash can lose the finding. A later operation that
// loads it takes it over: the finding is withdrawn if every NaN has been masked away so, and none has reached the host.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "instruments/nan/shadow.h"
#include "machine/memory/address_space.h"
#include "records/sink.h"

namespace wg::nan {

struct StoredNan {
  Mark mark;
  Spot spot;
  std::string action;
};

// The NaNs of one place in the code, which are one finding.
struct Suspect {
  u64 number = 0;
  // How many of them each operation has stored, or has loaded and not dealt with. A cell names its holder.
  std::map<u64, u64> claims;
  bool has_reached_host = false;

  StoredNan example;
  bool is_reported = false;
};

// What one operation has done with the NaNs of each suspect.
struct Conduct {
  struct Fate {
    StoredNan first_stored;
    bool has_stored_example = false;
    bool was_tested = false;     // As by isnan, which masks nothing.
    bool was_discarded = false;  // By a select, a maximum or a guard.
  };

  // An allocation with marks that a launch's arguments point into.
  struct Argument {
    u64 address = 0, bytes = 0;
    bool is_read = false, is_written = false;
  };

  void note_access(u64 address, bool writes);
  void note_tested(const Mark& mark);
  void note_discarded(const Mark& mark);

  // One that has only tested a NaN may still have branched round it. It then stores numbers, and not a few flags.
  bool has_masked(const Fate& fate) const {
    return is_seen_inside && (fate.was_discarded || !fate.was_tested || 2 * stored_bytes > loaded_bytes);
  }

  // Its names as a holder of claims.
  u64 as_storer() const { return 3 * number; }
  u64 as_loader() const { return 3 * number + 1; }
  u64 as_overwriter() const { return 3 * number + 2; }
  bool is_holder(u64 holder) const { return holder / 3 == number; }

  u64 number = 0;
  bool is_seen_inside = true;              // If not, what it loads and does not store is not taken as masked.
  u64 loaded_bytes = 0, stored_bytes = 0;  // Of global memory, by threads, and while any of it has a mark.
  std::vector<Argument> arguments;
  std::unordered_map<Suspect*, Fate> fates;
};

// Any thread may use it.
class Ledger {
 public:
  struct Found {
    u64 offset = 0;
    Mark mark;
  };

  Ledger(const memory::AddressSpace& memory, records::Sink& sink) : memory_(memory), sink_(sink) {}

  bool is_empty() const { return is_empty_.load(std::memory_order_relaxed); }

  Conduct begin(bool is_seen_inside) { return {++operations_, is_seen_inside}; }
  // As a launch starts.
  void find_arguments(std::span<const u8> arguments, Conduct& conduct);
  // Reports and withdraws.
  void end(Conduct& conduct);

  // Appends the marks of a range. With `is_unchanged`, the memory still holds what is loaded.
  void load(u64 address, u64 bytes, Conduct& conduct, std::vector<Found>& found, bool is_unchanged = true);
  // These come after the memory has been written. The last keeps the marks of bytes that are as they were.
  void put(u64 address, const Mark& mark, const Spot& spot, Conduct& conduct);
  void erase(u64 address, u64 bytes, Conduct& conduct);
  void erase_changed(u64 address, u64 bytes, Conduct& conduct);

  void deliver_to_host(const Mark& mark, const Spot& spot, std::string_view action, Conduct& conduct);

  void allocated(u64 address, u64 bytes);
  void freed(u64 address);
  // NaNs that are made from now on are new findings.
  void forget();

 private:
  using Lock = std::scoped_lock<std::mutex>;
  using Place = std::tuple<const Work*, const Site*, const Call*>;
  static constexpr u64 kPageBytes = 4096;

  bool may_have_marks(u64 address, u64 bytes) const;
  u8 byte_at(u64 address) const;
  void erase_locked(u64 address, u64 bytes, Conduct& conduct);
  Suspect& suspect_of(const Origin& origin);
  std::optional<Conduct::Argument> allocation_at(u64 address) const;
  std::string describe_store(u64 top_byte) const;
  void forgive_skipped(Conduct& conduct);
  void judge(Suspect& suspect, Conduct::Fate& fate, const Conduct& conduct);

  const memory::AddressSpace& memory_;
  records::Sink& sink_;
  std::atomic<u64> operations_ = 0;

  // These two spare most accesses the lock. Pages share their flags.
  std::atomic<bool> is_empty_ = true;
  std::array<std::atomic<bool>, 16384> marked_pages_{};

  std::mutex mutex_;
  Shadow shadow_;
  std::deque<Suspect> suspects_;
  std::map<std::pair<Place, Place>, Suspect*> by_place_;  // Of the NaN, and of its infinity.
  std::map<u64, u64> allocations_;
};

}  // namespace wg::nan
