// The type of element that an instruction's numbers are, once they are stored.
#pragma once

#include "machine/hooks/meaning.h"
#include "records/elements.h"

namespace wg::capture {

constexpr records::Element element_of(hooks::Number number) {
  using enum records::Element;
  switch (number) {
    case hooks::Number::kU32: return kU32;
    case hooks::Number::kI32: return kI32;
    case hooks::Number::kI64: return kI64;
    case hooks::Number::kF16: return kF16;
    case hooks::Number::kBf16: return kBF16;
    case hooks::Number::kTf32:
    case hooks::Number::kF32: return kF32;
    case hooks::Number::kF64: return kF64;
    case hooks::Number::kNone:
    case hooks::Number::kNarrow: break;
  }
  return kUnknown;
}

}  // namespace wg::capture
