// Branches, calls, exits and reconvergence. warp.h has the rules.
#include "machine/sm/cluster.h"
#include "machine/sm/isa/modes.h"
#include "machine/sm/isa/per_lane.h"
#include "machine/sm/system_calls.h"

namespace wg::sm {
namespace {

// Control instructions may have a second predicate, which narrows the guard.
u32 lanes_taking(const Op& op, const Group& group, unsigned warp) {
  return group.lanes[warp] & group.predicate(op.in_predicate[0], warp);
}

void decode_condition(Decoder& decoder) {
  if (decoder.next_is_predicate()) {
    decoder.in_predicate();
  } else {
    decoder.op().in_predicate[0] = {};
  }
}

// The card runs each split on its own until a convergence barrier. Joining those that wait at one address is as legal
// and quicker, but counts fewer instructions than the card runs. Splits with different partners are never joined.
void branch_apart(Warp& warp, u32 lanes, u32 target) {
  if (lanes == warp.active || target == warp.pc) return warp.branch(lanes, target);
  const u32 later = target > warp.pc ? lanes : warp.active & ~lanes;
  warp.park({.lanes = later, .pc = std::max(target, warp.pc), .partners = later});
  warp.pc = std::min(target, warp.pc);
}

// Sends `taken(warp)` to the target. The group stays whole if all of its lanes agree.
template <class Taken>
void branch_lanes(const Op& op, Group& group, Taken taken) {
  std::array<u32, kMaxWarps> lanes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  u32 any = 0, left_behind = group.members ^ group.warps;
  for (const unsigned warp : SetBits(group.warps)) {
    any |= lanes[warp] = taken(warp);
    left_behind |= lanes[warp] ^ group.active[warp];
  }
  if (left_behind == 0) {
    group.jump(op.mode<u32>());
  } else if (any != 0) {
    group.dissolve();
    for (const unsigned warp : SetBits(group.warps)) {
      if (lanes[warp] == 0) continue;
      if (!group.launch.lanes_stay_apart) {
        group.block.warps[warp].branch(lanes[warp], op.mode<u32>());
      } else {
        branch_apart(group.block.warps[warp], lanes[warp], op.mode<u32>());
      }
    }
  }
}

void branch(const Op& op, Group& group) {
  if (group.narrowed_warps == 0 && op.in_predicate[0].always()) {
    group.jump(op.mode<u32>());
    return;
  }
  branch_lanes(op, group, [&](unsigned warp) { return lanes_taking(op, group, warp); });
}

void branch_if_any(const Op& op, Group& group) {
  branch_lanes(op, group, [&](unsigned warp) { return lanes_taking(op, group, warp) != 0 ? group.active[warp] : 0; });
}

// The whole split goes one way, by whether exactly the lanes of a mask are here with their guards true.
template <bool kOnConverged>
void branch_on_convergence(const Op& op, Group& group) {
  const Words mask = group.words(op, 0);
  branch_lanes(op, group, [&](unsigned warp) {
    const u32 wanted = mask[size_t{warp} * kLanes] & group.block.warps[warp].alive;
    const bool converged = wanted == group.active[warp] && wanted == lanes_taking(op, group, warp);
    return converged == kOnConverged ? group.active[warp] : 0;
  });
}

constexpr Source kWholeWarp{.kind = Source::Kind::kImmediate, .value = kAllLanes};

void decode_branch(Decoder& decoder) {
  decoder.hints({"U"});  // A promise that the lanes agree.
  const Handler handler =
      decoder
          .choice<Handler>(
              {{"ANY", branch_if_any}, {"DIV", branch_on_convergence<false>}, {"CONV", branch_on_convergence<true>}})
          .value_or(branch);
  if (handler != branch && handler != branch_if_any) decoder.effects().control = Control::kDivergenceTest;
  decode_condition(decoder);
  if (decoder.operands_left() > 1) {
    decoder.in();
  } else {
    decoder.implied(kWholeWarp);
  }
  decoder.run(handler, decoder.target());
}

// Sends each executing lane to `pc_of(place)`.
template <class PcOf>
void branch_each_lane(const Op& op, Group& group, PcOf pc_of) {
  group.dissolve();
  for (const unsigned warp : SetBits(group.warps)) {
    Warp& state = group.block.warps[warp];
    std::array<u32, kLanes> targets{};
    u32 rest = lanes_taking(op, group, warp);
    for (const unsigned lane : SetBits(rest)) targets[lane] = pc_of(size_t{warp} * kLanes + lane);
    while (rest != 0) {
      const u32 target = targets[lowest_bit(rest)];
      u32 same = 0;
      for (const unsigned lane : SetBits(rest)) same |= u32{targets[lane] == target} << lane;
      rest &= ~same;
      if (same == state.active) {
        state.pc = target;
      } else {
        state.park({same, target});
      }
    }
    group.block.settle(warp);
  }
}

struct Jump {
  u64 offset;
  bool relative;  // To the start of the module's code.
};

void jump(const Op& op, Group& group) {
  const Words low = group.words(op, 0), high = group.words(op, 1);
  Code& code = *group.launch.code;
  const u64 base = op.mode<Jump>().offset + (op.mode<Jump>().relative ? code.address_of(0) : 0);
  u64 last_address = 0;
  std::optional<u32> last_pc;
  branch_each_lane(op, group, [&](size_t place) {
    u64 address = base + join(low[place], high[place]);
    if (is_system_call(address)) address = make_system_call(group, address, place);
    if (address != last_address) last_pc = code.enter(last_address = address);
    if (!last_pc) throw Fault(Fault::Kind::kInvalidPc, text("it jumps to {:#x}, which holds no code", address), place);
    return *last_pc;
  });
}

// The caller puts the return address in registers itself, so CALL and RET are jumps.
void decode_call_or_return(Decoder& decoder) {
  decoder.hints({"NOINC", "NODEC"});
  const bool relative = decoder.required<bool>({{"REL", true}, {"ABS", false}});
  decode_condition(decoder);
  const bool computed = !decoder.next_is(Decoder::Kind::kNumber);
  if (computed) decoder.in(Type::kBits64);
  const u64 printed = decoder.operands_left() > 0 ? static_cast<u64>(decoder.number()) : 0;
  const Position& position = decoder.position();
  const u64 offset = relative ? printed - position.printed_start + u64{position.first} * 16 : printed;
  if (relative && !computed && offset % 16 == 0 && offset / 16 >= position.first && offset / 16 < position.end) {
    return decoder.run(branch, decoder.effects().target.emplace(low_word(offset / 16)));
  }
  if (decoder.effects().control == Control::kCall) decoder.effects().control = Control::kFarCall;
  decoder.run(jump, Jump{offset, relative});
}

// The offset counts from the next instruction.
void decode_computed_branch(Decoder& decoder) {
  decode_condition(decoder);
  decoder.in(Type::kBits64);
  const u64 offset = decoder.operands_left() > 0 ? static_cast<u64>(decoder.number()) : 0;
  decoder.run(jump, Jump{offset + (u64{decoder.position().pc} + 1) * 16, true});
}

void load_address(const Op& op, Group& group) {
  const u64 address = group.launch.code->address_of(op.mode<u32>());
  for (const unsigned warp : SetBits(group.warps)) {
    group.set_all(op.out[0], warp, low_word(address));
    group.set_all(op.out[0] + 1, warp, high_word(address));
  }
}

void decode_load_address(Decoder& decoder) {
  decoder.out(2);
  decoder.run(load_address, decoder.operands_left() > 0 ? decoder.target() : decoder.position().pc);
}

void exit(const Op& op, Group& group) {
  const u32 whole = op.in_predicate[0].always() && !group.launch.lanes_stay_apart ? group.whole_warps : 0;
  group.dissolve(whole);
  if (whole != 0) group.block.exit_whole(whole);
  for (const unsigned warp : SetBits(group.warps & ~whole)) {
    group.block.warps[warp].exit(lanes_taking(op, group, warp));
    group.block.lanes_exited(warp);
  }
}

void decode_exit(Decoder& decoder) {
  decode_condition(decoder);
  decoder.run(exit);
}

void set_up_convergence(const Op& op, Group& group) {
  if (group.may_define()) return group.define(op.out[0], {kAllLanes});
  for (const unsigned warp : SetBits(group.warps)) group.set_all(op.out[0], warp, group.lanes[warp]);
}

// Parks the executing lanes of each warp unless all of their partners are among them.
template <class PartnersOf>
void wait_for_partners(Group& group, Wait wait, u8 barrier, PartnersOf partners_of) {
  for (const unsigned warp : SetBits(group.warps)) {
    Warp& state = group.block.warps[warp];
    for (u32 rest = group.lanes[warp]; rest != 0;) {
      const auto [lanes, partners] = partners_of(warp, rest);
      rest &= ~lanes;
      const bool must_be_alone = wait == Wait::kExclusive || wait == Wait::kCollective;
      if ((partners & state.alive & ~lanes) == 0 && (!must_be_alone || lanes == group.active[warp])) continue;
      if (!group.is_dissolved()) group.dissolve();
      state.park({lanes, group.pc() + 1, wait, barrier, partners});
    }
    if (group.is_dissolved()) group.block.settle(warp);
  }
}

// The first of `lanes` and all that hold the same value, with that value.
std::pair<u32, u32> lanes_agreeing(const Words& values, unsigned warp, u32 lanes) {
  const u32* words = values.of_warp(size_t{warp} * kLanes);
  const u32 first = words[lowest_bit(lanes)];
  u32 differences = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane) differences |= words[lane] ^ first;
  if (differences != 0) {
    for (const unsigned lane : SetBits(lanes)) lanes &= ~(u32{words[lane] != first} << lane);
  }
  return {lanes, (first & values.keep) ^ values.flip};
}

struct Convergence {
  Wait wait;
  u8 barrier;
};

void converge(const Op& op, Group& group) {
  u32 diverged = 0;
  for (const unsigned warp : SetBits(group.warps & ~group.whole_warps))
    diverged |= group.lanes[warp] ^ group.block.warps[warp].alive;
  if (diverged == 0 && op.mode<Convergence>().wait != Wait::kExclusive &&
      op.mode<Convergence>().wait != Wait::kCollective)
    return;
  const Words masks = group.words(op, 0);
  wait_for_partners(group, op.mode<Convergence>().wait, op.mode<Convergence>().barrier,
                    [&](unsigned warp, u32 lanes) { return lanes_agreeing(masks, warp, lanes); });
}

// The lanes leave every copy of the barrier that they were part of.
void leave_convergence(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.warps)) {
    const u32 leaving = lanes_taking(op, group, warp);
    if (leaving == 0) continue;
    u32* copies = group.row(op.in[0].row) + size_t{warp} * kLanes;
    const u32 partners = copies[lowest_bit(leaving)];
    for (unsigned lane = 0; lane < kLanes; ++lane) copies[lane] &= copies[lane] == partners ? ~leaving : kAllLanes;
    group.block.warps[warp].leave_convergence(op.mode<Convergence>().barrier, partners, leaving);
  }
}

template <Handler kHandler>
void decode_convergence(Decoder& decoder) {
  const Wait wait =
      decoder.flag("RECONVERGENT") || decoder.flag("RELIABLE") ? Wait::kReconvergence : Wait::kConvergence;
  if (kHandler == leave_convergence) decode_condition(decoder);
  const u8 barrier = decode_convergence_barrier(decoder);
  decoder.op().out[0] = static_cast<Row>(kConvergenceRow + barrier);
  decoder.implied({.row = decoder.op().out[0]});
  if (kHandler == set_up_convergence) decoder.target();  // Where the BSYNC is; the lanes find it themselves.
  decoder.run(kHandler, Convergence{wait, barrier});
}

struct Collective {
  Convergence convergence;
  u32 after;
};

// Lanes from different places run one copy of the region, and each then goes on after its own.
void begin_collective(const Op& op, Group& group) {
  group.for_each_lane([&](unsigned warp, size_t place) {
    group.block.warps[warp].after_collective(place % kLanes) = op.mode<Collective>().after;
  });
  converge(op, group);
}

void end_collective(const Op& op, Group& group) {
  branch_each_lane(op, group, [&](size_t place) {
    // Corrupt code could end a region that it never began.
    const u32 after = std::exchange(group.block.warps[place / kLanes].after_collective(place % kLanes), 0);
    return after != 0 && group.launch.code->enter(group.launch.code->address_of(after)) ? after : group.pc() + 1;
  });
}

void decode_warp_sync(Decoder& decoder) {
  const Wait wait = decoder.choice<Wait>({{"EXCLUSIVE", Wait::kExclusive}, {"COLLECTIVE", Wait::kCollective}})
                        .value_or(Wait::kWarpSync);
  if (decoder.flag("ALL")) {
    decoder.implied(kWholeWarp);
  } else {
    decoder.in();
  }
  if (wait != Wait::kCollective) return decoder.run(converge, Convergence{wait, 0});
  decoder.effects().sync.kind = Sync::Kind::kCollective;
  decoder.run(begin_collective, Collective{{wait, 0}, decoder.target()});
}

void decode_end_collective(Decoder& decoder) {
  decode_condition(decoder);
  decoder.run(end_collective);
}

void yield(const Op& /*op*/, Group& group) {
  group.block.cluster.note_other_wait();
  group.yield(group.warps);
}

void sleep(const Op& op, Group& group) {
  const Words duration = group.words(op, 0);
  constexpr u32 kLongestSleep = 1'000'000;
  for (const unsigned warp : SetBits(group.warps)) {
    const u64 nanoseconds = std::min(duration[warp * kLanes + lowest_bit(group.lanes[warp])], kLongestSleep);
    group.block.warps[warp].cycles += nanoseconds * group.launch.clock_mhz / 1000;
  }
  group.yield(group.warps);
}

// .SYNCS ends as soon as an mbarrier's phase does, which the wait before it has already yielded for.
void decode_sleep(Decoder& decoder) {
  decoder.hints({"WARP"});
  decoder.in();
  if (!decoder.flag("SYNCS")) return decoder.run(sleep);
  decoder.effects().sync.kind = Sync::Kind::kSleepOnMbarrier;
  decoder.run(do_nothing);
}

// ptxas checks each use of the allocator of tensor memory, and calls a trap of its own for each kind of misuse. Only
// the trap's symbol tells which.
void explain_allocator_trap(const Group& group, u32 thread) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kMisuses{
      {{"phase_invalid_during_alloc", "tcgen05.alloc comes after tcgen05.relinquish_alloc_permit"},
       {"col_being_dealloced_not_returned_by_alloc", "tcgen05.dealloc names a column that no tcgen05.alloc returned"},
       {"unallocated_columns_being_dealloced", "tcgen05.dealloc frees columns that are not allocated"}}};
  const Code& code = *group.launch.code;
  if (!code.allocator_mbarrier()) return;
  const Function& function = code.function_at(group.pc());
  const binary::Elf elf(as_bytes(code.cubin()));
  const binary::Section* section = elf.find(".text." + function.name);
  for (const binary::Symbol& symbol : elf.symbols()) {
    if (section == nullptr || symbol.section != section->index ||
        symbol.value != u64{group.pc()} * 16 - function.offset)
      continue;
    for (const auto& [name, misuse] : kMisuses) {
      if (symbol.name.ends_with(name)) throw Fault(Fault::Kind::kTensorMemory, std::string(misuse), thread);
    }
  }
}

void decode_trap(Decoder& decoder) {
  decoder.require("TRAP");
  decoder.number();
  decoder.run([](const Op&, Group& group) {
    if (group.launch.follower != nullptr && group.launch.follower->handles_trap()) return;
    const unsigned warp = lowest_bit(group.warps), thread = warp * kLanes + lowest_bit(group.lanes[warp]);
    explain_allocator_trap(group, thread);
    throw Fault(Fault::Kind::kTrap,
                "it executes a trap: __trap(), an overflow of the stack, or code that was compiled out", thread);
  });
}

}  // namespace

Rows control_rows() {
  return {
      {"BRA", decode_branch, means::control(Control::kBranch),
       "mov.b32 %t0, $r; and.b32 %t1, $r, 7; L: mad.lo.u32 %t0, %t0, 3, %t1; sub.s32 %t1, %t1, 1; setp.gt.s32 %q0, "
       "%t1, 0; @%q0 bra L; mov.b32 #r, %t0;"},
      {"BRX", decode_computed_branch, means::control(Control::kBranch), R"(
         mov.b32 %t0, $r; and.b32 %t1, $r, 3; T: .branchtargets A, B, C, D; brx.idx %t1, T; A: add.s32 %t0, %t0, 7; B: brev.b32 %t0, %t0; bra D; C: popc.b32 %t0, %t0; D: mov.b32 #r, %t0;)"},
      {"BRXU", decode_computed_branch, means::control(Control::kBranch)},
      {"CALL", decode_call_or_return, means::control(Control::kCall)},
      {"RET", decode_call_or_return, means::control(Control::kReturn)},
      {"LEPC", decode_load_address, means::registers(Pipe::kAlu)},
      {"EXIT", decode_exit, means::control(Control::kExit)},
      {"BSSY", decode_convergence<set_up_convergence>, means::nothing()},
      {"BSYNC", decode_convergence<converge>, means::sync(Sync::Kind::kReconverge)},
      {"BREAK", decode_convergence<leave_convergence>, means::control(Control::kBreak), R"(
         mov.b32 %t0, $R; and.b32 %t1, $r, 7; A: and.b32 %t2, %t0, 3; B: mad.lo.u32 %t0, %t0, 5, 1; setp.gt.u32 %q0, %t0, 0xe0000000; @%q0 bra D; sub.s32 %t2, %t2, 1; setp.gt.s32 %q0, %t2, 0; @%q0 bra B; brev.b32 %t0, %t0; sub.s32 %t1, %t1, 1; setp.gt.s32 %q0, %t1, 0; @%q0 bra A; not.b32 %t0, %t0; D: shfl.sync.bfly.b32 #r, %t0, 1, 31, -1;)"},
      {"WARPSYNC", decode_warp_sync, means::sync(Sync::Kind::kWarp)},
      {"ENDCOLLECTIVE", decode_end_collective, means::nothing()},
      {"YIELD", [](Decoder& decoder) { decoder.run(yield); }, means::nothing()},
      {"NANOSLEEP", decode_sleep, means::sync(Sync::Kind::kSleep), "nanosleep.u32 $s; mov.b32 #r, $r;"},
      {"NOP", [](Decoder& decoder) { decoder.run(do_nothing); }, means::sync(Sync::Kind::kConverged)},
      {"BPT", decode_trap, means::control(Control::kTrap)},
  };
}

}  // namespace wg::sm
