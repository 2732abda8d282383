#include "machine/sm/isa/delivery.h"

#include <cstring>

#include "machine/sm/dispatch_view.h"
#include "machine/sm/isa/mbarrier.h"

namespace wg::sm {

void deliver(u8* to, const u8* from, u32 bytes, const std::optional<Update>& reduction) {
  if (!reduction) {
    std::memmove(to, from, bytes);
    return;
  }
  for (u32 at = 0; at < bytes; at += reduction->bytes) {
    u128 operand = 0;
    std::memcpy(&operand, from + at, reduction->bytes);
    apply(*reduction, to + at, operand, 0, true);
  }
}

void Delivery::Moves::make() const {
  const u8* next_copy = copies.data();
  for (const auto& [to, from, bytes] : moves) {
    deliver(to, from != nullptr ? from : next_copy, bytes, reduction);
    if (from == nullptr) next_copy += bytes;
  }
}

void Delivery::tell(const hooks::Moved& moved) const {
  for (const auto& watcher : group_.block.cluster.watchers)
    watcher->moved(DispatchView(*group_.current, group_), moved);
}

void Delivery::join_group(InFlight::Kind kind) {
  if (!group_.launch.completes_late) return;
  group_.block.cluster.in_flight.add(kind, group_.owner(low_word(place_ / kLanes)),
                                     [moves = take()](Group* /*waiting*/) { moves.make(); });
}

void Delivery::complete_on(u32 mbarrier_address, u32 bytes) {
  u8* mbarrier = locate_mbarrier(group_, mbarrier_address, place_);
  if (!group_.launch.completes_late) return complete_transaction(group_, mbarrier, bytes, place_);
  const auto effect = [moves = take(), &block = group_.block, mbarrier, bytes](Group* /*waiting*/) {
    moves.make();
    complete_transaction_late(block, mbarrier, bytes);
  };
  group_.block.cluster.in_flight.add(InFlight::Kind::kOnMbarrier, group_.owner(low_word(place_ / kLanes)), effect,
                                     mbarrier);
}

}  // namespace wg::sm
