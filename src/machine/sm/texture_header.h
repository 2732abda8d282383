// What a texture or surface handle stands for. The driver writes these into a pool in device memory, and a handle is
// an index into it. Programs never see the layout, so it is our own.
#pragma once

#include <algorithm>
#include <array>

#include "support/bits.h"

namespace wg::sm {

constexpr u32 kTexturePoolEntries = 1 << 16;

// Texels lie row after row, then slice after slice, then level after level.
struct TexelLayout {
  enum class Kind : u8 { kUnsigned, kSigned, kFloat };

  u64 address = 0;  // 0 in an entry that is not in use.
  u64 pitch = 0;    // Of level 0. Smaller levels are dense.
  u32 width = 1, height = 1, depth = 1;
  u8 levels = 1;
  bool layered = false;  // The depth counts layers or cube faces, which do not shrink from level to level.
  Kind kind = Kind::kUnsigned;
  u8 channels = 1, channel_bytes = 1;

  constexpr u32 texel_bytes() const { return u32{channels} * channel_bytes; }
  constexpr u64 level_bytes() const { return pitch * height * depth; }
  constexpr TexelLayout level(unsigned index) const {
    TexelLayout smaller = *this;
    for (; index > 0; --index) {
      smaller.address += smaller.level_bytes();
      smaller.width = std::max(smaller.width / 2, 1U);
      smaller.height = std::max(smaller.height / 2, 1U);
      if (!layered) smaller.depth = std::max(smaller.depth / 2, 1U);
      smaller.pitch = u64{smaller.width} * texel_bytes();
    }
    smaller.levels = 1;
    return smaller;
  }
};

struct TextureHeader {
  enum class Edge : u8 { kWrap, kClamp, kMirror, kBorder };  // In CUDA's order.
  // What a query of the size reports. To the texture unit, a 1D array is a plane and only plain memory is a line.
  enum class Shape : u8 { kLine, kPlane, kVolume, kLines, kPlanes, kCube, kCubes };

  TexelLayout texels;
  Shape shape = Shape::kLine;
  std::array<Edge, 3> edges{};
  bool normalized_coordinates = false, normalized_values = false;
  bool linear = false, linear_between_levels = false;
  std::array<float, 4> border{};
  float level_bias = 0, lowest_level = 0, highest_level = 0;
};

}  // namespace wg::sm
