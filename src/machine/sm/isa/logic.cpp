// Moves, selects, shifts and bitwise logic.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/logic.cpp"
#include <hwy/foreach_target.h>

#include "machine/sm/isa/integer_modes.h"
#include "machine/sm/isa/shortcuts.h"
#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

void move_pair(const Op& op, Group& group) {
  const Input<> low(op, group, 0), high(op, group, 1);
  assign_pair(op, group, [&](auto slot) WG_INLINE { return Pair{low(slot), high(slot)}; });
}

void decode_move(Decoder& decoder) {
  decoder.hints({"SPILL"});
  const bool wide = decoder.flag("64");
  decoder.out(wide ? 2 : 1);
  decoder.in(wide ? Type::kBits64 : Type::kBits);
  if (!wide) decoder.shortcut(shortcuts().move);
  decoder.run(wide ? move_pair : has_plain_registers(decoder.op()) ? move<false> : move<true>);
}

// B0 to B15 are saved around calls. On sm_87, each kernel also begins by moving a mask through all of them.
void decode_convergence_move(Decoder& decoder) {
  decoder.require("32");
  // Each lane has its own copy of the barrier, which the next BSSY overwrites, so there is nothing to clear.
  decoder.hints({"CLEAR"});
  const auto barrier_row = [&] { return static_cast<Row>(kConvergenceRow + decode_convergence_barrier(decoder)); };
  if (decoder.next_is(Decoder::Kind::kName)) {
    decoder.op().out[0] = barrier_row();
  } else {
    decoder.out();
  }
  if (decoder.next_is(Decoder::Kind::kName)) {
    decoder.implied({.row = barrier_row()});
  } else {
    decoder.in();
  }
  decoder.shortcut(shortcuts().move);
  decoder.run(move<true>);
}

template <bool kModified, bool kFlushes = false>
void select(const Op& op, Group& group) {
  const Input<kModified> a(op, group, 0), b(op, group, 1);
  const u32* masks = group.block.predicates[op.in_predicate[0].index].data();
  const u32 negation = 0 - u32{op.in_predicate[0].negated};
  u32 mask = 0;
  with_scalar_held(b, [&](const auto& second) WG_INLINE {
    assign(op, group, [&](auto slot) WG_INLINE {
      if (slot.lane == 0) mask = masks[slot.warp()] ^ negation;
      const Vector chosen = slot.blend(mask, a(slot), second(slot));
      return kFlushes ? flushed(chosen) : chosen;
    });
  });
}

void select_pair(const Op& op, Group& group) {
  const Input<> a(op, group, 0), a_high(op, group, 1), b(op, group, 2), b_high(op, group, 3);
  assign_pair(op, group, [&](auto slot) WG_INLINE {
    const Mask first = slot.select(group.predicate(op.in_predicate[0], slot.warp()));
    return Pair{hn::IfThenElse(first, a(slot), b(slot)), hn::IfThenElse(first, a_high(slot), b_high(slot))};
  });
}

template <Type kType>
void decode_select(Decoder& decoder) {
  const bool wide = kType == Type::kBits && decoder.flag("64"), flushes = kType == Type::kF32 && decoder.flag("FTZ");
  decoder.out(wide ? 2 : 1);
  for (int i = 0; i < 2; ++i) decoder.in(wide ? Type::kBits64 : kType);
  decoder.in_predicate();
  const bool copies = !wide && !flushes && decoder.op().in[0].is_plain() && decoder.op().in[1].is_plain();
  if (copies) decoder.shortcut(shortcuts().select);
  decoder.run(wide                                ? select_pair
              : flushes                           ? select<true, true>
              : has_plain_registers(decoder.op()) ? select<false>
                                                  : select<true>);
}

// Any function of three bits is an exclusive-or of products. Bit abc of the result says whether that product occurs.
constexpr u32 products_of(u32 truth_table) {
  truth_table ^= (truth_table & 0x55) << 1;
  truth_table ^= (truth_table & 0x33) << 2;
  return truth_table ^ ((truth_table & 0x0f) << 4);
}

constexpr int kAnyTable = -1, kAnd = 0xc0;

// With a table known at compile time, most of this folds away.
template <int kTable>
void logic(const Op& op, Group& group) {
  constexpr bool kUsesThird = kTable == kAnyTable || (products_of(static_cast<u32>(kTable)) & 0xaa) != 0;
  const PlainInput in_a(op, group, 0), in_b(op, group, 1), in_c = kUsesThird ? PlainInput(op, group, 2) : in_a;
  const u32 products = products_of(kTable == kAnyTable ? op.mode<u32>() : static_cast<u32>(kTable));
  const auto look_up = [&](Vector a, Vector b, Vector c) WG_INLINE {
    const auto term = [&](unsigned index, Vector product) WG_INLINE {
      if constexpr (kTable != kAnyTable) return bit(products, index) ? product : splat(0);
      return product & splat(bit(products, index) ? 0xffff'ffff : 0);
    };
    const Vector ones = splat(0xffff'ffff);
    return term(0, ones) ^ term(1, c) ^ (b & (term(2, ones) ^ term(3, c))) ^
           (a & (term(4, ones) ^ term(5, c) ^ (b & (term(6, ones) ^ term(7, c)))));
  };
  if (op.out_predicate[0] == kSinkPredicate) {
    with_scalar_held(in_b, [&](const auto& b) WG_INLINE {
      assign(op, group, [&](auto slot) WG_INLINE { return look_up(in_a(slot), b(slot), in_c(slot)); });
    });
    // A mask is how an index is kept inside a table.
    if (kTable == kAnd && op.in[1].kind != Source::Kind::kRow)
      group.note_bounds(op.out[0], group.warps, {0, group.scalar(op.in[1]), group.scalar(op.in[1])});
    return;
  }

  u32* out = group.overwrite(op.out[0]);
  assign_comparison(op, group, Join::kOr, [&](unsigned warp) WG_INLINE {
    u32 zeros = 0;
    for_each_slot(group, warp, [&](auto slot) WG_INLINE {
      const Vector result = look_up(in_a(slot), in_b(slot), in_c(slot));
      slot.write(out, result);
      zeros |= slot.bits(result == splat(0));
    });
    return ~zeros;
  });
}

template <int... kTables>
Handler logic_for(i64 table) {
  Handler handler = logic<kAnyTable>;
  ((handler = table == kTables ? logic<kTables> : handler), ...);
  return handler;
}

void decode_logic(Decoder& decoder) {
  decoder.require("LUT");
  decoder.out_predicates_if_present();
  decoder.out();
  for (int i = 0; i < 3; ++i) decoder.in();
  if (!has_plain_registers(decoder.op())) Decoder::refuse("its sources may not be inverted");
  const i64 table = decoder.number() & 0xff;
  decoder.in_predicate();
  decoder.shortcut(shortcuts().logic);
  // a & b, a | b, a ^ b, a ^ b ^ c and a | (b & c) are nine in ten of all uses.
  decoder.run(logic_for<kAnd, 0xfc, 0x3c, 0x96, 0xf8>(table), static_cast<u32>(table));
}

// Shifts the 64 bits high:low and keeps one word. The type only bounds the count, and makes a right shift signed.
template <bool kLeft>
void funnel_shift(const Op& op, Group& group) {
  const PlainInput in_low(op, group, 0), in_count(op, group, 1), in_high(op, group, 2);
  const auto mode = op.mode<Shift>();
  assign(op, group, [&](auto slot) WG_INLINE {
    // The word that is kept takes the bits that leave the word beside it.
    const Vector low = in_low(slot), high = in_high(slot);
    const Vector fill = !kLeft && mode.is_signed ? sign_fill(high) : splat(0);
    const bool has_neighbour = kLeft == mode.high;
    Vector kept = mode.high ? high : low, beside = has_neighbour ? (kLeft ? low : high) : fill;
    Vector count = hn::Min(in_count(slot) & splat(mode.count_mask), splat(mode.count_limit));
    const Mask past_one = word_mask(as_signed(count) > hn::Set(kI32, 31));
    kept = hn::IfThenElse(count == splat(64), fill, hn::IfThenElse(past_one, beside, kept));
    beside = hn::IfThenElse(past_one, fill, beside);
    count = count & splat(31);
    const Vector rest = count ^ splat(31);
    if constexpr (kLeft) return (kept << count) | (hn::ShiftRight<1>(beside) >> rest);
    return (kept >> count) | ((beside + beside) << rest);
  });
}

// The same for a count from 1 to 31.
template <bool kLeft, bool kHigh>
void shift_by_constant(const Op& op, Group& group) {
  const u32 count = op.in[1].value;
  if constexpr (kLeft == kHigh) {
    const PlainInput low(op, group, 0), high(op, group, 2);
    const Vector up = splat(kLeft ? count : 32 - count), down = splat(32) - up;
    assign(op, group, [&](auto slot) WG_INLINE { return (high(slot) << up) | (low(slot) >> down); });
  } else {
    const PlainInput value(op, group, kHigh ? 2 : 0);
    const auto shift = [&](auto shifted) WG_INLINE {
      assign(op, group, [&, by = splat(count)](auto slot) WG_INLINE { return as_words(shifted(value(slot), by)); });
    };
    if (kLeft) return shift([](Vector words, Vector by) WG_INLINE { return words << by; });
    if (!op.mode<Shift>().is_signed) return shift([](Vector words, Vector by) WG_INLINE { return words >> by; });
    shift([](Vector words, Vector by) WG_INLINE { return as_signed(words) >> as_signed(by); });
  }
}

void decode_funnel_shift(Decoder& decoder) {
  const bool left = decoder.required<bool>({{"L", true}, {"R", false}});
  const IntegerType type = decode_integer_type(decoder).value_or(IntegerType{8});
  if (type.bits < 32) Decoder::refuse("its row shifts only 32 and 64 bits");
  const Shift mode{.count_mask = decoder.flag("W") ? type.bits - 1U : 0xffff'ffff,
                   .count_limit = type.bits,
                   .is_signed = type.is_signed,
                   .high = decoder.flag("HI"),
                   .left = left};
  decoder.out();
  for (int i = 0; i < 3; ++i) decoder.in();
  if (!has_plain_registers(decoder.op())) Decoder::refuse("its sources may not be inverted");
  decoder.shortcut(shortcuts().funnel_shift);
  const Source& count = decoder.op().in[1];
  if (count.kind == Source::Kind::kImmediate && count.value - 1 < 31) {
    return decoder.run(left ? (mode.high ? shift_by_constant<true, true> : shift_by_constant<true, false>)
                            : (mode.high ? shift_by_constant<false, true> : shift_by_constant<false, false>),
                       mode);
  }
  decoder.run(left ? funnel_shift<true> : funnel_shift<false>, mode);
}

}  // namespace

Rows logic_rows_for_width() {
  return {
      {"MOV", decode_move, means::registers(Pipe::kAlu, Dataflow::kMoves), "mov.b32 #r, $r; mov.b64 #l, $l;"},
      {"BMOV", decode_convergence_move, means::registers(Pipe::kNone, Dataflow::kPacks)},
      {"SEL", decode_select<Type::kBits>, means::registers(Pipe::kAlu, Dataflow::kSelects),
       "selp.b32 #r, $r, $r, $p; selp.b64 #l, $l, $l, $p;"},
      {"FSEL", decode_select<Type::kF32>, means::registers(Pipe::kAlu, Dataflow::kSelects, Number::kF32), R"(
         selp.f32 #f, $F, $F, $p; selp.f64 #d, $D, $D, $p;
         slct<|.ftz>.f32.f32 #f, $F, $F, $f;)"},
      {"LOP3", decode_logic, means::arithmetic(Pipe::kAlu, Number::kU32, Computation::kLogic), R"(
         <and|or|xor>.b32 %t0, $r, $r; <and|or|xor>.b32 #r, %t0, $r;
         lop3.b32 #r, $r, $r, $r, <0x01|0x17|0x2b|0x69|0x9c|0xb8|0xd2|0xe8>;
         <and|or|xor>.b32 %t0, $r, $r; setp.<eq|ne>.u32 #p, %t0, 0;
         cnot.b32 #r, $r; not.b64 #l, $l;)"},
      {"SHF", decode_funnel_shift, means::arithmetic(Pipe::kAlu, Number::kU32), R"(
         shf.<l|r>.<wrap|clamp>.b32 #r, $r, $r, $<s|r>;
         <shl.b|shr.u|shr.s>32 #r, $r, $<s|r>;
         <shl.b|shr.u|shr.s>64 #l, $l, $<s|r>;
         <shl.b|shr.u|shr.s>16 #w, $w, $s;
         and.b32 %t0, $r, 63; <shl.b|shr.u|shr.s>64 #l, $l, %t0;)"},
  };
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

WG_EXPORT_FAMILY(logic_rows)
