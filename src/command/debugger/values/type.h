// The types of a program's values, from its debug information or from what the user writes.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "wire/term.h"

namespace wg::debugger {

using wire::Element;
using wire::Refusal;

struct Type {
  enum class Kind : u8 { kVoid, kNumber, kBool, kChar, kEnum, kPointer, kReference, kArray, kStruct, kAlias, kUnknown };

  struct Member {
    std::string name;  // Empty for a base class, and for a union that has none.
    const Type* type = nullptr;
    u64 offset = 0;
    u32 first_bit = 0, bits = 0;  // Of a bit-field, from `offset`.
    std::optional<u64> variant;   // It is all there is of the value, while the first member is this.
  };

  // Without typedefs and qualifiers.
  const Type& bare() const { return kind == Kind::kAlias ? target->bare() : *this; }
  bool is_scalar() const { return bare().element != Element::kUnknown; }
  u64 bytes() const;
  // As C writes it.
  std::string spelling() const;

  Kind kind = Kind::kVoid;
  std::string name;
  Element element = Element::kUnknown;  // Of all that one term can hold.
  const Type* target = nullptr;
  u64 size = 0;                               // Of a structure, or the length of an array.
  wire::Space space = wire::Space::kGeneric;  // That a pointer points into.
  std::vector<Member> members;
  std::vector<std::pair<std::string, i64>> enumerators;
};

// Owns types, which may refer to each other in circles.
class Types {
 public:
  // Gives the program's type of that name, or null.
  using Lookup = std::function<const Type*(const std::string& name)>;

  Type& add(Type type) { return all_.emplace_back(std::move(type)); }
  const Type* number(Element element);
  const Type* boolean() { return &add({Type::Kind::kBool, "bool", Element::kU8}); }
  const Type* pointer_to(const Type* target, wire::Space space = wire::Space::kGeneric);
  const Type* array_of(const Type* element, u64 length);
  // As CUDA's float4 and dim3 are.
  const Type* vector_of(std::string name, Element element, u64 length);

  // "const float*", "@shared int (*)[8]" or "f16". Null if it names no type that is known.
  const Type* parse(std::string_view spelling, const Lookup& lookup = nullptr);
  // Whether a word can only be part of a type's name.
  static bool is_type_word(std::string_view word);

 private:
  const Type* named(const std::string& name, const Lookup& lookup);

  std::deque<Type> all_;
};

}  // namespace wg::debugger
