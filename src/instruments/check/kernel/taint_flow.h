// Carries undefined values between a launch's registers and its memory, and reports those that decide something.
#pragma once

#include "instruments/check/kernel/step.h"
#include "machine/hooks/cluster_watcher.h"

namespace wg::check {

class TaintFlow {
 public:
  explicit TaintFlow(LaunchState& launch) : launch_(launch) {}

  void branch(const Step& step);
  void shuffle(const Step& step);
  // A wgmma, with the lines of shared memory that it reads.
  void multiply(const Step& step, std::span<const u32> operands);
  void copy(const Site& site, BlockState& block, u32 thread, const hooks::Moved& moved);
  // `what` completes "the value reaches ...".
  void insist_on_defined(const Step& step, const Tainted& value, u32 lanes, std::string_view what);

  // The taint of what `site` reads from memory that nothing has written. `elsewhere` names any but an allocation.
  Taint origin_of(const Site& site, const BlockState& block, u32 thread, const Allocation* allocation, u64 address,
                  std::string_view elsewhere);

  // An instruction's accesses come between these two. Each takes or leaves the taint of the words that it moves.
  void begin_access(const Step& step);
  void end_access(const Step& step);
  // If not, those two have nothing to do.
  bool is_busy(const Step& step) const { return step.registers() != nullptr || undefined_lanes() != 0; }
  // Of the words that are being moved.
  u32 undefined_lanes() const {
    u32 lanes = 0;
#pragma GCC unroll 8
    for (const Tainted& word : words_) lanes |= word.lanes;
    return lanes;
  }
  // `base` is the address of the first byte that `definedness` describes.
  void move(const Access& access, Definedness& definedness, u64 base);
  // In place of `move`, for memory that is to stay defined.
  bool stores_undefined(const Access& access) const;
  // For lanes whose first word lies so many below the top of their stacks.
  void move_local(const Access& access, u32 lanes, u64 depth);

 private:
  using Words = std::array<Tainted, 8>;

  void clear_words(u32 lanes);
  void load(const Access& access, const Definedness& definedness, u64 base);
  void store(const Access& access, Definedness& definedness, u64 base, const Words& words);
  Taint absent_lane(const Step& step, unsigned lane, unsigned source);

  LaunchState& launch_;
  Words words_;
};

}  // namespace wg::check
