#include "instruments/perf/relieved_sample.h"

#include <unordered_set>

namespace wg::perf {
namespace {

using hooks::AccessKind;
using Kind = records::Relief::Kind;

// One instruction of a warp's path, for a rewrite to change.
struct Step {
  const MicroOp* uop = nullptr;
  const records::InstructionCounts* counts = nullptr;
  u32 pc = 0;
  size_t warp = 0;  // In its cluster.
  Entry entry;
  std::vector<u64> lines, gates;
  bool is_dropped = false;
};

void append_step(const Step& step, WarpRecording& warp) {
  ++warp.kept;
  if (warp.runs.empty() || warp.runs.back().pc + warp.runs.back().length != step.pc) warp.runs.push_back({step.pc, 0});
  ++warp.runs.back().length;
  if (!step.uop->is_recorded()) return;
  Entry entry = step.entry;
  entry.lines = static_cast<u16>(step.lines.size());
  entry.gates = static_cast<u8>(step.gates.size());
  warp.words.push_back(std::bit_cast<u64>(entry));
  warp.words.insert(warp.words.end(), step.lines.begin(), step.lines.end());
  warp.words.insert(warp.words.end(), step.gates.begin(), step.gates.end());
}

template <class Change>
WarpRecording rewritten(const WarpRecording& warp, const ExecutedCode& program, size_t index, Change& change) {
  WarpRecording result{.cut = warp.cut};
  const u64* word = warp.words.data();
  Step step{.warp = index};
  for (const WarpRecording::Run& run : warp.runs) {
    for (step.pc = run.pc; step.pc < run.pc + run.length; ++step.pc) {
      step.uop = &program.uop(step.pc);
      step.counts = &program.line(step.pc).counts;
      const Execution execution = step.uop->is_recorded() ? Execution::at(word) : Execution{};
      word += step.uop->is_recorded() ? execution.words() : 0;
      step.entry = execution.entry;
      step.lines.assign(execution.lines.begin(), execution.lines.end());
      step.gates.assign(execution.gates.begin(), execution.gates.end());
      step.is_dropped = false;
      change(step);
      if (!step.is_dropped || !step.gates.empty() || result.runs.empty()) append_step(step, result);
    }
  }
  return result;
}

template <class Change>
Sample rewritten(const Sample& sample, Change change) {
  Sample result{sample.program, sample.blocks_per_sm};
  for (const ClusterRecording& cluster : sample.clusters) {
    ClusterRecording& copy = result.clusters.emplace_back(ClusterRecording{cluster.first_block, cluster.gates});
    for (const WarpRecording& warp : cluster.warps)
      copy.warps.push_back(rewritten(warp, sample.program, copy.warps.size(), change));
  }
  return result;
}

void take_out_access(Step& step) {
  step.entry.route = Route::kNowhere;
  step.lines.clear();
}

void resolve_conflicts(Step& step) {
  if (step.entry.route != Route::kShared) return;
  const u64 ideal = divide_up(step.entry.cycles * step.counts->ideal_wavefronts, step.counts->wavefronts);
  step.entry.cycles = low_word(std::min<u64>(ideal, divide_up(step.counts->ideal_wavefronts, step.counts->executed)));
}

// Each access gets as few whole lines as hold its bytes. They are chosen among its own, the unused first, so that the
// launch still reaches as much memory as it needs.
class Coalescing {
 public:
  void operator()(Step& step) {
    if (step.entry.route != Route::kGlobal || !is_wasteful(*step.uop, *step.counts)) return;
    const u64 sectors = divide_up(step.counts->ideal_sectors, step.counts->requests);
    const size_t wanted = std::min<size_t>(divide_up(sectors, kSectorsPerLine), step.lines.size());
    const auto key_of = [&](u64 word) {
      return std::bit_cast<LineRequest>(word).line * 2 + u64{step.entry.kind == AccessKind::kLoad};
    };
    size_t unused = 0;
    for (auto line = step.lines.begin(); line != step.lines.end() && unused < wanted; ++line) {
      if (!used_.contains(key_of(*line))) std::rotate(&step.lines[unused++], &*line, &*line + 1);
    }
    step.lines.resize(wanted);
    const u64 mask = low_mask(low_word(std::min<u64>(sectors, kSectorsPerLine)));
    for (u64& word : step.lines) {
      used_.insert(key_of(word));
      word = std::bit_cast<u64>(LineRequest{std::bit_cast<LineRequest>(word).line, mask & 15, mask & 15});
    }
    step.entry.cycles = std::max(step.uop->access.bytes / 4, 1U);
  }

 private:
  std::unordered_set<u64> used_;
};

// One warp of each block makes the block's atomics, with its lanes' values combined, and nobody takes a lock.
void combine_atomics(Step& step) {
  std::erase_if(step.gates, [](u64 word) { return std::bit_cast<GateUse>(word).kind >= GateUse::kAcquires; });
  if (step.entry.route != Route::kGlobal || step.entry.kind != AccessKind::kAtomic) return;
  const bool is_spread = step.counts->sectors > 2 * step.counts->requests;
  if (step.warp != 0 && !is_spread) return take_out_access(step);
  for (u64& word : step.lines) {
    auto request = std::bit_cast<LineRequest>(word);
    request.packets = count_sectors(request.sectors) & 255;
    word = std::bit_cast<u64>(request);
  }
}

// With full warps, an instruction would run as often as its threads fill one. The instructions of a basic block have
// the same counts, so they are dropped together.
class Converging {
 public:
  void operator()(Step& step) {
    const u64 full = gpus::kWarpSize * step.counts->executed;
    const auto [place, is_new] = threads_.try_emplace(step.pc);
    u64& threads = place->second;
    if (is_new) threads = stagger(step) * step.counts->executed;
    threads += step.counts->threads;
    step.is_dropped = threads < full;
    if (!step.is_dropped) threads -= full;
  }

 private:
  // Each path starts where the lanes of the one before left off. Otherwise the same warps would be given all of them.
  u64 stagger(const Step& step) {
    const u64 lanes = step.counts->threads / step.counts->executed;
    if (step.pc != next_pc_ || lanes != lanes_) first_lane_ = (first_lane_ + lanes_) % gpus::kWarpSize;
    next_pc_ = step.pc + 1;
    lanes_ = lanes;
    return first_lane_;
  }

  u32 next_pc_ = 0;
  u64 first_lane_ = 0, lanes_ = 0;        // Of the latest path.
  std::unordered_map<u32, u64> threads_;  // That wait for a warp, times the instruction's count.
};

// They become plain FP32 instructions.
template <class Chosen>
Sample with_plain_arithmetic(Sample sample, Chosen is_chosen) {
  for (u32 pc = sample.program.first(); pc < sample.program.end(); ++pc) {
    MicroOp& uop = sample.program.uop(pc);
    if (!is_chosen(uop)) continue;
    constexpr u8 kFp32Latency = 4;
    uop.control.stall = std::min(uop.control.stall, kFp32Latency);
    uop = {.control = uop.control, .unit = Unit::kFma, .latency = kFp32Latency, .interval = 2, .whole_interval = 2};
  }
  return sample;
}

}  // namespace

bool is_wasteful(const MicroOp& uop, const records::InstructionCounts& counts) {
  return uop.access.space != hooks::Space::kLocal && uop.access.kind != AccessKind::kAtomic && !uop.is_strong &&
         2 * counts.sectors >= 3 * counts.ideal_sectors && counts.sectors != 0;
}

bool reads_table(const MicroOp& uop) {
  return uop.action == Action::kIndexedConstant || uop.action == Action::kUniformConstant;
}

Sample without(const Sample& sample, Kind cost) {
  switch (cost) {
    case Kind::kBankConflicts: return rewritten(sample, resolve_conflicts);
    case Kind::kUncoalesced: return rewritten(sample, Coalescing());
    case Kind::kLocalMemory:
      return rewritten(sample, [](Step& step) {
        if (step.entry.route == Route::kLocal) take_out_access(step);
      });
    case Kind::kAtomics: return rewritten(sample, combine_atomics);
    case Kind::kDivergence: return rewritten(sample, Converging());
    case Kind::kFp64: return with_plain_arithmetic(sample, [](const MicroOp& uop) { return uop.has_doubles; });
    case Kind::kSpecialFunctions:
      return with_plain_arithmetic(
          sample, [](const MicroOp& uop) { return uop.action == Action::kSpecial && !uop.has_doubles; });
    case Kind::kConstants:
      // A table in shared memory costs about what one address of the constant cache does.
      return rewritten(sample, [](Step& step) {
        if (reads_table(*step.uop)) step.lines.assign(std::min<size_t>(step.lines.size(), 1), constant_line(0, 0));
      });
    case Kind::kOccupancy: break;
  }
  return sample;
}

// If the sample cannot fill the larger wave, it is copied onto other memory, and each copy is shortened in proportion.
Sample with_blocks_per_sm(const Sample& sample, u32 blocks_per_sm, const gpus::Gpu& gpu) {
  const u64 wave = u64{blocks_per_sm} * gpu.sm_count;
  if (sample.clusters.size() >= wave) return {sample.program, blocks_per_sm, sample.clusters};
  constexpr u64 kLinesApart = 1 << 24, kLeastInstructions = 512;
  const u64 warps = wave * sample.clusters.front().warps.size();
  const u64 instructions = std::max(sample.instructions() / warps, kLeastInstructions);
  Sample result{sample.program, blocks_per_sm};
  for (u64 copy = 0; result.clusters.size() < wave; ++copy) {
    const Sample moved = rewritten(sample, [&](Step& step) {
      for (u64& word : step.entry.route == Route::kGlobal ? std::span(step.lines) : std::span<u64>())
        word += copy * kLinesApart;
    });
    for (const ClusterRecording& cluster : moved.clusters) {
      if (result.clusters.size() == wave) break;
      result.add(cluster, sample.program, instructions);
      result.clusters.back().first_block = result.clusters.size() - 1;
    }
  }
  return result;
}

}  // namespace wg::perf
