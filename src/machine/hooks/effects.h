// All that decoding tells of an instruction: its row's meaning, and what its operands read and write.
#pragma once

#include <optional>
#include <vector>

#include "machine/hooks/meaning.h"

namespace wg::hooks {

enum class Space : u8 { kGlobal, kShared, kLocal, kConstant, kGeneric };
enum class AccessKind : u8 { kLoad, kStore, kAtomic };

struct RegisterRange {
  bool uniform = false;
  u8 first = 0, count = 0;
};

struct Effects : Meaning {
  struct Access {
    Space space = Space::kGlobal;
    AccessKind kind = AccessKind::kLoad;
    u32 bytes = 0;  // For each lane.
  };

  // An index in a register is left out of the offset.
  struct Constant {
    u8 bank = 0;
    u32 offset = 0, bytes = 0;
  };

  std::vector<RegisterRange> reads, writes;
  u16 predicates_read = 0, predicates_written = 0;  // P0 to P7, then UP0 to UP7.
  std::vector<Access> accesses;                     // One for each operand that is an address.
  std::vector<Constant> constants;
  std::optional<u32> target;    // The program counter that it names, as a direct branch does.
  bool is_conditional = false;  // It has a guard, or is a jump with a condition.
};

}  // namespace wg::hooks
