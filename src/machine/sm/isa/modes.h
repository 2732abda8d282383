// Modifiers that several families share.
#pragma once

#include <cfenv>

#include "machine/sm/decoder.h"
#include "machine/sm/group.h"
#include "machine/sm/math/conversions.h"
#include "support/text.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace wg::sm {

inline Rounding decode_rounding(Decoder& decoder) {
  using enum Rounding;
  return decoder.choice<Rounding>({{"RN", kNearest}, {"RM", kDown}, {"RP", kUp}, {"RZ", kZero}}).value_or(kNearest);
}

// Device threads keep the host in its default floating-point mode. This changes the rounding for one handler.
class HostRounding {
 public:
  explicit HostRounding(Rounding rounding) : changed_(rounding != Rounding::kNearest) {
    if (changed_) set(rounding);
  }
  HostRounding(const HostRounding&) = delete;
  HostRounding& operator=(const HostRounding&) = delete;
  ~HostRounding() {
    if (changed_) set(Rounding::kNearest);
  }

 private:
  static void set(Rounding rounding) {
#ifdef __x86_64__
    constexpr u32 kExceptionsMasked = 0x1f80;  // Rounding is in the order of MXCSR's field.
    _mm_setcsr(kExceptionsMasked | (static_cast<u32>(rounding) << 13));
#else
    std::fesetround(std::array{FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO}[static_cast<size_t>(rounding)]);
#endif
    asm volatile("" ::: "memory");  // Operands are loaded after this, and results stored before it.
  }

  bool changed_;
};

// A comparison is the set of relations for which it holds.
enum Relation : u8 { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

inline u8 decode_relations(Decoder& decoder) {
  return decoder.required<u8>({{"F", 0},
                               {"LT", 1},
                               {"EQ", 2},
                               {"LE", 3},
                               {"GT", 4},
                               {"NE", 5},
                               {"GE", 6},
                               {"NUM", 7},
                               {"NAN", 8},
                               {"LTU", 9},
                               {"EQU", 10},
                               {"LEU", 11},
                               {"GTU", 12},
                               {"NEU", 13},
                               {"GEU", 14},
                               {"T", 15}});
}

template <class T>
constexpr bool holds(u8 relations, T a, T b) {
  return (relations & (a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered)) != 0;
}

// How a comparison joins the predicate that comes in.
enum class Join : u8 { kAnd, kOr, kXor };

inline Join decode_join(Decoder& decoder) {
  const Join join = decoder.required<Join>({{"AND", Join::kAnd}, {"OR", Join::kOr}, {"XOR", Join::kXor}});
  Dataflow& dataflow = decoder.effects().dataflow;
  if (dataflow == Dataflow::kCompares && join != Join::kXor)
    dataflow = join == Join::kAnd ? Dataflow::kComparesAnd : Dataflow::kComparesOr;
  return join;
}

constexpr u32 apply_join(Join join, u32 a, u32 b) {
  return join == Join::kAnd ? a & b : join == Join::kOr ? a | b : a ^ b;
}

// Applies a truth table to each bit of three words. Its bit abc is the result for those inputs.
constexpr u32 look_up(u32 table, u32 a, u32 b, u32 c) {
  const auto choose = [](u32 mask, u32 zero, u32 one) { return zero ^ (mask & (zero ^ one)); };
  const auto by_c = [&](unsigned row) { return choose(c, 0 - u32{bit(table, row)}, 0 - u32{bit(table, row + 1)}); };
  return choose(a, choose(b, by_c(0), by_c(2)), choose(b, by_c(4), by_c(6)));
}

inline std::optional<IntegerType> decode_integer_type(Decoder& decoder) {
  return decoder.choice<IntegerType>({{"U8", {8, false}},
                                      {"S8", {8, true}},
                                      {"U16", {16, false}},
                                      {"S16", {16, true}},
                                      {"U32", {32, false}},
                                      {"S32", {32, true}},
                                      {"U64", {64, false}},
                                      {"S64", {64, true}}});
}

inline std::optional<Format> decode_format(Decoder& decoder) {
  return decoder.choice<Format>({{"F64", kFp64},
                                 {"F32", kFp32},
                                 {"TF32", kTf32},
                                 {"BF16", kBf16},
                                 {"F16", kFp16},
                                 {"E5M2", kE5m2},
                                 {"E4M3", kE4m3},
                                 {"E3M2", kE3m2},
                                 {"E2M3", kE2m3},
                                 {"E2M1", kE2m1}});
}

constexpr Number number_of(const Format& format) {
  if (format == kFp64) return Number::kF64;
  if (format == kFp32) return Number::kF32;
  if (format == kTf32) return Number::kTf32;
  if (format == kBf16) return Number::kBf16;
  return format == kFp16 ? Number::kF16 : Number::kNarrow;
}

// For a row whose modifiers choose the types.
inline void declare_numbers(Decoder& decoder, Number in, Number out) {
  decoder.effects().arithmetic.in = in;
  decoder.effects().arithmetic.out = out;
}

// What one lane loads or stores.
struct ElementSize {
  u8 bytes = 4;
  bool is_signed = false;

  constexpr unsigned words() const { return (bytes + 3U) / 4; }
  constexpr u32 extended(u32 narrow) const {
    return is_signed ? static_cast<u32>(sign_extend(narrow, 8U * bytes)) : narrow;
  }
};

inline ElementSize decode_element_size(Decoder& decoder) {
  return decoder
      .choice<ElementSize>(
          {{"U8", {1}}, {"S8", {1, true}}, {"U16", {2}}, {"S16", {2, true}}, {"32", {4}}, {"64", {8}}, {"128", {16}}})
      .value_or(ElementSize{});
}

// B0 to B15.
inline u8 decode_convergence_barrier(Decoder& decoder) {
  const std::string_view name = decoder.name();
  const std::optional<u64> index = name.starts_with('B') ? parse_unsigned(name.substr(1)) : std::nullopt;
  if (!index || *index >= kReturnRow - kConvergenceRow) Decoder::refuse(text("{} is no convergence barrier", name));
  return static_cast<u8>(*index);
}

// .VC is written for the scope of a cluster, whose blocks are on several SMs.
inline std::optional<hooks::Scope> decode_scope(Decoder& decoder) {
  using enum hooks::Scope;
  return decoder.choice<hooks::Scope>(
      {{"CTA", kBlock}, {"SM", kBlock}, {"VC", kDevice}, {"GPU", kDevice}, {"SYS", kSystem}});
}

// An access's strength and scope, which are declared and change no handler: the host's own coherence already gives
// them. Cache policies and prefetch sizes are only hints.
inline void decode_ordering(Decoder& decoder) {
  using enum hooks::Strength;
  MemoryUse& memory = decoder.effects().memory;
  if (decoder.flag("CONSTANT")) memory.strength = kNonCoherent;
  if (decoder.flag("STRONG") || decoder.flag("MMIO")) memory.strength = kStrong;
  const std::optional<hooks::Scope> scope = decode_scope(decoder);  // Before sm_80, a weak access names one too.
  if (memory.strength == kStrong) memory.scope = scope.value_or(hooks::Scope::kDevice);
  decoder.hints(
      {"EF", "EL", "EN", "EU", "LU", "NA", "LTC64B", "LTC128B", "LTC256B", "EFL2", "ENL2", "ELL2", "PRIVATE", "WEAK"});
}

}  // namespace wg::sm
