#include "machine/sm/isa/tensor_box.h"

#include <utility>

#include "support/text.h"

namespace wg::sm {
namespace {

constexpr unsigned kHaloBits = 11;

TensorMap read_map(const Group& group, u64 address, size_t place) {
  if (space_of(group, address) != Space::kGlobal)
    throw Fault(Fault::Kind::kIllegalInstruction, "its tensor map is not in global or constant memory", place);
  const LaneAccess access{Space::kGeneric, AccessKind::kLoad, TensorMap::kBytes, 64};
  return TensorMap::decode(load<TensorMap::Words>(locate(group, access, address, place).data));
}

}  // namespace

Box::Box(const Group& group, size_t place, const BoxRequest& request, AccessKind kind)
    : group_(group), place_(place), request_(request), kind_(kind), map_(read_map(group, request.map_address, place)) {
  check_map();
  if (map_.is_packed()) check_packed_type();
  const bool is_hoppers = request.traversal == Traversal::kTiled || request.traversal == Traversal::kIm2col;
  if (!is_hoppers || map_.is_packed() || map_.atom != TensorMap::Atom::k16)
    group.launch.services->note_unconfirmed("a form of tensor copy that only Blackwell has");
  if (i64{request.corner[0]} * map_.element_bits() % (i64{8} * kChunk) != 0)
    fail("its box does not start on a 16-byte boundary");
  rows_ = count_rows();
  // A swizzled row always takes the whole span of its swizzle.
  row_pitch_ = map_.swizzle == 0 ? map_.tile_row_bytes() : kChunk << map_.swizzle;
}

void Box::fail(const std::string& cause) const { throw Fault(Fault::Kind::kIllegalInstruction, cause, place_); }

void Box::check_map() const {
  if (map_.rank != request_.rank || map_.type >= TensorMap::kTypes || map_.box[0] * map_.element_bits() % 128 != 0)
    fail(text("its tensor map is not a valid one of rank {}", request_.rank));
  if ((request_.traversal >= Traversal::kIm2col) != (map_.pixels != 0))
    fail("its tensor map is for the other of the tiled and im2col modes");
  if (map_.interleave != 0) throw Fault(Fault::Kind::kNotModelled, "its tensor map has an interleaved layout");
  if (map_.has_96_byte_swizzle) throw Fault(Fault::Kind::kNotModelled, "its tensor map has the 96-byte swizzle");
  if (request_.traversal == Traversal::kFourRows && map_.box[1] != 1)
    fail(text("its tensor map's box has {} rows, where gather4 and scatter4 need a box of one row", map_.box[1]));
  if (map_.flips_halves() && (kind_ != AccessKind::kLoad || is_wide()))
    fail("the swizzle with 8-byte flips serves only loads, and not those of im2col's wide modes");
}

void Box::check_packed_type() const {
  if (map_.fills_with_nan) fail("its tensor has a packed type, which cannot be filled with NaN");
  if (!map_.is_padded()) return;
  if (map_.type == TensorMap::kPaddedU4 && kind_ != AccessKind::kLoad)
    fail("its tensor has the type 16U4_ALIGN16B, which can only be loaded; store through a map of 16U4_ALIGN8B");
  if (request_.corner[0] % static_cast<i32>(map_.box[0]) != 0) {
    fail(text("its box starts at element {}, where one of padded FP4 or FP6 must start at a multiple of {}",
              request_.corner[0], map_.box[0]));
  }
}

u32 Box::count_rows() const {
  if (request_.traversal == Traversal::kFourRows) return 4;
  if (request_.traversal == Traversal::kIm2col) return map_.pixels;
  if (is_wide()) {
    const u32 pixels = request_.traversal == Traversal::kWide128 ? 128 : map_.pixels;
    if ((request_.offsets & low_mask(kHaloBits)) != 0)
      throw Fault(Fault::Kind::kNotModelled, "it loads the halo of im2col's wide mode (wHalo is not 0)");
    return pixels;
  }
  u64 count = 1;
  for (unsigned i = 1; i < map_.rank; ++i) count *= divide_up(map_.box[i], map_.steps[i]);
  return low_word(std::min<u64>(count, kSharedOffsetMask));
}

Box::Span Box::span(u32 row) const {
  u64 address = map_.address;
  u64 rest = row;
  for (unsigned i = 1; i < map_.rank; ++i) {
    const auto at = static_cast<u64>(index(i, rest));
    if (at >= map_.sizes[i]) return {};
    address += at * map_.strides[i];
  }
  const i64 corner = request_.corner[0];
  const i64 first = std::max<i64>(corner, 0), end = std::min(corner + map_.box[0], static_cast<i64>(map_.sizes[0]));
  if (first >= end) return {};
  const auto bytes = [&](i64 elements) { return map_.bytes_of(static_cast<u64>(elements)); };
  const LaneAccess access{Space::kGlobal, kind_, low_word(bytes(end - corner) - bytes(first - corner)), kChunk};
  group_.work.global_bytes += access.bytes;
  return {locate_indirect(group_, access, address + bytes(first), place_), low_word(bytes(first - corner)),
          low_word(bytes(end - corner)), address + bytes(first)};
}

i64 Box::index(unsigned dimension, u64& steps) const {
  if (request_.traversal == Traversal::kTiled) return tile_index(dimension, steps);
  return request_.traversal == Traversal::kFourRows ? request_.corner[1 + steps] : pixel_index(dimension, steps);
}

i64 Box::tile_index(unsigned dimension, u64& steps) const {
  const u64 count = divide_up(map_.box[dimension], map_.steps[dimension]);
  return request_.corner[dimension] +
         static_cast<i64>(std::exchange(steps, steps / count) % count * map_.steps[dimension]);
}

// A walk that leaves the window starts again at the window's lower corner, not at the box's. A wide mode's window is
// one pixel high and deep, so its corners have all 16 bits for the width.
i64 Box::pixel_index(unsigned dimension, u64& steps) const {
  const i64 corner = request_.corner[dimension];
  const u64 step = map_.steps[dimension];
  if (dimension == map_.rank - 1) return corner + static_cast<i64>(steps * step);
  if (is_wide() && dimension > 1) return corner;
  const auto window = [&](u16 packed) {
    return is_wide() ? static_cast<i16>(packed) : map_.corner_in(packed, dimension);
  };
  const i64 lower = window(map_.lower_corner),
            end = static_cast<i64>(map_.sizes[dimension]) + window(map_.upper_corner);
  const i64 offset = is_wide() ? request_.offsets >> kHaloBits : map_.offset_in(request_.offsets, dimension);
  const auto steps_from = [&](i64 start) { return divide_up(static_cast<u64>(std::max<i64>(end - start, 1)), step); };
  const u64 first_pass = steps_from(corner), later_pass = steps_from(lower);
  if (steps < first_pass) return corner + offset + static_cast<i64>(std::exchange(steps, 0) * step);
  const u64 later = steps - first_pass;
  steps = 1 + later / later_pass;
  return lower + offset + static_cast<i64>(later % later_pass * step);
}

}  // namespace wg::sm
