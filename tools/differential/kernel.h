// Wraps a variant in a kernel that loads its inputs from one buffer and stores its outputs there.
#pragma once

#include "differential/pattern.h"

namespace wg::differential {

constexpr unsigned kKernelsPerVariant = 6;

// A part of the buffer with `bytes` for each thread.
struct Field {
  enum class Role : u8 { kInput, kOutput, kMemory };

  Role role;
  char type;
  u32 offset, bytes;

  size_t at(unsigned thread) const { return offset + size_t{thread} * bytes; }
};

struct Kernel {
  const Variant* variant = nullptr;
  unsigned index = 0;
  unsigned threads = 0;  // Of its one block.
  u64 seed = 0;
  std::string name, ptx;
  std::vector<Field> fields;
  u32 buffer_bytes = 0;
  std::string parameters;  // The type of each one after the buffer's address.

  // For messages.
  std::string title() const;
};

// Kernel 0 loads every input, kernel 1 takes every one that it may from parameters, and the rest mix the forms.
Kernel generate(const Variant& variant, unsigned index);

}  // namespace wg::differential
