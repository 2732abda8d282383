// The functions of the maths library, once they are inlined. The instruction at which one leaves the finite numbers has
// other operands than the function had, or only picks a constant. Each is known by the constants around it.
#pragma once

#include <optional>

#include "instruments/nan/form.h"

namespace wg::nan {

class Sites;
struct Step;

struct Idiom {
  enum class Kind : u8 {
    kNone,

    // Arithmetic.
    kLogarithm,    // Outside its domain, it ends in x * inf + inf. A scaled x is `factor` times the argument.
    kExponential,  // A power of two, times exp2 of the rest.
    kRestOfExponential,
    kLargeExponential,  // Of a double: x + inf.
    kArcsine,           // It takes the inverse root of (1 - |x|) / 2.
    kQuotient,          // The approximate division a * (1 / b).

    // Comparisons, whose first operand is kept.
    kTestsSign,
    kTestsWholeness,
    kTestsLimit,

    // These pick their immediate.
    kPowerOfNegative,
    kRemainder,
    kLogarithmOfZero,
    kOverflow,
  };

  bool is_comparison() const { return kind >= Kind::kTestsSign && kind <= Kind::kTestsLimit; }
  bool picks_constant() const { return kind >= Kind::kPowerOfNegative; }

  Kind kind = Kind::kNone;
  double factor = 1;
  unsigned reciprocal = 0;  // Which operand of a quotient that is.
};

// The words of each lane's latest operand, for each kind of comparison.
struct Comparisons {
  struct Kept {
    const Site* site = nullptr;
    std::array<u32, 32> low{}, high{};
  };

  std::array<Kept, 3> by_kind;
};

// The instructions that lead to it have been dispatched.
Idiom idiom_of(const Site& site, const Sites& sites);

// As the source has it, given the instruction's own.
Formula meant_formula(const Site& site, const Formula& formula);

// The arcsine of a double replaces the NaN of its own root by a constant.
bool replaces_nan(const Site& site, const Origin& dropped, u32 picked);

// After a comparison, and after an instruction that may pick a constant.
void keep_comparison(const Step& step);
void mark_picked_constant(const Step& step);

}  // namespace wg::nan
