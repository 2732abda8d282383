// Barriers of the block and the cluster, fences, and instructions that only order or hint.
#include <atomic>

#include "machine/sm/cluster.h"
#include "machine/sm/isa/modes.h"
#include "machine/sm/isa/per_lane.h"

namespace wg::sm {
namespace {

struct BarrierUse {
  bool waits = true;
  Barrier::Reduction reduction = Barrier::Reduction::kNone;
  bool packed = false;  // One register holds the count in its high half.
};

void block_barrier(const Op& op, Group& group) {
  const auto mode = op.mode<BarrierUse>();
  const Words id = group.words(op, 0), count = group.words(op, 1);
  group.hand_out_cycles();
  group.dissolve();
  for (const unsigned warp : SetBits(group.warps)) {
    const u32 lanes = group.lanes[warp];
    const size_t place = warp * kLanes + lowest_bit(lanes);
    const auto barrier = static_cast<u8>(id[place] & 15);
    const u32 threads = (mode.packed ? count[place] >> 16 : count[place]) & 0xfff;
    if (mode.reduction != Barrier::Reduction::kNone) {
      Barrier& state = group.block.barrier(barrier);
      state.reduction = mode.reduction;
      state.votes += count_bits(lanes);
      state.true_votes += count_bits(lanes & group.predicate(op.in_predicate[0], warp));
    }
    if (mode.waits) group.block.warps[warp].park({lanes, group.pc() + 1, Wait::kBarrier, barrier});
    group.block.arrive(barrier, warp, lanes, low_word(divide_up(threads, kLanes)));
    group.block.settle(warp);
  }
}

// __syncthreads() in whole warps.
void synchronise(const Op& op, Group& group) {
  if (group.launch.is_watched) return op.run(op, group);
  const auto barrier = static_cast<u8>(op.in[0].value & 15);
  if (group.warps == group.members && group.block.may_pass_together(barrier, group.warps)) {
    if (!std::exchange(group.has_joined_clocks, true)) group.block.join_clocks(group.warps);
    return;
  }
  group.hand_out_cycles();
  group.dissolve(group.warps);
  group.block.arrive_whole(barrier, group.warps, group.pc() + 1);
}

void decode_block_barrier(Decoder& decoder) {
  using enum Barrier::Reduction;
  decoder.hints({"DEFER_BLOCKING"});
  BarrierUse mode;
  if (decoder.flag("RED")) {
    mode.reduction = decoder.required<Barrier::Reduction>({{"POPC", kCount}, {"AND", kAll}, {"OR", kAny}});
  } else {
    mode.waits = decoder.required<bool>({{"SYNC", true}, {"ARV", false}});
  }
  decoder.in();
  if (decoder.operands_left() > 0 && !decoder.next_is_predicate()) decoder.in();
  if (mode.reduction != kNone) decoder.in_predicate();
  mode.packed = decoder.op().in[0].row != kZeroRow && decoder.op().in[0].row == decoder.op().in[1].row;
  decoder.effects().sync.waits = mode.waits;
  decoder.effects().sync.count_shift = mode.packed ? 16 : 0;
  const Source &id = decoder.op().in[0], &count = decoder.op().in[1];
  if (mode.waits && mode.reduction == kNone && id.kind == Source::Kind::kImmediate && id.is_plain() && count.is_zero())
    decoder.shortcut(synchronise);
  decoder.run(block_barrier, mode);
}

void read_reduction(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.warps)) {
    group.set_all(op.out[0], warp, group.block.warps[warp].reduction);
    group.set_all_predicate(op.out_predicate[0], warp, group.block.warps[warp].reduction_holds);
  }
}

void decode_read_reduction(Decoder& decoder) {
  decoder.require("RESULT");
  decoder.out();
  decoder.out_predicates_if_present();
  decoder.run(read_reduction);
}

void arrive_at_cluster(const Op& /*op*/, Group& group) {
  group.dissolve();
  for (const unsigned warp : SetBits(group.warps)) group.block.cluster.arrive(group.block, warp, group.lanes[warp]);
}

void wait_for_cluster(const Op& /*op*/, Group& group) {
  group.dissolve();
  for (const unsigned warp : SetBits(group.warps)) {
    if (!group.block.cluster.is_pending(group.block, warp, group.lanes[warp])) continue;
    group.block.warps[warp].park({group.lanes[warp], group.pc() + 1, Wait::kClusterBarrier});
    group.block.settle(warp);
  }
}

// A cluster runs on one host thread, so only wider scopes need the host's fence.
void decode_memory_barrier(Decoder& decoder) {
  decoder.hints({"SC", "ALL"});
  const std::optional<hooks::Scope> scope = decode_scope(decoder);
  if (!scope) Decoder::refuse("it names no scope");
  decoder.effects().sync.scope = *scope;
  const bool wide = *scope > hooks::Scope::kBlock;
  decoder.run(wide ? Handler([](const Op&, Group&) { std::atomic_thread_fence(std::memory_order_seq_cst); })
                   : do_nothing);
}

// No cache holds stale data, so hints and invalidations have nothing to do, whatever they name.
void decode_no_effect(Decoder& decoder) {
  decoder.skip_operands();
  decoder.run(do_nothing);
}

template <InFlight::Kind kKind>
void decode_commit(Decoder& decoder) {
  decoder.skip_operands();
  decoder.run([](const Op&, Group& group) {
    for (const unsigned warp : SetBits(group.launch.completes_late ? group.warps : 0))
      group.block.cluster.in_flight.commit(kKind, group.owner(warp));
  });
}

void wait_for_copies(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.launch.completes_late ? group.warps : 0))
    group.block.cluster.in_flight.wait(InFlight::Kind::kSmallCopy, group.owner(warp),
                                       op.detail->effects.sync.may_remain, group);
}

// Without a link, a dependent grid starts only when the one before it has ended.
void wait_for_primary(const Op& /*op*/, Group& group) {
  GridLink* link = group.launch.link;
  if (link == nullptr || link->has_primary_ended()) return;
  link->note_wait();
  group.block.cluster.hold(group, group.warps);
}

void launch_dependents(const Op& /*op*/, Group& group) {
  if (group.launch.link == nullptr) return;
  group.block.cluster.trigger(group.block);
  if (group.launch.link->holds_back()) group.block.cluster.hold(group, group.warps);
}

template <Handler kHandler>
void decode_grid_control(Decoder& decoder) {
  decoder.skip_operands();
  decoder.run(kHandler);
}

// "DEPBAR.LE SB0, 0x1". A list of scoreboards in braces only waits for registers.
void decode_dependency_barrier(Decoder& decoder) {
  Sync& sync = decoder.effects().sync;
  if (decoder.flag("LE")) {
    const std::string_view name = decoder.name();
    if (name.size() != 3 || !name.starts_with("SB")) Decoder::refuse(text("{} is no scoreboard", name));
    sync.scoreboard = static_cast<u8>((name.back() - '0') & 7);
    sync.may_remain = static_cast<u8>(decoder.number());
  } else {
    sync.kind = Sync::Kind::kNone;
  }
  decoder.skip_operands();
  decoder.run(sync.kind == Sync::Kind::kWaitForGroups && sync.scoreboard == Sync::kCopyScoreboard ? wait_for_copies
                                                                                                  : do_nothing);
}

void decode_fence(Decoder& decoder) {
  decoder.hints({"VIEW", "ASYNC", "S"});
  decoder.effects().sync.is_for_shared = !decoder.flag("G");
  if (decoder.flag("T")) decoder.effects().sync.kind = Sync::Kind::kWaitForTensorStores;
  decoder.run(do_nothing);
}

// .RML2 discards lines, which leaves their content undefined; keeping it is one legal outcome.
void decode_cache_control(Decoder& decoder) {
  decoder.hints({"E",  "PF", "PF1",  "PF2", "IV", "IVALL", "IVALLP", "WB", "WBALL",  "RML2",    "DML2", "PML2", "DEEP",
                 "L2", "C",  "LDCU", "1D",  "2D", "3D",    "4D",     "5D", "IM2COL", "GATHER4", "W",    "W128"});
  decode_no_effect(decoder);
}

void decode_global_cache_control(Decoder& decoder) {
  if (decoder.flag("IVALL")) decoder.effects().sync.kind = Sync::Kind::kInvalidate;
  decode_cache_control(decoder);
}

// Every warp has all 255 registers, so a request for more always succeeds.
void decode_set_register_count(Decoder& decoder) {
  decoder.hints({"DEALLOC", "TRY_ALLOC", "CTAPOOL"});
  decoder.out_predicates_if_present();
  decoder.number();
  decoder.run([](const Op& op, Group& group) {
    for (const unsigned warp : SetBits(group.warps)) group.set_all_predicate(op.out_predicate[0], warp, true);
  });
}

}  // namespace

Rows barrier_rows() {
  return {
      {"BAR", decode_block_barrier, means::sync(Sync::Kind::kBarrier), R"(
         st.shared.b32 [$m], $r; bar.sync <0|5, 64>; ld.shared.b32 #r, [$n]; bar.sync 0;
         bar.red.<popc.u32 #r|and.pred #p|or.pred #p>, <0|3, 64>, $p;
         st.shared.b32 [$m], $r; @$P bra L; barrier.sync 1; bra M; L: nanosleep.u32 1; barrier.sync 1; M: ld.shared.b32 #r, [$n]; bar.sync 0;
         barrier.red.<popc.u32 #r|and.pred #p|or.pred #p>, 2, $p; bar.warp.sync $t;
         mov.u32 %t0, %tid.x; shr.u32 %t0, %t0, 5; add.u32 %t0, %t0, 1; bar.red.popc.u32 #r, %t0, 32, $p;)"},
      {"B2R", decode_read_reduction, means::registers(Pipe::kNone)},
      {"UCGABAR_ARV", [](Decoder& decoder) { decoder.run(arrive_at_cluster); },
       means::sync(Sync::Kind::kClusterArrive)},
      {"UCGABAR_WAIT", [](Decoder& decoder) { decoder.run(wait_for_cluster); }, means::sync(Sync::Kind::kClusterWait),
       "90: st.shared.b32 [$m], $r; barrier.cluster.arrive; barrier.cluster.wait; ld.shared.b32 #r, [$n]; bar.sync 0;"},
      {"MEMBAR", decode_memory_barrier, means::sync(Sync::Kind::kFence),
       "st.b32 [$a], $r; fence.<sc|acq_rel>.<cta|gpu|sys>; ld.b32 #r, [$a];"},
      {"FENCE", decode_fence, means::sync(Sync::Kind::kProxyFence),
       "90: fence.proxy.async<|.global|.shared::cta>; mov.b32 #r, $r;"},
      {"DEPBAR", decode_dependency_barrier, means::sync(Sync::Kind::kWaitForGroups)},
      {"LDGDEPBAR", decode_commit<InFlight::Kind::kSmallCopy>, means::sync(Sync::Kind::kCommitCopies)},
      {"ERRBAR", decode_no_effect, means::nothing()},
      {"CGAERRBAR", decode_no_effect, means::nothing()},
      {"CCTL", decode_global_cache_control, means::nothing(), R"(
         prefetch.global.<L1|L2> [$g]; ld.global.b32 #r, [$g];
         80: <prefetch.global.L2::evict_last|prefetch.global.L2::evict_normal|prefetchu.L1> [$g]; ld.global.b32 #r, [$g];)"},
      {"CCTLL", decode_cache_control, means::nothing(), "prefetch.local.<L1|L2> [$k]; ld.local.b32 #r, [$k];"},
      {"UBLKPF", decode_cache_control, means::nothing()},
      {"UTMAPF", decode_cache_control, means::nothing()},
      {"UTMACCTL", decode_cache_control, means::nothing()},
      {"UTMACMDFLUSH", decode_commit<InFlight::Kind::kBulkStore>, means::sync(Sync::Kind::kCommitBulkCopies)},
      {"ACQBULK", decode_grid_control<wait_for_primary>, means::sync(Sync::Kind::kWaitForGrid),
       "90: griddepcontrol.wait; mov.b32 #r, $r;"},
      {"PREEXIT", decode_grid_control<launch_dependents>, means::sync(Sync::Kind::kLaunchDependents),
       "90: griddepcontrol.launch_dependents; mov.b32 #r, $r;"},
      // A block's shared memory is ready before the block starts.
      {"ACQSHMINIT", decode_no_effect, means::nothing()},
      // Only a profiler that counts the events would notice them.
      {"PMTRIG", decode_no_effect, means::nothing(), "pmevent<.mask 0x81| 3>; mov.b32 #r, $r;"},
      {"USETMAXREG", decode_set_register_count, means::registers(Pipe::kNone)},
  };
}

}  // namespace wg::sm
