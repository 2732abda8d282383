// Special registers and constant banks: where a thread learns its place, the time and its parameters.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/special_register.cpp"
#include <hwy/foreach_target.h>

#include "machine/sm/cluster.h"
#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

HWY_INLINE void assign_affine(const Op& op, const Group& group, Affine value) {
  const WarpVectors parts = lane_parts(group.plane, value);
  assign(op, group, [&](auto slot) WG_INLINE {
    return parts[slot] + splat(value.base + group.plane.above_base(value, slot.warp_place));
  });
}

void read_thread_index(const Op& op, Group& group) {
  if (const std::optional<Affine>& index = group.launch.thread_formulas[op.mode<size_t>()])
    return assign_affine(op, group, *index);
  const u32* indices = group.launch.thread_indices[op.mode<size_t>()].data();
  assign(op, group, [&](auto slot) WG_INLINE { return hn::LoadU(kU32, indices + slot.place()); });
}

void define_thread_index(const Op& op, Group& group) {
  const std::optional<Affine>& index = group.launch.thread_formulas[op.mode<size_t>()];
  index ? group.define(op.out[0], *index) : op.run(op, group);
}

void define_lane_index(const Op& op, Group& group) {
  size_t{1} << group.plane.width_bits() == kLanes ? group.define(op.out[0], {0, 1, 0}) : op.run(op, group);
}

enum class LaneValue : u8 { kNumber, kEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual };

void read_lane_value(const Op& op, Group& group) {
  const auto which = op.mode<LaneValue>();
  assign(op, group, [&](auto slot) WG_INLINE {
    const Vector number = lane_numbers(slot.lane), equal = lane_bits(slot.lane), less = equal - splat(1);
    switch (which) {
      case LaneValue::kNumber: return number;
      case LaneValue::kEqual: return equal;
      case LaneValue::kLess: return less;
      case LaneValue::kLessOrEqual: return less | equal;
      case LaneValue::kGreater: return hn::Not(less | equal);
      default: return hn::Not(less);
    }
  });
}

using WarpValue = u64 (*)(const Group&, unsigned warp);

template <bool kWide>
void read_warp_value(const Op& op, Group& group) {
  u32 *low = group.overwrite(op.out[0]), *high = kWide ? group.overwrite(op.out[0] + 1) : nullptr;
  for (const unsigned warp : SetBits(group.warps)) {
    const u64 value = op.mode<WarpValue>()(group, warp);
    for_each_slot(group, warp, [&](auto slot) WG_INLINE {
      slot.write(low, splat(low_word(value)));
      if (kWide) slot.write(high, splat(high_word(value)));
    });
  }
}

// For a value that is the same in every warp.
void define_block_value(const Op& op, Group& group) {
  const u64 value = op.mode<WarpValue>()(group, 0);
  group.define(op.out[0], {low_word(value)});
  if (op.out_words == 2) group.define(op.out[0] + 1, {high_word(value)});
}

void read_block_index(const Op& op, Group& group) {
  const auto axis = op.mode<u32 Dim3::*>();
  if (group.launch.gang == 1 || axis != &Dim3::x) return assign_uniform(group, op.out[0], group.block.index.*axis);
  const Affine index{group.block.index.x, 0, 0, 1};
  group.may_define() ? group.define(op.out[0], index) : assign_affine(op, group, index);
}

u64 block_number(const Group& group) {
  const Dim3 at = group.block.index, grid = group.launch.info.grid;
  return (u64{at.z} * grid.y + at.y) * grid.x + at.x;
}

u64 cycles(const Group& group, unsigned warp) {
  if (group.launch.tap != nullptr) group.launch.tap->clock_read();
  group.block.cluster.note_outside();
  return group.launch.start_cycle + group.clock(warp);
}
u64 nanoseconds(const Group& group, unsigned warp) { return cycles(group, warp) * 1000 / group.launch.clock_mhz; }

// Blocks are numbered onto SMs in turn, and those that share an SM take successive warp slots.
u64 warp_slot(const Group& group, unsigned warp) {
  const Launch& launch = group.launch;
  return block_number(group) % launch.resident_blocks / launch.sm_count * launch.warps() + warp;
}

WarpValue find_warp_value(std::string_view name) {
  using G = const Group&;
  const std::initializer_list<std::pair<std::string_view, WarpValue>> known{
      {"SRZ", [](G, unsigned) -> u64 { return 0; }},
      {"SR_CgaCtaId", [](G group, unsigned) -> u64 { return group.block.rank; }},
      // Selects between the preferred and the fallback cluster shape, and only the fallback is ever launched.
      {"SR_CgaSize", [](G, unsigned) -> u64 { return 0; }},
      {"SR_SWINHI", [](G group, unsigned) -> u64 { return high_word(group.launch.memory->shared_window()); }},
      {"SR_SMEMSZ", [](G group, unsigned) -> u64 { return group.launch.shared_bytes; }},
      {"SR_LMEMHIOFF", [](G group, unsigned) -> u64 { return kStackTop - group.launch.local_bytes; }},
      {"SR_VIRTUALSMID", [](G group, unsigned) -> u64 { return block_number(group) % group.launch.sm_count; }},
      {"SR_VIRTID", [](G group, unsigned warp) -> u64 { return warp_slot(group, warp) << 8; }},
      {"SR_VIRTCFG", [](G group, unsigned) -> u64 { return u64{group.launch.warps_per_sm} << 8; }},
      {"SR_CLOCKLO", cycles},
      {"SR_CLOCKHI", [](G group, unsigned warp) -> u64 { return high_word(cycles(group, warp)); }},
      {"SR_GLOBALTIMERLO", nanoseconds},
      {"SR_GLOBALTIMERHI", [](G group, unsigned warp) -> u64 { return high_word(nanoseconds(group, warp)); }},
  };
  for (const auto& [known_name, value] : known) {
    if (known_name == name) return value;
  }
  Decoder::refuse(text("the special register {} has no row", name));
}

template <bool kMayBeWide, bool kUniform>
void decode_special_register(Decoder& decoder) {
  const bool wide = kMayBeWide && !decoder.flag("32");
  if (kUniform) decoder.make_uniform();
  decoder.allow_in_idle_lanes();
  decoder.out(wide ? 2 : 1);
  const std::string_view name = decoder.name();
  if (name.starts_with("SR_CLOCK") || name.starts_with("SR_GLOBALTIMER"))
    decoder.effects().dataflow = Dataflow::kReadsClock;
  for (const auto& [known, axis] :
       {std::pair{"SR_CTAID.X", &Dim3::x}, {"SR_CTAID.Y", &Dim3::y}, {"SR_CTAID.Z", &Dim3::z}}) {
    if (!wide && name == known) return decoder.run(read_block_index, axis);
  }
  constexpr std::array<std::string_view, 3> kThreadIndices{"SR_TID.X", "SR_TID.Y", "SR_TID.Z"};
  constexpr std::array<std::string_view, 6> kLaneValues{"SR_LANEID", "SR_EQMASK", "SR_LTMASK",
                                                        "SR_LEMASK", "SR_GTMASK", "SR_GEMASK"};
  for (size_t i = 0; !wide && !kUniform && i < kLaneValues.size(); ++i) {
    if (i < kThreadIndices.size() && name == kThreadIndices[i]) {
      decoder.shortcut(define_thread_index);
      return decoder.run(read_thread_index, i);
    }
    if (name == "SR_LANEID") decoder.shortcut(define_lane_index);
    if (name == kLaneValues[i]) return decoder.run(read_lane_value, static_cast<LaneValue>(i));
  }
  if (name == "SRZ" || name == "SR_CgaCtaId" || name == "SR_SWINHI") decoder.shortcut(define_block_value);
  decoder.run(wide ? read_warp_value<true> : read_warp_value<false>, find_warp_value(name));
}

struct ConstantLoad {
  ElementSize size;
  u8 bank;

  // Offsets wrap in the bank's 64 KiB, which is how large ones come to be printed as negative.
  u32 word(const Launch& launch, u64 address, unsigned index) const {
    const u32 offset = (low_word(address) & 0xffff) + 4 * index;
    if (size.bytes >= 4) return launch.constant<u32>(bank, offset);
    return size.extended(size.bytes == 1 ? launch.constant<u8>(bank, offset) : launch.constant<u16>(bank, offset));
  }
};

HWY_INLINE void load_constant_at(const Op& op, const Group& group, u32 address) {
  const auto mode = op.mode<ConstantLoad>();
  for (unsigned index = 0; index < mode.size.words(); ++index)
    assign_uniform(group, static_cast<Row>(op.out[0] + index), mode.word(group.launch, address, index));
}

void load_fixed_constant(const Op& op, Group& group) {
  load_constant_at(op, group, static_cast<u32>(op.address[0].offset));
}

template <unsigned kWords>
void define_constant(const Op& op, Group& group) {
  const std::span<const u8> bank = group.launch.banks[op.mode<ConstantLoad>().bank];
  const size_t offset = op.address[0].offset & 0xffff;
  if (offset + kWords * sizeof(u32) > bank.size()) return op.run(op, group);
  const auto words = load<std::array<u32, kWords>>(&bank[offset]);
  const Row out = op.out[0];
  group.define(out, {words.front()});
  if (kWords == 2) group.define(out + 1, {words.back()});
}

void load_indexed_constant(const Op& op, Group& group) {
  const Address& parts = op.address[0];
  if (group.is_uniform(parts.low) && group.is_uniform(parts.uniform_low)) {
    return load_constant_at(op, group,
                            group.formula(parts.low).value.base + group.formula(parts.uniform_low).value.base +
                                static_cast<u32>(parts.offset));
  }
  const auto mode = op.mode<ConstantLoad>();
  const u32* indices = group.read(parts.low);
  for (const unsigned warp : SetBits(group.warps)) {
    // The lanes of a warp nearly always ask for one address.
    for (u32 rest = group.lanes[warp]; rest != 0;) {
      const size_t first = warp * kLanes + lowest_bit(rest);
      const u64 address = group.address(op.address[0], first);
      const u32 same = rest & lanes_where(warp, [&](auto slot) WG_INLINE {
                         return hn::Load(kU32, indices + slot.place()) == splat(indices[first]);
                       });
      rest &= ~same;
      for (unsigned index = 0; index < mode.size.words(); ++index) {
        const Vector value = splat(mode.word(group.launch, address, index));
        u32* out = group.row(static_cast<Row>(op.out[0] + index));
        for_each_slot_of<false>(warp, same, [&](auto slot) WG_INLINE { slot.write(out, value); });
      }
    }
  }
}

template <bool kUniform>
void decode_load_constant(Decoder& decoder) {
  const ElementSize size = decode_element_size(decoder);
  if (kUniform) decoder.make_uniform();
  decoder.allow_in_idle_lanes();
  decoder.out(size.words());
  const ConstantLoad mode{size, decoder.constant_address(size.bytes)};
  const Address& address = decoder.op().address[0];
  const bool fixed = address.low == kZeroRow && address.uniform_low == kZeroRow;
  if (fixed && size.bytes == 4) decoder.shortcut(define_constant<1>);
  if (fixed && size.bytes == 8) decoder.shortcut(define_constant<2>);
  decoder.run(fixed ? load_fixed_constant : load_indexed_constant, mode);
}

// ptxas parks values in the return address register when it has no others to spare.
void decode_return_register_move(Decoder& decoder) {
  decoder.require("32");
  const auto row_of = [](std::string_view name) {
    if (name != "Rpc.LO" && name != "Rpc.HI") Decoder::refuse(text("{} is not the return address", name));
    return static_cast<Row>(kReturnRow + (name == "Rpc.HI" ? 1 : 0));
  };
  if (decoder.next_is(Decoder::Kind::kName)) {
    decoder.op().out[0] = row_of(decoder.name());
    decoder.in();
  } else {
    decoder.out();
    decoder.implied({.row = row_of(decoder.name())});
  }
  decoder.run(move<true>);
}

}  // namespace

Rows special_register_rows_for_width() {
  return {
      {"S2R", decode_special_register<false, false>, means::registers(Pipe::kNone),
       "mov.u32 #r, "
       "%<tid.y|ntid.x|ctaid.z|nctaid.x|laneid|lanemask_eq|lanemask_lt|lanemask_le|lanemask_gt|lanemask_ge|dynamic_"
       "smem_size>;"},
      {"S2UR", decode_special_register<false, true>, means::registers(Pipe::kNone),
       "90: mov.u32 #r, "
       "%<clusterid.x|nclusterid.x|cluster_ctaid.y|cluster_nctaid.z|cluster_ctarank|cluster_nctarank>;"},
      {"CS2R", decode_special_register<true, false>, means::registers(Pipe::kAlu)},
      {"CS2UR", decode_special_register<true, true>, means::registers(Pipe::kUniform)},
      {"RPCMOV", decode_return_register_move, means::registers(Pipe::kAlu)},
      {"LDC", decode_load_constant<false>,
       means::access(Pipe::kSharedQueue, MemoryUse::Kind::kConstant, Proxy::kConstant),
       "ld.const.<u8 #r|s8 #r|u16 #r|s16 #r|b32 #r|b64 #l>, [$c];"},
      {"LDCU", decode_load_constant<true>, means::access(Pipe::kUniform, MemoryUse::Kind::kConstant, Proxy::kConstant)},
  };
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

WG_EXPORT_FAMILY(special_register_rows)
