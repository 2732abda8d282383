// Gives an expression its type and its terms, by the rules of C.
#pragma once

#include "command/debugger/values/syntax.h"
#include "command/debugger/values/value.h"

namespace wg::debugger {

// What names mean at one instruction.
class Names {
 public:
  virtual Types& types() const = 0;
  // Throws Refusal, which says why there is none.
  virtual Value find(const std::string& name) const = 0;
  virtual const Type* find_type(const std::string& name) const = 0;
  // For the length after `@`.
  virtual u64 evaluate(const Term& term) const = 0;

 protected:
  ~Names() = default;
};

// These throw Refusal.
Value lower(const Syntax& syntax, const Names& names);
// Its value is 0 or 1.
Term lower_condition(const Syntax& syntax, const Names& names);

}  // namespace wg::debugger
