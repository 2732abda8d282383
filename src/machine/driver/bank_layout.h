// Where each generation's compiled code expects the shape of its launch, in constant bank 0.
#pragma once

#include "support/bits.h"

namespace wg::driver {

// Offsets, as ptxas's output for each special register shows them. 0 means that a generation has no such field.
struct BankLayout {
  static const BankLayout& of(u32 sm);

  u32 bytes;  // Of the part before the parameters, at most.
  u32 block, grid, stack_top, dynamic_shared, grid_id, sm_count, reserved_shared;
  u32 shared_window, local_window, user_constants, environment1;
  u32 bank_address, parameter_address;
  u32 reserve_end, reserve_scratch;
  u32 explicit_cluster, cluster, cluster_reciprocals, clusters, blocks_per_cluster, total_shared;
};

// The workspace of a grid barrier follows the bank.
constexpr u64 kWorkspaceBytes = 16;

}  // namespace wg::driver
