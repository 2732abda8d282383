// clusterlaunchcontrol.try_cancel: a running cluster takes over the work of one that has not started.
#include "machine/sm/decoder.h"
#include "machine/sm/isa/delivery.h"
#include "machine/sm/table.h"

namespace wg::sm {
namespace {

struct Request {
  Decoder::Bracketed response, mbarrier;
  bool is_multicast = false;
};

// ptxas reads the response with ordinary instructions, which fixes its layout.
void try_to_cancel(const Op& op, Group& group) {
  const auto mode = op.mode<Request>();
  const Launch& launch = group.launch;
  launch.services->note_unconfirmed("cluster launch control");
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t place = warp * kLanes + lowest_bit(group.lanes[warp]);
    std::array<u32, 4> response{};
    const std::optional<u64> number = launch.cancel_cluster();
    if (launch.follower != nullptr) launch.follower->cancelled(number);
    if (number) {
      const Dim3 first = launch.first_block_of(*number);
      response = {first.x, first.y | first.z << 16, 1, 0};
    }
    const u32 ranks = mode.is_multicast ? low_word(low_mask(group.block.cluster.size())) : 1U << group.block.rank;
    for (const unsigned rank : SetBits(ranks)) {
      const auto address_of = [&](Decoder::Bracketed operand) {
        return rank << kSharedOffsetBits |
               ((group.first_value(operand.row, warp) + operand.offset) & kSharedOffsetMask);
      };
      constexpr LaneAccess kResponse{Space::kShared, AccessKind::kStore, sizeof response};
      Delivery delivery(group, place);
      delivery.move_copy_of(locate_in_bulk(group, kResponse, address_of(mode.response), place),
                            reinterpret_cast<const u8*>(response.data()), sizeof response);
      delivery.complete_on(address_of(mode.mbarrier), sizeof response);
    }
  }
}

void decode_try_to_cancel(Decoder& decoder) {
  decoder.run(try_to_cancel, Request{decoder.in_bracketed_with_offset(1), decoder.in_bracketed_with_offset(1),
                                     decoder.required<bool>({{"BROADCAST", true}, {"SELFCAST", false}})});
}

}  // namespace

Rows launch_control_rows() {
  return {
      {"UGETNEXTWORKID", decode_try_to_cancel, means::access(Pipe::kNone, MemoryUse::Kind::kBulkCopy, Proxy::kAsync)}};
}

}  // namespace wg::sm
