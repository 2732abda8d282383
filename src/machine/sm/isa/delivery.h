// The effect of one asynchronous copy: bytes that move, and then an mbarrier that is told. A handler locates both ends,
// and so faults, as the copy is issued. The bytes move at once, or when sm/in_flight.h says.
#pragma once

#include "machine/sm/access.h"
#include "machine/sm/isa/atomic.h"

namespace wg::sm {

// Copies bytes, or combines them with those already there.
void deliver(u8* to, const u8* from, u32 bytes, const std::optional<Update>& reduction);

class Delivery {
 public:
  Delivery(const Group& group, size_t place, std::optional<Update> reduction = std::nullopt)
      : group_(group), place_(place), late_{.reduction = reduction} {}

  // The source is read when the copy completes.
  void move(u8* to, const u8* from, u32 bytes) {
    if (!group_.launch.completes_late) return deliver(to, from, bytes, late_.reduction);
    late_.moves.push_back({to, from, bytes});
  }
  // The source is read now.
  void move_copy_of(u8* to, const u8* from, u32 bytes) {
    if (!group_.launch.completes_late) return deliver(to, from, bytes, late_.reduction);
    late_.moves.push_back({to, nullptr, bytes});
    late_.copies.insert(late_.copies.end(), from, from + bytes);
  }
  // For the watchers, which know the two ends by their addresses.
  void tell(const hooks::Moved& moved) const;

  // Each of these ends the moves so far. They become part of the warp's next group, or complete on an mbarrier.
  void join_group(InFlight::Kind kind);
  void complete_on(u32 mbarrier_address, u32 bytes);

 private:
  struct Moves {
    struct Move {
      u8* to;
      const u8* from;  // Null for the next bytes of `copies`.
      u32 bytes;
    };

    void make() const;

    std::optional<Update> reduction;
    std::vector<Move> moves;
    std::vector<u8> copies;
  };

  Moves take() { return std::exchange(late_, {.reduction = late_.reduction}); }

  const Group& group_;
  size_t place_;
  Moves late_;
};

}  // namespace wg::sm
