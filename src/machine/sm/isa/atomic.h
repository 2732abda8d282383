// Read-modify-write operations, which atomics and reducing copies share.
#pragma once

#include "machine/sm/isa/modes.h"

namespace wg::sm {

struct Update {
  enum class Operator : u8 { kAdd, kMin, kMax, kIncrement, kDecrement, kAnd, kOr, kXor, kExchange, kCompareAndSwap };

  Operator operation = Operator::kAdd;
  u8 bytes = 4;  // Of the whole operand, which may be a vector.
  bool is_signed = false, flushes = false;
  std::optional<Format> format = std::nullopt;  // Of each element, if they are floats.
};

Update::Operator decode_operation(Decoder& decoder);
// The operation and its type.
Update decode_update(Decoder& decoder);

// Applies it to aligned host memory, and returns what was there. Only global memory is `contended` by other threads.
u128 apply(const Update& update, u8* memory, u128 operand, u128 expected, bool contended);

}  // namespace wg::sm
