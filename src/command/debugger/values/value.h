// A typed value, as terms that a thread can evaluate. Nothing is read until it is shown.
#pragma once

#include <optional>

#include "command/debugger/values/type.h"

namespace wg::debugger {

using wire::Term;

struct Value {
  // Some bytes of a value that is not in memory. They are the low ones of the term.
  struct Piece {
    u64 offset = 0;
    u32 bytes = 0;
    Term term;
  };

  static Value computed(const Type* type, Term term);
  static Value in_memory(const Type* type, wire::Space space, Term address);
  static Value of_bytes(const Type* type, std::span<const u8> bytes);
  static Value absent(const Type* type, std::string why) { return {.type = type, .absence = std::move(why)}; }

  // Of a scalar. Throws Refusal for any other value, and for one that is not there.
  Term term() const;
  Value part(const Type* part_type, u64 offset) const;
  Value member(const Type::Member& which) const;
  // Looks in base classes too. None if it has no such member.
  std::optional<Value> member(std::string_view name) const;
  // What a reference refers to, and otherwise itself.
  Value referent() const;

  const Type* type = nullptr;
  wire::Space space = wire::Space::kGeneric;
  std::optional<Term> address;
  std::vector<Piece> pieces;
  std::string absence = "it is not live here";  // Of the bytes that no piece has.
};

// These make terms of 64 bits, and fold constants.
Term whole_number(u64 value);
Term combined(Term::Op op, Term left, Term right);
Term as_bits(Element type, Term term);

}  // namespace wg::debugger
