// What bulk and tensor copies share.
#pragma once

#include "machine/sm/access.h"
#include "machine/sm/isa/atomic.h"
#include "machine/sm/isa/delivery.h"

namespace wg::sm {

// A multicast goes to the same offsets in each block of the mask in the control word's high half.
constexpr u32 receiving_ranks(bool multicast, u32 control, u32 shared_address) {
  return multicast ? control >> 16 : 1U << std::min(shared_address >> kSharedOffsetBits, 31U);
}
constexpr u32 in_block(u32 rank, u32 shared_address) {
  return (rank << kSharedOffsetBits) | (shared_address & kSharedOffsetMask);
}

// The blocks that a copy to shared memory fills.
struct Receivers {
  u32 ranks = 0, address = 0, mbarrier = 0;
  bool in_pair = false;  // .cta_group::2

  // Within a pair, the mbarrier's own address says whether the even or the odd block is told.
  constexpr u32 mbarrier_of(u32 rank) const {
    return in_block(in_pair ? (rank & ~1U) | ((mbarrier >> kSharedOffsetBits) & 1) : rank, mbarrier);
  }
};

struct BoxRequest;
void load_box(const Group& group, size_t place, const BoxRequest& request, const Receivers& receivers);

// Takes a trailing `desc[UR]`, if there is one.
void decode_cache_policy(Decoder& decoder);

}  // namespace wg::sm
