// Logic on predicates, and moves between predicates and registers.
#include "machine/sm/isa/modes.h"
#include "machine/sm/isa/per_lane.h"

namespace wg::sm {
namespace {

struct PredicateLogic {
  std::array<u8, 2> tables{};
  std::array<bool, 3> reads_sign{};  // That input is the sign of a register.
};

void predicate_logic(const Op& op, Group& group) {
  const auto mode = op.mode<PredicateLogic>();
  for (const unsigned warp : SetBits(group.warps)) {
    std::array<u32, 3> inputs{};
    size_t predicates = 0, sources = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!mode.reads_sign[i]) {
        inputs[i] = group.predicate(op.in_predicate[predicates++], warp);
        continue;
      }
      const Words words = group.words(op, sources++);
      for (unsigned lane = 0; lane < kLanes; ++lane) inputs[i] |= (words[warp * kLanes + lane] >> 31) << lane;
    }
    for (size_t i = 0; i < 2; ++i)
      group.set_predicate(op.out_predicate[i], warp, look_up(mode.tables[i], inputs[0], inputs[1], inputs[2]));
  }
}

// The common form: three predicates in, and one out.
void simple_predicate_logic(const Op& op, Group& group) {
  const u8 table = op.mode<PredicateLogic>().tables[0];
  const auto [a, b, c] = op.in_predicate;
  for (const unsigned warp : SetBits(group.warps)) {
    group.set_predicate(op.out_predicate[0], warp,
                        look_up(table, group.predicate(a, warp), group.predicate(b, warp), group.predicate(c, warp)));
  }
}

void decode_predicate_logic(Decoder& decoder) {
  decoder.require("LUT");
  decoder.out_predicate();
  decoder.out_predicate();
  PredicateLogic mode;
  for (bool& reads_sign : mode.reads_sign) {
    reads_sign = !decoder.next_is_predicate();
    if (reads_sign) {
      decoder.in();
      if (!decoder.suffix("SIGN")) Decoder::refuse("its row reads only the sign of a register");
    } else {
      decoder.in_predicate();
    }
  }
  for (u8& table : mode.tables) table = static_cast<u8>(decoder.number());
  const bool is_simple = mode.reads_sign == std::array<bool, 3>{} && decoder.op().out_predicate[1] == kSinkPredicate;
  decoder.run(is_simple ? simple_predicate_logic : predicate_logic, mode);
}

// P0 to P6 stand for the low bits of one byte.
struct PredicateByte {
  u8 first = 0;
  u8 shift = 0;
};

u8 decode_predicate_file(Decoder& decoder) {
  const std::string_view name = decoder.name();
  if (name != "PR" && name != "UPR") Decoder::refuse(text("{} is no predicate file", name));
  return name == "PR" ? 0 : kUniformPredicate;
}

void to_register(const Op& op, Group& group) {
  const auto mode = op.mode<PredicateByte>();
  const Words others = group.words(op, 0), chosen = group.words(op, 1);
  group.for_each_lane([&](unsigned warp, size_t place) {
    u32 byte = 0;
    for (unsigned i = 0; i < kTruePredicate; ++i) {
      byte |= u32{bit(group.block.predicates[mode.first + i][warp], place % kLanes)} << i;
    }
    const u32 mask = (chosen[place] & 0xff) << mode.shift;
    group.row(op.out[0])[place] = (others[place] & ~mask) | ((byte << mode.shift) & mask);
  });
}

void decode_to_register(Decoder& decoder) {
  PredicateByte mode{.shift = decoder.choice<u8>({{"B1", 8}, {"B2", 16}, {"B3", 24}}).value_or(0)};
  decoder.out();
  mode.first = decode_predicate_file(decoder);
  if (mode.first == kUniformPredicate) decoder.make_uniform();
  decoder.in();
  decoder.in();
  decoder.effects().predicates_read |= static_cast<u16>((decoder.op().in[1].value & 0x7f) << mode.first);
  decoder.run(to_register, mode);
}

void from_register(const Op& op, Group& group) {
  const auto mode = op.mode<PredicateByte>();
  const Words value = group.words(op, 0);
  for (const unsigned warp : SetBits(group.warps)) {
    for (const unsigned i : SetBits(op.in[1].value)) {
      u32 truths = 0;
      for (unsigned lane = 0; lane < kLanes; ++lane)
        truths |= u32{bit(value[warp * kLanes + lane], mode.shift + i)} << lane;
      group.set_predicate(static_cast<u8>(mode.first + i), warp, truths);
    }
  }
}

void decode_from_register(Decoder& decoder) {
  PredicateByte mode{.first = decode_predicate_file(decoder)};
  if (mode.first == kUniformPredicate) decoder.make_uniform();
  decoder.in();
  mode.shift = decoder.suffix_choice<u8>({{"B1", 8}, {"B2", 16}, {"B3", 24}}).value_or(0);
  const u32 chosen = decoder.operands_left() > 0 ? static_cast<u32>(decoder.number()) & 0x7f : 0x7f;
  decoder.implied({.kind = Source::Kind::kImmediate, .value = chosen});
  decoder.effects().predicates_written |= static_cast<u16>(chosen << mode.first);
  decoder.run(from_register, mode);
}

}  // namespace

Rows predicate_rows() {
  return {
      {"PLOP3", decode_predicate_logic, means::registers(Pipe::kAlu, Dataflow::kTable), R"(
         <and|or|xor>.pred %q0, $p, $p; not.pred %q1, $p; <and|or|xor>.pred #p, %q0, %q1;
         setp.lt.s32 %q0, $r, 0; setp.ge.s32 %q1, $r, 0; <and|or|xor>.pred %q0, %q0, %q1; xor.pred #p, %q0, $p;)"},
      {"P2R", decode_to_register, means::registers(Pipe::kAlu, Dataflow::kPacks), R"(
         mov.b32 %t0, $r; and.b32 %t1, $R, 3; L: @$P add.s32 %t0, %t0, 3; @$P xor.b32 %t0, %t0, 5; @$P mul.lo.s32 %t0, %t0, 7; @$P add.s32 %t0, %t0, 9; @$P xor.b32 %t0, %t0, 11; @$P mul.lo.s32 %t0, %t0, 13; @$P add.s32 %t0, %t0, 15; @$P xor.b32 %t0, %t0, 17; @$P mul.lo.s32 %t0, %t0, 19; @$P add.s32 %t0, %t0, 21; sub.s32 %t1, %t1, 1; setp.gt.s32 %q0, %t1, 0; @%q0 bra L; mov.b32 #r, %t0;)"},
      {"R2P", decode_from_register, means::registers(Pipe::kAlu, Dataflow::kPacks), R"(
         mov.b32 %t0, $r; and.b32 %t1, %t0, <2|512|33554432>; setp.ne.b32 %q0, %t1, 0; selp.b32 #r, $R, 5, %q0; and.b32 %t1, %t0, <=4|1024|67108864>; setp.ne.b32 %q0, %t1, 0; selp.b32 #r, $R, 5, %q0; and.b32 %t1, %t0, <=8|2048|134217728>; setp.ne.b32 %q0, %t1, 0; selp.b32 #r, $R, 5, %q0; and.b32 %t1, %t0, <=16|4096|268435456>; setp.ne.b32 %q0, %t1, 0; selp.b32 #r, $R, 5, %q0;)"},
      {"UP2UR", decode_to_register, means::registers(Pipe::kUniform, Dataflow::kPacks)},
      {"UR2UP", decode_from_register, means::registers(Pipe::kUniform, Dataflow::kPacks)},
  };
}

}  // namespace wg::sm
