#include "command/debugger/values/value.h"

#include "support/text.h"

namespace wg::debugger {

using Op = Term::Op;

Term whole_number(u64 value) { return Term::constant(Element::kU64, value); }

Term as_bits(Element type, Term term) {
  return term.type == type ? term : Term::of(Op::kBits, type, {std::move(term)});
}

Term combined(Op op, Term left, Term right) {
  if (right.op == Op::kConstant && right.value == 0 && op != Op::kMultiply && op != Op::kBitAnd)
    return as_bits(Element::kU64, std::move(left));
  if (op == Op::kAdd && left.op == Op::kConstant && right.op == Op::kConstant)
    return whole_number(left.value + right.value);
  return Term::of(op, Element::kU64,
                  {as_bits(Element::kU64, std::move(left)), as_bits(Element::kU64, std::move(right))});
}

Value Value::computed(const Type* type, Term term) {
  return {.type = type, .pieces = {{0, low_word(type->bytes()), std::move(term)}}};
}

Value Value::in_memory(const Type* type, wire::Space space, Term address) {
  return {.type = type, .space = space, .address = std::move(address)};
}

Value Value::of_bytes(const Type* type, std::span<const u8> bytes) {
  Value value{.type = type};
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof(u64)) {
    const size_t count = std::min(sizeof(u64), bytes.size() - offset);
    u64 bits = 0;
    std::memcpy(&bits, &bytes[offset], count);
    value.pieces.push_back({offset, low_word(count), whole_number(bits)});
  }
  return value;
}

Term Value::term() const {
  const Type& bare = type->bare();
  if (!bare.is_scalar()) throw Refusal(text("a value of type {} is not a number", type->spelling()));
  if (address) return Term::load(bare.element, space, *address);
  u64 known = 0;
  std::optional<Term> whole;
  for (const Piece& piece : pieces) {
    if (piece.bytes == bare.bytes()) return as_bits(bare.element, piece.term);
    const Term own = combined(Op::kBitAnd, piece.term, whole_number(low_mask(8 * piece.bytes)));
    const Term shifted = combined(Op::kShiftLeft, own, whole_number(8 * piece.offset));
    whole = whole ? combined(Op::kBitOr, *whole, shifted) : shifted;
    known += piece.bytes;
  }
  if (!whole || known < bare.bytes()) throw Refusal(absence);
  return as_bits(bare.element, *whole);
}

Value Value::part(const Type* part_type, u64 offset) const {
  if (address) return in_memory(part_type, space, combined(Op::kAdd, *address, whole_number(offset)));
  Value value = absent(part_type, absence);
  const u64 end = offset + part_type->bytes();
  for (const Piece& piece : pieces) {
    const u64 first = std::max(piece.offset, offset), last = std::min(piece.offset + piece.bytes, end);
    if (first >= last) continue;
    const Term term = first == piece.offset
                          ? piece.term
                          : combined(Op::kShiftRight, piece.term, whole_number(8 * (first - piece.offset)));
    value.pieces.push_back({first - offset, low_word(last - first), term});
  }
  return value;
}

Value Value::member(const Type::Member& which) const {
  Value value = part(which.type, which.offset);
  if (which.bits == 0 || (!value.address && value.pieces.empty())) return value;
  const Element element = which.type->bare().element, wide = wire::is_signed(element) ? Element::kI64 : Element::kU64;
  const Term at_top = combined(Op::kShiftLeft, value.term(), whole_number(64 - which.first_bit - which.bits));
  return computed(which.type,
                  as_bits(element, Term::of(Op::kShiftRight, wide,
                                            {as_bits(wide, at_top), Term::constant(wide, 64 - which.bits)})));
}

std::optional<Value> Value::member(std::string_view name) const {
  const std::vector<Type::Member>& members = type->bare().members;
  if (const auto own = std::ranges::find(members, name, &Type::Member::name); own != members.end()) return member(*own);
  for (const Type::Member& base : members) {
    if (std::optional<Value> inherited = base.name.empty() ? member(base).member(name) : std::nullopt) return inherited;
  }
  return std::nullopt;
}

Value Value::referent() const {
  const Type& bare = type->bare();
  if (bare.kind != Type::Kind::kReference) return *this;
  return address || !pieces.empty() ? in_memory(bare.target, bare.space, term()) : absent(bare.target, absence);
}

}  // namespace wg::debugger
