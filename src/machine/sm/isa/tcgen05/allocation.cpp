// tcgen05.alloc, dealloc and commit. ptxas writes most of an allocation as ordinary code round one atomic.
#include "machine/sm/isa/mbarrier.h"
#include "machine/sm/isa/per_lane.h"
#include "machine/sm/isa/tcgen05/common.h"
#include "machine/sm/table.h"
#include "support/text.h"

namespace wg::sm {
namespace tcgen05 {
namespace {

constexpr u32 kUnitColumns = TensorMemory::kUnitColumns;
// Each try is a turn of the cluster, in which every other warp may free what it holds.
constexpr u32 kHopelessTries = 1 << 16;

// A pair gets the same columns in both of its blocks.
bool try_to_allocate(const Op& op, Group& group, unsigned warp, u32 units) {
  const std::vector<Block*> blocks = blocks_of(group, warp, op.mode<bool>());
  const std::optional<u32> first = blocks.front()->tensor_memory.find(units);
  if (!first || first != blocks.back()->tensor_memory.find(units)) return false;
  hooks::TensorWork work;
  for (Block* block : blocks) {
    block->tensor_memory.allocate(*first, units);
    work.cells.push_back({CellUse::kAllocate, block->rank, *first * kUnitColumns, units * kUnitColumns});
  }
  group.set_all(op.out[0], warp, *first);
  announce(group, warp, "tcgen05.alloc", work);
  return true;
}

void allocate(const Op& op, Group& group) {
  group.launch.services->note_unconfirmed("tcgen05");
  TensorMemory& memory = group.block.tensor_memory;
  for (const unsigned warp : SetBits(group.warps)) {
    const u32 thread = issuer(group, warp), units = group.words(op, 0)[thread];
    if (units == 0 || units > TensorMemory::kUnits) {
      throw Fault(Fault::Kind::kTensorMemory,
                  text("tcgen05.alloc asks for {} columns, and not for 32 to 512", u64{units} * kUnitColumns), thread);
    }
    const bool succeeds = try_to_allocate(op, group, warp, units);
    group.set_all_predicate(op.out_predicate[0], warp, succeeds);
    if (succeeds || ++memory.failed_allocations < kHopelessTries) continue;
    throw Fault(Fault::Kind::kDeadlock,
                text("tcgen05.alloc waits for {} of the {} columns of tensor memory, while its block holds {}",
                     units * kUnitColumns, kTensorColumns, memory.describe_allocated()),
                thread);
  }
}

// The source has a 0 for each unit that goes.
void deallocate(const Op& op, Group& group) {
  TensorMemory& memory = group.block.tensor_memory;
  for (const unsigned warp : SetBits(group.warps)) {
    const u32 units = memory.allocated() & ~group.words(op, 0)[issuer(group, warp)];
    hooks::TensorWork work;
    for (const unsigned unit : SetBits(units))
      work.cells.push_back({CellUse::kFree, group.block.rank, unit * kUnitColumns, kUnitColumns});
    announce(group, warp, "tcgen05.dealloc", work);
    memory.free(units);
  }
}

void decode_allocation(Decoder& decoder) {
  const bool is_pair = decoder.flag("2CTA");
  const bool allocates = decoder.required<bool>({{"FIND_AND_SET", true}, {"AND", false}});
  if (allocates) {
    decoder.require("ALIGN");
    decoder.out_predicate();
  }
  const Row result = decoder.out();
  if (!allocates && result != kSinkRow) Decoder::refuse("its row knows no deallocation with a result");
  decoder.in();
  decoder.run(allocates ? allocate : deallocate, is_pair);
}

// tcgen05.relinquish_alloc_permit lets the SM take another block, which here needs no permit.
void decode_relinquish(Decoder& decoder) {
  decoder.require("DEALLOC");
  decoder.require("SMPOOL");
  decoder.number();
  decoder.run(do_nothing);
}

struct Commit {
  Decoder::Bracketed mbarrier;
  bool is_multicast = false;
};

void commit(const Op& op, Group& group) {
  const auto mode = op.mode<Commit>();
  for (const unsigned warp : SetBits(group.warps)) {
    const u32 thread = issuer(group, warp), address = value_of(group, warp, mode.mbarrier);
    const auto arrive_in = [&](u32 rank) {
      arrive_after_tensor_work(group, rank << kSharedOffsetBits | (address & kSharedOffsetMask), thread);
    };
    if (!mode.is_multicast) arrive_in(address >> kSharedOffsetBits);
    for (const unsigned rank : SetBits(mode.is_multicast ? group.words(op, 0)[thread] & 0xffff : 0)) arrive_in(rank);
  }
}

void decode_commit(Decoder& decoder) {
  decoder.flag("2CTA");
  const Commit mode{decoder.in_bracketed_with_offset(1), decoder.flag("MULTICAST")};
  if (decoder.in_registers(1) != kZeroRow) Decoder::refuse("its row expects URZ as operand 2");
  if (mode.is_multicast) decoder.in();
  decoder.run(commit, mode);
}

}  // namespace
}  // namespace tcgen05

Rows tensor_allocation_rows() {
  return {
      {"UTCATOMSWS", tcgen05::decode_allocation, means::access(Pipe::kNone, MemoryUse::Kind::kTensorMemory)},
      {"UVIRTCOUNT", tcgen05::decode_relinquish, means::nothing()},
      {"UTCBAR", tcgen05::decode_commit, means::on_mbarrier(Sync::Kind::kMbarrierArriveAfterTensorWork)},
  };
}

}  // namespace wg::sm
