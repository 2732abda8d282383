// A SASS instruction as typed data.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/bits.h"

namespace wg::sass {

constexpr u32 kZeroRegister = 255;  // RZ and URZ.
constexpr u32 kTruePredicate = 7;   // PT and UPT.

struct Operand {
  enum class Kind : u8 {
    kRegister,          // R4
    kUniformRegister,   // UR4
    kPredicate,         // P0
    kUniformPredicate,  // UP0
    kNumber,            // 0x10, 1.5, +INF
    kConstant,          // c[0x0][R2+0x10]
    kAddress,           // desc[UR4][R2.64+UR6+0x10]
    kDescriptor,        // gdesc[UR4], idesc[UR4]
    kTensorAddress,     // tmem[UR4+0x10]
    kName,              // SR_TID.X, B0, PR, 2D
  };

  Kind kind = Kind::kName;
  bool negated = false;               // -x
  bool inverted = false;              // ~x or !p
  bool absolute = false;              // |x|
  bool is_float = false;              // A number in decimal. Its exact bits are in the encoding.
  u32 index = kZeroRegister;          // The register or predicate; of an address or constant, its register.
  u32 uniform_index = kZeroRegister;  // The uniform register of an address or constant.
  u32 bank = 0;
  i64 value = 0;                      // A whole number, or an offset.
  std::string name;                   // Of kName.
  std::vector<std::string> suffixes;  // "H0_H0", "64", "X4". The reuse flag is in Control instead.
};

// What the compiler tells the scheduler.
struct Control {
  static constexpr u8 kNoScoreboard = 7;

  u8 stall = 0;  // Cycles until the warp may issue again.
  bool yields = false;
  u8 write_scoreboard = kNoScoreboard, read_scoreboard = kNoScoreboard;
  u8 wait_mask = 0;
  u8 reuse_mask = 0;
};

struct Encoding {
  u64 low = 0, high = 0;

  Control control() const;
  // Every form with a 32-bit immediate keeps it here.
  u32 immediate() const { return high_word(low); }
};

struct Instruction {
  std::string text;
  Encoding encoding;
  Operand guard;  // PT if there is none.
  std::string opcode;
  std::vector<std::string> modifiers;
  std::vector<Operand> operands;
};

// Reads one line of nvdisasm's text. An operand of no known form becomes a kName, for the decoder to refuse.
Instruction parse(std::string_view line, Encoding encoding = {});

}  // namespace wg::sass
