#include "machine/driver/bank_layout.h"

namespace wg::driver {
namespace {

// What Turing and Hopper share.
constexpr BankLayout before_blackwell(BankLayout layout) {
  layout.bytes = 0x210;
  layout.block = 0x0;
  layout.grid = 0xc;
  layout.local_window = 0x20;
  layout.stack_top = 0x28;
  layout.dynamic_shared = 0x2c;
  layout.grid_id = 0x30;
  layout.sm_count = 0x10c;
  layout.reserved_shared = 0x114;
  return layout;
}

constexpr BankLayout kTuring = before_blackwell({.shared_window = 0x18,
                                                 .user_constants = 0x50,
                                                 .environment1 = 0x8c,
                                                 .bank_address = 0x40,
                                                 .reserve_scratch = 0x124});
constexpr BankLayout kHopper = before_blackwell({.user_constants = 0xd0,
                                                 .environment1 = 0x44,
                                                 .parameter_address = 0x198,
                                                 .reserve_end = 0x68,
                                                 .reserve_scratch = 0x6c,
                                                 .explicit_cluster = 0x140,
                                                 .cluster = 0x144,
                                                 .cluster_reciprocals = 0x150,
                                                 .clusters = 0x15c,
                                                 .blocks_per_cluster = 0x188,
                                                 .total_shared = 0x13c});
constexpr BankLayout kBlackwell{.bytes = 0x380,
                                .block = 0x360,
                                .grid = 0x370,
                                .stack_top = 0x37c,
                                .dynamic_shared = 0x2ac,
                                .grid_id = 0x140,
                                .sm_count = 0x2d0,
                                .reserved_shared = 0x16c,
                                .local_window = 0x2f8,
                                .user_constants = 0x120,
                                .environment1 = 0x254,
                                .parameter_address = 0x348,
                                .reserve_end = 0x278,
                                .reserve_scratch = 0x27c,
                                .explicit_cluster = 0x36c,
                                .cluster = 0x2a0,
                                .cluster_reciprocals = 0x2b0,
                                .clusters = 0x2c0,
                                .blocks_per_cluster = 0x2cc,
                                .total_shared = 0x2bc};

}  // namespace

const BankLayout& BankLayout::of(u32 sm) { return sm >= 100 ? kBlackwell : sm >= 90 ? kHopper : kTuring; }

}  // namespace wg::driver
