#include "wire/term.h"

#include <cmath>

namespace wg::wire {
namespace {

using Op = Term::Op;

u64 fitted(Element type, u64 bits) { return bits & low_mask(8 * records::size_of(type)); }

u64 widened(Element type, u64 bits) {
  return is_signed(type) ? static_cast<u64>(sign_extend(bits, 8 * records::size_of(type))) : bits;
}

u64 float_bits(Element type, double value) {
  if (type == Element::kF64) return std::bit_cast<u64>(value);
  if (type == Element::kF32) return std::bit_cast<u32>(static_cast<float>(value));
  throw Refusal("a value cannot be converted to a half");
}

u64 converted(Element from, Element to, u64 bits) {
  if (!records::is_float(from) && !records::is_float(to)) return fitted(to, widened(from, bits));
  const long double value = records::value_of(from, bits);
  if (records::is_float(to)) return float_bits(to, static_cast<double>(value));
  if (!(std::fabs(value) < 0x1p63L)) throw Refusal("that number fits no integer");
  return fitted(to, static_cast<u64>(static_cast<i64>(value)));
}

// A float's sum, product and quotient are the same when they are rounded through a double.
u64 on_floats(Op op, Element type, double left, double right) {
  switch (op) {
    case Op::kAdd: return float_bits(type, left + right);
    case Op::kSubtract: return float_bits(type, left - right);
    case Op::kMultiply: return float_bits(type, left * right);
    case Op::kDivide: return float_bits(type, left / right);
    case Op::kEqual: return u64{left == right};
    case Op::kLess: return u64{left < right};
    case Op::kLessOrEqual: return u64{left <= right};
    default: throw Refusal("that operator needs integers");
  }
}

u64 on_integers(Op op, i128 left, i128 right) {
  if (right == 0 && (op == Op::kDivide || op == Op::kRemainder)) throw Refusal("it divides by zero");
  const auto first = static_cast<u64>(left), second = static_cast<u64>(right);
  switch (op) {
    case Op::kAdd: return first + second;
    case Op::kSubtract: return first - second;
    case Op::kMultiply: return first * second;
    case Op::kDivide: return static_cast<u64>(left / right);
    case Op::kRemainder: return static_cast<u64>(left % right);
    case Op::kShiftLeft: return second < 64 ? first << second : 0;
    case Op::kShiftRight: return static_cast<u64>(left >> std::min<u64>(second, 64));
    case Op::kBitAnd: return first & second;
    case Op::kBitOr: return first | second;
    case Op::kBitXor: return first ^ second;
    case Op::kEqual: return u64{left == right};
    case Op::kLess: return u64{left < right};
    default: return u64{left <= right};
  }
}

u64 arithmetic(Op op, const Term& left, const Term& right, const State& state) {
  if (records::is_float(left.type)) {
    const auto number = [&](const Term& term) {
      return static_cast<double>(records::value_of(term.type, evaluate(term, state)));
    };
    return on_floats(op, left.type, number(left), number(right));
  }
  const auto number = [&](const Term& term) {
    const u64 bits = widened(term.type, evaluate(term, state));
    return is_signed(term.type) ? i128{static_cast<i64>(bits)} : i128{bits};
  };
  return on_integers(op, number(left), number(right));
}

u64 unfitted(const Term& term, const State& state) {
  const auto operand = [&](size_t index) { return evaluate(term.operands.at(index), state); };
  if (term.operands.empty()) return term.op == Op::kConstant ? term.value : state.value_of(term);
  switch (term.op) {
    case Op::kLoad: return state.load(static_cast<Space>(term.value), operand(0), records::size_of(term.type));
    case Op::kBits: return operand(0);
    case Op::kConvert: return converted(term.operands[0].type, term.type, operand(0));
    case Op::kChoose: return operand(operand(0) != 0 ? 1 : 2);
    case Op::kAnd: return u64{operand(0) != 0 && operand(1) != 0};
    case Op::kOr: return u64{operand(0) != 0 || operand(1) != 0};
    default: return arithmetic(term.op, term.operands.at(0), term.operands.at(1), state);
  }
}

}  // namespace

bool is_signed(Element type) {
  return type == Element::kI8 || type == Element::kI16 || type == Element::kI32 || type == Element::kI64;
}

u64 evaluate(const Term& term, const State& state) { return fitted(term.type, unfitted(term, state)); }

}  // namespace wg::wire
