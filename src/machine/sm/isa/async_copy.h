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

// Takes a trailing `desc[UR]`, if there is one.
void decode_cache_policy(Decoder& decoder);

}  // namespace wg::sm
