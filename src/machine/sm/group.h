// The warps that one dispatch steps: some warps of a block that stand at the same instruction.
// This is all that a handler sees.
#pragma once

#include "machine/hooks/timing.h"
#include "machine/sm/block.h"
#include "machine/sm/fault.h"
#include "machine/sm/places.h"

namespace wg::sm {

// Where a source's words are. A place is `warp * 32 + lane`, which is also the thread's number in its block.
struct Words {
  const u32* base;
  size_t warp_mask;  // 0 if every warp reads the same 32 words.
  u32 keep, flip;

  const u32* of_warp(size_t first_place) const { return base + (first_place & warp_mask); }
  u32 operator[](size_t place) const { return (base[place & (warp_mask | (kLanes - 1))] & keep) ^ flip; }
};

class Group {
 public:
  static constexpr u32 kDissolved = 0xffff'ffff;

  Group(Block& of_block, u32 team, hooks::Work& counted)
      : block(of_block),
        launch(*of_block.launch),
        work(counted),
        plane(launch.plane),
        registers_(block.row(0)),
        stride_(block.stride()),
        formulas_(block.formulas(team)) {}

  // There are three ways to a row's words, and each keeps its formula true. They write only executing warps.
  [[gnu::always_inline]] const u32* read(Row index) const {
    if (formulas_[index].unwritten != 0) [[unlikely]]
      write_out(index);
    return registers_ + index * stride_;
  }
  // To read and write.
  u32* row(Row index) const {
    read(index);
    if (index >= kSinkRow) formulas_[index].warps &= ~warps;
    formulas_[index].is_bounded = 0;
    return registers_ + index * stride_;
  }
  // To write every executing lane. The old values may be lost at once, so take the sources first.
  [[gnu::always_inline]] u32* overwrite(Row index) const {
    Formula& formula = formulas_[index];
    if ((formula.unwritten & ~whole_warps) != 0) [[unlikely]]
      write_out(index);
    formula.warps &= ~warps;
    formula.unwritten = formula.is_bounded = 0;
    return registers_ + index * stride_;
  }

  const Formula& formula(Row index) const { return formulas_[index]; }
  [[gnu::always_inline]] bool is_uniform(Row index) const {
    return (warps & ~formulas_[index].warps) == 0 && formulas_[index].value.is_uniform();
  }
  bool may_define() const { return whole_warps == warps; }
  // Sets a register without touching its words.
  [[gnu::always_inline]] void define(Row index, Affine value) const {
    Formula& formula = formulas_[index];
    const u32 in_warps = warps;
    if ((formula.unwritten & ~in_warps) != 0) [[unlikely]]
      write_out(index);
    formula.value.base = value.base, formula.value.x = value.x, formula.value.y = value.y, formula.value.z = value.z;
    formula.warps = formula.unwritten = in_warps;
    formula.is_bounded = 0;
  }

  // Null unless they were noted for all of these warps, and still hold.
  [[gnu::always_inline]] const Bounds* bounds(Row index, u32 of_warps) const {
    const size_t slot = index % block.noted.notes.size();
    const NotedBounds::Note& note = block.noted.notes[slot];
    const bool holds = formulas_[index].is_bounded != 0 && bit(block.noted.in_use, slot) && note.row == index;
    return holds && (of_warps & ~note.warps) == 0 ? &note.bounds : nullptr;
  }
  // For the executing lanes of some warps, once they are written.
  [[gnu::always_inline]] void note_bounds(Row index, u32 of_warps, const Bounds& found) const {
    const size_t slot = index % block.noted.notes.size();
    block.noted.notes[slot] = {index, of_warps & ~narrowed_warps, found};
    block.noted.in_use |= 1U << slot;
    formulas_[index].is_bounded = 1;
  }

  // The value of an immediate or constant.
  [[gnu::always_inline]] u32 scalar(const Source& source) const {
    const u32 word =
        source.kind == Source::Kind::kImmediate ? source.value : launch.constant<u32>(source.bank, source.value);
    return (word & source.keep) ^ source.flip;
  }
  // The value of a source that every executing lane is known to share.
  std::optional<u32> uniform(const Source& source) const {
    if (source.kind != Source::Kind::kRow) return scalar(source);
    if (!is_uniform(source.row)) return std::nullopt;
    return (formulas_[source.row].value.base & source.keep) ^ source.flip;
  }
  Words words(const Op& op, size_t index) {
    const Source& source = op.in[index];
    const std::optional<u32> value = uniform(source);
    if (!value) return {read(source.row), ~size_t{0}, source.keep, source.flip};
    splats[index].fill(*value);
    return {splats[index].data(), 0, 0xffff'ffff, 0};
  }
  // A uniform register, or any register as its first executing lane sees it.
  u32 first_value(Row index, unsigned warp) const { return read(index)[warp * kLanes + lowest_bit(lanes[warp])]; }
  u64 first_pair(Row index, unsigned warp) const {
    return join(first_value(index, warp), first_value(index + 1, warp));
  }
  void set_uniform(Row index, unsigned warp, u32 value) const {
    std::fill_n(row(index) + size_t{warp} * kLanes, kLanes, value);
  }
  // Writes the executing lanes of a register, or all of a uniform one.
  void set_all(Row index, unsigned warp, u32 value) const {
    if (lanes[warp] == kAllLanes || (index < kRegisterRow && index >= kUniformRow))
      return set_uniform(index, warp, value);
    for (const unsigned lane : SetBits(lanes[warp])) row(index)[warp * kLanes + lane] = value;
  }

  u32 predicate(Predicate which, unsigned warp) const {
    return block.predicates[which.index][warp] ^ (0U - u32{which.negated});
  }
  void set_predicate(u8 index, unsigned warp, u32 value) const {
    u32& mask = block.predicates[index][warp];
    mask ^= (mask ^ value) & lanes[warp];
  }
  // As set_all.
  void set_all_predicate(u8 index, unsigned warp, bool value) const {
    if (index < kUniformPredicate) return set_predicate(index, warp, value ? kAllLanes : 0);
    block.predicates[index][warp] = value ? kAllLanes : 0;
  }

  u64 address(const Address& parts, size_t place) const {
    return (join(read(parts.low)[place], read(parts.high)[place]) << parts.shift) +
           join(read(parts.uniform_low)[place], read(parts.uniform_high)[place]) + static_cast<u64>(i64{parts.offset});
  }

  // Calls `visit(warp, place)` for each executing lane, in order.
  template <class Visit>
  void for_each_lane(Visit visit) const {
    for (const unsigned warp : SetBits(warps)) {
      for (const unsigned lane : SetBits(lanes[warp])) visit(warp, warp * kLanes + lane);
    }
  }

  // The active lanes of the members that are not whole, packed. A loop over these has no gaps to mispredict.
  std::span<const u16> partial_places() {
    if (packed_count == 0) packed_count = list_places(members & ~whole_members, active.data(), packed_.data());
    return {packed_.data(), packed_count};
  }

  u32 pc() const { return current->pc; }
  // Sends all members to one instruction.
  void jump(u32 target) {
    next = target;
    last = 0;
  }
  // Ends the group's run. Every member then stands at the next instruction, and a handler may move it on its own.
  // Those that are `leaving` it is sure to move or end, so they are not placed.
  void dissolve(u32 leaving = 0) {
    const u32 following = pc() + 1;
    for (const unsigned warp : SetBits(members & ~leaving)) block.warps[warp].pc = following;
    jump(kDissolved);
  }
  bool is_dissolved() const { return next == kDissolved; }

  // Lets other splits and other warps run, for members that may be waiting for them.
  void yield(u32 which) {
    dissolve();
    for (const unsigned warp : SetBits(which)) block.resting |= u32{block.warps[warp].yield()} << warp;
  }

  // A copy in which only one of its warps executes.
  Group narrowed_to(unsigned warp) const {
    Group alone = *this;
    for (u32* mask : {&alone.members, &alone.warps, &alone.whole_warps, &alone.whole_members, &alone.narrowed_warps})
      *mask &= 1U << warp;
    alone.packed_count = 0;
    return alone;
  }
  // The warp's number across its cluster.
  u32 owner(unsigned warp) const { return block.rank * kMaxWarps + warp; }

  // Brings the members' own clocks up to the end of this instruction.
  void hand_out_cycles() {
    for (const unsigned warp : SetBits(members)) block.warps[warp].cycles += cycles + current->cycles_after;
    cycles = 0 - u64{current->cycles_after};
  }
  // The warp's simulated clock.
  u64 clock(unsigned warp) const { return block.warps[warp].cycles + cycles + current->cycles_after; }

  Block& block;
  const Launch& launch;
  hooks::Work& work;
  const Plane plane;

  const Op* current = nullptr;
  u32 last = 0, next = 0;  // Instructions run in a row up to `last`, and then the group goes to `next`.
  u64 cycles = 0;          // Since the group formed, less `cycles_after` of the current instruction.
  u32 members = 0;         // A mask of warps.
  u32 warps = 0;           // The members that have an executing lane.
  u32 whole_warps = 0;     // Those in which all 32 execute, or whose idle lanes' registers may be written too.
  u32 whole_members = 0;
  u32 narrowed_warps = 0;          // The members in which a guard idles some active lane.
  bool has_joined_clocks = false;  // The members have passed a barrier together.
  u32 packed_count = 0;            // It is 0 until `partial_places` is asked of these members.
  const u32* lanes = nullptr;      // The executing lanes, by warp.
  alignas(64) std::array<u32, kMaxWarps> active{}, guarded;
  alignas(64) std::array<std::array<u32, kLanes>, std::tuple_size_v<decltype(Op::in)>> splats;

 private:
  [[gnu::noinline, gnu::cold]] void write_out(Row index) const {
    Formula& formula = formulas_[index];
    sm::write_out(plane, formula.value, std::exchange(formula.unwritten, 0), registers_ + index * stride_);
  }

  u32* registers_;
  size_t stride_;
  Formula* formulas_;
  std::array<u16, kMaxWarps * kLanes + kPlacesSpoilt> packed_;
};

}  // namespace wg::sm
