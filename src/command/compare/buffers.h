// Within a pair of launches: which buffers belong together, whether the inputs are equal, and what the elements are.
#pragma once

#include "command/compare/difference.h"

namespace wg::compare {

// A buffer that only one launch writes has null for its partner.
std::vector<Both<const records::BufferUse*>> pair_outputs(const Both<const Launch*>& launches);

struct InputCheck {
  enum class Verdict : u8 { kEqual, kDiffer, kUnknown };

  Verdict verdict = Verdict::kEqual;
  std::string detail;  // Unless they are equal.
};

InputCheck check_inputs(const Both<const Launch*>& launches);

// What the user says of a buffer's elements.
struct TypeChoice {
  std::string kernel;  // A pattern; empty for any.
  std::string buffer;  // The number of one of A's parameters, or a variable's name; empty for any.
  records::Element type = records::Element::kUnknown;

  // From "f32", "2=f32" or "scale:2=f32". Throws BadInput.
  static TypeChoice parse(const std::string& words);
  bool applies_to(const Launch& launch, const records::BufferUse& use) const;
};

struct ElementType {
  records::Element type = records::Element::kU32;
  std::string_view source;    // "given", "signature", "instructions" or "default".
  bool may_be_mixed = false;  // Some elements may have another type.

  // Whether the bits may mean anything, so that the size of a difference is not known.
  bool is_unknown() const {
    if (source == "signature") return may_be_mixed;
    return source == "default" || (source == "instructions" && type == records::Element::kU32);
  }
  // The part of a tolerance that is safe with so much knowledge of the type.
  Tolerance narrowed(Tolerance tolerance) const;
  auto operator<=>(const ElementType&) const = default;
};

ElementType infer_type(const Both<const Launch*>& launches, const Both<const records::BufferUse*>& buffers);

}  // namespace wg::compare
