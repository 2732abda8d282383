#include "instruments/nan/idioms.h"

#include <numbers>

#include "instruments/nan/step.h"

namespace wg::nan {
namespace {

using Computation = hooks::Arithmetic::Kind;
using Kind = Idiom::Kind;
using hooks::Number;

// As immediates. That of a double is its high word.
constexpr u32 kInfinity = 0x7f80'0000, kDoubleInfinity = 0x7ff0'0000, kSign = 0x8000'0000;
constexpr u32 kLibraryNan = 0x7fff'ffff, kLibraryDoubleNan = 0xfff8'0000;
constexpr u32 kTwoToThe23 = 0x4b00'0000;
constexpr u32 kTailOfLog2E = 0x32a5'7060;
constexpr u32 kHalf = 0x3f00'0000, kRemainderStep = 0xf480'0000, kLargestDouble = 0x7fef'ffff;

// Unrolling interleaves several functions, so a value may be made long before its use.
constexpr u32 kFar = 512, kNear = 24;

const Site* find_before(const Site& site, const Sites& sites, u32 reach, const auto& is_wanted) {
  for (u32 back = 1; back <= std::min<u64>(reach, site.offset / 16); ++back) {
    const Site* earlier = sites.find(site.pc - back);
    if (earlier != nullptr && is_wanted(*earlier)) return earlier;
  }
  return nullptr;
}

// Whether the instruction that made a register passes a test, looking through moves and selects.
bool is_made_by(const Site& site, Slot slot, const Sites& sites, const auto& test, unsigned depth = 3) {
  if (slot == kNoSlot) return false;
  const Site* writer = find_before(site, sites, kFar, [&](const Site& earlier) { return earlier.writes_to(slot); });
  if (writer == nullptr) return false;
  if (test(*writer)) return true;
  return depth != 0 && (writer->is_move || writer->is_select) && std::ranges::any_of(writer->reads, [&](Slot source) {
           return is_made_by(*writer, source, sites, test, depth - 1);
         });
}

Idiom arithmetic_idiom(const Site& site, const Sites& sites) {
  const std::vector<Field>& operands = site.form.elements.front().operands;
  const Computation kind = site.arithmetic.kind;
  const bool is_double = site.arithmetic.in == Number::kF64;
  if (!is_double && site.arithmetic.in != Number::kF32) return {};
  const auto comes_from = [&](size_t index, const auto& test) {
    return is_made_by(site, operands[index].top_slot(), sites, test);
  };

  if (site.immediate == (is_double ? kDoubleInfinity : kInfinity)) {
    if (kind == Computation::kAdd && is_double) return {Kind::kLargeExponential};
    if (kind != Computation::kFused) return {};
    if (is_double) return {Kind::kLogarithm, 0x1p54};
    const auto scales = [](const Site& writer) { return writer.immediate == kTwoToThe23; };
    return {Kind::kLogarithm, comes_from(0, scales) || comes_from(1, scales) ? 0x1p23 : 1};
  }
  if (kind == Computation::kFunction &&
      comes_from(0, [](const Site& writer) { return writer.immediate == kTailOfLog2E; }))
    return {Kind::kRestOfExponential};
  const auto halves_distance = [](const Site& writer) {
    return writer.arithmetic.kind == Computation::kFused && writer.immediate == kHalf &&
           !writer.form.elements.empty() &&
           std::ranges::any_of(writer.form.elements.front().operands, &Field::is_absolute);
  };
  if (kind == Computation::kFunction && comes_from(0, halves_distance)) return {Kind::kArcsine};
  for (unsigned index = 0; index < 2 && !is_double && (kind == Computation::kMultiply || kind == Computation::kFused);
       ++index) {
    if (comes_from(index, [](const Site& writer) { return writer.idiom.kind == Kind::kRestOfExponential; }))
      return {Kind::kExponential};
    if (comes_from(index, [](const Site& writer) { return writer.arithmetic.kind == Computation::kReciprocal; }))
      return {.kind = Kind::kQuotient, .reciprocal = index};
  }
  return {};
}

Idiom comparison_idiom(const Site& site, const Sites& sites) {
  // Exponentials overflow no sooner.
  constexpr float kLowestLimit = 38;
  const Field &first = site.compared[0], &second = site.compared[1];
  if (first.slot == kNoSlot || first.format.width() < 32) return {};
  if (site.immediate) {
    const float limit = sm::as_float(*site.immediate);
    return {first.format == sm::kFp32 && limit >= kLowestLimit && std::isfinite(limit) ? Kind::kTestsLimit
                                                                                       : Kind::kNone};
  }
  if (second.slot == kNoSlot) return {Kind::kTestsSign};
  const auto rounds = [](const Site& writer) {
    return writer.role == Site::Role::kArithmetic && writer.pipe == hooks::Pipe::kSpecial &&
           writer.form.pattern.empty();
  };
  const bool has_rounded = is_made_by(site, first.slot, sites, rounds) || is_made_by(site, second.slot, sites, rounds);
  return {has_rounded ? Kind::kTestsWholeness : Kind::kNone};
}

Idiom constant_idiom(const Site& site, const Sites& sites) {
  const auto follows = [&](const auto& test) { return find_before(site, sites, kNear, test) != nullptr; };
  if (site.immediate == kInfinity) {
    const bool is_limited = follows([](const Site& earlier) { return earlier.idiom.kind == Kind::kTestsLimit; });
    return {is_limited && site.is_select ? Kind::kOverflow : Kind::kNone};
  }
  if (site.immediate == (kSign | kInfinity) || site.immediate == (kSign | kDoubleInfinity)) {
    const auto ends_logarithm = [](const Site& writer) {
      return writer.idiom.kind == Kind::kLogarithm && writer.idiom.factor != 1;
    };
    const auto is_logarithm = [&](Slot slot) { return is_made_by(site, slot, sites, ends_logarithm, 0); };
    const bool replaces_one = std::ranges::any_of(site.is_select ? site.reads : site.writes, is_logarithm);
    return {replaces_one && (site.is_select || site.is_guarded) ? Kind::kLogarithmOfZero : Kind::kNone};
  }
  if (site.immediate != kLibraryNan && site.immediate != kLibraryDoubleNan) return {};
  if (follows([](const Site& earlier) { return earlier.immediate == kRemainderStep; })) return {Kind::kRemainder};
  if (follows([](const Site& earlier) { return earlier.idiom.kind == Kind::kTestsWholeness; }))
    return {Kind::kPowerOfNegative};
  const bool tests_finiteness = follows(
      [](const Site& earlier) { return earlier.immediate == kLargestDouble || earlier.immediate == kDoubleInfinity; });
  return {tests_finiteness && site.immediate == kLibraryDoubleNan ? Kind::kRemainder : Kind::kNone};
}

size_t index_of(Kind comparison) { return static_cast<size_t>(comparison) - static_cast<size_t>(Kind::kTestsSign); }

// NaN if there has been no such comparison.
double kept_operand(const Step& step, Kind comparison, unsigned lane) {
  const Comparisons* all = step.state.comparisons.get();
  const Comparisons::Kept* kept = all != nullptr ? &all->by_kind[index_of(comparison)] : nullptr;
  if (kept == nullptr || kept->site == nullptr) return NAN;
  return kept->site->compared[0].format == sm::kFp64 ? sm::as_double(join(kept->low[lane], kept->high[lane]))
                                                     : sm::as_float(kept->low[lane]);
}

// The other source of a select may have the same bits.
bool picks_immediate(const Step& step, unsigned lane) {
  if (!step.site.is_select) return true;
  const bool is_first = step.dispatch.instruction().operands[1].kind == sass::Operand::Kind::kNumber;
  return bit(step.dispatch.source_predicate(0, step.warp), lane) == is_first;
}

std::optional<Formula> formula_of_constant(const Step& step, unsigned lane) {
  if (step.site.idiom.kind == Kind::kRemainder) {
    // It also picks the constant for a NaN, and that of doubles loads it before it knows.
    return kept_operand(step, Kind::kTestsSign, lane) == 0 ? std::optional(Formula{"a remainder by 0"}) : std::nullopt;
  }
  if (step.site.idiom.kind == Kind::kLogarithmOfZero) return Formula{"log({})"};
  if (step.site.idiom.kind == Kind::kOverflow) {
    const double reached = kept_operand(step, Kind::kTestsLimit, lane);
    return std::isfinite(reached) ? std::optional(Formula{"a power with the exponent {}", {reached}}) : std::nullopt;
  }
  const double base = kept_operand(step, Kind::kTestsSign, lane),
               exponent = kept_operand(step, Kind::kTestsWholeness, lane);
  if (!std::isfinite(exponent) || exponent == std::floor(exponent)) return std::nullopt;
  return base < 0 ? Formula{"pow({}, {})", {base, exponent}} : Formula{"pow(a negative number, {})", {exponent}};
}

}  // namespace

Idiom idiom_of(const Site& site, const Sites& sites) {
  if (site.role == Site::Role::kArithmetic) return arithmetic_idiom(site, sites);
  if (!site.compared.empty() && !checks_division(site)) return comparison_idiom(site, sites);
  return site.is_select || site.is_move ? constant_idiom(site, sites) : Idiom{};
}

Formula meant_formula(const Site& site, const Formula& formula) {
  // The power of two takes this much of a large argument.
  constexpr double kLargestPower = 126, kLargestOfDoubles = 709;
  const auto [a, b, c] = formula.operands;
  const Idiom& idiom = site.idiom;
  switch (idiom.kind) {
    case Kind::kLogarithm:
      if (std::max(a, b) != INFINITY) return formula;
      return {idiom.factor == 1 ? "log1p({})" : "log({})", {std::min(a, b) / idiom.factor}};
    case Kind::kExponential:
      return a > 0 && b > 0 && !std::isfinite(static_cast<float>(a * b)) && std::isfinite(a * b)
                 ? Formula{"exp({})", {std::log(a * b)}}
                 : formula;
    case Kind::kRestOfExponential: return {"exp({})", {(a + kLargestPower) * std::numbers::ln2}};
    case Kind::kLargeExponential: return a > kLargestOfDoubles && std::isfinite(a) ? Formula{"exp({})", {a}} : formula;
    case Kind::kArcsine: return {"the arcsine or arccosine of a number of size {}", {1 - 2 * a}};
    case Kind::kQuotient: {
      const double reciprocal = formula.operands[idiom.reciprocal], dividend = formula.operands[1 - idiom.reciprocal];
      if (std::isinf(reciprocal)) return formula;  // That has an origin of its own.
      return {site.arithmetic.kind == Computation::kFused ? "{} / {} + {}" : "{} / {}", {dividend, 1 / reciprocal, c}};
    }
    default: return formula;
  }
}

bool replaces_nan(const Site& site, const Origin& dropped, u32 picked) {
  return site.immediate == picked && picked == kLibraryDoubleNan && dropped.is_nan() &&
         dropped.formula.pattern == "rsqrt({})" && dropped.format == kFp64High;
}

void keep_comparison(const Step& step) {
  if (step.state.comparisons == nullptr) step.state.comparisons = std::make_unique<Comparisons>();
  Comparisons::Kept& kept = step.state.comparisons->by_kind[index_of(step.site.idiom.kind)];
  const Site& site = *(kept.site = &step.site);
  // Of a number and its whole part, the number.
  const auto rounds = [](const Site& writer) { return writer.pipe == hooks::Pipe::kSpecial; };
  const bool is_second =
      site.idiom.kind == Kind::kTestsWholeness && is_made_by(site, site.compared[0].slot, step.launch.sites, rounds);
  const Field& field = site.compared[is_second ? 1 : 0];
  std::ranges::copy(step.words(field.slot), kept.low.begin());
  if (field.format == sm::kFp64) std::ranges::copy(step.words(field.top_slot()), kept.high.begin());
}

void mark_picked_constant(const Step& step) {
  if (step.site.writes.empty()) return;
  const bool is_double = step.site.immediate == kLibraryDoubleNan || step.site.immediate == (kSign | kDoubleInfinity);
  const Field field{step.site.writes.front(), is_double ? kFp64High : sm::kFp32};
  for (const unsigned lane : SetBits(step.special_lanes(field))) {
    if (!picks_immediate(step, lane)) continue;
    const std::optional<Formula> formula = formula_of_constant(step, lane);
    if (!formula) continue;
    step.give(field, lane, step.make_mark(lane, *formula, step.result(field, lane), field.format, {}));
    step.state.registers.write(step.site.writes, 1U << lane, step.launch.changes);
  }
}

}  // namespace wg::nan
