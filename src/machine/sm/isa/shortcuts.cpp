#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/shortcuts.cpp"
#include "machine/sm/isa/shortcuts.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/integer_modes.h"
#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

// A shortcut changes nothing unless it returns true.
using Shortcut = bool (*)(const Op&, Group&);

template <Shortcut kShortcut>
void or_in_lanes(const Op& op, Group& group) {
  if (!kShortcut(op, group)) op.run(op, group);
}

// An integer source, whose only modifier flips every bit.
HWY_INLINE Affine term(const Op& op, const Group& group, size_t index) {
  const Source& source = op.in[index];
  const u32 scalar = HWY_UNLIKELY(source.kind == Source::Kind::kConstant)
                         ? group.launch.constant<u32>(source.bank, source.value)
                         : source.value;
  const Affine& value = group.formula(source.row).value;
  const Affine sum = value.with_base(value.base + scalar);
  return HWY_UNLIKELY(source.flip != 0) ? sum.flipped(source.flip) : sum;
}

// Runs the instruction's own handler in one lane.
HWY_NOINLINE void work_out(const Op& op, Group& group, Answer& answer) {
  constexpr Row kResultRow = kSinkRow + 2;
  Op alone = op;
  alone.out[0] = kResultRow;
  const u32 warps = group.warps;
  const unsigned warp = lowest_bit(warps), lane = lowest_bit(group.lanes[warp]);
  std::array<u32, kMaxWarps> only_lane{};
  only_lane[warp] = 1U << lane;
  const u32* lanes = std::exchange(group.lanes, only_lane.data());
  group.warps = 1U << warp;
  group.whole_warps = 0;
  op.run(alone, group);
  group.warps = group.whole_warps = warps;
  group.lanes = lanes;
  for (unsigned i = 0; i < 2; ++i) {
    answer.words[i] = group.first_value(static_cast<Row>(kResultRow + i), warp);
    answer.predicates[i] = bit(group.block.predicates[op.out_predicate[i]][warp], lane);
  }
}

bool run_once(const Op& op, Group& group) {
  Answer& answer = group.block.answers[op.pc % group.block.answers.size()];
  bool is_new = std::exchange(answer.op, nullptr) != &op;
  const auto ask = [&](size_t index, u32 word)
                       WG_INLINE { is_new |= std::exchange(answer.question[index], word) != word; };
#pragma GCC unroll 6
  for (size_t i = 0; i < op.in.size(); ++i) {
    const std::optional<u32> value = group.uniform(op.in[i]);
    if (!value) return false;
    ask(i, *value);
  }
  u32 truths = 0;
  for (const Predicate predicate : op.in_predicate) {
    const std::optional<bool> value = agreed(group, predicate);
    if (!value) return false;
    truths = 2 * truths + u32{*value};
  }
  ask(op.in.size(), truths);
  if (is_new) work_out(op, group, answer);
  answer.op = &op;
  for (unsigned i = 0; i < op.out_words; ++i) group.define(static_cast<Row>(op.out[0] + i), {answer.words[i]});
  for (unsigned i = 0; i < 2; ++i) fill_predicate(group, op.out_predicate[i], answer.predicates[i]);
  return true;
}

HWY_INLINE bool move(const Op& op, Group& group) {
  group.define(op.out[0], term(op, group, 0));
  return true;
}

HWY_INLINE bool select(const Op& op, Group& group) {
  const std::optional<bool> first = agreed(group, op.in_predicate[0]);
  if (first) group.define(op.out[0], term(op, group, *first ? 0 : 1));
  return first.has_value();
}

// Carries only grow with the terms, so they are the same in every lane if they are at the two ends.
template <bool kCarries, class... Terms>
HWY_INLINE bool define_sum(const Op& op, Group& group, Terms... terms) {
  u32 carry_in = op.mode<Addition>().negations;
#pragma GCC unroll 2
  for (size_t i = 0; i < (kCarries ? 2 : 0); ++i) {
    const std::optional<bool> carry = agreed(group, op.in_predicate[i]);
    if (!carry) return false;
    carry_in += u32{*carry};
  }
  Affine sum{carry_in};
  u64 least = carry_in, most = carry_in, ends = 0;
  const auto add = [&](Affine value) WG_INLINE {
    const u64 end = value.base + group.plane.reach(value);
    sum = sum + value;
    least += value.base;
    most += end;
    ends |= end;
  };
  (add(terms), ...);
  if (kCarries && (op.out_predicate[0] != kSinkPredicate || op.out_predicate[1] != kSinkPredicate)) {
    if (high_word(ends | (least ^ most)) != 0) return false;
    for (u32 i = 0; i < 2; ++i) fill_predicate(group, op.out_predicate[i], high_word(least) > i);
  }
  group.define(op.out[0], sum);
  return true;
}

template <bool kCarries>
HWY_INLINE bool add(const Op& op, Group& group) {
  return define_sum<kCarries>(op, group, term(op, group, 0), term(op, group, 1), term(op, group, 2));
}

// Puts the factor that varies first. A product is affine only if the other does not.
HWY_INLINE bool order_factors(Affine& a, Affine& b) {
  if (b.is_uniform()) return true;
  if (!a.is_uniform()) return false;
  const u32 factor = a.base;
  a = b.with_base(b.base);
  b = {factor};
  return true;
}

template <bool kCarries>
HWY_INLINE bool multiply_add(const Op& op, Group& group) {
  Affine a = term(op, group, 0), b = term(op, group, 1);
  return order_factors(a, b) && define_sum<kCarries>(op, group, a * b.base, term(op, group, 2));
}

// Without carries. The high word of the result must be the same in every lane.
HWY_INLINE bool multiply_wide(const Op& op, Group& group) {
  const Plane& plane = group.plane;
  const auto mode = op.mode<Addition>();
  Affine a = term(op, group, 0), b = term(op, group, 1);
  if (!order_factors(a, b) || !group.is_uniform(op.in[3].row)) return false;
  const Affine c = term(op, group, 2), c_high = term(op, group, 3);
  const u32 bias = mode.is_signed ? 0x8000'0000 : 0;
  const auto extended = [&](u32 word) { return u64{word ^ bias} - bias; };
  const bool descends = (b.base & bias) != 0 && !a.is_uniform();
  if (descends || plane.wraps(a + Affine{bias}) || plane.wraps(c)) return false;
  const u64 least = extended(a.base) * extended(b.base) + join(c.base, c_high.base) + mode.negations;
  if (high_word(low_word(least) + plane.reach(a) * b.base + plane.reach(c)) != 0) return false;
  if (!mode.high_only) group.define(op.out[0], a * b.base + c + Affine{mode.negations});
  group.define(mode.high_only ? op.out[0] : op.out[0] + 1, {high_word(least)});
  return true;
}

// The word that starts at bit `first`, from 0 to 32, of high:low.
HWY_INLINE std::optional<Affine> word_at(const Plane& plane, Affine low, Affine high, u32 first) {
  if (first % 32 == 0) return first == 0 ? low : high;
  const std::optional<Affine> part = plane.shifted_right(low, first);
  return part ? std::optional(*part + (high << (32 - first))) : std::nullopt;
}

template <bool kCarries>
HWY_INLINE bool shift_add(const Op& op, Group& group) {
  const Plane& plane = group.plane;
  const auto mode = op.mode<Addition>();
  const Affine a = term(op, group, 0);
  const auto add_to = [&](Affine shifted) WG_INLINE {
    return define_sum<kCarries>(op, group, shifted.flipped(mode.shifted_flip), term(op, group, 1));
  };
  if (!mode.high_only) return add_to(a << mode.shift);
  const std::optional<Affine> shifted = mode.sign_extends ? plane.shifted_right(a, std::min(32 - mode.shift, 31U), true)
                                                          : word_at(plane, a, term(op, group, 2), 32 - mode.shift);
  return shifted && add_to(*shifted);
}

// The lanes of each warp in which `first` plus the lane's number is below `limit`.
HWY_INLINE Vector lanes_below(Vector first, Vector limit) {
  const Vector count = hn::Max(first, limit) - first, some = hn::Min(count, splat(kLanes - 1));
  return hn::IfThenElse(count == some, hn::Not(splat(kAllLanes) << some), splat(kAllLanes));
}

// A value in the first lane of each warp, in a plane whose lines are warps.
HWY_INLINE Vector in_first_lanes(const Plane& plane, Affine value, const WarpSlot& slot) {
  const u32 shift = plane.block_shift();
  const Vector warps = lane_numbers(slot.lane);
  return splat(value.base) + warps * splat(value.y) + (warps >> splat(shift)) * splat(value.z - (value.y << shift));
}

// Neither side wraps, but the block does not agree. Most warps then agree within themselves, or all are alike.
HWY_NOINLINE void compare_each_warp(const Op& op, Group& group, const Affine& a, const Affine& b, u32 relations,
                                    Join join) {
  const auto holds = [&](Relation relation) WG_INLINE { return splat((relations & relation) != 0 ? kAllLanes : 0); };
  const auto outcome = [&](Mask less, Mask greater) WG_INLINE {
    return hn::IfThenElse(less, holds(kLess), hn::IfThenElse(greater, holds(kGreater), holds(kEqual)));
  };
  const auto in_lanes = [&](unsigned warp) WG_INLINE {
    return lanes_where(0, [&](auto slot) WG_INLINE {
      const Vector x =
          splat(a.base + group.plane.above_base(a, size_t{warp} * kLanes)) + lane_numbers(slot.lane) * splat(a.x);
      const Vector y =
          splat(b.base + group.plane.above_base(b, size_t{warp} * kLanes)) + lane_numbers(slot.lane) * splat(b.x);
      return hn::MaskFromVec(outcome(x<y, x> y));
    });
  };
  for_each_warp_slot(group, [&](auto slot) WG_INLINE {
    const Vector x = in_first_lanes(group.plane, a, slot), y = in_first_lanes(group.plane, b, slot);
    if ((a.y | a.z | b.y | b.z) == 0) return set_comparisons(op, group, slot, join, splat(in_lanes(0)));
    const Mask less = x + splat(a.x * (kLanes - 1))<y, greater = x> y + splat(b.x * (kLanes - 1));
    const u32 undecided = (a.x | b.x) == 0 ? 0 : slot.executing & ~slot.bits(hn::Or(less, greater));
    Vector truths = hn::IfThenZeroElse(slot.select(undecided), outcome(less, greater));
    for (const unsigned warp : SetBits(undecided)) truths = with_mask(truths, warp, in_lanes(warp));
    set_comparisons(op, group, slot, join, truths);
  });
}

// The usual case is a thread's or a lane's number against a limit.
HWY_INLINE bool compare_by_warp(const Op& op, Group& group, Affine a, Affine b, u32 relations, Join join) {
  if (group.plane.width_bits() != 5) return false;
  if (a.x != 1 || !b.is_uniform()) {
    compare_each_warp(op, group, Affine(a), Affine(b), relations, join);  // Copies, so that only this path stores them.
    return true;
  }
  const auto holds = [&](Relation relation) WG_INLINE { return splat((relations & relation) != 0 ? kAllLanes : 0); };
  for_each_warp_slot(group, [&](auto slot) WG_INLINE {
    const Vector first = in_first_lanes(group.plane, a, slot), limit = splat(b.base);
    const Vector less = lanes_below(first, limit), at_most = hn::IfThenZeroElse(limit < first, less + less + splat(1));
    set_comparisons(op, group, slot, join,
                    (less & holds(kLess)) | ((at_most ^ less) & holds(kEqual)) | hn::AndNot(at_most, holds(kGreater)));
  });
  return true;
}

HWY_INLINE bool compare(const Op& op, Group& group) {
  const auto mode = op.mode<IntegerComparison>();
  const Affine to_unsigned{mode.bias ^ 0x8000'0000};
  const Affine a = term(op, group, 0) + to_unsigned, b = term(op, group, 1) + to_unsigned;
  const u64 a_end = a.base + group.plane.reach(a), b_end = b.base + group.plane.reach(b);
  if (high_word(a_end | b_end) != 0) return false;
  const bool may_be_equal = a.base <= b_end && b.base <= a_end;
  const u32 possible = (a.base < b_end ? kLess : 0) | (a_end > b.base ? kGreater : 0) | (may_be_equal ? kEqual : 0);
  u32 relations = mode.relations;
  if (mode.extended && possible == kEqual) {
    for_each_warp_slot(group, [&](auto slot) WG_INLINE {
      set_comparisons(op, group, slot, mode.join, predicates(group, slot, op.in_predicate[1]));
    });
    return true;
  }
  if (mode.extended && may_be_equal) {
    const std::optional<bool> low_words = agreed(group, op.in_predicate[1]);
    if (!low_words) return false;
    relations = (relations & ~u32{kEqual}) | (*low_words ? kEqual : 0);
  }
  const bool always = (possible & ~relations) == 0;
  if (!always && (possible & relations) != 0)
    return !mode.extended && compare_by_warp(op, group, a, b, relations, mode.join);
  for_each_warp_slot(
      group, [&](auto slot) WG_INLINE { set_comparisons(op, group, slot, mode.join, splat(always ? kAllLanes : 0)); });
  return true;
}

// One source may vary, if the bits of it that come through are one run, and none is inverted. Several may, in different
// bits, if all of those come through.
HWY_INLINE bool logic(const Op& op, Group& group) {
  const Plane& plane = group.plane;
  const Affine a = term(op, group, 0), b = term(op, group, 1), c = term(op, group, 2);
  const u32 in_a = plane.varying_bits(a), in_b = plane.varying_bits(b), in_c = plane.varying_bits(c);
  if (((in_a & in_b) | ((in_a | in_b) & in_c)) != 0) return false;
  const auto evaluate = [&](u32 x, u32 y, u32 z) { return look_up(op.mode<u32>(), x, y, z); };
  Affine result{evaluate(a.base, b.base, c.base)};
  const u32 varying = in_a | in_b | in_c;
  if (varying != 0) {
    const u32 with_zeros = evaluate(a.base & ~in_a, b.base & ~in_b, c.base & ~in_c);
    const u32 kept = with_zeros ^ evaluate(a.base | in_a, b.base | in_b, c.base | in_c);
    std::optional<Affine> part = kept == 0 ? Affine{} : a * u32{in_a != 0} + b * u32{in_b != 0} + c * u32{in_c != 0};
    if (kept != 0 && kept != varying) {
      if (varying != in_a && varying != in_b && varying != in_c) return false;
      const u32 first = lowest_bit(kept), end = std::bit_width(kept);
      const std::optional<Affine> below = plane.low_bits(*part, first);
      if (end < 32) part = plane.low_bits(*part, end);
      if (count_bits(kept) != end - first || !below || !part) return false;
      part = *part - *below;
    }
    if ((with_zeros & kept) != 0) return false;
    result = part->with_base(result.base);
  }
  if (op.out_predicate[0] != kSinkPredicate && !result.is_uniform()) {
    if (plane.wraps(result) || !compare_by_warp(op, group, result, {}, kLess | kGreater, Join::kOr)) return false;
  } else if (op.out_predicate[0] != kSinkPredicate) {
    const std::optional<bool> incoming = agreed(group, op.in_predicate[0]);
    if (!incoming) return false;
    fill_predicate(group, op.out_predicate[0], *incoming || result.base != 0);
  }
  group.define(op.out[0], result);
  return true;
}

HWY_INLINE bool funnel_shift(const Op& op, Group& group) {
  const Plane& plane = group.plane;
  const auto mode = op.mode<Shift>();
  const Affine low = term(op, group, 0), count = term(op, group, 1), high = term(op, group, 2);
  if (!count.is_uniform() || count.base >= 32) return run_once(op, group);
  const std::optional<Affine> result =
      mode.left
          ? (mode.high ? word_at(plane, low, high, 32 - count.base) : low << count.base)
          : (mode.high ? plane.shifted_right(high, count.base, mode.is_signed) : word_at(plane, low, high, count.base));
  if (result) group.define(op.out[0], *result);
  return result.has_value();
}

// With constant selectors that copy no signs. Each run of neighbouring bytes must be affine on its own.
HWY_INLINE bool permute(const Op& op, Group& group) {
  const u32 selectors = op.in[1].value;
  const std::array sources{term(op, group, 0), term(op, group, 2)};
  Affine result;
  for (u32 first = 0, end = 1; first < 4; first = end++) {
    const u32 from = selectors >> 4 * first & 7;
    while (end < 4 && (selectors >> 4 * end & 7) == from + end - first && (from + end - first) % 4 != 0) ++end;
    std::optional<Affine> run = word_at(group.plane, sources[from / 4], {}, from % 4 * 8);
    if (run && end < 4) run = group.plane.low_bits(*run, (end - first) * 8);
    if (!run) return false;
    result = result + (*run << first * 8);
  }
  group.define(op.out[0], result);
  return true;
}

}  // namespace

const Shortcuts* shortcuts_for_width() {
  static constexpr Shortcuts kShortcuts{.once = {or_in_lanes<run_once>},
                                        .move = {or_in_lanes<move>},
                                        .select = {or_in_lanes<select>},
                                        .add = {or_in_lanes<add<false>>},
                                        .add_with_carries = {or_in_lanes<add<true>>},
                                        .multiply_add = {or_in_lanes<multiply_add<false>>},
                                        .multiply_add_with_carries = {or_in_lanes<multiply_add<true>>},
                                        .multiply_wide = {or_in_lanes<multiply_wide>},
                                        .shift_add = {or_in_lanes<shift_add<false>>},
                                        .shift_add_with_carries = {or_in_lanes<shift_add<true>>},
                                        .compare = {or_in_lanes<compare>},
                                        .logic = {or_in_lanes<logic>},
                                        .funnel_shift = {or_in_lanes<funnel_shift>},
                                        .permute = {or_in_lanes<permute>}};
  return &kShortcuts;
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(shortcuts_for_width);

const Shortcuts& shortcuts() { return *HWY_DYNAMIC_DISPATCH(shortcuts_for_width)(); }

}  // namespace wg::sm
#endif
