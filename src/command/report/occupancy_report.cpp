#include "command/report/occupancy_report.h"

#include "code/listing/names.h"
#include "command/report/document.h"
#include "support/names.h"
#include "support/text.h"

namespace wg::report {
namespace {

using gpus::Residency;

std::string occupancy_text(double share) { return text("{:.1f}%", 100 * share); }

std::string limiters_text(const Residency& residency) {
  const std::vector<std::string_view> limiters = residency.limiters();
  return joined({limiters.begin(), limiters.end()}, " and ");
}

std::string tail_text(const gpus::Waves& waves) {
  if (waves.tail_blocks == 0) return "none: the last wave is full";
  return text("{} blocks after {}, filling {} of the last; {} of all slots are used", waves.tail_blocks,
              counted(waves.full, "full wave"), occupancy_text(waves.count - static_cast<double>(waves.full)),
              occupancy_text(waves.efficiency));
}

std::vector<Document::Row> figures(const OccupancyCase& launch, const Residency& residency) {
  const gpus::BlockNeeds& needs = launch.needs;
  std::vector<std::string> limits;
  for (const gpus::Limit& limit : gpus::kLimits) {
    if (const u32 blocks = residency.limits.*limit.blocks; blocks < gpus::kUnlimitedBlocks)
      limits.push_back(text("{} {}", limit.resource, blocks));
  }
  const u32 reserve = launch.gpu.reserved_shared_per_block();
  std::vector<Document::Row> rows{
      {"Block", text("{} threads, {}", needs.threads, counted(divide_up(needs.threads, gpus::kWarpSize), "warp"))},
      {"Registers", text("{} used, {} allocated per thread", needs.registers_per_thread,
                         gpus::allocated_registers(needs.registers_per_thread))},
      {"Shared memory",
       text("{} bytes per block{}", needs.shared_bytes, reserve == 0 ? "" : text(", and {} for the system", reserve))},
      {"Fit", text("{} per SM, limited by {}", counted(residency.blocks_per_sm, "block"), limiters_text(residency))},
      {"Each would allow", joined(limits, ", ")},
      {"Occupancy", text("{}: {} of {} warps", occupancy_text(residency.share), residency.warps_per_sm,
                         launch.gpu.threads_per_sm / gpus::kWarpSize)},
      {"Whole GPU", text("{} resident blocks on {} SMs", residency.resident_blocks, launch.gpu.sm_count)}};
  if (launch.grid_blocks && residency.blocks_per_sm != 0) {
    const gpus::Waves waves(residency, *launch.grid_blocks);
    rows.push_back({"Grid", text("{} blocks, {:.2f} waves", *launch.grid_blocks, waves.count)});
    rows.push_back({"Tail", tail_text(waves)});
  }
  return rows;
}

// The sizes that people choose, this launch's, and the smallest of the best.
std::vector<Document::Row> sweep_rows(const OccupancyCase& launch) {
  const std::vector<Residency> sweep = launch.sweep();
  const auto best = std::ranges::max_element(sweep, {}, &Residency::warps_per_sm);
  std::vector<Document::Row> rows{{"Threads", "Blocks per SM", "Occupancy", "Limited by"}};
  for (const Residency& each : sweep) {
    const u32 threads = each.needs.threads;
    const bool is_this = threads == launch.needs.threads;
    if (threads > 128 && threads % 128 != 0 && threads != 192 && !is_this && &each != &*best) continue;
    rows.push_back({std::to_string(threads), std::to_string(each.blocks_per_sm), occupancy_text(each.share),
                    limiters_text(each) + (is_this ? " (this launch)" : "")});
  }
  return rows;
}

void write_case(const OccupancyCase& launch, Document& document) {
  const Residency residency(launch.gpu, launch.needs);
  const std::string gpu = text("{} (sm_{})", launch.gpu.id, launch.gpu.sm);
  document.heading(shortened(listing::signature_of(launch.symbol)),
                   launch.symbol.empty() ? gpu : text("{} on {}", launch.image, gpu));
  document.table(figures(launch, residency));
  if (residency.blocks_per_sm == 0) document.point("No block fits, so this launch fails.");
  for (const std::string& remark : launch.remarks) document.point(remark);
  const std::vector<Residency> improvements = launch.improvements();
  for (const Residency& better : improvements) {
    document.point(text("For {} ({} per SM), {}.", occupancy_text(better.share), counted(better.blocks_per_sm, "block"),
                        describe_change(launch.needs, better.needs)));
  }
  if (improvements.empty())
    document.point(residency.share == 1 ? "Occupancy cannot be higher."
                                        : "No single change of block size or resources would raise it.");
  if (const std::vector<Document::Row> rows = sweep_rows(launch); rows.size() > 1) document.table(rows);
}

}  // namespace

std::vector<Residency> OccupancyCase::sweep() const {
  return gpus::sweep_block_sizes(gpu, needs, has_fixed_block ? 0 : most_threads);
}

std::vector<Residency> OccupancyCase::improvements() const {
  std::vector<Residency> changes;
  for (const std::optional<Residency>& change :
       {gpus::smallest_cut(gpu, needs), gpus::nearest_better_size(gpu, needs, has_fixed_block ? 0 : most_threads)}) {
    if (change) changes.push_back(*change);
  }
  return changes;
}

std::string describe_change(const gpus::BlockNeeds& from, const gpus::BlockNeeds& to) {
  std::vector<std::string> steps;
  if (to.threads != from.threads) steps.push_back(text("use blocks of {} threads", to.threads));
  if (to.registers_per_thread != from.registers_per_thread) {
    steps.push_back(text("use at most {0} registers per thread ({1} fewer; -maxrregcount={0} may spill)",
                         to.registers_per_thread, from.registers_per_thread - to.registers_per_thread));
  }
  if (to.carveout_percent != from.carveout_percent) steps.emplace_back("drop the preferred carve-out");
  if (to.shared_bytes != from.shared_bytes)
    steps.push_back(
        text("use at most {} bytes of shared memory ({} fewer)", to.shared_bytes, from.shared_bytes - to.shared_bytes));
  if (to.barriers != from.barriers) steps.push_back(text("use at most {}", counted(to.barriers, "barrier")));
  return joined(steps, ", and ");
}

std::string render_occupancy(const std::vector<OccupancyCase>& cases) {
  Document document;
  for (const OccupancyCase& launch : cases) write_case(launch, document);
  return document.str();
}

}  // namespace wg::report
