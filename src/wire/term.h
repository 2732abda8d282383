// An expression as a debugged process evaluates it. The debugger has resolved its names and types, so the process needs
// no debug information, and a breakpoint's condition costs no message.
#pragma once

#include <stdexcept>
#include <vector>

#include "records/elements.h"

namespace wg::wire {

using records::Element;

// A generic address may be global, shared or local. A constant one has its bank in the high word.
enum class Space : u8 { kGeneric, kShared, kLocal, kConstant };

// Its value is the bits of a `type`. Operands of arithmetic have one type, of 32 bits or more.
struct Term {
  enum class Op : u8 {
    // These have no operands. `value` is the constant, the register's number or the axis.
    kConstant,
    kBlockIndex,
    kThreadIndex,
    kLane,
    kWarp,
    kRegister,
    kSettledRegister,  // It has no value at an instruction that is about to write it.
    kUniformRegister,
    kPredicate,
    kFrameBase,

    kLoad,  // `value` is a Space.
    kBits,  // The operand's low bits, as another type.
    kConvert,
    kChoose,
    kAnd,
    kOr,

    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kRemainder,
    kShiftLeft,
    kShiftRight,
    kBitAnd,
    kBitOr,
    kBitXor,
    kEqual,
    kLess,
    kLessOrEqual,
  };

  static Term constant(Element type, u64 bits) { return {Op::kConstant, type, bits}; }
  static Term load(Element type, Space space, Term address) {
    return {Op::kLoad, type, static_cast<u64>(space), {std::move(address)}};
  }
  static Term of(Op op, Element type, std::vector<Term> operands) { return {op, type, 0, std::move(operands)}; }

  Op op = Op::kConstant;
  Element type = Element::kU8;
  u64 value = 1;
  std::vector<Term> operands;

  void fields(auto& visit) { visit(op, type, value, operands); }
};

// A question that has no answer, or an order that cannot be followed, in words for the user.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// What a term asks of a thread. These throw Refusal.
class State {
 public:
  // Of one that has no operands, and is no constant.
  virtual u64 value_of(const Term& term) const = 0;
  virtual u64 load(Space space, u64 address, u32 bytes) const = 0;

 protected:
  ~State() = default;
};

// Throws Refusal.
u64 evaluate(const Term& term, const State& state);
bool is_signed(Element type);

}  // namespace wg::wire
