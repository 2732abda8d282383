// The rules for weights, blending, borders and levels were first published by pantheongpu/pantheonsim
// (nvidia/docs/textures.md), from measurements of an RTX 3060.
#include "machine/sm/math/sampler.h"

#include <cmath>

#include "machine/sm/math/conversions.h"

namespace wg::sm {
namespace {

using Edge = TextureHeader::Edge;
using Kind = TexelLayout::Kind;

constexpr u32 kWhole = 256;  // Weights have eight fraction bits.
constexpr i64 kBorder = -1;

constexpr u32 share(u32 weight, u32 fraction) { return (weight * fraction + kWhole / 2) / kWhole; }

i64 resolve(Edge edge, i64 index, i64 size) {
  const auto modulo = [](i64 value, i64 period) { return (value % period + period) % period; };
  switch (edge) {
    case Edge::kWrap: return modulo(index, size);
    case Edge::kMirror: return std::min(modulo(index, 2 * size), modulo(~index, 2 * size));
    case Edge::kClamp: return std::clamp<i64>(index, 0, size - 1);
    default: return index >= 0 && index < size ? index : kBorder;
  }
}

Format format_of(const TexelLayout& layout) { return layout.channel_bytes == 2 ? kFp16 : kFp32; }
IntegerType integer_of(const TexelLayout& layout) {
  return {static_cast<u8>(8 * layout.channel_bytes), layout.kind == Kind::kSigned};
}

// A half's NaN keeps its payload.
u32 half_to_float(u32 half) {
  return kFp16.is_nan(half) ? ((half & 0x8000) << 16) | 0x7f80'0000 | ((half & 0x3ff) << 13)
                            : low_word(convert(kFp32, kFp16, half));
}

u32 ratio(i64 value, i64 largest) {
  return bits_of(static_cast<float>(std::max(value, -largest)) / static_cast<float>(largest));
}

// The filter works on 16 bits. `sum` has eight fraction bits.
u32 widened_signed_bytes(i64 sum) { return ratio(sum + ((257 * (sum >> 4) + 1024) >> 11), 32767); }

}  // namespace

Sampler::Axis Sampler::place_on_axis(const SamplePoint& point, unsigned axis, const TexelLayout& level,
                                     Filter filter) const {
  const i64 size = std::array{level.width, level.height, level.depth}[axis];
  if (axis == 2 && point.dimensions < 3) return {{std::min<i64>(point.layer, size - 1), 0}, 0};
  if (axis == 1 && point.dimensions == 1 && point.in_layer) return {{0, 0}, 0};

  Edge edge = header_.edges[axis];
  if (!header_.normalized_coordinates && edge != Edge::kBorder) edge = Edge::kClamp;
  const u64 bits = kFp32.flushed(bits_of(point.coordinates[axis]));
  double position = kFp32.is_nan(bits) ? 0 : std::clamp(widen(kFp32, bits), -0x1p26, 0x1p26);
  if (header_.normalized_coordinates || header_.texels.levels > 1) {
    position = std::floor(position * 0x1p21) * 0x1p-21 * static_cast<double>(size);
  }
  position += point.offsets[axis];
  if (filter == Filter::kNearest) return {{resolve(edge, static_cast<i64>(std::floor(position)), size), 0}, 0};
  i64 fixed = static_cast<i64>(std::floor(position * kWhole + 0.5)) - kWhole / 2;
  if (edge == Edge::kClamp && filter == Filter::kLinear) fixed = std::clamp<i64>(fixed, 0, (size - 1) * kWhole);
  return {{resolve(edge, fixed >> 8, size), resolve(edge, (fixed >> 8) + 1, size)},
          static_cast<u32>(fixed & (kWhole - 1))};
}

// The border colour is first converted to the texture's own format.
u32 Sampler::border_channel(unsigned channel) const {
  const TexelLayout& layout = header_.texels;
  const float colour = header_.border[channel];
  if (layout.kind == Kind::kFloat) {
    return layout.channel_bytes == 4 ? bits_of(colour)
                                     : low_word(convert(kFp16, kFp32, bits_of(colour), Rounding::kZero));
  }
  const IntegerType type = integer_of(layout);
  if (!header_.normalized_values) return low_word(bits_of(colour) & low_mask(type.bits));
  const int bits = type.bits - (type.is_signed ? 1 : 0);
  const double bounded = std::isnan(colour) ? 0 : std::clamp<double>(colour, type.is_signed ? -1 : 0, 1);
  const auto fixed = static_cast<i64>(std::abs(bounded) * power_of_two(bits + 4));
  const i64 size = (fixed * static_cast<i64>(type.highest()) + (i64{1} << (bits + 3)) - 1) >> (bits + 4);
  return low_word(static_cast<u64>(bounded < 0 ? -size : size) & low_mask(type.bits));
}

Texel Sampler::raw_texel(const TexelLayout& level, i64 x, i64 y, i64 z) const {
  Texel texel{};
  const u8* memory = nullptr;
  if (x != kBorder && y != kBorder && z != kBorder) {
    const u64 row = static_cast<u64>(z) * level.height + static_cast<u64>(y);
    memory = fetch_(level.address + row * level.pitch + static_cast<u64>(x) * level.texel_bytes(), level.texel_bytes());
  }
  for (unsigned channel = 0; channel < level.channels; ++channel) {
    if (memory == nullptr) texel[channel] = border_channel(channel);
    if (memory != nullptr)
      std::memcpy(&texel[channel], memory + size_t{channel} * level.channel_bytes, level.channel_bytes);
  }
  return texel;
}

u32 Sampler::converted(u32 raw) const {
  const TexelLayout& layout = header_.texels;
  if (layout.kind == Kind::kFloat) return layout.channel_bytes == 2 ? half_to_float(raw) : raw;
  const IntegerType type = integer_of(layout);
  const auto value = static_cast<i64>(type.value(raw));
  return header_.normalized_values ? ratio(value, static_cast<i64>(type.highest())) : static_cast<u32>(value);
}

// The weight is split along z, then x, then y, and always adds up exactly.
size_t Sampler::add_footprints(const SamplePoint& point, unsigned level, u32 weight, Footprint* out) const {
  const TexelLayout layout = header_.texels.level(level);
  const Filter filter = header_.linear ? Filter::kLinear : Filter::kNearest;
  const Axis x = place_on_axis(point, 0, layout, filter), y = place_on_axis(point, 1, layout, filter);
  const Axis z = place_on_axis(point, 2, layout, filter);
  const u32 near = share(weight, kWhole - z.upper_weight);
  size_t count = 0;
  for (const size_t slice : {0, 1}) {
    const u32 total = slice == 0 ? near : weight - near;
    if (total == 0) continue;
    const u32 right = share(total, x.upper_weight), left = total - right;
    const u32 upper_right = share(right, y.upper_weight), lower_left = share(left, kWhole - y.upper_weight);
    const std::array<u32, 4> weights{lower_left, right - upper_right, left - lower_left, upper_right};
    Footprint& footprint = out[count++];
    for (size_t i = 0; i < 4; ++i) {
      footprint[i] = {
          weights[i] == 0 ? Texel{} : raw_texel(layout, x.indices[i % 2], y.indices[i / 2], z.indices[slice]),
          weights[i]};
    }
  }
  return count;
}

// Texels are cut to a few bits more than the format has, below the largest in their footprint.
u32 Sampler::blend_floats(const Footprint* footprints, size_t count, unsigned channel) const {
  const Format format = format_of(header_.texels);
  const auto value_of = [&](const Tap& tap) {
    return format == kFp32 ? format.flushed(tap.texel[channel]) : tap.texel[channel];
  };
  std::array<double, 4> sums{};
  int largest = format.min_exponent();
  for (size_t i = 0; i < count; ++i) {
    int exponent = format.min_exponent();
    for (const Tap& tap : footprints[i]) exponent = std::max(exponent, format.exponent(value_of(tap)));
    largest = std::max(largest, exponent);
    const double unit = power_of_two(exponent - format.fraction_bits - 4);
    sums[i] = -0.0;
    for (const Tap& tap : footprints[i]) {
      if (tap.weight != 0) sums[i] += std::trunc(widen(format, value_of(tap)) / unit) * unit * tap.weight / kWhole;
    }
  }
  double total = -0.0;
  const double unit = power_of_two(largest - format.fraction_bits - 15);
  for (size_t i = 0; i < count; ++i) total += std::floor(sums[i] / unit) * unit;
  const u64 result = narrow(format, total, Rounding::kNearestAway);
  return format == kFp32 ? low_word(format.flushed(result)) : half_to_float(low_word(result));
}

u32 Sampler::blend_integers(const Footprint* footprints, size_t count, unsigned channel) const {
  const IntegerType type = integer_of(header_.texels);
  i64 sum = 0;
  for (size_t i = 0; i < count; ++i) {
    for (const Tap& tap : footprints[i]) sum += static_cast<i64>(type.value(tap.texel[channel])) * tap.weight;
  }
  if (type.bits == 8 && type.is_signed) return widened_signed_bytes(sum);
  return ratio((sum * (type.bits == 8 ? 257 : 1) + kWhole / 2) >> 8, type.is_signed ? 32767 : 65535);
}

Texel Sampler::sample(const SamplePoint& point) const {
  const auto fixed = [](float level) {
    return std::isnan(level) ? 0 : static_cast<i32>(std::clamp(level, -64.0F, 64.0F) * kWhole);
  };
  const i32 last = (header_.texels.levels - 1) * static_cast<i32>(kWhole);
  i32 wanted = std::min(fixed(point.level) + fixed(header_.level_bias), fixed(header_.highest_level));
  wanted = std::clamp(std::max(wanted, fixed(header_.lowest_level)), 0, last);
  const auto level = static_cast<u32>(wanted) + (header_.linear_between_levels ? 0 : kWhole / 2);
  const u32 upper_weight = header_.linear_between_levels ? level % kWhole : 0;

  std::array<Footprint, 4> footprints{};
  size_t count = add_footprints(point, level / kWhole, kWhole - upper_weight, footprints.data());
  if (upper_weight != 0) count += add_footprints(point, level / kWhole + 1, upper_weight, &footprints[count]);
  const bool blends = header_.linear || (header_.linear_between_levels && last > 0);
  Texel result{};
  for (unsigned channel = 0; channel < header_.texels.channels; ++channel) {
    result[channel] = !blends                               ? converted(footprints[0][0].texel[channel])
                      : header_.texels.kind == Kind::kFloat ? blend_floats(footprints.data(), count, channel)
                                                            : blend_integers(footprints.data(), count, channel);
  }
  return result;
}

Texel Sampler::gather(const SamplePoint& point, unsigned channel) const {
  const TexelLayout& layout = header_.texels;
  const Axis x = place_on_axis(point, 0, layout, Filter::kGather), y = place_on_axis(point, 1, layout, Filter::kGather);
  const i64 z = place_on_axis(point, 2, layout, Filter::kGather).indices[0];
  Texel result{};
  for (size_t i = 0; i < 4 && channel < layout.channels; ++i) {  // Anticlockwise from the lower left.
    const Footprint alone{
        {{raw_texel(layout, x.indices[i == 1 || i == 2 ? 1 : 0], y.indices[i < 2 ? 1 : 0], z), kWhole}}};
    result[i] = layout.kind == Kind::kFloat ? blend_floats(&alone, 1, channel)
                : header_.normalized_values ? blend_integers(&alone, 1, channel)
                                            : converted(alone[0].texel[channel]);
  }
  return result;
}

Texel Sampler::load(const std::array<i32, 3>& index, u32 level) const {
  if (level >= header_.texels.levels) return {};
  const TexelLayout layout = header_.texels.level(level);
  const auto outside = [&](size_t axis, u32 size) { return static_cast<u32>(index[axis]) >= size; };
  if (outside(0, layout.width) || outside(1, layout.height) || outside(2, layout.depth)) return {};
  Texel texel = raw_texel(layout, index[0], index[1], index[2]);
  for (unsigned channel = 0; channel < layout.channels; ++channel) texel[channel] = converted(texel[channel]);
  return texel;
}

// ptxas has already scaled the direction so that its longest component is 1. Ties go to z, then y.
SamplePoint Sampler::on_cube(const std::array<float, 3>& direction, u32 cube) {
  const auto [x, y, z] = direction;
  const u32 axis = std::abs(z) >= std::max(std::abs(x), std::abs(y)) ? 2 : std::abs(y) >= std::abs(x) ? 1 : 0;
  const bool negative = std::signbit(direction[axis]);
  const float s = axis == 0 ? (negative ? z : -z) : axis == 2 && negative ? -x : x;
  const float t = axis == 1 ? (negative ? -z : z) : -y;
  const auto centred = [](float value) {
    return as_float(low_word(narrow(kFp32, (double{value} + 1) / 2, Rounding::kDown)));
  };
  return {{centred(s), centred(t), 0}, 2, 6 * cube + 2 * axis + (negative ? 1 : 0), true};
}

}  // namespace wg::sm
