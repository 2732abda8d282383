// Says what memory is in a launch's own terms: "x[5]", and not an address.
#pragma once

#include "command/debugger/session/debugger.h"

namespace wg::debugger {

class Naming {
 public:
  struct Name {
    std::string words;
    Element type = Element::kUnknown;
  };

  Naming(Debugger& debugger, const wire::Launch& launch);

  // `allocation` is where that of a global cell starts, or 0.
  Name of(const wire::Cell& cell, u64 allocation) const;

 private:
  struct Region {
    wire::Cell::Kind kind;
    u64 start = 0, size = 0;  // What a pointer points to has no size.
    std::string name;
    const Type* type = nullptr;
  };

  void add_parameter(const std::string& name, const Type& type, u64 offset, unsigned depth);
  Name of_constant(u64 offset) const;

  const wire::Launch& launch_;
  Types& types_;
  u32 sm_;
  std::vector<Region> regions_;
};

}  // namespace wg::debugger
