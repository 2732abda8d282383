#include "command/debugger/values/lowering.h"

#include <charconv>

#include "support/text.h"

namespace wg::debugger {
namespace {

using Op = Term::Op;
using Kind = Type::Kind;

Term converted(Element to, Term term) { return term.type == to ? term : Term::of(Op::kConvert, to, {std::move(term)}); }

Element promoted(Element type) {
  if (records::is_float(type)) return type == Element::kF64 ? type : Element::kF32;
  return records::size_of(type) < 4 ? Element::kI32 : type;
}

// After promotion, the order of Element is that of C's conversions.
Element common(Element one, Element other) { return std::max(promoted(one), promoted(other)); }

Term compared(Op op, const Term& left, const Term& right) {
  const Element type = common(left.type, right.type);
  return Term::of(op, Element::kU8, {converted(type, left), converted(type, right)});
}

Term is_zero(const Term& term) { return compared(Op::kEqual, term, Term::constant(Element::kI32, 0)); }
Term truth_of(const Term& term) {
  return term.op == Op::kAnd || term.op == Op::kOr || term.op >= Op::kEqual ? term : is_zero(is_zero(term));
}

class Lowering {
 public:
  explicit Lowering(const Names& names) : names_(names), types_(names.types()) {}

  Value of(const Syntax& syntax) const {
    switch (syntax.kind) {
      case Syntax::Kind::kNumber: return number(lower_case(syntax.words));
      case Syntax::Kind::kCharacter: return character(syntax.words);
      case Syntax::Kind::kName: return name(syntax.words);
      case Syntax::Kind::kUnary: return unary(syntax.words[0], of(syntax.parts[0]));
      case Syntax::Kind::kBinary: return binary(syntax.words, of(syntax.parts[0]), of(syntax.parts[1]));
      case Syntax::Kind::kConditional: return choice(syntax.parts);
      case Syntax::Kind::kCast: return cast(type_named(syntax.words), of(syntax.parts[0]));
      case Syntax::Kind::kSizeOf: return result(whole_number(size_of(syntax)));
      case Syntax::Kind::kMember: return member(of(syntax.parts[0]), syntax.words);
      case Syntax::Kind::kIndex: return element(of(syntax.parts[0]), scalar(of(syntax.parts[1])));
      default: return call(syntax);
    }
  }

  Term scalar(const Value& value) const { return decayed(value).term(); }

 private:
  Value result(Term term) const {
    const Type* type = types_.number(term.type);
    return Value::computed(type, std::move(term));
  }
  Value verdict(Term term) const { return Value::computed(types_.boolean(), std::move(term)); }

  const Type* type_named(const std::string& spelling) const {
    const Type* type = types_.parse(spelling, [&](const std::string& name) { return names_.find_type(name); });
    if (type == nullptr) throw Refusal(text("no type \"{}\" is known", trim(spelling)));
    return type;
  }

  u64 size_of(const Syntax& syntax) const {
    if (syntax.parts.empty()) return type_named(syntax.words)->bytes();
    const Syntax& part = syntax.parts[0];
    const Type* type = part.kind == Syntax::Kind::kName
                           ? types_.parse(part.words, [&](const std::string& name) { return names_.find_type(name); })
                           : nullptr;
    return (type != nullptr ? type : of(part).type)->bytes();
  }

  Value number(const std::string& digits) const {
    const bool is_hex = digits.starts_with("0x"), is_binary = digits.starts_with("0b");
    if (digits.find_first_of(is_hex ? ".p" : ".e") != std::string::npos) {
      char* end = nullptr;
      const double value = std::strtod(digits.c_str(), &end);
      if (std::string_view(end) == "f")
        return result(Term::constant(Element::kF32, std::bit_cast<u32>(static_cast<float>(value))));
      if (*end == '\0') return result(Term::constant(Element::kF64, std::bit_cast<u64>(value)));
    }
    const size_t first = is_hex || is_binary ? 2 : 0, suffix = digits.find_last_not_of("ul") + 1;
    const int base = is_hex ? 16 : is_binary ? 2 : digits.starts_with('0') ? 8 : 10;
    const std::optional<u64> value = parse_unsigned(std::string_view(digits).substr(first, suffix - first), base);
    if (!value) throw Refusal(text("\"{}\" is not a number that fits 64 bits", digits));
    const bool is_unsigned = digits.find('u') != std::string::npos;
    const bool is_long =
        digits.find('l') != std::string::npos || *value > low_mask(is_unsigned || base != 10 ? 32 : 31);
    const bool needs_top_bit = bit(*value, is_long ? 63 : 31);
    const Element type = is_unsigned || needs_top_bit ? (is_long ? Element::kU64 : Element::kU32)
                                                      : (is_long ? Element::kI64 : Element::kI32);
    return result(Term::constant(type, *value));
  }

  Value character(const std::string& quoted) const {
    constexpr std::string_view kEscapes = "nt0\\'", kMeanings("\n\t\0\\'", 5);
    const size_t escape = quoted.size() == 4 && quoted[1] == '\\' ? kEscapes.find(quoted[2]) : std::string_view::npos;
    if ((quoted.size() != 3 && escape == std::string_view::npos) || quoted.back() != '\'')
      throw Refusal(text("{} is not a character", quoted));
    return Value::computed(
        types_.parse("char"),
        Term::constant(Element::kI8, static_cast<u8>(quoted.size() == 3 ? quoted[1] : kMeanings[escape])));
  }

  Value name(const std::string& words) const {
    if (words == "true" || words == "false") return verdict(Term::constant(Element::kU8, u64{words == "true"}));
    if (words == "nullptr" || words == "NULL") return result(whole_number(0));
    if (words == "INFINITY") return number("1e999f");
    return names_.find(words).referent();
  }

  Value address_of(const Value& value, const Type* type) const {
    if (!value.address)
      throw Refusal(value.pieces.empty() ? value.absence : "it has no address, as it is not in memory");
    return Value::computed(types_.pointer_to(type, value.space), *value.address);
  }

  Value decayed(const Value& value) const {
    const Type& type = value.type->bare();
    return type.kind == Kind::kArray ? address_of(value, type.target) : value;
  }

  Value pointee(const Value& value) const {
    const Value pointer = decayed(value);
    const Type& type = pointer.type->bare();
    if (type.kind != Kind::kPointer || type.target->bare().kind == Kind::kVoid)
      throw Refusal(text("a value of type {} points to nothing that is known; cast it, as in *(float*)p",
                         value.type->spelling()));
    return Value::in_memory(type.target, type.space, pointer.term());
  }

  Value moved(const Value& pointer, Op op, const Term& count) const {
    if (records::is_float(count.type)) throw Refusal("an index must be a whole number");
    const u64 step = std::max<u64>(pointer.type->bare().target->bytes(), 1);
    const Term bytes = combined(Op::kMultiply, converted(Element::kU64, count), whole_number(step));
    return Value::computed(pointer.type, combined(op, pointer.term(), bytes));
  }

  Value element(const Value& array, const Term& index) const {
    const Type& type = array.type->bare();
    if (type.kind == Kind::kUnknown) throw Refusal("its type is not known; cast it, as in ((float*)&a)[3]");
    if (type.kind != Kind::kArray && type.kind != Kind::kPointer)
      throw Refusal(text("a value of type {} has no elements{}", array.type->spelling(),
                         array.member("data") ? "; its member `data` may have" : ""));
    if (type.kind == Kind::kPointer || array.address) return pointee(moved(decayed(array), Op::kAdd, index));
    const u64 at = names_.evaluate(converted(Element::kU64, index));
    if (at >= type.size) throw Refusal("there is no such element");
    return array.part(type.target, at * type.target->bytes());
  }

  Value member(const Value& value, const std::string& name) const {
    const Value whole = value.type->bare().kind == Kind::kPointer ? pointee(value) : value;
    const std::optional<Value> found = whole.member(name);
    if (!found) throw Refusal(text("{} has no member named {}", whole.type->spelling(), name));
    return found->referent();
  }

  Value cast(const Type* type, const Value& value) const {
    if (!type->is_scalar()) {
      if (!value.address && type->bytes() != value.type->bytes())
        throw Refusal("that cast would change the value's size");
      return value.part(type, 0);
    }
    const Value from = decayed(value);
    const Type &to = type->bare(), &old = from.type->bare();
    if (to.kind == Kind::kBool) return verdict(truth_of(from.term()));
    const bool keeps_space =
        to.kind == Kind::kPointer && old.kind == Kind::kPointer && to.space == wire::Space::kGeneric;
    return Value::computed(keeps_space ? types_.pointer_to(to.target, old.space) : type,
                           converted(to.element, from.term()));
  }

  Value unary(char sign, const Value& value) const {
    if (sign == '*') return pointee(value);
    if (sign == '&') return address_of(value, value.type);
    if (sign == '!') return verdict(is_zero(scalar(value)));
    const Term plain = scalar(value), term = converted(promoted(plain.type), plain);
    if (sign == '+') return result(term);
    const Term minus_one = converted(term.type, Term::constant(Element::kI32, low_mask(32)));
    return result(Term::of(sign == '-' ? Op::kMultiply : Op::kBitXor, term.type, {term, minus_one}));
  }

  Value repeated(const Value& first, const Value& count) const {
    if (!first.address) throw Refusal("only values in memory can be extended with @");
    const u64 length = names_.evaluate(converted(Element::kI64, scalar(count)));
    if (length == 0 || length > kGiB) throw Refusal("the length after @ must be from 1 to 2^30");
    return first.part(types_.array_of(first.type, length), 0);
  }

  Value binary(std::string_view sign, const Value& first, const Value& second) const {
    if (sign == "@") return repeated(first, second);
    const Term left = scalar(first), right = scalar(second);
    if (sign == "&&" || sign == "||")
      return verdict(Term::of(sign == "&&" ? Op::kAnd : Op::kOr, Element::kU8, {truth_of(left), truth_of(right)}));
    if (sign == "==") return verdict(compared(Op::kEqual, left, right));
    if (sign == "!=") return verdict(is_zero(compared(Op::kEqual, left, right)));
    if (sign == "<" || sign == "<=") return verdict(compared(sign == "<" ? Op::kLess : Op::kLessOrEqual, left, right));
    if (sign == ">" || sign == ">=") return verdict(compared(sign == ">" ? Op::kLess : Op::kLessOrEqual, right, left));
    if (std::optional<Value> value = on_pointers(sign, decayed(first), decayed(second))) return *value;

    constexpr auto kSigns = std::to_array<std::string_view>({"+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"});
    const auto op = static_cast<Op>(static_cast<int>(Op::kAdd) + (std::ranges::find(kSigns, sign) - kSigns.begin()));
    const Element type =
        op == Op::kShiftLeft || op == Op::kShiftRight ? promoted(left.type) : common(left.type, right.type);
    if (op >= Op::kRemainder && (records::is_float(left.type) || records::is_float(right.type)))
      throw Refusal(text("{} needs whole numbers", sign));
    return result(Term::of(op, type, {converted(type, left), converted(type, right)}));
  }

  std::optional<Value> on_pointers(std::string_view sign, const Value& left, const Value& right) const {
    const bool is_left = left.type->bare().kind == Kind::kPointer, is_right = right.type->bare().kind == Kind::kPointer;
    if (sign == "-" && is_left && is_right) {
      const Term bytes = as_bits(Element::kI64, combined(Op::kSubtract, left.term(), right.term()));
      const u64 step = std::max<u64>(left.type->bare().target->bytes(), 1);
      return result(Term::of(Op::kDivide, Element::kI64, {bytes, Term::constant(Element::kI64, step)}));
    }
    if (is_left && (sign == "+" || sign == "-"))
      return moved(left, sign == "+" ? Op::kAdd : Op::kSubtract, right.term());
    if (is_right && sign == "+") return moved(right, Op::kAdd, left.term());
    return std::nullopt;
  }

  Value choice(const std::vector<Syntax>& parts) const {
    const Value first = decayed(of(parts[1]));
    const Term one = first.term(), other = scalar(of(parts[2]));
    const Element type = common(one.type, other.type);
    Term chosen =
        Term::of(Op::kChoose, type, {truth_of(scalar(of(parts[0]))), converted(type, one), converted(type, other)});
    return first.type->bare().kind == Kind::kPointer ? Value::computed(first.type, std::move(chosen))
                                                     : result(std::move(chosen));
  }

  Value call(const Syntax& syntax) const {
    const std::string& function = syntax.words;
    const Refusal unknown(
        "no function can be called but isnan, isinf, isfinite, abs, __uint_as_float and __float_as_uint");
    if (syntax.parts.size() != 1) throw Refusal(unknown);
    const Value argument = of(syntax.parts[0]);
    const Term term = scalar(argument), infinity = number("1e999").term(), negated = unary('-', argument).term();
    const Term is_negative = compared(Op::kLess, term, Term::constant(Element::kI32, 0));
    const Term size = Term::of(Op::kChoose, negated.type, {is_negative, negated, converted(negated.type, term)});
    if (function == "isnan") return verdict(is_zero(compared(Op::kEqual, term, term)));
    if (function == "isinf") return verdict(compared(Op::kEqual, size, infinity));
    if (function == "isfinite") return verdict(compared(Op::kLess, size, infinity));
    if (function == "abs" || function == "fabs" || function == "fabsf") return result(size);
    if (function == "__uint_as_float" || function == "__int_as_float") return result(as_bits(Element::kF32, term));
    if (function == "__float_as_uint" || function == "__float_as_int")
      return result(as_bits(Element::kU32, converted(Element::kF32, term)));
    throw Refusal(unknown);
  }

  const Names& names_;
  Types& types_;
};

}  // namespace

Value lower(const Syntax& syntax, const Names& names) { return Lowering(names).of(syntax); }

Term lower_condition(const Syntax& syntax, const Names& names) {
  const Lowering lowering(names);
  return truth_of(lowering.scalar(lowering.of(syntax)));
}

}  // namespace wg::debugger
