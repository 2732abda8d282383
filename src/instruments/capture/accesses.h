// The global memory that one dispatch reaches.
#pragma once

#include "machine/hooks/dispatch.h"

namespace wg::capture {

// Calls `visit(thread, access, address)` for each lane. Returns whether any lane reached shared memory.
template <class Visit>
bool for_global_accesses(const hooks::Dispatch& dispatch, Visit visit) {
  using hooks::Space;
  bool reached_shared = false;
  const std::vector<hooks::Effects::Access>& accesses = dispatch.effects().accesses;
  for (size_t index = 0; index < accesses.size(); ++index) {
    const hooks::Effects::Access& access = accesses[index];
    reached_shared = reached_shared || access.space == Space::kShared;
    if ((access.space != Space::kGlobal && access.space != Space::kGeneric) || access.bytes == 0) continue;
    for (const unsigned warp : SetBits(dispatch.warps())) {
      const u32 lanes = dispatch.executing_lanes(warp);
      if (lanes == 0) continue;
      std::array<u64, 32> addresses;
      dispatch.addresses(warp, index, addresses);
      for (const unsigned lane : SetBits(lanes)) {
        const Space space = access.space == Space::kGeneric ? dispatch.space_of(addresses[lane]) : access.space;
        reached_shared = reached_shared || space == Space::kShared;
        if (space == Space::kGlobal) visit(32 * warp + lane, access, addresses[lane]);
      }
    }
  }
  return reached_shared;
}

}  // namespace wg::capture
