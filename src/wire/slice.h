// The answer to `why`: every instruction that a value came through, back to where its makings came from.
#pragma once

#include "wire/places.h"
#include "wire/term.h"

namespace wg::wire {

// What holds a value: a register of one thread, or some bytes.
struct Cell {
  enum class Kind : u8 { kRegister, kUniform, kPredicate, kGlobal, kShared, kLocal, kConstant, kTensor };

  Kind kind = Kind::kRegister;
  u64 address = 0;  // Or the register's number. A shared one has its block's rank above 24 bits.
  u32 bytes = 4;

  bool is_memory() const { return kind >= Kind::kGlobal; }
  auto operator<=>(const Cell&) const = default;
};

// One input of a step.
struct Link {
  enum class Use : u8 { kData, kAddress, kCondition };

  Use use = Use::kData;
  Cell cell;
  std::optional<u64> bits;
  bool is_accumulator = false;  // Of a product, which has it in the type of its result.
  u64 allocation = 0;           // Where that of a global cell starts, if it has one.
  u32 from = 0;                 // A step.
};

struct Step {
  enum class Kind : u8 {
    kInstruction,
    // The rest have no inputs, but for a copy within the device.
    kParameter,  // Or anything else in bank 0.
    kHostCopy,
    kDeviceCopy,
    kFill,
    kStandIn,
    kHost,       // It is memory that the host writes by itself.
    kInitial,    // A module's variable, as it was loaded.
    kUnwritten,  // Nothing has written it.
    kDriver,     // The result of a call such as malloc.
    kForgotten,  // It is older than the history.
    kUnknown,    // `words` says why.
  };

  Kind kind = Kind::kUnknown;
  std::string words;  // The instruction, or the stand-in's name.
  std::vector<Link> inputs;
  bool is_followed = true;  // Otherwise its inputs were not looked for.

  // Of an instruction.
  u64 launch = 0;
  Moment moment;
  Thread thread;
  u32 pc = 0;
  Cell result;
  bool only_moves = false;
  Element in = Element::kUnknown, out = Element::kUnknown;  // If it says so.

  // Of a transfer.
  u64 offset = 0, size = 0;
  std::vector<records::HostFrame> stack;

  void fields(auto& visit) {
    visit(kind, words, inputs, is_followed, launch, moment, thread, pc, result, only_moves, in, out, offset, size,
          stack);
  }
};

struct Slice {
  std::vector<Link> roots;
  std::vector<Step> steps;
  std::vector<Launch> launches;

  void fields(auto& visit) { visit(roots, steps, launches); }
};

}  // namespace wg::wire
