// The texture unit's addressing and filtering, in its own fixed-point arithmetic.
#pragma once

#include <functional>

#include "machine/sm/texture_header.h"

namespace wg::sm {

using Texel = std::array<u32, 4>;

struct SamplePoint {
  std::array<float, 3> coordinates{};
  unsigned dimensions = 1;
  u32 layer = 0;
  bool in_layer = false;
  float level = 0;
  std::array<i32, 3> offsets{};  // In texels of whichever level is read.
};

class Sampler {
 public:
  // Gives the host memory behind some bytes of device memory.
  using Fetch = std::function<const u8*(u64 address, u32 bytes)>;

  Sampler(const TextureHeader& header, const Fetch& fetch) : header_(header), fetch_(fetch) {}

  Texel sample(const SamplePoint& point) const;
  // One channel of the four texels that a linear filter would blend.
  Texel gather(const SamplePoint& point, unsigned channel) const;
  // By index, with no filter. Outside the texture it is zero.
  Texel load(const std::array<i32, 3>& index, u32 level) const;

  // Turns a direction into a place on one face of a cube.
  static SamplePoint on_cube(const std::array<float, 3>& direction, u32 cube);

 private:
  struct Tap {
    Texel texel;
    u32 weight;
  };
  using Footprint = std::array<Tap, 4>;
  struct Axis {
    std::array<i64, 2> indices;  // -1 stands for the border.
    u32 upper_weight;
  };

  // Beyond a clamped edge, a filter moves its footprint inside, and a gather repeats the edge's texel.
  enum class Filter : u8 { kNearest, kLinear, kGather };

  Axis place_on_axis(const SamplePoint& point, unsigned axis, const TexelLayout& level, Filter filter) const;
  Texel raw_texel(const TexelLayout& level, i64 x, i64 y, i64 z) const;
  u32 border_channel(unsigned channel) const;
  u32 converted(u32 raw) const;
  size_t add_footprints(const SamplePoint& point, unsigned level, u32 weight, Footprint* out) const;
  u32 blend_floats(const Footprint* footprints, size_t count, unsigned channel) const;
  u32 blend_integers(const Footprint* footprints, size_t count, unsigned channel) const;

  const TextureHeader& header_;
  const Fetch& fetch_;
};

}  // namespace wg::sm
