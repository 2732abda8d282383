// Reads values, and writes them as gdb does.
#pragma once

#include "command/debugger/values/value.h"

namespace wg::debugger {

// One thread, in one frame. These throw Refusal.
class Reader {
 public:
  virtual u64 evaluate(const Term& term) const = 0;
  virtual std::vector<u8> read(wire::Space space, u64 address, u64 bytes) const = 0;

 protected:
  ~Reader() = default;
};

// A copy that no longer depends on the thread or the moment. What is not live stays absent. Throws Refusal if memory
// cannot be read.
Value snapshot(const Value& value, const Reader& reader);

struct Style {
  char letter = 0;  // As after print/: x, d, u, o, t, c or f.
  u64 most_elements = 200;
  bool is_brief = false;  // As in a backtrace: no structures, and no type before a pointer.
};

// Throws Refusal if memory cannot be read.
std::string format(const Value& value, const Reader& reader, const Style& style = {});
std::string format_number(Element type, u64 bits, char letter = 0);

}  // namespace wg::debugger
