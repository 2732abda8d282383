#include "instruments/perf/sample.h"

#include <cmath>
#include <unordered_set>

#include "support/real.h"

namespace wg::perf {
namespace {

gpus::Occupancy occupancy_of(const gpus::Gpu& gpu, const hooks::LaunchInfo& launch) {
  const u32 shared = launch.shared_bytes - std::min(launch.shared_bytes, gpu.reserved_shared_per_block());
  return gpus::occupancy(gpu, {low_word(launch.block.count()), launch.registers, shared, launch.barriers});
}

// `visit` gets each line, its kind of access, and whether it is in the first half of its warp's words.
template <class Visit>
void for_each_line(const ClusterRecording& cluster, Visit visit) {
  for (const WarpRecording& warp : cluster.warps) {
    for (size_t at = 0; at < warp.words.size();) {
      const Execution execution = Execution::at(&warp.words[at]);
      for (const u64 line : execution.entry.route == Route::kGlobal ? execution.lines : std::span<const u64>())
        visit(line_number(std::bit_cast<LineRequest>(line).line), execution.entry.kind, 2 * at < warp.words.size());
      at += execution.words();
    }
  }
}

// Counts distinct values by how full they make a table of bits (Whang et al., "A linear-time probabilistic counting
// algorithm for database applications").
class DistinctCount {
 public:
  void add(u32 value) {
    auto seen = bits_[scramble(value) % kBits];
    set_ += seen ? 0 : 1;
    seen = true;
  }
  double count() const { return -double{kBits} * std::log1p(-static_cast<double>(set_) / (kBits + 1)); }

 private:
  static constexpr u32 kBits = 1 << 21;

  std::vector<bool> bits_ = std::vector<bool>(kBits);
  u32 set_ = 0;
};

}  // namespace

Waves::Waves(const gpus::Gpu& gpu, const hooks::LaunchInfo& launch)
    : occupancy(occupancy_of(gpu, launch)),
      clusters(launch.grid.count() / launch.cluster.count()),
      size(std::max<u64>(u64{occupancy.blocks_per_sm()} * gpu.sm_count / launch.cluster.count(), 1)),
      warps(std::min(size, clusters) * launch.cluster.count() * divide_up(launch.block.count(), gpus::kWarpSize)) {}

void Sample::add(const ClusterRecording& cluster, const ExecutedCode& code, u64 instructions) {
  ClusterRecording& copy = clusters.emplace_back(ClusterRecording{cluster.first_block, cluster.gates});
  for (const WarpRecording& warp : cluster.warps) {
    if (warp.kept <= instructions) {
      copy.warps.push_back(warp);
      continue;
    }
    WarpRecording& start = copy.warps.emplace_back();
    const u64* word = warp.words.data();
    for (const WarpRecording::Run& run : warp.runs) {
      const u32 length = low_word(std::min<u64>(run.length, instructions - start.kept));
      if (length == 0) break;
      start.runs.push_back({run.pc, length});
      start.kept += length;
      for (u32 pc = run.pc; pc < run.pc + length; ++pc)
        word += code.uop(pc).is_recorded() ? Execution::at(word).words() : 0;
    }
    start.words.assign(warp.words.data(), word);
    start.cut = warp.cut + warp.kept - start.kept;
  }
}

u64 Sample::instructions() const {
  u64 count = 0;
  for (const ClusterRecording& cluster : clusters) {
    for (const WarpRecording& warp : cluster.warps) count += warp.kept;
  }
  return count;
}

// The rest of the launch is taken to reach new lines as fast as the sample's second half did. That is its later
// clusters, or where warps were cut, their later instructions.
Sample::Footprint Sample::footprint(double scale) const {
  DistinctCount half, all, written;
  for (size_t i = 0; i < clusters.size(); ++i) {
    const bool is_cut = clusters[i].warps.front().cut != 0 || clusters.size() == 1;
    for_each_line(clusters[i], [&](u32 line, hooks::AccessKind kind, bool is_early) {
      if (kind != hooks::AccessKind::kLoad) written.add(line);
      if (is_cut ? is_early : 2 * i < clusters.size()) half.add(line);
      all.add(line);
    });
  }
  return {all.count() + 2 * (all.count() - half.count()) * std::max(scale - 1, 0.0),
          written.count() / std::max(all.count(), 1.0), all.count()};
}

double Sample::atomic_spread() const {
  std::unordered_map<u32, u32> by_piece;
  u32 all = 0, most = 1;
  for (const ClusterRecording& cluster : clusters) {
    for_each_line(cluster, [&](u32 line, hooks::AccessKind kind, bool /*is_early*/) {
      if (kind != hooks::AccessKind::kAtomic) return;
      ++all;
      most = std::max(most, ++by_piece[line / kLinesPerSlice]);
    });
  }
  return std::max(real(all) / most, 1.0);
}

std::vector<u32> Sample::pages() const {
  std::unordered_set<u32> pages;
  for (const ClusterRecording& cluster : clusters) {
    for_each_line(cluster, [&](u32 line, hooks::AccessKind /*kind*/, bool /*is_early*/) {
      pages.insert(RecentPages::page_of(line));
    });
  }
  return {pages.begin(), pages.end()};
}

ReplayResult Sample::replay(Chip& chip, const hooks::LaunchInfo& launch, Caches caches,
                            const EarlierWork& earlier) const {
  chip.memory.flush();
  if (caches == Caches::kFull) chip.memory.fill(footprint(1).written_share * earlier.written_back);
  std::vector<u32> lines;
  const auto note = [&](u32 line, hooks::AccessKind /*kind*/, bool /*is_early*/) {
    if (earlier.recent == nullptr || earlier.recent->holds(RecentPages::page_of(line))) lines.push_back(line);
  };
  if (caches == Caches::kWarm) {
    for (const ClusterRecording& cluster : clusters) {
      for_each_line(cluster, note);
      chip.memory.keep(lines);
      lines.clear();
    }
  }
  ExecutedCode stalled = program;
  Replay replay(chip, launch, blocks_per_sm, stalled);
  for (const ClusterRecording& cluster : clusters) replay.add(cluster);
  return replay.finish();
}

}  // namespace wg::perf
