// Copies that bypass registers: cp.async, bulk copies and fills, and stores that do not hold up their thread.
#include "machine/sm/isa/async_copy.h"

#include <atomic>

#include "machine/sm/isa/addresses.h"
#include "machine/sm/isa/mbarrier.h"
#include "machine/sm/isa/per_lane.h"

namespace wg::sm {
namespace {

struct SmallCopy {
  u32 bytes;
  bool fills;
};

// A false predicate writes zeros. With .ZFILL the low bits of the source address count the zeros at the end.
void copy_one_lane(const Op& op, Group& group, unsigned warp, size_t place, Delivery& delivery) {
  constexpr std::array<u8, 16> kZeros{};
  const auto [bytes, fills] = op.mode<SmallCopy>();
  u8* to = locate(group, {Space::kShared, AccessKind::kStore, bytes}, group.address(op.address[0], place), place).data;
  const u64 address = group.address(op.address[1], place);
  const u32 zeros = fills ? low_word(address) & (bytes - 1) : 0;
  const u32 copied = bit(group.predicate(op.in_predicate[0], warp), place % kLanes) ? bytes - zeros : 0;
  if (copied != 0) {
    delivery.move(to, locate(group, {Space::kGlobal, AccessKind::kLoad, copied, bytes}, address - zeros, place).data,
                  copied);
  }
  if (copied != bytes) delivery.move_copy_of(to + copied, kZeros.data(), bytes - copied);
  group.work.global_bytes += copied;
}

void copy_to_shared(const Op& op, Group& group) {
  const u32 bytes = op.mode<SmallCopy>().bytes;
  const Windows targets(group, {Space::kShared, AccessKind::kStore, bytes}, op.address[0]);
  const Windows sources(group, {Space::kGlobal, AccessKind::kLoad, bytes}, op.address[1]);
  for (const unsigned warp : SetBits(group.warps)) {
    const Window to = targets.of(warp), from = sources.of(warp);
    const bool is_direct = to.origin != 0 && from.origin != 0 && !group.launch.completes_late;
    Delivery delivery(group, size_t{warp} * kLanes);
    const u32 whole = is_direct ? group.lanes[warp] & group.predicate(op.in_predicate[0], warp) : 0;
    for (const unsigned lane : SetBits(group.lanes[warp])) {
      const size_t place = warp * kLanes + lane;
      if (!bit(whole, lane)) {
        copy_one_lane(op, group, warp, place, delivery);
      } else if (bytes == 16) {
        std::memcpy(to.at(place), from.at(place), 16);
      } else {
        std::memcpy(to.at(place), from.at(place), bytes);
      }
    }
    delivery.join_group(InFlight::Kind::kSmallCopy);
    group.work.global_bytes += u64{count_bits(whole)} * bytes;
  }
}

void decode_copy_to_shared(Decoder& decoder) {
  decoder.require("E");
  decode_ordering(decoder);
  decoder.effects().memory.bypasses_l1 = decoder.flag("BYPASS");
  const SmallCopy mode{decode_element_size(decoder).bytes, decoder.flag("ZFILL")};
  decoder.effects().memory.fills_with_zeros = mode.fills;
  decoder.address(false, {Space::kShared, AccessKind::kStore, mode.bytes});
  decoder.address(true, {Space::kGlobal, AccessKind::kLoad, mode.bytes});
  decoder.op().in_predicate[0] = decoder.operands_left() > 0 ? decoder.in_predicate() : Predicate{};
  decoder.run(copy_to_shared, mode);
}

struct BulkCopy {
  bool to_shared, from_shared, multicast, is_masked;
  Row to, from, control;
  std::optional<Update> reduction;
};

// Bit i of the mask chooses byte i of every 16.
void store_chosen_bytes(const Group& group, size_t place, u16 mask, u64 to, u32 source, u32 bytes) {
  if (to % 16 != 0) throw Fault(Fault::Kind::kMisalignedAddress, "its destination is not aligned to 16 bytes", place);
  if (source % 16 != 0) throw Fault(Fault::Kind::kMisalignedAddress, "its source is not aligned to 16 bytes", place);
  Delivery delivery(group, place);
  for (u32 at = 0; at < bytes; ++at) {
    u32 run = 0;
    while (at + run < bytes && bit(mask, (at + run) % 16)) ++run;
    if (run == 0) continue;
    delivery.move(locate_indirect(group, {Space::kGlobal, AccessKind::kStore, run, 1}, to + at, place),
                  locate_in_bulk(group, {Space::kShared, AccessKind::kLoad, run, 1}, source + at, place), run);
    delivery.tell({Space::kGlobal, Space::kShared, to + at, source + at, run});
    group.work.global_bytes += run;
    at += run;
  }
  delivery.join_group(InFlight::Kind::kBulkStore);
}

// The control word holds the size in 16-byte units, under the multicast or byte mask. A shared destination is followed
// by the address of its mbarrier.
void copy_in_bulk(const Op& op, Group& group) {
  const auto mode = op.mode<BulkCopy>();
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t place = warp * kLanes + lowest_bit(group.lanes[warp]);
    const u32 control = group.first_value(mode.control, warp), bytes = (control & 0xffff) * 16;
    if (bytes == 0) continue;
    const LaneAccess read{mode.from_shared ? Space::kShared : Space::kGlobal, AccessKind::kLoad, bytes, 16};
    const u64 source = mode.from_shared ? in_block(group.block.rank, group.first_value(mode.from, warp))
                                        : group.first_pair(mode.from, warp);
    const u64 to = group.first_pair(mode.to, warp);
    if (mode.is_masked) {
      store_chosen_bytes(group, place, static_cast<u16>(control >> 16), to, low_word(source), bytes);
      continue;
    }
    const u8* from = mode.from_shared ? locate_in_bulk(group, read, low_word(source), place)
                                      : locate_indirect(group, read, source, place);
    const LaneAccess write{mode.to_shared ? Space::kShared : Space::kGlobal, AccessKind::kStore, bytes, 16};
    Delivery delivery(group, place, mode.reduction);
    if (!mode.to_shared) {
      delivery.move(locate_indirect(group, write, to, place), from, bytes);
      delivery.tell({write.space, read.space, to, source, bytes});
      delivery.join_group(InFlight::Kind::kBulkStore);
    } else {
      for (const unsigned rank : SetBits(receiving_ranks(mode.multicast, control, low_word(to)))) {
        delivery.move(locate_in_bulk(group, write, in_block(rank, low_word(to)), place), from, bytes);
        delivery.tell({write.space, read.space, in_block(rank, low_word(to)), source, bytes});
        delivery.complete_on(in_block(rank, high_word(to)), bytes);
      }
    }
    group.work.global_bytes += bytes;
  }
}

template <bool kReduces>
void decode_bulk_copy(Decoder& decoder) {
  const auto is_shared = [&] { return decoder.required<bool>({{"S", true}, {"G", false}}); };
  BulkCopy mode{};
  mode.to_shared = is_shared();
  mode.from_shared = is_shared();
  mode.multicast = decoder.flag("MULTICAST");
  mode.is_masked = !kReduces && !mode.to_shared && mode.from_shared && decoder.flag("DST_G_BYTE_MASK");
  if (kReduces) mode.reduction = decode_update(decoder);
  mode.to = decoder.in_bracketed(2);
  mode.from = decoder.in_bracketed(mode.from_shared ? 1 : 2);
  mode.control = decoder.in_registers(1);
  decode_cache_policy(decoder);
  decoder.run(copy_in_bulk, mode);
}

// These instructions reach memory once for each warp, so the handler tells the watchers of it.
void decode_warp_address(Decoder& decoder, bool wide) {
  decoder.address(wide, {});
  decoder.effects().accesses.clear();
}

// The count is of 8-byte units.
void fill_in_bulk(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t place = warp * kLanes + lowest_bit(group.lanes[warp]);
    const u32 bytes = 8 * std::min(group.first_value(op.mode<Row>(), warp), kSharedOffsetMask);
    if (bytes == 0) continue;
    const u32 address = in_block(group.block.rank, low_word(group.address(op.address[0], place)));
    std::memset(locate_in_bulk(group, {Space::kShared, AccessKind::kStore, bytes, 8}, address, place), 0, bytes);
  }
}

void decode_bulk_fill(Decoder& decoder) {
  decoder.require("64");
  decode_warp_address(decoder, false);
  if (decoder.in_registers(2) != kZeroRow) Decoder::refuse("its row fills only with zeros");
  decoder.run(fill_in_bulk, decoder.in_registers(1));
}

struct ReleasingStore {
  Row data;
  u32 bytes;
  std::optional<Update> reduction;
};

// Once for each warp. ptxas loops over the threads that ask.
void store_and_release(const Op& op, Group& group) {
  const auto mode = op.mode<ReleasingStore>();
  std::atomic_thread_fence(std::memory_order_release);
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t place = warp * kLanes + lowest_bit(group.lanes[warp]);
    const LaneAccess access{Space::kGlobal, mode.reduction ? AccessKind::kAtomic : AccessKind::kStore, mode.bytes};
    const u64 value = mode.bytes == 8 ? group.first_pair(mode.data, warp) : group.first_value(mode.data, warp);
    u8* memory = locate_indirect(group, access, group.address(op.address[0], place), place);
    deliver(memory, reinterpret_cast<const u8*>(&value), mode.bytes, mode.reduction);
    group.work.global_bytes += mode.bytes;
  }
}

template <bool kReduces>
void decode_releasing_store(Decoder& decoder) {
  decoder.require("E");
  decode_ordering(decoder);
  ReleasingStore mode{};
  if (kReduces) mode.reduction = decode_update(decoder);
  mode.bytes = kReduces ? mode.reduction->bytes : decode_element_size(decoder).bytes;
  if (mode.bytes > 8) Decoder::refuse("its row moves at most eight bytes");
  decode_warp_address(decoder, true);
  mode.data = decoder.in_registers((mode.bytes + 3) / 4);
  decoder.run(store_and_release, mode);
}

struct RemoteStore {
  Update update;
  Row data;
};

// The address pair holds the destination, then its mbarrier.
void store_remotely(const Op& op, Group& group) {
  const auto mode = op.mode<RemoteStore>();
  const u32 bytes = mode.update.bytes;
  group.for_each_lane([&](unsigned /*warp*/, size_t place) {
    const u64 addresses = group.address(op.address[0], place);
    std::array<u32, 4> words{};
    for (unsigned i = 0; i < bytes / 4; ++i) words[i] = group.row(static_cast<Row>(mode.data + i))[place];
    const bool reduces = mode.update.operation != Update::Operator::kExchange;
    Delivery delivery(group, place, reduces ? std::optional(mode.update) : std::nullopt);
    u8* to = locate_in_cluster(group, {Space::kShared, AccessKind::kStore, bytes}, low_word(addresses), place);
    delivery.move_copy_of(to, reinterpret_cast<const u8*>(words.data()), bytes);
    delivery.complete_on(high_word(addresses), bytes);
  });
}

template <bool kReduces>
void decode_remote_store(Decoder& decoder) {
  const Update update =
      kReduces ? decode_update(decoder) : Update{Update::Operator::kExchange, decode_element_size(decoder).bytes};
  if (update.bytes < 4) Decoder::refuse("its row moves only whole words");
  decoder.address(false, {Space::kShared, AccessKind::kStore, update.bytes});
  decoder.run(store_remotely, RemoteStore{update, decoder.in_registers(update.bytes / 4U)});
}

}  // namespace

void decode_cache_policy(Decoder& decoder) {
  if (decoder.next_is(Decoder::Kind::kAddress)) decoder.in_bracketed(2);
}

Rows async_copy_rows() {
  return {
      {"LDGSTS", decode_copy_to_shared, means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kAsyncCopy), R"(
         80: cp.async.<ca|ca|ca|cg>.shared.global [$m], [$g+16], <=4|8|16|16><|, 3|, $p>; cp.async.wait_all;
         80: and.b32 %t0, $r, 15; cp.async.cg.shared.global<|.L2::128B|.L2::256B> [$m], [$g+16], 16, %t0; cp.async.commit_group; cp.async.wait_group 0;)"},
      {"UBLKCP", decode_bulk_copy<false>, means::access(Pipe::kSharedQueue, MemoryUse::Kind::kBulkCopy, Proxy::kAsync),
       "90: fence.proxy.async; cp.async.bulk.global.shared::cta.bulk_group [$g+32], [$m], 32; "
       "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"},
      {"UBLKRED", decode_bulk_copy<true>,
       means::strong_access(Pipe::kSharedQueue, MemoryUse::Kind::kBulkCopy, Proxy::kAsync),
       "90: fence.proxy.async; "
       "cp.reduce.async.bulk.global.shared::cta.bulk_group.<add.u32|add.u64|add.f32|add.f64|add.noftz.f16|add.noftz."
       "bf16|min.s32|max.u64|min.s64|min.f16|max.bf16|inc.u32|dec.u32|and.b32|or.b64|xor.b32> [$g+32], [$m], 32; "
       "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"},
      {"UMEMSETS", decode_bulk_fill, means::access(Pipe::kSharedQueue, MemoryUse::Kind::kBulkFill),
       "100: st.bulk.weak.shared::cta [$m+8], 24, 0;"},
      {"USTGR", decode_releasing_store<false>,
       means::strong_access(Pipe::kSharedQueue, MemoryUse::Kind::kReleasingStore),
       "100: st.async.<release.gpu|mmio.release.sys>.global.<b16|b32|b64> [$g+8], $<=w|r|l>;"},
      {"UREDGR", decode_releasing_store<true>,
       means::strong_access(Pipe::kSharedQueue, MemoryUse::Kind::kReleasingStore),
       "100: red.async.release.gpu.global.add.<u32|s32|u64> [$g+8], $<=r|r|l>;"},
      {"STAS", decode_remote_store<false>,
       means::access(Pipe::kSharedQueue, MemoryUse::Kind::kRemoteStore, Proxy::kAsync)},
      {"REDAS", decode_remote_store<true>,
       means::strong_access(Pipe::kSharedQueue, MemoryUse::Kind::kRemoteStore, Proxy::kAsync)},
  };
}

}  // namespace wg::sm
