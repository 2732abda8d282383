#include "instruments/perf/reliefs.h"

#include "instruments/perf/relieved_sample.h"
#include "support/real.h"

namespace wg::perf {
namespace {

using Kind = records::Relief::Kind;

constexpr double kWorthSaying = 0.03;        // Of a launch's time.
constexpr u64 kFreeInstructions = 32 << 20;  // Beyond these, replays may add half to a profile's.

// A cost is tried only if the counts show that the launch has enough of it.
std::vector<Kind> costs_in(const LaunchModel& model) {
  records::InstructionCounts all;
  u64 local = 0, atomics = 0, doubles = 0, special = 0, constants = 0;
  const ExecutedCode& program = model.program();
  for (u32 pc = program.first(); pc < program.end(); ++pc) {
    const records::InstructionCounts& counts = program.line(pc).counts;
    const MicroOp& uop = program.uop(pc);
    all.executed += counts.executed;
    all.threads += counts.threads;
    all.wavefronts += counts.wavefronts;
    all.ideal_wavefronts += counts.ideal_wavefronts;
    if (is_wasteful(uop, counts)) all.sectors += counts.sectors - counts.ideal_sectors;
    local += uop.access.space == hooks::Space::kLocal ? counts.executed : 0;
    atomics += uop.access.kind == hooks::AccessKind::kAtomic && uop.action == Action::kMemory ? counts.requests : 0;
    doubles += uop.has_doubles ? counts.executed : 0;
    special += uop.action == Action::kSpecial && !uop.has_doubles ? counts.executed : 0;
    constants += reads_table(uop) ? counts.executed : 0;
  }
  const u64 blocks = model.launch().grid.count();
  const std::array<std::pair<Kind, bool>, 9> costs{
      {{Kind::kBankConflicts, 50 * (all.wavefronts - all.ideal_wavefronts) > all.executed},
       {Kind::kUncoalesced, 50 * all.sectors > all.executed},
       {Kind::kLocalMemory, 100 * local > all.executed},
       {Kind::kAtomics, atomics > blocks || (program.polls_memory && atomics != 0)},
       {Kind::kDivergence, all.threads < 26 * all.executed && model.launch().block.count() >= gpus::kWarpSize},
       {Kind::kFp64, 100 * doubles > all.executed},
       {Kind::kSpecialFunctions, 16 * special > all.executed},
       {Kind::kConstants, 100 * constants > all.executed},
       {Kind::kOccupancy, !program.uses_tensor_cores && !program.polls_memory}}};
  std::vector<Kind> present;
  for (const auto& [kind, is_present] : costs) {
    if (is_present) present.push_back(kind);
  }
  return present;
}

// If the scarcer of registers and shared memory were no limit. It counts only where that doubles what the grid can use.
std::optional<u32> freer_blocks_per_sm(const LaunchModel& model, const gpus::Gpu& gpu) {
  const gpus::Occupancy& occupancy = model.occupancy();
  const u64 blocks =
      std::min<u64>({occupancy.by_blocks, occupancy.by_warps, std::max(occupancy.by_registers, occupancy.by_shared),
                     model.launch().grid.count() / gpu.sm_count});
  if (blocks < 2 * u64{occupancy.blocks_per_sm()} || model.launch().cluster.count() > 1) return std::nullopt;
  return low_word(blocks);
}

}  // namespace

std::vector<records::Relief> ReliefFinder::find(const LaunchModel& model, const Prediction& prediction) {
  const double running_ns = prediction.nanoseconds - machine_.figures.launch_ns;
  profiled_ += prediction.replay.sms.issued;
  if (!model.is_complete() || replayed_ > kFreeInstructions + profiled_ / 2) return {};
  const std::optional<u32> freer = freer_blocks_per_sm(model, machine_.gpu);
  std::vector<Kind> costs = costs_in(model);
  if (!freer) std::erase(costs, Kind::kOccupancy);
  if (costs.empty()) return {};

  if (chip_ == nullptr) chip_ = std::make_unique<Chip>(machine_);
  const Sample sample = model.sample();
  if (sample.clusters.empty()) return {};
  const double instructions = real(prediction.replay.sms.issued) * prediction.scale, kept = real(sample.instructions());
  const double lines = sample.footprint(instructions / kept).lines;
  const bool was_warm = real(prediction.replay.memory.dram_bytes_read) * prediction.scale < lines * kSectorBytes / 4;
  const bool overflows = lines > real(MemorySystem::capacity_in_lines(machine_)) && instructions > kept;
  const Caches caches = overflows ? Caches::kFull : was_warm ? Caches::kWarm : Caches::kEmpty;
  // `work` is the share of the launch that the sample stands for.
  const auto cycles_of = [&](const Sample& replayed, double work) {
    const ReplayResult result = replayed.replay(*chip_, model.launch(), caches);
    replayed_ += result.sms.issued;
    return real(result.cycles) + result.pace * real(result.sms.issued) * std::max(1 / work - 1, 0.0);
  };

  const double before = cycles_of(sample, kept / instructions);
  std::vector<records::Relief> reliefs;
  for (const Kind kind : costs) {
    const Sample relieved =
        kind == Kind::kOccupancy ? with_blocks_per_sm(sample, freer.value_or(1), machine_.gpu) : without(sample, kind);
    const double work = (kind == Kind::kOccupancy ? real(relieved.instructions()) : kept) / instructions;
    const double saved_ns = running_ns * (1 - cycles_of(relieved, work) / before);
    if (saved_ns >= kWorthSaying * prediction.nanoseconds) reliefs.push_back({kind, saved_ns});
  }
  return reliefs;
}

}  // namespace wg::perf
