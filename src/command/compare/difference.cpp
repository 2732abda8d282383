#include "command/compare/difference.h"

#include <algorithm>
#include <cmath>

#include "command/compare/kept_buffer.h"

namespace wg::compare {
namespace {

using records::BufferUse;

constexpr u64 kChunkBytes = kMiB, kMostCells = 96;

// How many values of the type lie from one to the other.
u64 ulps_between(records::Element type, const Both<u64>& bits) {
  const u32 sign = 8 * records::size_of(type) - 1;
  const auto rank = [&](u64 value) {
    if (!records::is_float(type)) return static_cast<i128>(records::value_of(type, value));
    return bit(value, sign) ? -i128{value & low_mask(sign)} : i128{value};
  };
  const i128 distance = rank(bits[0]) - rank(bits[1]);
  return static_cast<u64>(distance < 0 ? -distance : distance);
}

class Tally {
 public:
  Tally(records::Element type, const Tolerance& tolerance, u64 elements, u64 width)
      : type_(type), tolerance_(tolerance) {
    if (width == 0) return;
    Picture& picture = result.picture;
    picture.width = std::min(width, elements);
    picture.height = divide_up(elements, picture.width);
    picture.columns = low_word(std::min(picture.width, kMostCells));
    picture.rows = low_word(std::min(picture.height, kMostCells));
  }

  void add(const Element& element) {
    ++result.differing;
    draw(element.index);
    const auto& [a, b] = element.bits;
    result.written_by_one += a && b ? 0 : 1;
    if (a && b && measure(element, {*a, *b})) return;
    ++result.beyond_tolerance;
    if (!result.first || (a && b && !(result.first->bits[0] && result.first->bits[1]))) result.first = element;
  }

  Difference result;

 private:
  void draw(u64 index) {
    Picture& picture = result.picture;
    if (picture.width == 0) return;
    picture.cells.resize(size_t{picture.columns} * picture.rows);
    const u64 row = index / picture.width * picture.rows / picture.height;
    ++picture.cells[row * picture.columns + index % picture.width * picture.columns / picture.width];
  }

  // Returns whether the two are within the tolerance.
  bool measure(const Element& element, const Both<u64>& bits) {
    const long double a = records::value_of(type_, bits[0]), b = records::value_of(type_, bits[1]);
    if (!std::isfinite(a) || !std::isfinite(b)) {
      ++result.not_finite;
      return tolerance_.is_set() && !tolerance_.may_meet_integers && std::isnan(a) && std::isnan(b);
    }
    const long double gap = std::abs(a - b);
    const u64 ulps = ulps_between(type_, bits);
    result.net += a - b;
    result.largest_ulps = std::max(result.largest_ulps, ulps);
    if (gap > result.largest || !result.largest_at.bits[0]) {
      result.largest = gap;
      result.largest_at = element;
    }
    if (tolerance_.may_meet_integers && std::max(std::abs(a), std::abs(b)) < records::smallest_normal(type_))
      return false;
    return (tolerance_.absolute && gap <= *tolerance_.absolute) || (tolerance_.ulps && ulps <= *tolerance_.ulps) ||
           (tolerance_.relative && gap <= *tolerance_.relative * std::max(std::abs(a), std::abs(b)));
  }

  records::Element type_;
  Tolerance tolerance_;
};

u64 mask_of_bytes(u32 bits) {
  u64 mask = 0;
  for (const unsigned index : SetBits(bits)) mask |= u64{0xff} << (8 * index);
  return mask;
}

// A bit for each of the eight bytes at `offset` that lies in the range.
u32 bytes_within(const records::AddressRange& range, u64 offset) {
  const u64 before = range.begin - std::min(range.begin, offset), until = std::min<u64>(range.end - offset, 8);
  return low_word(low_mask(low_word(until)) & ~low_mask(low_word(before)));
}

// Eight bytes, of which at least one was written. Bytes that neither launch wrote hold whatever was there.
void compare_group(const Both<KeptBuffer>& kept, u64 group, u64 offset, u32 size, u32 wanted, bool is_one_pointer,
                   Tally& tally) {
  const Both<u64> words{load<u64>(&kept[0].bytes[8 * group]), load<u64>(&kept[1].bytes[8 * group])};
  const Both<u32> written{kept[0].written[group] & wanted, kept[1].written[group] & wanted};
  for (u32 at = 0; at < 8; at += size) {
    const auto lanes = [&](u32 bits) { return low_word(field(bits, at + size - 1, at)); };
    const u32 either = lanes(written[0] | written[1]);
    if (either == 0) continue;
    ++tally.result.compared;
    if ((words[0] == words[1] || is_one_pointer) && written[0] == written[1]) continue;
    const u64 mask = mask_of_bytes(either);
    const Both<u64> bits{words[0] >> (8 * at) & mask, words[1] >> (8 * at) & mask};
    const auto is_known = [&](size_t side) { return lanes(written[side]) == either || kept[side].holds(offset + at); };
    if (bits[0] == bits[1] && is_known(0) && is_known(1)) continue;
    Element element{(offset + at) / size};
    for (const size_t side : kSides) {
      if (lanes(written[side]) != 0) element.bits[side] = bits[side];
    }
    tally.add(element);
  }
}

}  // namespace

Difference compare_buffers(const Path& store, const Both<const BufferUse*>& buffers, records::Element type,
                           const Tolerance& tolerance, u64 width, std::vector<records::AddressRange> ranges) {
  u64 begin = ~u64{0}, end = 0, extent = 0;
  for (const BufferUse* buffer : buffers) {
    if (buffer == nullptr) continue;
    begin = std::min(begin, round_down(buffer->written_begin, 8));
    end = std::max(end, round_up(buffer->written_end, 8));
    extent = std::max(extent, buffer->kept_end);
  }
  const u32 size = records::size_of(type);
  Both<KeptBuffer> kept{KeptBuffer(store, buffers[0]), KeptBuffer(store, buffers[1])};
  Tally tally(type, tolerance, divide_up(extent, size), width);
  const std::vector<u64> pointers = buffers[0] == nullptr || buffers[1] == nullptr
                                        ? std::vector<u64>{}
                                        : records::equal_pointers(buffers[0]->pointers, buffers[1]->pointers);
  if (ranges.empty()) ranges.push_back({begin, end});
  for (const records::AddressRange& range : ranges) {
    for (u64 offset = round_down(range.begin, 8); offset < range.end; offset += kChunkBytes) {
      const u64 bytes = std::min(kChunkBytes, round_up(range.end, 8) - offset);
      for (KeptBuffer& buffer : kept) buffer.load(offset, bytes);
      for (u64 group = 0; group < bytes / 8; ++group) {
        if ((kept[0].written[group] | kept[1].written[group]) == 0) continue;
        const u64 at = offset + 8 * group;
        compare_group(kept, group, at, size, bytes_within(range, at), std::ranges::binary_search(pointers, at), tally);
      }
    }
  }
  return std::move(tally.result);
}

void Totals::add(records::Element type, const Difference& difference) {
  compared += difference.compared;
  differing += difference.differing;
  beyond_tolerance += difference.beyond_tolerance;
  if (!records::is_float(type)) differing_integers += difference.differing;
}

// A row is as long as the grid is wide, or as a parameter says; failing those, the picture is a square.
u64 guess_width(const Launch& launch, u64 elements) {
  const auto root = static_cast<u64>(std::ceil(std::sqrt(static_cast<double>(elements))));
  const u64 across = u64{launch.grid.x} * launch.block.x;
  const bool is_flat = launch.grid.y * launch.block.y == 1;
  if (!is_flat && elements % across == 0) return across;
  for (const records::Scalar& scalar : launch.scalars) {
    const u64 value = scalar.value;
    const bool fits =
        is_flat ? 4 * value >= root && value <= 4 * root : value <= across && value + launch.block.x > across;
    if (value != 0 && fits && elements % value == 0) return value;
  }
  return elements <= kMostCells ? elements : root;
}

}  // namespace wg::compare
