// Loads, stores and reductions on surfaces.
#include "machine/sm/access.h"
#include "machine/sm/isa/atomic.h"
#include "machine/sm/isa/per_lane.h"
#include "machine/sm/isa/texture.h"

namespace wg::sm {
namespace {

using Kind = TexelLayout::Kind;
using Channels = std::array<u32, 4>;

// Where a lane reaches. The layer is its last coordinate.
struct SurfacePlace {
  enum class Outside : u8 { kClamp, kIgnore, kTrap };

  Geometry geometry;
  Outside outside = Outside::kClamp;
  bool counts_bytes = true;  // Or else x counts texels.
  Row coordinates = kZeroRow;
};

// Null for an access outside the surface that is to be ignored.
u8* locate_in_surface(const Group& group, const SurfacePlace& where, const TexelLayout& texels, AccessKind kind,
                      u32 bytes, size_t place) {
  std::array<i64, 3> asked{};
  for (unsigned i = 0; i < where.geometry.arguments(); ++i) {
    const size_t axis = i == where.geometry.dimensions ? 2 : i;
    asked[axis] = static_cast<i32>(group.read(static_cast<Row>(where.coordinates + i))[place]);
  }
  const i64 unit = where.counts_bytes ? 1 : texels.texel_bytes();
  if (asked[0] * unit % bytes != 0)
    throw Fault(Fault::Kind::kMisalignedAddress, text("its x of {} is no multiple of {}", asked[0], bytes), place);
  const i64 row_bytes = i64{texels.width} * texels.texel_bytes();
  const std::array<i64, 3> last{(row_bytes - bytes) / unit, texels.height - 1, texels.depth - 1};
  std::array<i64, 3> at{};
  for (size_t axis = 0; axis < at.size(); ++axis) at[axis] = std::max<i64>(std::min(asked[axis], last[axis]), 0);
  if (at != asked && where.outside == SurfacePlace::Outside::kIgnore) return nullptr;
  if (at != asked && where.outside == SurfacePlace::Outside::kTrap) {
    throw Fault(Fault::Kind::kIllegalAddress, text("({}, {}, {}) is outside the surface", asked[0], asked[1], asked[2]),
                place);
  }
  const u64 row = static_cast<u64>(at[2] * texels.height + at[1]);
  const u64 address = texels.address + row * texels.pitch + static_cast<u64>(at[0] * unit);
  return locate_indirect(group, {Space::kGlobal, kind, bytes, 1}, address, place);
}

Channels read_words(const Group& group, Row first, unsigned count, size_t place) {
  Channels words{};
  for (unsigned i = 0; i < count; ++i) words[i] = group.read(static_cast<Row>(first + i))[place];
  return words;
}

// Calls `visit(texels, place)` for each executing lane.
template <class Visit>
void for_each_surface(const Op& op, Group& group, Visit visit) {
  const Words handles = group.words(op, 0);
  group.for_each_lane(
      [&](unsigned /*warp*/, size_t place) { visit(read_header(group, handles[place], place).texels, place); });
}

struct Transfer {
  SurfacePlace where;
  ElementSize size;
  Row data;
};

void load_bytes(const Op& op, Group& group) {
  const auto mode = op.mode<Transfer>();
  for_each_surface(op, group, [&](const TexelLayout& texels, size_t place) {
    Channels words{};
    if (const u8* memory = locate_in_surface(group, mode.where, texels, AccessKind::kLoad, mode.size.bytes, place))
      std::memcpy(words.data(), memory, mode.size.bytes);
    words[0] = mode.size.extended(words[0]);
    for (unsigned i = 0; i < mode.size.words(); ++i) group.row(static_cast<Row>(mode.data + i))[place] = words[i];
  });
}

void store_bytes(const Op& op, Group& group) {
  const auto mode = op.mode<Transfer>();
  for_each_surface(op, group, [&](const TexelLayout& texels, size_t place) {
    const Channels words = read_words(group, mode.data, mode.size.words(), place);
    if (u8* memory = locate_in_surface(group, mode.where, texels, AccessKind::kStore, mode.size.bytes, place))
      std::memcpy(memory, words.data(), mode.size.bytes);
  });
}

// Integers saturate. A float is cut toward zero, and a NaN keeps its sign and what fits of its payload.
u32 formatted(const TexelLayout& texels, u32 word) {
  if (texels.channel_bytes == 4) return word;
  if (texels.kind != Kind::kFloat) {
    const bool is_signed = texels.kind == Kind::kSigned;
    const IntegerType channel{static_cast<u8>(8 * texels.channel_bytes), is_signed};
    return static_cast<u32>(channel.clamped(IntegerType{32, is_signed}.value(word)));
  }
  if (!kFp32.is_nan(word)) return low_word(convert(kFp16, kFp32, word, Rounding::kZero));
  const u32 payload = std::max((word >> 13) & 0x3ff, 1U);
  return (word >> 16 & 0x8000) | low_word(kFp16.infinity()) | payload;
}

// Channels that are not given become 0.
void store_formatted(const Op& op, Group& group) {
  const auto mode = op.mode<Transfer>();
  for_each_surface(op, group, [&](const TexelLayout& texels, size_t place) {
    const Channels words = read_words(group, mode.data, mode.size.words(), place);
    u8* memory = locate_in_surface(group, mode.where, texels, AccessKind::kStore, texels.texel_bytes(), place);
    for (size_t channel = 0; memory != nullptr && channel < texels.channels; ++channel) {
      const u32 value = formatted(texels, words[channel]);
      std::memcpy(memory + channel * texels.channel_bytes, &value, texels.channel_bytes);
    }
  });
}

struct Reduction {
  SurfacePlace where;
  Update update;
  bool signed_as_surface;
  Row data;
};

void reduce_texel(const Op& op, Group& group) {
  const auto mode = op.mode<Reduction>();
  for_each_surface(op, group, [&](const TexelLayout& texels, size_t place) {
    Update update = mode.update;
    if (mode.signed_as_surface) update.is_signed = texels.kind == Kind::kSigned;
    const Channels words = read_words(group, mode.data, update.bytes / 4U, place);
    if (u8* memory = locate_in_surface(group, mode.where, texels, AccessKind::kAtomic, update.bytes, place))
      apply(update, memory, std::bit_cast<u128>(words), 0, true);
  });
}

// Takes the modifiers. The coordinates may come after a destination.
SurfacePlace decode_place(Decoder& decoder) {
  using enum SurfacePlace::Outside;
  decode_ordering(decoder);
  return {decoder.required<Geometry>(
              {{"1D", {1}}, {"2D", {2}}, {"3D", {3}}, {"1D_ARRAY", {1, true}}, {"2D_ARRAY", {2, true}}}),
          decoder.choice<SurfacePlace::Outside>({{"TRAP", kTrap}, {"IGN", kIgnore}}).value_or(kClamp),
          decoder.flag("BA")};
}

void decode_surface_handle(Decoder& decoder) {
  if (decoder.next_is(Decoder::Kind::kRegister)) {
    decoder.in();
  } else {
    decode_handle(decoder);
  }
}

void decode_load(Decoder& decoder) {
  decoder.require("D");
  Transfer mode{decode_place(decoder), decode_element_size(decoder), kZeroRow};
  mode.data = decoder.out(mode.size.words());
  mode.where.coordinates = decoder.in_bracketed(mode.where.geometry.arguments());
  decode_surface_handle(decoder);
  decoder.run(load_bytes, mode);
}

ElementSize decode_channels(Decoder& decoder) {
  return decoder.choice<ElementSize>({{"R", {4}}, {"RG", {8}}}).value_or(ElementSize{16});
}

void decode_store(Decoder& decoder) {
  const bool converts = decoder.required<bool>({{"P", true}, {"D", false}});
  Transfer mode{decode_place(decoder), converts ? decode_channels(decoder) : decode_element_size(decoder), kZeroRow};
  mode.where.coordinates = decoder.in_bracketed(mode.where.geometry.arguments());
  mode.data = decoder.in_registers(mode.size.words());
  decode_surface_handle(decoder);
  decoder.run(converts ? store_formatted : store_bytes, mode);
}

void decode_reduction(Decoder& decoder) {
  decoder.require("D");
  const std::optional<u8> bytes_of_either_sign = decoder.choice<u8>({{"SD32", 4}, {"SD64", 8}});
  Reduction mode{decode_place(decoder), decode_update(decoder), bytes_of_either_sign.has_value(), kZeroRow};
  mode.update.bytes = bytes_of_either_sign.value_or(mode.update.bytes);
  if (mode.update.format || mode.update.bytes > 8) Decoder::refuse("its row reduces only integers");
  mode.where.coordinates = decoder.in_bracketed(mode.where.geometry.arguments());
  mode.data = decoder.in_registers(mode.update.bytes / 4U);
  decode_surface_handle(decoder);
  decoder.run(reduce_texel, mode);
}

}  // namespace

Rows surface_rows() {
  return {{"SULD", decode_load, means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kTexture, Proxy::kTexture)},
          {"SUST", decode_store, means::access(Pipe::kGlobalQueue, MemoryUse::Kind::kTexture, Proxy::kTexture)},
          {"SURED", decode_reduction,
           means::strong_access(Pipe::kGlobalQueue, MemoryUse::Kind::kTexture, Proxy::kTexture)}};
}

}  // namespace wg::sm
