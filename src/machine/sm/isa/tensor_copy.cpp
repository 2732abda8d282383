// TMA: copies between a box of a tensor in global memory and a dense, perhaps swizzled, tile in shared memory.
#include <utility>

#include "machine/sm/isa/async_copy.h"
#include "machine/sm/isa/mbarrier.h"
#include "machine/sm/isa/per_lane.h"
#include "machine/sm/tensor_map.h"

namespace wg::sm {
namespace {

constexpr u32 kChunk = 16;  // What swizzling keeps together.

struct TensorCopy {
  unsigned rank = 1;
  bool multicast = false, im2col = false;
  Row arguments = kZeroRow, map = kZeroRow, control = kZeroRow;
  std::optional<Update::Operator> reduction;
};

class Box {
 public:
  Box(const Group& group, const TensorCopy& copy, unsigned warp, Row first_coordinate)
      : group_(group), place_(warp * kLanes + lowest_bit(group.lanes[warp])) {
    const LaneAccess access{Space::kGeneric, AccessKind::kLoad, TensorMap::kBytes, 64};
    const u64 address = group.first_pair(copy.map, warp);
    if (space_of(group, address) != Space::kGlobal) fail("its tensor map is not in global or constant memory");
    map_ = TensorMap::decode(load<TensorMap::Words>(locate(group, access, address, place_).data));
    if (map_.rank != copy.rank || map_.type >= TensorMap::kTypes || map_.box[0] * map_.strides[0] % kChunk != 0) {
      fail(text("its tensor map is not a valid one of rank {}", copy.rank));
    }
    if (copy.im2col != (map_.pixels != 0)) fail("its tensor map is for the other of the tiled and im2col modes");
    if (copy.im2col) filter_offsets_ = group.first_value(copy.control, warp);
    if (map_.interleave != 0) throw Fault(Fault::Kind::kNotModelled, "its tensor map has an interleaved layout");
    for (unsigned i = 0; i < map_.rank; ++i)
      corner_[i] = static_cast<i32>(group.first_value(static_cast<Row>(first_coordinate + i), warp));
    if (corner_[0] * static_cast<i64>(map_.strides[0]) % kChunk != 0)
      fail("its box does not start on a 16-byte boundary");
  }

  const TensorMap& map() const { return map_; }
  size_t place() const { return place_; }
  u32 row_bytes() const { return map_.box[0] * low_word(map_.strides[0]); }
  // A swizzled row always takes the whole span of its swizzle.
  u32 row_pitch() const { return map_.swizzle == 0 ? row_bytes() : kChunk << map_.swizzle; }
  u32 rows() const {
    if (map_.pixels != 0) return map_.pixels;
    u64 count = 1;
    for (unsigned i = 1; i < map_.rank; ++i) count *= divide_up(map_.box[i], map_.steps[i]);
    return low_word(std::min<u64>(count, kSharedOffsetMask));
  }

  // The part of a row that lies inside the tensor.
  struct Span {
    u8* global = nullptr;
    u32 first = 0, end = 0;  // Bytes into the row.
    u64 address = 0;         // Of `global`.
  };
  Span span(u32 row, AccessKind kind) const {
    u64 address = map_.address;
    u64 rest = row;
    for (unsigned i = 1; i < map_.rank; ++i) {
      const auto index = static_cast<u64>(map_.pixels != 0 ? pixel_index(i, rest) : tile_index(i, rest));
      if (index >= map_.sizes[i]) return {};
      address += index * map_.strides[i];
    }
    const i64 first = std::max<i64>(corner_[0], 0),
              end = std::min(corner_[0] + map_.box[0], static_cast<i64>(map_.sizes[0]));
    if (first >= end) return {};
    const auto bytes = [&](i64 elements) { return static_cast<u64>(elements) * map_.strides[0]; };
    const LaneAccess access{Space::kGlobal, kind, low_word(bytes(end - first)), kChunk};
    group_.work.global_bytes += access.bytes;
    return {locate_indirect(group_, access, address + bytes(first), place_), low_word(bytes(first - corner_[0])),
            low_word(bytes(end - corner_[0])), address + bytes(first)};
  }

  u32 chunk_address(u32 tile_address, u32 row, u32 offset) const {
    if (tile_address % 128 != 0)
      throw Fault(Fault::Kind::kMisalignedAddress, "its tile is not aligned to 128 bytes", place_);
    return swizzled(tile_address + row * row_pitch() + offset, map_.swizzle);
  }
  u8* chunk(u32 address, AccessKind kind) const {
    return locate_in_bulk(group_, {Space::kShared, kind, kChunk}, address, place_);
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw Fault(Fault::Kind::kIllegalInstruction, cause, place_);
  }

 private:
  // These take a number of steps along a dimension, and leave what carries into the next.
  i64 tile_index(unsigned dimension, u64& steps) const {
    const u64 count = divide_up(map_.box[dimension], map_.steps[dimension]);
    return corner_[dimension] + static_cast<i64>(std::exchange(steps, steps / count) % count * map_.steps[dimension]);
  }

  // A walk that leaves the window starts again at the window's lower corner, not at the box's.
  i64 pixel_index(unsigned dimension, u64& steps) const {
    const u64 step = map_.steps[dimension];
    if (dimension == map_.rank - 1) return corner_[dimension] + static_cast<i64>(steps * step);
    const i64 end = static_cast<i64>(map_.sizes[dimension]) + map_.corner_in(map_.upper_corner, dimension);
    const auto steps_from = [&](i64 start) { return divide_up(static_cast<u64>(std::max<i64>(end - start, 1)), step); };
    const i64 offset = map_.offset_in(filter_offsets_, dimension), lower = map_.corner_in(map_.lower_corner, dimension);
    const u64 first_pass = steps_from(corner_[dimension]), later_pass = steps_from(lower);
    if (steps < first_pass) return corner_[dimension] + offset + static_cast<i64>(std::exchange(steps, 0) * step);
    const u64 later = steps - first_pass;
    steps = 1 + later / later_pass;
    return lower + offset + static_cast<i64>(later % later_pass * step);
  }

  const Group& group_;
  size_t place_;
  TensorMap map_;
  u32 filter_offsets_ = 0;
  std::array<i64, TensorMap::kMaxRank> corner_{};
};

// The arguments are the tile, its mbarrier and the corner of the box.
void load_tensor(const Op& op, Group& group) {
  const auto copy = op.mode<TensorCopy>();
  for (const unsigned warp : SetBits(group.warps)) {
    const Box box(group, copy, warp, copy.arguments + 2);
    const u32 tile = group.first_value(copy.arguments, warp), barrier = group.first_value(copy.arguments + 1, warp);
    const u32 ranks = receiving_ranks(copy.multicast, group.first_value(copy.control, warp), tile);
    std::vector<Delivery> deliveries(count_bits(ranks), Delivery(group, box.place()));  // One for each block.
    std::array<u16, 1024> line{};  // A row has at most 256 elements of 8 bytes.
    auto* bytes = reinterpret_cast<u8*>(line.data());
    for (u32 row = 0; row < box.rows(); ++row) {
      constexpr u16 kNanFill = 0x7ff7;  // A NaN in every float format, when repeated.
      std::fill_n(line.begin(), box.row_bytes() / 2, box.map().fills_with_nan ? kNanFill : 0);
      const Box::Span span = box.span(row, AccessKind::kLoad);
      if (span.global != nullptr) std::memcpy(bytes + span.first, span.global, span.end - span.first);
      for (u32 at = span.first; box.map().rounds_to_tf32 && at < span.end; at += 4) {
        store(bytes + at, low_word(convert(kTf32, kFp32, load<u32>(bytes + at)) << 13));
      }
      auto delivery = deliveries.begin();
      for (const unsigned rank : SetBits(ranks)) {
        for (u32 at = 0; at < box.row_bytes(); at += kChunk) {
          const u32 to = box.chunk_address(in_block(rank, tile), row, at);
          delivery->move_copy_of(box.chunk(to, AccessKind::kStore), bytes + at, kChunk);
          if (group.launch.is_watched && at >= span.first && at < span.end)
            delivery->tell({Space::kShared, Space::kGlobal, to, span.address + (at - span.first),
                            std::min(kChunk, span.end - at)});
        }
        ++delivery;
      }
    }
    auto delivery = deliveries.begin();
    for (const unsigned rank : SetBits(ranks))
      (delivery++)->complete_on(in_block(rank, barrier), box.rows() * box.row_bytes());
  }
}

std::optional<Update> reduction_for(const TensorCopy& copy, const Box& box) {
  if (!copy.reduction) return std::nullopt;
  using enum TensorMap::Type;
  const TensorMap::Type type = box.map().type;
  Update update{*copy.reduction, static_cast<u8>(box.map().strides[0]), type == kS32 || type == kS64, type == kF32Ftz};
  if (type == kU8 || type == kU16) box.fail("its tensor's type has no reductions");
  if (type >= kF16)
    update.format = type == kF16 ? kFp16 : type == TensorMap::kBf16 ? sm::kBf16 : type == kF64 ? kFp64 : kFp32;
  return update;
}

// The arguments are the tile and the corner of the box. What lies outside the tensor is dropped.
void store_tensor(const Op& op, Group& group) {
  const auto copy = op.mode<TensorCopy>();
  for (const unsigned warp : SetBits(group.warps)) {
    const Box box(group, copy, warp, copy.arguments + 1);
    Delivery delivery(group, box.place(), reduction_for(copy, box));
    const u32 tile = in_block(group.block.rank, group.first_value(copy.arguments, warp));
    for (u32 row = 0; row < box.rows(); ++row) {
      const Box::Span span = box.span(row, AccessKind::kStore);
      for (u32 at = span.first; at < span.end; at += kChunk) {
        const u32 from = box.chunk_address(tile, row, at), bytes = std::min(kChunk, span.end - at);
        delivery.move(span.global + (at - span.first), box.chunk(from, AccessKind::kLoad), bytes);
        delivery.tell({Space::kGlobal, Space::kShared, span.address + (at - span.first), from, bytes});
      }
    }
    delivery.join_group(InFlight::Kind::kBulkStore);
  }
}

template <Handler kHandler, bool kReduces>
void decode_tensor_copy(Decoder& decoder) {
  TensorCopy copy;
  copy.rank = decoder.required<unsigned>({{"1D", 1}, {"2D", 2}, {"3D", 3}, {"4D", 4}, {"5D", 5}});
  copy.multicast = kHandler == load_tensor && decoder.flag("MULTICAST");
  copy.im2col = copy.rank >= 3 && decoder.flag("IM2COL");
  if (kReduces) copy.reduction = decode_operation(decoder);
  copy.arguments = decoder.in_bracketed(copy.rank + (kHandler == load_tensor ? 2 : 1));
  if (copy.arguments == kZeroRow) Decoder::refuse("it has no arguments");
  copy.map = decoder.in_bracketed(2);
  if (copy.multicast || (copy.im2col && kHandler == load_tensor)) copy.control = decoder.in_registers(1);
  decode_cache_policy(decoder);
  decoder.run(kHandler, copy);
}

}  // namespace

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
