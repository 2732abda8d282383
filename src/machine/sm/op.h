// An instruction decoded once, with its operands resolved to places in the register file.
#pragma once

#include <array>
#include <type_traits>
#include <utility>

#include "support/bits.h"

namespace wg::sm {

constexpr unsigned kLanes = 32;
constexpr unsigned kMaxWarps = 32;
constexpr u32 kAllLanes = 0xffff'ffff;

template <class Value>
constexpr std::array<u32, kLanes> lane_table(Value value) {
  std::array<u32, kLanes> table{};
  for (u32 lane = 0; lane < kLanes; ++lane) table[lane] = value(lane);
  return table;
}

// The register file is a table of rows, [row][warp][lane]. Whatever an instruction can name as a value has a row.
// A uniform register holds its value in every lane, so uniform instructions need no handlers of their own.
using Row = u16;
constexpr Row kZeroRow = 0;         // RZ as a source, up to four wide.
constexpr Row kSinkRow = 4;         // RZ as a destination.
constexpr Row kConvergenceRow = 8;  // B0 to B15. Each lane has its own copy of the mask.
constexpr Row kReturnRow = 24;      // Rpc, low and high.
constexpr Row kUniformRow = 26;     // UR0 and up.
constexpr Row kRegisterRow = 152;   // R0 and up.
constexpr Row kRows = kRegisterRow + 256;

// Predicates are one mask for each warp: P0 to PT, then UP0 to UPT, then the sink.
constexpr u8 kTruePredicate = 7, kUniformPredicate = 8, kSinkPredicate = 16, kPredicates = 17;

struct Predicate {
  u8 index = kTruePredicate;
  bool negated = false;

  constexpr bool operator==(const Predicate&) const = default;
  constexpr bool always() const { return index == kTruePredicate && !negated; }
  constexpr bool never() const { return index == kTruePredicate && negated; }
};
constexpr Predicate kNever{kTruePredicate, true};

// One 32-bit source. Its value is `(word & keep) ^ flip`, which covers |x|, -x for floats and ~x.
struct Source {
  enum class Kind : u8 { kRow, kImmediate, kConstant };

  Kind kind = Kind::kRow;
  u8 bank = 0;
  Row row = kZeroRow;
  u32 value = 0;  // The immediate, or the offset in the bank.
  u32 keep = 0xffff'ffff, flip = 0;

  constexpr bool is_plain() const { return keep == 0xffff'ffff && flip == 0; }
  constexpr bool is_zero() const { return kind == Kind::kRow && row < kSinkRow && flip == 0; }
};

// (high:low << shift) + uniform_high:uniform_low + offset. Parts that are absent name the zero row.
struct Address {
  Row low = kZeroRow, high = kZeroRow, uniform_low = kZeroRow, uniform_high = kZeroRow;
  u32 shift = 0;
  i32 offset = 0;
};

struct Op;
struct OpDetail;
class Group;
using Handler = void (*)(const Op&, Group&);
// A handler that may run only if the first three sources have formulas.
struct OnFormulas {
  Handler handler;
};

// All zeros until its function is decoded.
struct Op {
  // Which lanes execute. Each is a bit, so that a mask holds a set of them. With kActiveOrAll, the others may too,
  // if they do not need what it writes.
  enum Lanes : u8 { kActive = 1, kUniform = 2, kGuarded = 4, kGuardedUniform = 8, kActiveOrAll = 16 };

  Handler run = nullptr;
  // Takes the place of `run` when every executing warp is whole, and the three rows have formulas in all of them. It
  // may be `run` itself.
  Handler shortcut = nullptr;
  std::array<Row, 3> shortcut_rows{};
  Lanes lanes = kActive;
  Predicate guard;
  bool repeats_guard = false;  // It is that of the guarded instruction before it, and has not been written since.
  u8 out_words = 0;            // In the first destination.
  u32 pc = 0;
  // A rough cost of the function up to here, without and with this instruction, for the simulated clock.
  u32 cycles_before = 0, cycles_after = 0;
  std::array<Row, 2> out{kSinkRow, kSinkRow};
  std::array<u8, 2> out_predicate{kSinkPredicate, kSinkPredicate};
  std::array<Predicate, 3> in_predicate{kNever, kNever, kNever};
  std::array<Source, 6> in{};
  std::array<Address, 2> address{};
  std::array<u8, 24> mode_bytes{};
  const OpDetail* detail = nullptr;
  // A bit for each register, modulo 64: those that it writes, and those that a lane which stands here may still read.
  u64 written = 0, live = ~u64{0};

  bool is_guarded() const { return lanes == kGuarded || lanes == kGuardedUniform; }

  // Each family keeps what its modifiers chose in a small structure of its own.
  template <class Mode>
  Mode mode() const {
    return load<Mode>(mode_bytes.data());
  }
  template <class Mode>
  void set_mode(const Mode& mode) {
    static_assert(sizeof mode <= sizeof mode_bytes && std::is_trivially_copyable_v<Mode>);
    store(mode_bytes.data(), mode);
  }
};

}  // namespace wg::sm
