// One warp at one instruction, with all that is kept for it.
#pragma once

#include "instruments/nan/process.h"
#include "instruments/nan/registers.h"

namespace wg::nan {

using Words = std::array<u32, 32>;

inline std::span<const u32, 32> words_of(const hooks::Dispatch& dispatch, unsigned warp, Slot slot) {
  return dispatch.read_register(warp, slot >= kUniformSlots, slot % kUniformSlots);
}

// Whether some word has all the bits of a mask.
inline bool has_all_bits(std::span<const u32, 32> words, u32 mask) {
  u32 any = 0;
#pragma GCC unroll 8
  for (const u32 word : words) any |= (word & mask) == mask ? ~0U : 0;
  return any != 0;
}

struct LaunchState {
  Process& process;
  const Work& work;
  Sites& sites;
  Conduct conduct;

  // For the dispatch that is running. An instruction that overwrites its operands has them kept here, by warp.
  std::array<std::vector<Words>, 32> overwritten;
  std::vector<Registers::Change> changes;
};

struct WarpState {
  Registers registers;
  std::unique_ptr<CallState> calls;  // Since its first call, or its first division that needs one.
  std::unique_ptr<Comparisons> comparisons;
};

struct Step {
  unsigned thread(unsigned lane) const { return warp * 32 + lane; }
  std::span<const u32, 32> words(Slot slot) const { return words_of(dispatch, warp, slot); }

  // An operand, whether or not the instruction has run, and a result once it has.
  Input operand(const Field& field, unsigned lane) const;
  double result(const Field& field, unsigned lane) const;
  // The lanes in which a result is no finite number.
  u32 special_lanes(const Field& field) const;

  // Inside a routine, this is its call.
  Spot spot(unsigned lane) const;
  Mark make_mark(unsigned lane, const Formula& formula, double result, Format format, const Input& worst) const {
    return launch.process.make_mark(spot(lane), formula, result, format, worst);
  }

  // The results get the marks that have been given, and lose all others, at `write`.
  void give(const Field& field, unsigned lane, Mark mark) const {
    launch.changes.push_back({field.top_slot(), lane, field.top_byte(), std::move(mark)});
  }
  void write() const { state.registers.write(site.writes, lanes, launch.changes); }

  const hooks::Dispatch& dispatch;
  const Site& site;
  LaunchState& launch;
  WarpState& state;
  unsigned warp = 0;
  u32 lanes = 0;  // Those that execute.
};

}  // namespace wg::nan
