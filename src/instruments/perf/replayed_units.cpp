// What the units of an SM do with an instruction whose time is not fixed.
#include "instruments/perf/multiprocessor.h"

namespace wg::perf {

using records::Stall;

namespace {

// The SM's shared units take so long over each arrival, address or value.
constexpr double kBarrierArrivalCycles = 2, kConstantAddressCycles = 2, kWarpUnitCycles = 2;
// From benchmarks/accuracy/probes/copies.cu.
constexpr double kCommitCycles = 3, kEmptyAccessCycles = 1;
constexpr Cycle kMatchLatencyPerValue = 10, kWarpReduceLatency = 32;
constexpr double kSpecialBesideProduct = 4.0 / 3;  // How much slower it then is.
constexpr Cycle kBlockFenceLatency = 30;

}  // namespace

void Multiprocessor::Scheduler::enqueue(Unit unit, Cycle leaves) {
  Queue& queue = queues[static_cast<size_t>(unit) - static_cast<size_t>(Unit::kSpecial)];
  queue.leaving[queue.oldest] = leaves;
  queue.oldest = (queue.oldest + 1) % kQueueDepth;
  free(unit) = queue.leaving[queue.oldest];
}

LoadStoreUnit::Passage Multiprocessor::execute(Scheduler& scheduler, ReplayedWarp& warp, const MicroOp& uop,
                                               Cycle now) {
  LoadStoreUnit::Passage passage{now, now + uop.latency};
  const auto served_by = [&](Server& unit, double cycles, Cycle latency) {
    passage.started = unit.book(now, cycles);
    passage.done = passage.started + latency;
  };
  switch (uop.action) {
    case Action::kSpecial:
      served_by(scheduler.special, uop.interval * (scheduler.is_multiplying(now) ? kSpecialBesideProduct : 1),
                uop.latency);
      break;
    case Action::kSharedFp64:
      served_by(fp64_unit_, uop.interval, uop.latency);
      scheduler.free(Unit::kFp64) = passage.started;
      break;
    case Action::kFixedConstant:
      passage.done = std::max(front_end_.constant(uop.constant_line, now), now) + uop.latency;
      break;
    case Action::kShuffle: passage = load_store_.pass_through(1, now); break;
    case Action::kWarpReduce: served_by(warp_unit_, kWarpUnitCycles, kWarpReduceLatency); break;
    case Action::kCommit:
      if (uop.unit == Unit::kSharedQueue) passage.started = commit_unit_.book(now, kCommitCycles);
      passage.done = std::max(warp.copies_done, passage.started);
      break;
    case Action::kInvalidate: load_store_.invalidate(); break;
    case Action::kWarpgroupProduct: passage.done = multiply(scheduler, uop, now); break;
    case Action::kTensorTransfer:
      served_by(scheduler.operands, uop.operand_cycles, uop.latency + uop.operand_cycles);
      break;
    case Action::kDependencyBarrier: {
      Cycle done = uop.allowed == 0 ? warp.scoreboard[uop.scoreboard] : 0;
      for (u32 back = 1, remain = uop.allowed;
           done == 0 && back <= std::min<size_t>(warp.counted_total, warp.counted.size()); ++back) {
        const ReplayedWarp::Counted counted = warp.counted[(warp.counted_total - back) % warp.counted.size()];
        if (counted.scoreboard == uop.scoreboard && remain-- == 0) done = counted.done;
      }
      warp.hold(done, warp.scoreboard_stall[uop.scoreboard]);
      break;
    }
    case Action::kFence:
      // A wide fence follows the warp's writes to both partitions.
      passage.done = uop.is_strong ? std::max(warp.writes_done, now + memory_.hit_latency()) + memory_.hit_latency()
                                   : std::max(warp.drained, now) + kBlockFenceLatency;
      warp.hold(passage.done, Stall::kMembar);
      break;
    default: {
      const double cycles = uop.operand_cycles;
      passage = execute_recorded(warp, uop, cycles == 0 ? now : scheduler.operands.book(now, cycles));
    }
  }

  // Special functions and shared memory leave their scheduler in order, and after its earlier global accesses.
  if (uop.unit == Unit::kGlobalQueue) scheduler.mio_left = std::max(scheduler.mio_left, passage.started);
  if (uop.unit == Unit::kSpecial || uop.unit == Unit::kSharedQueue) {
    const Cycle held = std::max(scheduler.mio_left, passage.started) - passage.started;
    passage = {passage.started + held, passage.done + held};
    scheduler.mio_left = passage.started;
  }
  if (uop.unit >= Unit::kSpecial) scheduler.enqueue(uop.unit, passage.started);
  return passage;
}

// A warpgroup's product runs behind the warp's back, and reads its operands from shared memory.
Cycle Multiprocessor::multiply(Scheduler& scheduler, const MicroOp& uop, Cycle now) {
  const double reading = uop.operand_wavefronts * gpus::kSchedulersPerSm,
               cycles = std::max<double>(uop.interval, reading);
  scheduler.products_until = std::max(scheduler.products_until, static_cast<double>(now)) + cycles;
  load_store_.lend_banks(reading / cycles, whole_cycles(scheduler.products_until));

  counters_.tensor_cycles += uop.interval;
  return whole_cycles(scheduler.products_until) + uop.latency;
}

// Of a pair, the block that issues does the waiting for both.
void Multiprocessor::run_tensor_work(const TensorCost& cost, Cycle now) {
  const double cycles = std::max({cost.multiplying, cost.reading, u16{1}});
  tensor_cores_.book(now, cycles);
  load_store_.lend_banks(cost.reading / cycles, tensor_cores_.free());
  tensor_work_done_ = std::max(tensor_work_done_, tensor_cores_.free() + cost.latency);
  stage_->contention.uses_tensor_memory = true;
  counters_.tensor_cycles += cost.multiplying * cost.blocks * gpus::kSchedulersPerSm;
}

LoadStoreUnit::Passage Multiprocessor::execute_recorded(ReplayedWarp& warp, const MicroOp& uop, Cycle now) {
  const Execution execution = Execution::at(warp.word);
  const auto& [entry, lines, gates] = execution;
  warp.word += execution.words();
  __builtin_prefetch(warp.word + 4);
  LoadStoreUnit::Passage passage{now, now + uop.latency};
  Cycle arrival = now;
  switch (uop.action) {
    case Action::kIndexedConstant:
      passage.started = constant_unit_.book(now, kConstantAddressCycles * entry.lines);
      passage.done = constant_unit_.free();
      for (const u64 line : lines)
        passage.done = std::max(passage.done, front_end_.constant(low_word(line), passage.started));
      passage.done += uop.latency;
      break;
    case Action::kUniformConstant:
      for (const u64 line : lines) read_uniform_constant(warp, low_word(line), now);
      break;
    case Action::kMatch:
      passage.started = warp_unit_.book(now, kWarpUnitCycles * entry.cycles);
      passage.done = passage.started + kWarpReduceLatency + kMatchLatencyPerValue * entry.cycles;
      break;
    case Action::kSleep:
      warp.hold(now + whole_cycles(entry.cycles * machine_.cycles_per_ns()), Stall::kSleeping);
      break;
    case Action::kBarrier:
    case Action::kClusterArrive:
      if (!gates.empty()) barrier_unit_.book(now, kBarrierArrivalCycles);
      arrival = barrier_unit_.free() - 1;
      break;
    case Action::kClusterWait: break;
    case Action::kMbarrier:
      // A test with no gate is what is left of a loop that tries again, which a card would not have entered.
      if (uop.answers_late && gates.empty()) return {now, now};
      passage = load_store_.pass_beside_banks(now);
      arrival = std::max(passage.done, uop.waits ? warp.copies_done : 0);
      if (uop.follows_tensor_work) arrival = std::max(arrival, tensor_work_done_);
      break;
    case Action::kTensorWork:
      for (const u64 cost : lines) run_tensor_work(std::bit_cast<TensorCost>(cost), now);
      break;
    default:
      if (entry.route != Route::kNowhere) {
        passage = access_memory(warp, uop, entry, lines, now);
      } else if (uop.action != Action::kBulkCopy) {
        // One with no lanes still has its turn. ptxas puts three such loads before each run of cp.async.
        passage.started = empty_accesses_.book(now, kEmptyAccessCycles);
        passage.done = passage.started + uop.latency;
      }
      // Other SMs can see a write half-way through its round trip.
      arrival = uop.action == Action::kMemory && entry.route == Route::kGlobal
                    ? std::max(passage.done, now + memory_.hit_latency() / 2) - memory_.hit_latency() / 2
                    : passage.done;
  }
  if (!gates.empty()) use_gates(warp, uop, gates, lines, now, arrival);
  // A bulk copy's scoreboard says only that the engine has taken it.
  if (uop.action == Action::kBulkCopy) passage.done = now + uop.latency;
  return passage;
}

}  // namespace wg::perf
