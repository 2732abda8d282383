// How ranks come to be a communicator. Nothing here blocks, as one thread may be forming many.
#pragma once

#include "in_program/collectives/proxy.h"

namespace wg::collectives {

// What ncclGetUniqueId gives.
struct UniqueId {
  static constexpr u64 kKind = 0x5747'4e31;

  u64 kind = 0, name = 0;
  i64 maker = 0;  // The process, which NCCL needs until all have joined. 0 if there is none.
};

class Forming {
 public:
  virtual ~Forming() = default;

  // Does what can be done now. Returns true once it has ended. Throws Stop if it never can.
  virtual bool advance() = 0;

  std::shared_ptr<Team> team;  // After the end. Null if this rank is in none.
};

// Rank 0 opens a mailbox that is named after the id, hears from the others there, and sends each the roster.
std::unique_ptr<Forming> start_joining(Proxy& proxy, const UniqueId& id, u32 ranks, u32 rank, u32 slot);

// Those of one colour form a team, in the order of their keys. A negative colour is none.
std::unique_ptr<Forming> start_splitting(Proxy& proxy, const std::shared_ptr<Team>& parent, i32 colour, i32 key,
                                         std::shared_ptr<const Caller> caller);

// Some ranks of a team, in the order given, as a team whose id all of them derive from `salt`.
std::shared_ptr<Team> part_of(const Team& parent, const std::vector<u32>& ranks, u64 salt);

}  // namespace wg::collectives
