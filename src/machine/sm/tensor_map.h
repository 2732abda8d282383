// The 128 bytes that describe a tensor to the copy engine.
//
// Kernels edit a map with ordinary stores (`tensormap.replace`), and the CuTe DSL writes whole ones without the driver,
// so each field is where a card has it. The driver also fills words from 16 on, which change no result.
// Counts are stored less one, and strides in units of 16 bytes.
#pragma once

#include <array>

#include "support/bits.h"

namespace wg::sm {

// Swizzling permutes the 16-byte chunks of a row by the number of its 128-byte line. `mode` 1, 2 and 3 mean rows of
// 32, 64 and 128 bytes.
constexpr u32 swizzled(u32 shared_address, unsigned mode) {
  return shared_address ^ ((shared_address >> 3) & low_word(low_mask(mode) << 4));
}

struct TensorMap {
  static constexpr unsigned kMaxRank = 5;
  static constexpr u32 kBytes = 128;
  enum Type : u8 {
    kU8,
    kU16,
    kU32,
    kS32,
    kU64,
    kS64,
    kF16,
    kF32,
    kF32Ftz,
    kF64,
    kBf16,
    kU4,
    kPaddedU4,
    kPaddedU6,
    kTypes
  };
  // What the 128-byte swizzle keeps together.
  enum class Atom : u8 { k16, k32, k32Flipped, k64 };

  u64 address = 0;
  unsigned rank = 1;
  Type type = kU8;
  bool rounds_to_tf32 = false, fills_with_nan = false;
  unsigned interleave = 0, swizzle = 0;
  Atom atom = Atom::k16;
  bool has_96_byte_swizzle = false;
  std::array<u64, kMaxRank> sizes{}, strides{};  // strides[0] is the size of an element, or 0 if that is packed.
  std::array<u32, kMaxRank> box{}, steps{};

  // In im2col mode, a box is `pixels` rows of box[0] channels. Its pixels walk a window, whose corners are offsets from
  // those of the image. `pixels` is 0 in tiled mode.
  u32 pixels = 0;
  u16 lower_corner = 0, upper_corner = 0;

  // Corners and filter offsets share 16 bits equally between the spatial dimensions, 1 to rank - 2.
  constexpr unsigned spatial_bits() const { return 16 / (rank - 2); }
  constexpr i64 offset_in(u32 packed, unsigned dimension) const {
    return static_cast<i64>((packed >> (spatial_bits() * (dimension - 1))) & low_mask(spatial_bits()));
  }
  constexpr i64 corner_in(u32 packed, unsigned dimension) const {
    const i64 sign = i64{1} << (spatial_bits() - 1);
    return (offset_in(packed, dimension) ^ sign) - sign;
  }

  static constexpr u32 element_bytes(Type type) { return std::array<u8, 16>{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2}[type]; }
  constexpr bool is_packed() const { return type >= kU4; }
  // Sixteen such elements take 16 bytes of a tile.
  constexpr bool is_padded() const { return type >= kPaddedU4; }
  constexpr u32 element_bits() const { return type == kPaddedU6 ? 6 : is_packed() ? 4 : 8 * element_bytes(type); }
  constexpr u64 bytes_of(u64 elements) const { return elements * element_bits() / 8; }
  // Of the tensor, in 16 bytes of a tile.
  constexpr u32 bytes_in_chunk() const { return is_padded() ? 2 * element_bits() : 16; }
  constexpr u32 tile_row_bytes() const { return is_padded() ? box[0] : low_word(bytes_of(box[0])); }

  // Where a chunk goes. Larger atoms move as wholes, by the same rule.
  constexpr u32 swizzled(u32 shared_address) const {
    if (swizzle != 3 || atom == Atom::k16) return sm::swizzled(shared_address, swizzle);
    return shared_address ^ (atom == Atom::k64 ? (shared_address >> 1) & 0x40 : (shared_address >> 2) & 0x60);
  }
  // The halves of each chunk then change places in odd 128-byte lines.
  constexpr bool flips_halves() const { return swizzle == 3 && atom == Atom::k32Flipped; }

  using Words = std::array<u32, kBytes / 4>;
  static constexpr u32 kIm2col = 1;  // In word 2.

  constexpr Words encode() const {
    Words words{low_word(address), high_word(address)};
    words[2] = ((rank - 1) << 4) | (u32{type} << 7) | (interleave << 11) | (swizzle << 13) |
               (u32{fills_with_nan} << 15) | (u32{rounds_to_tf32} << 16) | (static_cast<u32>(atom) << 19) |
               (u32{has_96_byte_swizzle} << 22);
    u64 tail = 0;
    for (unsigned i = 0; i < rank; ++i) {
      words[8 + i] = low_word(sizes[i] - 1);
      tail |= (u64{steps[i] - 1} << (3 * i)) | (u64{box[i] - 1} << (24 + 8 * i));
      if (i == 0) continue;
      words[2 + i] = low_word(strides[i] >> 4);
      words[7] |= high_word(strides[i] >> 4) << (4 * (i - 1));
    }
    words[13] = low_word(tail);
    words[14] = high_word(tail);
    if (pixels != 0) {
      words[2] |= kIm2col;
      words[14] = lower_corner | (u32{upper_corner} << 16);
      words[15] = pixels - 1;
    }
    return words;
  }

  static constexpr TensorMap decode(const Words& words) {
    const auto control = [&](unsigned high, unsigned low) { return low_word(field(words[2], high, low)); };
    TensorMap map{join(words[0], words[1]),
                  control(6, 4) + 1,
                  static_cast<Type>(control(10, 7)),
                  bit(words[2], 16),
                  bit(words[2], 15),
                  control(12, 11),
                  control(14, 13),
                  static_cast<Atom>(control(20, 19)),
                  bit(words[2], 22)};
    const u64 tail = join(words[13], words[14]);
    for (unsigned i = 0; i < kMaxRank; ++i) {
      map.sizes[i] = u64{words[8 + i]} + 1;
      map.steps[i] = low_word(field(tail, 3 * i + 2, 3 * i)) + 1;
      map.box[i] = low_word(field(tail, 8 * i + 31, 8 * i + 24)) + 1;
      map.strides[i] = i == 0 ? element_bytes(map.type) : join(words[2 + i], (words[7] >> (4 * (i - 1))) & 15) << 4;
    }
    if ((words[2] & kIm2col) != 0) {
      map.box = {map.box[0], 1, 1, 1, 1};
      map.lower_corner = static_cast<u16>(words[14]);
      map.upper_corner = static_cast<u16>(words[14] >> 16);
      map.pixels = low_word(field(words[15], 9, 0)) + 1;
    }
    return map;
  }
};

}  // namespace wg::sm
