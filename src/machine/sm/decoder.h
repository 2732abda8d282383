// Turns a parsed instruction into an Op, by way of its row in the table.
//
// A row takes the modifiers and operands that it understands. If anything is left over, the instruction is refused,
// so a modifier is never ignored by accident.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "machine/sm/code.h"
#include "machine/sm/meanings.h"

namespace wg::sm {

// Where an instruction stands.
struct Position {
  u32 sm = 0;
  u32 pc = 0, first = 0, end = 0;  // Its own index, and its function's range.
  u64 printed_start = 0;           // The function's offset as branch targets in the text count it.
};

// Never throws. An instruction that is refused gets a handler that stops the run, and a reason in `detail`.
Op decode(OpDetail& detail, const Position& position);
Op end_of_function();

// What a source's minus sign and bars mean.
enum class Type : u8 {
  kBits,  // Only ~.
  kInt,   // ~, and -, which flips the bits and leaves the 1 to the handler.
  kF32,
  kBits64,  // 64-bit types fill two sources, low word first.
  kInt64,
  kF64,
  kF16,  // A half in the low bits.
  kF16x2,
  kF32x2,
};

class Decoder {
 public:
  template <class T>
  using Choices = std::initializer_list<std::pair<std::string_view, T>>;
  using Names = std::initializer_list<std::string_view>;
  using Kind = sass::Operand::Kind;

  Decoder(OpDetail& detail, const Position& position);

  Op& op() { return op_; }
  const Position& position() const { return position_; }
  const sass::Instruction& instruction() const { return detail_.instruction; }
  [[noreturn]] static void refuse(const std::string& reason);

  // Modifiers. Each call takes the first that matches, in the order written.
  bool flag(std::string_view name) { return take(modifiers_, {name}).has_value(); }
  template <class T>
  std::optional<T> choice(Choices<T> choices) {
    return choose(modifiers_, choices);
  }
  template <class T>
  T required(Choices<T> choices) {
    const std::optional<T> chosen = choice(choices);
    if (!chosen) refuse("it has none of the modifiers that its row knows");
    return *chosen;
  }
  void require(std::string_view name) { required<bool>({{name, true}}); }
  // Takes modifiers that are known to change no value: cache policies, scheduling hints.
  void hints(Names names);
  // For modifiers with a number in them, such as a matrix shape.
  std::optional<std::string_view> flag_starting(std::string_view prefix);

  // The operand that comes next.
  size_t operands_left() const { return instruction().operands.size() - next_; }
  bool next_is(Kind kind) const { return operands_left() > 0 && instruction().operands[next_].kind == kind; }
  bool next_is_predicate() const { return next_is(Kind::kPredicate) || next_is(Kind::kUniformPredicate); }
  const sass::Operand& peek() const;

  // Suffixes of the operand taken last.
  bool suffix(std::string_view name) { return take(suffixes_, {name}).has_value(); }
  template <class T>
  std::optional<T> suffix_choice(Choices<T> choices) {
    return choose(suffixes_, choices);
  }

  // Each of these takes an operand and fills the next free slot of its kind in the Op.
  Row out(unsigned words = 1);
  void out_predicate();
  void out_predicates_if_present();
  Predicate in_predicate();
  // Returns whether an integer source is negated.
  bool in(Type type = Type::kBits);
  // A run of registers that a handler reads by row.
  Row in_registers(unsigned words, bool may_be_negated = false);
  // `wide` says that the address has 64 bits.
  void address(bool wide, hooks::Effects::Access access);
  // The register or uniform register in `[UR4]` or `gdesc[UR4]`, as the first of a run.
  Row in_bracketed(unsigned words);
  // The same with an offset, as in `tmem[UR4+0x10]`.
  struct Bracketed {
    Row row = kZeroRow;
    u32 offset = 0;
  };
  Bracketed in_bracketed_with_offset(unsigned words);
  // `c[bank][index + offset]`, as an address. Returns the bank.
  u8 constant_address(u32 bytes);
  i64 number();
  std::string_view name();
  // A branch target inside the function.
  u32 target();
  // For an instruction whose operands change nothing.
  void skip_operands() { next_ = instruction().operands.size(); }
  // Supplies a source that the instruction leaves out.
  void implied(Source source = {}) { op_.in.at(sources_++) = source; }

  // For an instruction outside the lane-wise families that has no effect but its result.
  void allow_in_idle_lanes() { may_run_in_idle_lanes_ = true; }
  // Makes the instruction act on all 32 lanes of uniform registers.
  void make_uniform() { uniform_ = true; }
  // It starts as the row's meaning. A decode function adds what the modifiers choose, and the predicates that its
  // handler reaches by other means than an operand.
  hooks::Effects& effects() { return detail_.effects; }

  template <class Mode>
  void run(Handler handler, const Mode& mode) {
    op_.set_mode(mode);
    run(handler);
  }
  void run(Handler handler) { op_.run = handler; }

  // Gives the instruction a handler of its own for whole warps, or one from isa/shortcuts.h.
  void shortcut(Handler handler) { op_.shortcut = handler; }
  void shortcut(OnFormulas shortcut) {
    op_.shortcut = shortcut.handler;
    shortcut_takes_formulas_ = true;
  }

  // For a mode too large for the Op, whose mode is then a pointer to it.
  template <class Mode>
  void run_by_pointer(Handler handler, const Mode& mode) {
    run(handler, (detail_.kept = std::make_shared<Mode>(mode)).get());
  }

  // `lane_wise` says that a lane's results depend only on that lane's sources.
  Op finish(bool lane_wise);

 private:
  using Words = std::vector<std::string_view>;

  static std::optional<std::string_view> take(Words& words, Names names);
  template <class T>
  static std::optional<T> choose(Words& words, Choices<T> choices) {
    for (auto word = words.begin(); word != words.end(); ++word) {
      for (const auto& [name, value] : choices) {
        if (name != *word) continue;
        words.erase(word);
        return value;
      }
    }
    return std::nullopt;
  }

  const sass::Operand& take_operand();
  const sass::Operand& take_plain_operand();
  void refuse_leftover_suffix() const;
  Row register_row(bool uniform, u32 index, unsigned words, bool written);
  Row register_row(const sass::Operand& operand, unsigned words, bool written);
  Predicate predicate_of(const sass::Operand& operand);
  Source source_word(const sass::Operand& operand, Type type, unsigned word);

  OpDetail& detail_;
  const Position& position_;
  Op op_;
  Words modifiers_, suffixes_;
  size_t next_ = 0;
  size_t outs_ = 0, out_predicates_ = 0, in_predicates_ = 0, sources_ = 0, addresses_ = 0;
  bool uniform_ = false, reads_rows_ = false, may_run_in_idle_lanes_ = false, shortcut_takes_formulas_ = false;
};

}  // namespace wg::sm
