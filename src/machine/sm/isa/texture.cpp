// Texture fetches and queries: where their operands are. math/sampler.h has the arithmetic.
#include "machine/sm/isa/texture.h"

#include "machine/sm/access.h"
#include "machine/sm/isa/per_lane.h"
#include "machine/sm/math/sampler.h"

namespace wg::sm {
namespace {

enum class Fetch : u8 { kSample, kLoad, kGather, kSampleByGradient };

// The channels that a mask chooses go two to each destination, of which the second is named first.
struct Results {
  u8 mask = 0xf;
  bool as_halves = false;
  Row earlier = kSinkRow, later = kSinkRow;

  void write(const Group& group, size_t place, const Texel& texel) const {
    unsigned count = 0;
    for (const unsigned channel : SetBits(mask)) {
      const Row first = count < 2 ? earlier : later;
      const bool is_second = count++ % 2 != 0;
      if (as_halves) {
        const u32 half = low_word(convert(kFp16, kFp32, texel[channel]));
        u32& pair = group.row(first)[place];
        pair = is_second ? pair | half << 16 : half;
      } else {
        group.row(is_second ? first + 1 : first)[place] = texel[channel];
      }
    }
  }
};

Results decode_results(Decoder& decoder, u32 mask, bool as_halves) {
  Results results{static_cast<u8>(mask & 0xf), as_halves};
  const unsigned count = count_bits(results.mask);
  results.later = decoder.out(count == 4 && !as_halves ? 2 : 1);
  results.earlier = decoder.out(count >= 2 && !as_halves ? 2 : 1);
  return results;
}

struct TextureFetch {
  Fetch fetch = Fetch::kSample;
  Geometry geometry;
  u8 channel = 0;
  bool clamps = false;  // A load from outside its level takes the nearest texel, not zeros.
  std::array<Row, 3> coordinates{};
  Row layer = kZeroRow, level = kZeroRow, offsets = kZeroRow;
  Results results;
};

// Offsets have four bits each. A gather's have six, a byte apart, and those that go with gradients lie above the layer.
i32 offset_along(Fetch fetch, u32 word, unsigned axis) {
  if (fetch == Fetch::kGather) return static_cast<i32>(sign_extend(word >> (8 * axis), 6));
  if (fetch == Fetch::kSampleByGradient) word >>= 16;
  return static_cast<i32>(sign_extend(word >> (4 * axis), 4));
}

Texel load_clamped(const Sampler& sampler, const TexelLayout& texels, std::array<i32, 3> index, u32 level) {
  if (level >= texels.levels) return {};
  const TexelLayout layout = texels.level(level);
  const std::array<u32, 3> sizes{layout.width, layout.height, layout.depth};
  for (size_t axis = 0; axis < index.size(); ++axis)
    index[axis] = std::clamp(index[axis], 0, static_cast<i32>(sizes[axis] - 1));
  return sampler.load(index, level);
}

Texel fetch_one(const TextureFetch& mode, const Sampler& sampler, const TexelLayout& texels, const Group& group,
                size_t place) {
  const Geometry geometry = mode.geometry;
  const u32 layer = group.read(mode.layer)[place] & 0xffff, level = group.read(mode.level)[place];
  std::array<u32, 3> words{};
  std::array<i32, 3> offsets{};
  for (unsigned axis = 0; axis < geometry.dimensions; ++axis) {
    words[axis] = group.read(mode.coordinates[axis])[place];
    offsets[axis] = offset_along(mode.fetch, group.read(mode.offsets)[place], axis);
  }
  if (mode.fetch == Fetch::kLoad) {
    for (size_t axis = 0; axis < words.size(); ++axis) words[axis] += static_cast<u32>(offsets[axis]);
    if (geometry.layered) words[2] = layer;
    const auto index = std::bit_cast<std::array<i32, 3>>(words);
    return mode.clamps ? load_clamped(sampler, texels, index, level) : sampler.load(index, level);
  }
  const auto coordinates = std::bit_cast<std::array<float, 3>>(words);
  SamplePoint point = geometry.cube ? Sampler::on_cube(coordinates, layer)
                                    : SamplePoint{coordinates, geometry.dimensions, layer, geometry.layered};
  point.level = as_float(level);
  point.offsets = offsets;
  return mode.fetch == Fetch::kGather ? sampler.gather(point, mode.channel) : sampler.sample(point);
}

void fetch_texels(const Op& op, Group& group) {
  const TextureFetch& mode = *op.mode<const TextureFetch*>();
  const Words handles = group.words(op, 0);
  size_t asking = 0;
  const Sampler::Fetch memory = [&](u64 address, u32 bytes) {
    return locate_indirect(group, {Space::kGlobal, AccessKind::kLoad, bytes, 1}, address, asking);
  };
  std::optional<u32> handle;
  TextureHeader header;
  group.for_each_lane([&](unsigned /*warp*/, size_t place) {
    asking = place;
    if (handle != handles[place]) {
      header = read_header(group, handle.emplace(handles[place]), place);
      if (mode.geometry.cube) header.normalized_coordinates = true;
      if (mode.geometry.cube && !header.linear && header.texels.levels == 1)
        header.edges.fill(TextureHeader::Edge::kClamp);
    }
    if (mode.fetch == Fetch::kSampleByGradient && header.texels.levels > 1) {
      throw Fault(Fault::Kind::kNotModelled, "it chooses a mipmap level by gradients");
    }
    mode.results.write(group, place, fetch_one(mode, Sampler(header, memory), header.texels, group, place));
    group.work.global_bytes += header.texels.texel_bytes();
  });
  // The predicate says that a texel lies in a part of a sparse array that has no memory, and no array here is sparse.
  for (const unsigned warp : SetBits(group.warps)) group.set_predicate(op.out_predicate[0], warp, 0);
}

Geometry geometry_named(std::string_view name) {
  const bool layered = name.starts_with("ARRAY_");
  if (layered) name.remove_prefix(6);
  if (name != "1D" && name != "2D" && name != "3D" && name != "CUBE")
    Decoder::refuse(text("the geometry {} has no row", name));
  return {static_cast<u8>(name == "CUBE" ? 3 : name[0] - '0'), layered, name == "CUBE"};
}

// The arguments are the layer, the coordinates, the handle, the level and the offsets. They fill two runs of registers:
// the coordinates and the rest, or with .SCR a half each.
void decode_arguments(Decoder& decoder, TextureFetch& mode, bool has_handle, bool has_offsets) {
  const bool has_level = !decoder.flag("LZ") && decoder.flag("LL");
  const unsigned total = mode.geometry.arguments() + u32{has_handle} + u32{has_level} + u32{has_offsets};
  const unsigned in_first = decoder.flag("SCR") ? (total + 1) / 2 : mode.geometry.arguments();
  const Row first = decoder.in_registers(in_first);
  const Row second =
      decoder.next_is(Decoder::Kind::kRegister) ? decoder.in_registers(std::max(total - in_first, 1U)) : kZeroRow;
  unsigned taken = 0;
  const auto next = [&] {
    const unsigned index = taken++;
    return static_cast<Row>(index < in_first ? first + index : second + index - in_first);
  };
  if (mode.geometry.layered) mode.layer = next();
  for (unsigned axis = 0; axis < mode.geometry.dimensions; ++axis) mode.coordinates[axis] = next();
  if (has_handle) decoder.implied({.row = next()});
  if (has_level) mode.level = next();
  if (has_offsets) mode.offsets = next();
}

// With gradients, those are the second run. The first has the handle, the coordinates, and one word for the layer and
// the offsets.
void decode_gradient_arguments(Decoder& decoder, TextureFetch& mode, bool has_handle, bool has_offsets) {
  const Geometry geometry = mode.geometry;
  Row next = decoder.in_registers(u32{has_handle} + geometry.dimensions + u32{geometry.layered || has_offsets});
  decoder.in_registers(2U * geometry.dimensions);
  if (has_handle) decoder.implied({.row = next++});
  for (unsigned axis = 0; axis < geometry.dimensions; ++axis) mode.coordinates[axis] = next++;
  if (geometry.layered) mode.layer = next;
  if (has_offsets) mode.offsets = next;
}

template <Fetch kFetch>
void decode_fetch(Decoder& decoder) {
  decoder.hints({"NODEP"});
  const std::vector<sass::Operand>& operands = decoder.instruction().operands;
  const auto named = std::ranges::find(operands, Decoder::Kind::kName, &sass::Operand::kind);
  if (named == operands.end()) Decoder::refuse("it names no geometry");
  TextureFetch mode{.fetch = kFetch, .geometry = geometry_named(named->name)};
  if (kFetch == Fetch::kGather) mode.channel = decoder.required<u8>({{"R", 0}, {"G", 1}, {"B", 2}, {"A", 3}});
  mode.clamps = kFetch == Fetch::kLoad && decoder.flag("CL");
  const bool handle_in_register = decoder.flag("B"), has_offsets = decoder.flag("AOFFI");
  const bool as_halves = decoder.flag("F16");
  if (as_halves) decoder.require("RN");

  decoder.out_predicates_if_present();
  mode.results =
      decode_results(decoder, named + 1 == operands.end() ? 0xf : static_cast<u32>(named[1].value), as_halves);
  if (kFetch == Fetch::kSampleByGradient) {
    decode_gradient_arguments(decoder, mode, handle_in_register, has_offsets);
  } else {
    decode_arguments(decoder, mode, handle_in_register, has_offsets);
  }
  if (!handle_in_register) decode_handle(decoder);
  decoder.name();
  if (decoder.operands_left() > 0) decoder.number();
  decoder.run_by_pointer(fetch_texels, mode);
}

// Width, height and depth. Layers take the place after the last dimension, and what a shape lacks is 0.
std::array<u32, 4> size_of(const TextureHeader& header, u32 level) {
  using enum TextureHeader::Shape;
  if (level >= header.texels.levels) return {};
  const TexelLayout texels = header.texels.level(level);
  switch (header.shape) {
    case kLine: return {texels.width};
    case kLines: return {texels.width, texels.depth};
    case kPlane:
    case kCube: return {texels.width, texels.height};
    case kCubes: return {texels.width, texels.height, texels.depth / 6};
    default: return {texels.width, texels.height, texels.depth};
  }
}

struct SizeQuery {
  Results results;
  Row level;
};

void query_size(const Op& op, Group& group) {
  const auto mode = op.mode<SizeQuery>();
  const Words handles = group.words(op, 0);
  group.for_each_lane([&](unsigned /*warp*/, size_t place) {
    const TextureHeader header = read_header(group, handles[place], place);
    mode.results.write(group, place, size_of(header, group.read(mode.level)[place]));
  });
}

void decode_query(Decoder& decoder) {
  const std::vector<sass::Operand>& operands = decoder.instruction().operands;
  const u32 mask = operands.empty() ? 0 : static_cast<u32>(operands.back().value);
  if (mask > 7) Decoder::refuse("its row gives only the width, height and depth");
  SizeQuery mode{decode_results(decoder, mask, false), kZeroRow};
  const bool handle_in_register = decoder.flag("B");
  const Row first = decoder.in_registers(handle_in_register ? 2 : 1);
  mode.level = handle_in_register ? first + 1 : first;
  if (decoder.name() != "TEX_HEADER_DIMENSION") Decoder::refuse("its row asks only for a size");
  if (handle_in_register) {
    decoder.implied({.row = first});
  } else {
    decode_handle(decoder);
  }
  decoder.number();
  decoder.run(query_size, mode);
}

}  // namespace

TextureHeader read_header(const Group& group, u32 handle, size_t place) {
  TextureHeader header;
  if (handle < kTexturePoolEntries && group.launch.texture_pool != 0) {
    const LaneAccess access{Space::kGlobal, AccessKind::kLoad, sizeof header, 8};
    header = load<TextureHeader>(locate(group, access, group.launch.texture_pool + handle * sizeof header, place).data);
  }
  const TexelLayout& texels = header.texels;
  if (texels.address == 0 || texels.channels > 4 || texels.channel_bytes > 4 || texels.width == 0 ||
      texels.height == 0 || texels.depth == 0) {
    throw Fault(Fault::Kind::kIllegalAddress, text("it uses {:#x}, which is no texture or surface object", handle),
                place);
  }
  return header;
}

void decode_handle(Decoder& decoder) {
  if (decoder.next_is(Decoder::Kind::kUniformRegister)) {
    decoder.in();
    if (decoder.next_is(Decoder::Kind::kNumber) && decoder.number() != 0) Decoder::refuse("its handle has an offset");
    return;
  }
  const auto bank = static_cast<u8>(decoder.number() % kConstantBanks);
  decoder.implied({.kind = Source::Kind::kConstant, .bank = bank, .value = static_cast<u32>(decoder.number()) * 4});
}

Rows texture_rows() {
  return {
      {"TEX", decode_fetch<Fetch::kSample>,
       means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kTexture, Proxy::kTexture)},
      {"TLD", decode_fetch<Fetch::kLoad>,
       means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kTexture, Proxy::kTexture)},
      {"TLD4", decode_fetch<Fetch::kGather>,
       means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kTexture, Proxy::kTexture)},
      {"TXD", decode_fetch<Fetch::kSampleByGradient>,
       means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kTexture, Proxy::kTexture)},
      {"TXQ", decode_query, means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kTextureHeader, Proxy::kTexture)},
  };
}

}  // namespace wg::sm
