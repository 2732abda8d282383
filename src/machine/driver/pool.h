// Stream-ordered allocation: memory that a stream has freed may serve that stream at once, and others when it is done.
#pragma once

#include <set>

#include "machine/driver/exports.h"
#include "machine/driver/redzones.h"
#include "machine/driver/stream.h"

namespace wg::driver {

// A figure with its high-water mark.
struct Gauge {
  u64 now = 0, high = 0;

  void set(u64 value) { high = std::max(high, now = value); }
};

class Pool : public std::enable_shared_from_this<Pool> {
 public:
  static constexpr u64 kGranule = 32 * kMiB;

  // `limit` is 0 for none.
  Pool(Memory& memory, Location location, u64 limit);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  Location location() const { return location_; }
  memory::Rights rights() const { return rights_; }
  void set_rights(memory::Rights rights);

  // Empty if there is no room.
  std::optional<u64> allocate(u64 size, Stream& stream);
  void free(u64 address, Stream& stream);
  // For memory that no queued work uses. The card goes on counting it as used.
  void free_now(u64 address);

  // An imported pool stands for another process's, and has only what is imported through it.
  void add_import(const std::shared_ptr<Import>& import);

  // Gives unused memory back, but keeps at least this much.
  void trim_to(u64 bytes);
  // What a synchronisation does.
  void trim_to_threshold();
  bool is_waiting_for_streams() const { return !freed_.empty(); }

  void* handle = nullptr;
  u64 shared_name = 0;  // What other processes know it by, once it is exported or imported.
  bool is_imported = false;
  u64 release_threshold = 0;
  // Whether to follow events, to reuse when a free happens to be done, and to add dependencies between streams.
  std::array<bool, 3> reuse_policies{true, true, true};
  Gauge reserved, used;

 private:
  struct Freed {
    memory::RangeAllocator ranges;
    Marker after;
  };

  std::optional<u64> find_room(u64 size, Stream& stream);
  std::optional<u64> take_backed(u64 size);
  std::optional<u64> grow(u64 size);
  u64 room_of(u64 address, std::function<bool()> is_unused);
  void take_back_finished();
  void trim_while(const std::function<bool()>& has_too_much);

  Memory& memory_;
  Location location_;
  u64 limit_;
  memory::Rights rights_;
  std::map<u64, u64> arenas_;  // The reserved addresses, which are backed a granule at a time.
  std::set<u64> backed_;
  memory::RangeAllocator free_;
  std::map<u64, Freed> freed_;  // By stream.
  std::vector<std::weak_ptr<Import>> imports_;

  // With Needs::redzones, an allocation lies apart from the room that it takes in the pool.
  memory::Heap checked_heap_;
  Redzones redzones_;
  std::map<u64, u64> rooms_;
};

}  // namespace wg::driver
