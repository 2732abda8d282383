// The barrier's layout is not private: ptxas initialises and tests it with ordinary instructions.
#include "machine/sm/isa/mbarrier.h"

#include "machine/sm/access.h"
#include "machine/sm/dispatch_view.h"
#include "machine/sm/isa/modes.h"
#include "machine/sm/isa/per_lane.h"

namespace wg::sm {
namespace {

// Counts are kept negated, so a phase ends when the pending count runs up to zero.
struct Layout {
  unsigned expected_at, expected_bits, pending_at, pending_bits, bytes_at, bytes_bits;
};
constexpr Layout kAmpere{0, 30, 32, 31, 30, 0}, kHopper{1, 20, 43, 20, 21, 21};
constexpr unsigned kPhaseBit = 63;
constexpr LaneAccess kBarrierWord{Space::kShared, AccessKind::kAtomic, 8};

struct Change {
  u32 arrivals = 0;
  u32 bytes_expected = 0;  // Negative for bytes delivered.
  bool drops = false;      // Later phases expect that many fewer arrivals.
};

void tell_watchers(const Group& group, const u8* memory, size_t place, hooks::MbarrierEvent event) {
  if (!group.launch.is_watched) return;
  for (u32 rank = 0; rank < group.block.cluster.size(); ++rank) {
    const u64 offset = address_of(memory) - address_of(group.block.cluster.block(rank).shared());
    if (offset >= group.launch.shared_bytes) continue;
    for (const auto& watcher : group.block.cluster.watchers)
      watcher->mbarrier_used(DispatchView(*group.current, group), low_word(place / kLanes),
                             rank << kSharedOffsetBits | low_word(offset), event);
  }
}

// Returns the word as it was.
u64 change_word(const Block& block, u8* memory, const Change& change) {
  const Layout& layout = block.launch->code->sm() >= 90 ? kHopper : kAmpere;
  const u64 old = load<u64>(memory);
  u64 word = old;
  const auto add = [&](unsigned at, unsigned bits, u64 amount) {
    const u64 value = ((word >> at) + amount) & low_mask(bits);
    word = (word & ~(low_mask(bits) << at)) | (value << at);
    return value;
  };
  const u64 expected = add(layout.expected_at, layout.expected_bits, change.drops ? change.arrivals : 0);
  const u64 bytes = add(layout.bytes_at, layout.bytes_bits, 0 - u64{change.bytes_expected});
  if (add(layout.pending_at, layout.pending_bits, change.arrivals) == 0 && bytes == 0) {
    add(layout.pending_at, layout.pending_bits,
        static_cast<u64>(sign_extend(expected, layout.expected_bits)) | ~low_mask(20));
    word ^= u64{1} << kPhaseBit;
    block.cluster.wake_resting();
  }
  store(memory, word);
  return old;
}

u64 change_barrier(const Group& group, u8* memory, const Change& change, size_t place) {
  const u64 old = change_word(group.block, memory, change);
  tell_watchers(
      group, memory, place,
      bit(load<u64>(memory) ^ old, kPhaseBit) ? hooks::MbarrierEvent::kCompleted : hooks::MbarrierEvent::kChanged);
  return old;
}

u8* barrier_at(const Op& op, const Group& group, size_t place) {
  return locate(group, kBarrierWord, group.address(op.address[0], place), place).data;
}

// Each amount is none, one, the register, or minus the register.
enum class Amount : u8 { kNone, kOne, kRegister, kMinusRegister };

struct Arrival {
  Amount arrivals = Amount::kOne, bytes = Amount::kNone;
  bool drops = false;
  bool may_be_remote = false;
  bool follows_copies = false;
  bool gives_lane_mask = false;  // The low word of the result is the mask of the lanes that arrived together.
};

// The lanes of a warp that name one barrier arrive as one, and all see the word as it was before.
void arrive(const Op& op, Group& group) {
  const auto mode = op.mode<Arrival>();
  const Words given = group.words(op, 0);
  for (const unsigned warp : SetBits(group.warps)) {
    if (group.launch.completes_late) group.block.cluster.in_flight.note_arrival(group.owner(warp));
    for (u32 rest = group.lanes[warp]; rest != 0;) {
      const size_t first = warp * kLanes + lowest_bit(rest);
      const u32 address = low_word(group.address(op.address[0], first));
      Change change{.drops = mode.drops};
      u32 together = 0;
      for (const unsigned lane : SetBits(rest)) {
        const size_t place = warp * kLanes + lane;
        if (low_word(group.address(op.address[0], place)) != address) continue;
        const std::array<u32, 4> amounts{0, 1, given[place], 0 - given[place]};
        change.arrivals += amounts[static_cast<size_t>(mode.arrivals)];
        change.bytes_expected += amounts[static_cast<size_t>(mode.bytes)];
        together |= 1U << lane;
      }
      rest &= ~together;
      u8* memory =
          mode.may_be_remote ? locate_in_cluster(group, kBarrierWord, address, first) : barrier_at(op, group, first);
      if (mode.follows_copies && group.launch.completes_late) {
        const auto arrival = [&block = group.block, memory, change](Group* /*waiting*/) {
          change_word(block, memory, change);
        };
        group.block.cluster.in_flight.add_after_copies(group.owner(warp), arrival, memory);
        continue;
      }
      const u64 old = change_barrier(group, memory, change, first);
      for (const unsigned lane : SetBits(together)) {
        group.row(op.out[0])[warp * kLanes + lane] = mode.gives_lane_mask ? together : low_word(old);
        group.row(op.out[0] + 1)[warp * kLanes + lane] = high_word(old);
      }
    }
  }
}

void decode_barrier_address(Decoder& decoder) { decoder.address(false, {Space::kShared, AccessKind::kAtomic, 8}); }

void decode_arrive(Decoder& decoder) {
  using enum Amount;
  decoder.require("TRANS64");
  Arrival mode = decoder
                     .choice<Arrival>({{"A1T0", {kOne, kNone}},
                                       {"A0T1", {kNone, kOne}},
                                       {"A0TR", {kNone, kRegister}},
                                       {"A0TX", {kNone, kMinusRegister}},
                                       {"ART0", {kRegister, kNone}}})
                     .value_or(Arrival{kOne, kRegister});
  mode.drops = decoder.flag("OPTOUT");
  mode.may_be_remote = decoder.flag("RED");
  mode.gives_lane_mask = decoder.flag("TMASK");
  decoder.out(2);
  decode_barrier_address(decoder);
  decoder.in();
  decoder.run(arrive, mode);
}

// True once the phase is no longer the one in the source's top bit. A lane that fails is taken to be waiting.
void check_phase(const Op& op, Group& group) {
  const Words phase = group.words(op, 0);
  u32 waiting = 0;
  for (const unsigned warp : SetBits(group.warps)) {
    u32 passed = 0;
    const u8* previous = nullptr;
    for (const unsigned lane : SetBits(group.lanes[warp])) {
      const size_t place = warp * kLanes + lane;
      const u8* memory = barrier_at(op, group, place);
      const bool passes = bit(load<u64>(memory), kPhaseBit) != bit(phase[place], 31);
      passed |= u32{passes} << lane;
      if (memory == previous) continue;
      previous = memory;
      tell_watchers(group, memory, place, passes ? hooks::MbarrierEvent::kPassed : hooks::MbarrierEvent::kFailed);
      if (!passes && group.launch.completes_late) group.block.cluster.in_flight.await(memory);
    }
    group.set_predicate(op.out_predicate[0], warp, passed);
    waiting |= u32{passed != group.lanes[warp]} << warp;
  }
  if (waiting == 0) return;
  group.block.cluster.note_mbarrier_wait();
  group.yield(waiting);
}

void exchange_state(const Op& op, Group& group) {
  const Words low = group.words(op, 0), high = group.words(op, 1);
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t place = warp * kLanes + lowest_bit(group.lanes[warp]);
    u8* memory = barrier_at(op, group, place);
    const u64 old = load<u64>(memory);
    store(memory, join(low[place], high[place]));
    group.set_all(op.out[0], warp, low_word(old));
    group.set_all(op.out[0] + 1, warp, high_word(old));
  }
}

void read_barrier(const Op& op, Group& group) {
  group.for_each_lane([&](unsigned /*warp*/, size_t place) {
    const u64 word = load<u64>(barrier_at(op, group, place));
    group.row(op.out[0])[place] = low_word(word);
    group.row(op.out[0] + 1)[place] = high_word(word);
  });
}

void decode_read_barrier(Decoder& decoder) {
  decoder.effects().sync.kind = Sync::Kind::kMbarrierRead;
  decoder.require("64");
  decoder.out(2);
  decode_barrier_address(decoder);
  decoder.run(read_barrier);
}

void decode_syncs(Decoder& decoder) {
  if (decoder.flag("LD")) return decode_read_barrier(decoder);
  if (decoder.flag("ARRIVE")) return decode_arrive(decoder);
  if (decoder.flag("CCTL")) {  // The card caches barriers; here they are only in shared memory.
    decoder.effects().sync.kind = Sync::Kind::kMbarrierInvalidate;
    decoder.hints({"IV", "IVALL"});
    decoder.skip_operands();
    return decoder.run(do_nothing);
  }
  const bool checks = decoder.required<bool>({{"PHASECHK", true}, {"EXCH", false}});
  decoder.effects().sync.kind = checks ? Sync::Kind::kMbarrierTest : Sync::Kind::kMbarrierInit;
  decoder.require(checks ? "TRANS64" : "64");
  if (checks) {
    decoder.hints({"TRYWAIT"});  // It may always give up at once.
    decoder.out_predicate();
  } else {
    decoder.out(2);
  }
  decode_barrier_address(decoder);
  decoder.in(checks ? Type::kBits : Type::kBits64);
  decoder.run(checks ? check_phase : exchange_state);
}

// Arrives when the thread's earlier cp.async copies are done.
void decode_arrive_after_copies(Decoder& decoder) {
  decoder.require("LDGSTSBAR");
  decoder.require("64");
  decoder.flag("ARVCNT");
  decode_barrier_address(decoder);
  decoder.implied({.kind = Source::Kind::kImmediate, .value = 1});
  Arrival mode = decoder.flag("TRANSCNT") ? Arrival{Amount::kNone, Amount::kMinusRegister} : Arrival{};
  mode.follows_copies = true;
  decoder.run(arrive, mode);
}

}  // namespace

u8* locate_mbarrier(const Group& group, u32 address, size_t place) {
  return locate_in_cluster(group, kBarrierWord, address, place);
}

void complete_transaction(const Group& group, u8* mbarrier, u32 bytes, size_t place) {
  change_barrier(group, mbarrier, {.bytes_expected = 0 - bytes}, place);
}

void complete_transaction_late(const Block& block, u8* mbarrier, u32 bytes) {
  change_word(block, mbarrier, {.bytes_expected = 0 - bytes});
}

void arrive_after_tensor_work(const Group& group, u32 address, size_t place) {
  constexpr Change kArrival{.arrivals = 1};
  u8* memory = locate_mbarrier(group, address, place);
  if (!group.launch.completes_late) {
    change_barrier(group, memory, kArrival, place);
    return;
  }
  const auto arrival = [&block = group.block, memory, kArrival](Group* /*waiting*/) {
    change_word(block, memory, kArrival);
  };
  group.block.cluster.in_flight.add_after_tensor_work(group.owner(low_word(place / kLanes)), arrival, memory);
}

void decode_ampere_arrive(Decoder& decoder) {
  static_cast<hooks::Meaning&>(decoder.effects()) = means::on_mbarrier(Sync::Kind::kMbarrierArrive);
  decoder.require("64");
  decoder.out(2);
  decode_barrier_address(decoder);
  decoder.run(arrive, Arrival{});
}

Rows mbarrier_rows() {
  return {
      {"SYNCS", decode_syncs, means::on_mbarrier(Sync::Kind::kMbarrierArrive), R"(
         80: mbarrier.init.shared.b64 [$m], <1|2>; mbarrier.arrive<|_drop>.shared.b64 %u0, [$m]; mbarrier.test_wait.shared.b64 #p, [$m], %u0; mbarrier.inval.shared.b64 [$m]; st.shared.b64 [$m], 0;
         80: mbarrier.init.shared.b64 [$m], 9; mbarrier.arrive<|_drop>.noComplete.shared.b64 %u0, [$m], 4; mbarrier.pending_count.b64 #r, %u0; mbarrier.inval.shared.b64 [$m]; st.shared.b64 [$m], 0;
         90: mbarrier.init.shared.b64 [$m], 3; mbarrier.expect_tx.shared.b64 [$m], 48; mbarrier.arrive.shared.b64 _, [$m], 3; mbarrier.complete_tx.shared.b64 [$m], <16|48>; mbarrier.test_wait.parity.shared.b64 #p, [$m], 0; mbarrier.inval.shared.b64 [$m]; st.shared.b64 [$m], 0;
         80: mbarrier.init.shared.b64 [$m], 1; mbarrier.arrive.shared.b64 _, [$m];<| mbarrier.arrive.shared.b64 _, [$m];> mbarrier.test_wait.parity.shared.b64 #p, [$m], <0|1>; mbarrier.inval.shared.b64 [$m]; st.shared.b64 [$m], 0;
         80: mbarrier.init.shared.b64 [$m], 3; mbarrier.arrive_drop.shared.b64 _, [$m]; mbarrier.arrive.shared.b64 _, [$m]; mbarrier.arrive.shared.b64 _, [$m]; mbarrier.arrive.noComplete.shared.b64 %u0, [$m], 1; mbarrier.pending_count.b64 #r, %u0; mbarrier.inval.shared.b64 [$m]; st.shared.b64 [$m], 0;
         80: mbarrier.init.shared.b64 [$m], 64; bar.sync 0; mbarrier.arrive.shared.b64 %u0, [$M]; L: mbarrier.test_wait.shared.b64 %q0, [$M], %u0; @!%q0 bra L; bar.sync 0; mbarrier.inval.shared.b64 [$m]; st.shared.b64 [$m], 0;
         90!: mbarrier.init.shared.b64 [$m], 5; mbarrier.arrive<|_drop>.expect_tx.shared.b64 %u0, [$m], 48; mov.b64 {_, #r}, %u0; mbarrier.arrive.shared.b64 %u0, [$m], 2; mov.b64 {_, #r}, %u0; mbarrier.inval.shared.b64 [$m]; st.shared.b64 [$m], 0;)"},
      {"ARRIVES", decode_arrive_after_copies, means::on_mbarrier(Sync::Kind::kMbarrierArriveAfterCopies), R"(
         80: mbarrier.init.shared.b64 [$m], <64|128>; bar.sync 0; cp.async.ca.shared.global [$m+16], [$g], 16; cp.async.mbarrier.arrive<=|.noinc>.shared.b64 [$M]; mbarrier.arrive.shared.b64 %u0, [$M]; L: mbarrier.test_wait.shared.b64 %q0, [$M], %u0; @!%q0 bra L; bar.sync 0; mbarrier.inval.shared.b64 [$m]; st.shared.b64 [$m], 0;)"},
  };
}

}  // namespace wg::sm
