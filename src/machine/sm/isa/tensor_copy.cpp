// TMA: copies between a box of a tensor in global memory and a dense, perhaps swizzled, tile in shared memory.
#include "machine/sm/isa/async_copy.h"
#include "machine/sm/isa/per_lane.h"
#include "machine/sm/isa/tensor_box.h"

namespace wg::sm {
namespace {

struct TensorCopy {
  Traversal traversal = Traversal::kTiled;
  u8 rank = 1;
  bool multicast = false, in_pair = false;
  Row arguments = kZeroRow, map = kZeroRow, control = kZeroRow;
  std::optional<Update::Operator> reduction;
};

BoxRequest request_of(const TensorCopy& copy, const Group& group, unsigned warp, unsigned first_coordinate) {
  BoxRequest request{copy.traversal, copy.rank, group.first_pair(copy.map, warp)};
  for (unsigned i = 0; i < request.coordinates(); ++i)
    request.corner[i] =
        static_cast<i32>(group.first_value(static_cast<Row>(copy.arguments + first_coordinate + i), warp));
  request.offsets = static_cast<u16>(group.first_value(copy.control, warp));
  return request;
}

void check_tile(u32 address, size_t place) {
  if (address % 128 != 0) throw Fault(Fault::Kind::kMisalignedAddress, "its tile is not aligned to 128 bytes", place);
}

using BoxRow = std::array<u16, 1024>;  // A row has at most 256 elements of 8 bytes.

void read_row(const Box& box, const Box::Span& span, BoxRow& line) {
  constexpr u16 kNanFill = 0x7ff7;  // A NaN in every float format, when repeated.
  auto* bytes = reinterpret_cast<u8*>(line.data());
  std::fill_n(line.begin(), box.global_row_bytes() / 2, box.map().fills_with_nan ? kNanFill : 0);
  if (span.global != nullptr) std::memcpy(bytes + span.first, span.global, span.end - span.first);
  for (u32 at = span.first; box.map().rounds_to_tf32 && at < span.end; at += 4)
    store(bytes + at, low_word(convert(kTf32, kFp32, load<u32>(bytes + at)) << 13));
}

// The arguments are the tile, its mbarrier and the corner of the box.
void load_tensor(const Op& op, Group& group) {
  const auto copy = op.mode<TensorCopy>();
  for (const unsigned warp : SetBits(group.warps)) {
    const u32 tile = group.first_value(copy.arguments, warp), mbarrier = group.first_value(copy.arguments + 1, warp);
    const u32 ranks = receiving_ranks(copy.multicast, group.first_value(copy.control, warp), tile);
    load_box(group, warp * kLanes + lowest_bit(group.lanes[warp]), request_of(copy, group, warp, 2),
             {ranks, tile, mbarrier, copy.in_pair});
  }
}

std::optional<Update> reduction_for(const TensorCopy& copy, const Box& box) {
  if (!copy.reduction) return std::nullopt;
  using enum TensorMap::Type;
  const TensorMap::Type type = box.map().type;
  Update update{*copy.reduction, static_cast<u8>(box.map().strides[0]), type == kS32 || type == kS64, type == kF32Ftz};
  if (type == kU8 || type == kU16 || box.map().is_packed()) box.fail("its tensor's type has no reductions");
  if (type >= kF16)
    update.format = type == kF16 ? kFp16 : type == TensorMap::kBf16 ? sm::kBf16 : type == kF64 ? kFp64 : kFp32;
  return update;
}

// FP6 is stored from another layout than it is loaded to: each element is in the low bits of a byte of its own.
u128 pack_sixes(const u8* chunk) {
  u128 packed = 0;
  for (unsigned i = 0; i < kChunk; ++i) packed |= u128{chunk[i] & 63U} << (6 * i);
  return packed;
}

// The arguments are the tile and the corner of the box. What lies outside the tensor is dropped.
void store_tensor(const Op& op, Group& group) {
  const auto copy = op.mode<TensorCopy>();
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t place = warp * kLanes + lowest_bit(group.lanes[warp]);
    const Box box(group, place, request_of(copy, group, warp, 1), AccessKind::kStore);
    Delivery delivery(group, place, reduction_for(copy, box));
    const u32 tile = in_block(group.block.rank, group.first_value(copy.arguments, warp));
    check_tile(tile, place);
    const u32 payload = box.map().bytes_in_chunk();
    for (u32 row = 0; row < box.rows(); ++row) {
      const Box::Span span = box.span(row);
      for (u32 at = span.first; at < span.end; at += payload) {
        const u32 from = box.chunk_address(tile, row, at / payload), bytes = std::min(payload, span.end - at);
        const u8* chunk = locate_in_bulk(group, {Space::kShared, AccessKind::kLoad, kChunk}, from, place);
        if (box.map().is_padded()) {
          const u128 packed = pack_sixes(chunk);
          delivery.move_copy_of(span.global + (at - span.first), reinterpret_cast<const u8*>(&packed), bytes);
        } else {
          delivery.move(span.global + (at - span.first), chunk, bytes);
        }
        delivery.tell({Space::kGlobal, Space::kShared, span.address + (at - span.first), from, bytes});
      }
    }
    delivery.join_group(InFlight::Kind::kBulkStore);
  }
}

Traversal decode_traversal(Decoder& decoder, unsigned rank, bool loads) {
  using enum Traversal;
  if (rank == 2 && decoder.flag(loads ? "GATHER4" : "SCATTER4")) return kFourRows;
  if (rank < 3) return kTiled;
  return decoder.choice<Traversal>({{"IM2COL", kIm2col}, {"W", kWide}, {"W128", kWide128}}).value_or(kTiled);
}

template <Handler kHandler, bool kReduces>
void decode_tensor_copy(Decoder& decoder) {
  constexpr bool kLoads = kHandler == load_tensor;
  TensorCopy copy;
  copy.rank = decoder.required<u8>({{"1D", 1}, {"2D", 2}, {"3D", 3}, {"4D", 4}, {"5D", 5}});
  copy.traversal = decode_traversal(decoder, copy.rank, kLoads);
  copy.multicast = kLoads && decoder.flag("MULTICAST");
  copy.in_pair = kLoads && decoder.flag("2CTA");
  if (kReduces) copy.reduction = decode_operation(decoder);
  copy.arguments = decoder.in_bracketed(BoxRequest{copy.traversal, copy.rank}.coordinates() + (kLoads ? 2 : 1));
  if (copy.arguments == kZeroRow) Decoder::refuse("it has no arguments");
  copy.map = decoder.in_bracketed(2);
  if (copy.multicast || (kLoads && copy.traversal >= Traversal::kIm2col)) copy.control = decoder.in_registers(1);
  decode_cache_policy(decoder);
  decoder.run(kHandler, copy);
}

}  // namespace

// A padded chunk has its sixteen elements at its start. The mbarrier does not count the padding.
void load_box(const Group& group, size_t place, const BoxRequest& request, const Receivers& receivers) {
  const Box box(group, place, request, AccessKind::kLoad);
  check_tile(receivers.address, place);
  const u32 payload = box.map().bytes_in_chunk(), chunks = box.global_row_bytes() / payload;
  const bool flips = box.map().flips_halves();
  std::vector<Delivery> deliveries(count_bits(receivers.ranks), Delivery(group, place));  // One for each block.
  BoxRow line{};
  for (u32 row = 0; row < box.rows(); ++row) {
    const Box::Span span = box.span(row);
    read_row(box, span, line);
    auto delivery = deliveries.begin();
    for (const unsigned rank : SetBits(receivers.ranks)) {
      for (u32 chunk = 0, at = 0; chunk < chunks; ++chunk, at += payload) {
        const u32 to = box.chunk_address(in_block(rank, receivers.address), row, chunk);
        const u32 flip = flips && bit(to, 7) ? 8 : 0;
        std::array<u8, kChunk> bytes{};
        std::memcpy(bytes.data(), reinterpret_cast<const u8*>(line.data()) + at, kChunk);
        if (payload != kChunk) std::fill(bytes.begin() + payload, bytes.end(), 0);
        if (flip != 0) std::rotate(bytes.begin(), bytes.begin() + flip, bytes.end());
        delivery->move_copy_of(locate_in_bulk(group, {Space::kShared, AccessKind::kStore, kChunk}, to, place),
                               bytes.data(), kChunk);
        if (!group.launch.is_watched || at < span.first) continue;
        const u32 piece = flips ? 8 : payload;
        for (u32 part = 0; part < payload && at + part < span.end; part += piece) {
          delivery->tell({Space::kShared, Space::kGlobal, to + (part ^ flip), span.address + (at + part - span.first),
                          std::min(piece, span.end - at - part)});
        }
      }
      ++delivery;
    }
  }
  auto delivery = deliveries.begin();
  for (const unsigned rank : SetBits(receivers.ranks))
    (delivery++)->complete_on(receivers.mbarrier_of(rank), box.rows() * box.global_row_bytes());
}

Rows tensor_copy_rows() {
  return {
      {"UTMALDG", decode_tensor_copy<load_tensor, false>,
       means::access(Pipe::kSharedQueue, MemoryUse::Kind::kBulkCopy, Proxy::kAsync)},
      {"UTMASTG", decode_tensor_copy<store_tensor, false>,
       means::access(Pipe::kSharedQueue, MemoryUse::Kind::kBulkCopy, Proxy::kAsync)},
      {"UTMAREDG", decode_tensor_copy<store_tensor, true>,
       means::strong_access(Pipe::kSharedQueue, MemoryUse::Kind::kBulkCopy, Proxy::kAsync)},
  };
}

}  // namespace wg::sm
