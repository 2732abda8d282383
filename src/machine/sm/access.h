// Finds the host memory behind one lane's access, or faults as the card would.
#pragma once

#include "machine/sm/cluster.h"
#include "machine/sm/group.h"

namespace wg::sm {

using hooks::AccessKind;
using hooks::Space;

// A shared address is the rank of a block in its cluster, above an offset of this many bits.
constexpr unsigned kSharedOffsetBits = 24;
constexpr u32 kSharedOffsetMask = low_mask(kSharedOffsetBits);

struct LaneAccess {
  Space space = Space::kGlobal;
  AccessKind kind = AccessKind::kLoad;
  u32 bytes = 0;
  u32 alignment = bytes;
};

struct Location {
  u8* data;
  size_t word_step;  // Bytes from one word to the next: more than 4 in local memory, which is interleaved.
};

// `place` is the thread that asks. For kShared, the rank in the address is ignored.
Location locate(const Group& group, const LaneAccess& access, u64 address, size_t place);
// The same for global memory that no address operand names, which the watchers are therefore told of.
u8* locate_indirect(const Group& group, const LaneAccess& access, u64 address, size_t place);
// As `locate`, for a shared address in any block of the cluster.
u8* locate_in_cluster(const Group& group, const LaneAccess& access, u32 address, size_t place);
// The same for a bulk copy, which the watchers are told of.
u8* locate_in_bulk(const Group& group, const LaneAccess& access, u32 address, size_t place);
Block& block_holding(const Group& group, u32 shared_address, size_t place);

// What a generic address refers to.
Space space_of(const Group& group, u64 generic_address);

}  // namespace wg::sm
