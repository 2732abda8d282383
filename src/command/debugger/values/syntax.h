// An expression of C, with gdb's `@` and `$`, as it was written.
#pragma once

#include <string>
#include <vector>

#include "support/bits.h"

namespace wg::debugger {

struct Syntax {
  enum class Kind : u8 {
    kNumber,
    kCharacter,
    kName,
    kUnary,  // `words` is the operator, here and in the next.
    kBinary,
    kConditional,
    kCast,    // `words` is the type.
    kSizeOf,  // Of its part, or else of that type.
    kMember,
    kIndex,
    kCall,
  };

  Kind kind = Kind::kName;
  std::string words;
  std::vector<Syntax> parts;
};

// Throws Refusal.
Syntax parse_expression(std::string_view source);

}  // namespace wg::debugger
