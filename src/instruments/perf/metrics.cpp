#include "instruments/perf/metrics.h"

#include <cmath>
#include <map>

#include "instruments/perf/caveats.h"
#include "instruments/perf/relieved_sample.h"
#include "support/real.h"
#include "support/text.h"

namespace wg::perf {
namespace {

using hooks::AccessKind;

template <class Part, class Whole>
double percent(Part part, Whole whole) {
  return whole == 0 ? 0 : std::min(100 * real(part) / real(whole), 100.0);
}

// As Nsight Compute names it. Branches and their like are the CBU's.
std::string_view pipe_of(const MicroOp& uop) {
  switch (uop.action) {
    case Action::kWarpgroupProduct: return "tensor";
    case Action::kSharedFp64: return "fp64";
    case Action::kTexture: return "tex";
    case Action::kBulkCopy: return "tma";
    case Action::kFixedConstant:
    case Action::kIndexedConstant:
    case Action::kBarrier: return "adu";
    default: break;
  }
  constexpr std::array<std::string_view, kUnits> kNames{"cbu",    "alu",     "fma", "fma", "fma", "fp64",
                                                        "tensor", "uniform", "xu",  "lsu", "lsu"};
  return kNames[static_cast<size_t>(uop.unit)];
}

// Sums over the instructions of a launch.
struct Totals {
  explicit Totals(const ExecutedCode& program) {
    for (u32 pc = program.first(); pc < program.end(); ++pc) {
      const records::InstructionCounts& counts = program.line(pc).counts;
      const MicroOp& uop = program.uop(pc);
      executed += counts.executed;
      threads += counts.threads;
      threads_predicated_on += counts.threads_predicated_on;
      stalls.add(program.stalls(pc));
      operations[static_cast<size_t>(uop.precision)] += real(counts.threads_predicated_on) * uop.operations_per_thread;
      const bool is_shared = uop.action == Action::kSharedFp64;
      const Unit unit = is_shared ? Unit::kFp64 : uop.action == Action::kWarpgroupProduct ? Unit::kTensor : uop.unit;
      const double cycles = real(counts.executed) * uop.interval * (is_shared ? gpus::kSchedulersPerSm : 1);
      busy_cycles[static_cast<size_t>(unit)] += cycles;
      if (uop.precision == Precision::kTensor) tensor_cycles += cycles;
      by_pipe[pipe_of(uop)] += counts.executed;
      operand_wavefronts += counts.executed * uop.operand_wavefronts;
    }
  }

  double busy(Unit unit) const { return busy_cycles[static_cast<size_t>(unit)]; }

  u64 executed = 0, threads = 0, threads_predicated_on = 0;
  records::Stalls stalls{};
  std::array<double, kPrecisions> operations{};
  std::array<double, kUnits> busy_cycles{};
  double tensor_cycles = 0;
  std::map<std::string_view, u64> by_pipe;
  u64 operand_wavefronts = 0;  // Of warpgroups' products.
};

class MetricList {
 public:
  MetricList(const TimedGpu& machine, const LaunchModel& model, const Prediction& prediction, const Totals& totals)
      : machine_(machine),
        model_(model),
        prediction_(prediction),
        replay_(prediction.replay),
        totals_(totals),
        sms_(machine.gpu.sm_count),
        elapsed_(prediction.nanoseconds * machine.cycles_per_ns() * replay_.clock_share),
        active_(replay_.cycles == 0
                    ? 0
                    : real(replay_.sms.active_cycles) / sms_ * prediction.cycles / real(replay_.cycles)) {}

  std::vector<records::Metric> take() {
    add(std::string(records::kDurationMetric), std::round(prediction_.nanoseconds));
    add_launch();
    add_counts();
    add_issue();
    add_memory();
    return std::move(metrics_);
  }

 private:
  template <class T>
  void add(std::string name, T value) {
    metrics_.push_back({std::move(name), real(value)});
  }
  template <class T>
  double scaled(T replayed) const {
    return std::round(real(replayed) * prediction_.scale);
  }

  void add_launch() {
    const hooks::LaunchInfo& launch = model_.launch();
    const gpus::Occupancy& occupancy = model_.occupancy();
    const u64 warps = divide_up(launch.block.count(), gpus::kWarpSize);
    add("launch__grid_size", launch.grid.count());
    add("launch__block_size", launch.block.count());
    const u32 registers = std::max(launch.registers, 16U);  // The card gives a thread no fewer.
    add("launch__registers_per_thread", registers);
    add("launch__shared_mem_per_block", launch.shared_bytes);
    add("launch__sm_count", sms_);
    add("launch__waves_per_multiprocessor", real(launch.grid.count()) / (sms_ * occupancy.blocks_per_sm()));
    add("launch__occupancy_limit_blocks", occupancy.by_blocks);
    add("launch__occupancy_limit_registers",
        gpus::occupancy(machine_.gpu, {low_word(launch.block.count()), registers}).by_registers);
    add("launch__occupancy_limit_shared_mem", std::min(occupancy.by_shared, occupancy.by_blocks));
    add("launch__occupancy_limit_warps", occupancy.by_warps);
    add("sm__maximum_warps_per_active_cycle_pct", percent(warps * occupancy.blocks_per_sm(), warps_per_sm()));
  }

  void add_counts() {
    add("smsp__inst_executed.sum", totals_.executed);
    add("smsp__thread_inst_executed.sum", totals_.threads);
    add("smsp__thread_inst_executed_pred_on.sum", totals_.threads_predicated_on);
    for (const std::string_view pipe : records::kPipeNames) {
      const auto executed = totals_.by_pipe.find(pipe);
      add(text("smsp__inst_executed_pipe_{}.sum", pipe), executed == totals_.by_pipe.end() ? 0 : executed->second);
    }
    const Traffic& traffic = model_.traffic();
    add("l1tex__m_xbar2l1tex_read_bytes_mem_global_op_tma_ld.sum", traffic.bulk_bytes_read);
    add("l1tex__m_l1tex2xbar_write_bytes_mem_global_op_tma_st.sum", traffic.bulk_bytes_written);
    add("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_gmma.sum", totals_.operand_wavefronts);
    u64 sectors = 0, ideal_sectors = 0, wavefronts = 0, ideal_wavefronts = 0;
    for (const auto& [kind, name] :
         {std::pair(AccessKind::kLoad, "ld"), {AccessKind::kStore, "st"}, {AccessKind::kAtomic, "atom"}}) {
      const Traffic::Totals &global = traffic.of(Route::kGlobal, kind), &local = traffic.of(Route::kLocal, kind),
                            &shared = traffic.of(Route::kShared, kind);
      if (kind != AccessKind::kAtomic) {
        add(text("l1tex__t_requests_pipe_lsu_mem_global_op_{}.sum", name), global.requests);
        add(text("l1tex__t_sectors_pipe_lsu_mem_global_op_{}.sum", name), global.units);
        add(text("l1tex__t_requests_pipe_lsu_mem_local_op_{}.sum", name), local.requests);
        add(text("l1tex__t_sectors_pipe_lsu_mem_local_op_{}.sum", name), local.units);
      }
      add(text("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{}.sum", name), shared.units);
      add(text("l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{}.sum", name), shared.units - shared.ideal_units);
      sectors += global.units;
      ideal_sectors += global.ideal_units;
      wavefronts += shared.units;
      ideal_wavefronts += shared.ideal_units;
    }
    add("memory_l2_theoretical_sectors_global", sectors);
    add("memory_l2_theoretical_sectors_global_ideal", ideal_sectors);
    add("memory_l1_wavefronts_shared", wavefronts);
    add("memory_l1_wavefronts_shared_ideal", ideal_wavefronts);
  }

  void add_issue() {
    const double slots = active_ * sms_ * gpus::kSchedulersPerSm;
    add("sm__cycles_elapsed.max", std::round(elapsed_));
    add("sm__cycles_active.avg", active_);
    add("sm__cycles_active.max",
        replay_.cycles == 0 ? 0
                            : std::round(real(replay_.busiest_sm_cycles) * prediction_.cycles / real(replay_.cycles)));
    add("sm__warps_active.avg.pct_of_peak_sustained_active",
        percent(replay_.sms.warp_cycles, replay_.sms.active_cycles * warps_per_sm()));
    add("smsp__issue_active.avg.pct_of_peak_sustained_active", percent(scaled(replay_.sms.issued), slots));
    const auto pipe = [&](std::string_view name, double busy) {
      add(text("sm__pipe_{}_cycles_active.avg.pct_of_peak_sustained_active", name), percent(busy, slots));
    };
    const double heavy = totals_.busy(Unit::kFmaHeavy);
    pipe("alu", totals_.busy(Unit::kAlu));
    pipe("fma", std::max(heavy, (heavy + totals_.busy(Unit::kFma)) / 2));
    pipe("fp64", totals_.busy(Unit::kFp64));
    pipe("tensor", totals_.busy(Unit::kTensor));
    add("sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_active", percent(totals_.busy(Unit::kSpecial), slots));
    const double busiest =
        std::max({scaled(replay_.sms.issued), heavy, (heavy + totals_.busy(Unit::kFma)) / 2, totals_.busy(Unit::kAlu),
                  totals_.busy(Unit::kFp64), totals_.busy(Unit::kTensor), totals_.busy(Unit::kSpecial)});
    add("sm__throughput.avg.pct_of_peak_sustained_elapsed", percent(busiest, elapsed_ * sms_ * gpus::kSchedulersPerSm));
    for (size_t reason = 0; reason < records::kStallNames.size(); ++reason) {
      add(text("smsp__average_warps_issue_stalled_{}_per_issue_active.ratio", records::kStallNames[reason]),
          replay_.sms.issued == 0 ? 0 : real(totals_.stalls[reason]) / real(replay_.sms.issued));
    }
  }

  void add_memory() {
    const L1Counters& l1 = replay_.sms.l1;
    const MemoryCounters& l2 = replay_.memory;
    const u64 sectors = l2.read_sectors + l2.written_sectors + l2.atomic_sectors;
    add("idc__request_cycles_active.avg.pct_of_peak_sustained_active",
        percent(replay_.sms.constant_cycles, replay_.sms.active_cycles));
    add("l1tex__throughput.avg.pct_of_peak_sustained_active",
        percent(std::max({l1.pipeline_cycles, l1.port_cycles, l1.texture_cycles}), replay_.sms.active_cycles));
    add("l1tex__t_sector_hit_rate.pct", percent(l1.hits, l1.sectors));
    add("lts__t_sectors_srcunit_tex_op_read.sum", scaled(l2.read_sectors));
    add("lts__t_sectors_srcunit_tex_op_write.sum", scaled(l2.written_sectors));
    add("lts__t_sectors_srcunit_tex.sum", scaled(sectors));
    add("lts__t_sector_hit_rate.pct", percent(l2.read_hits + l2.written_sectors + l2.atomic_hits, sectors));
    add("lts__throughput.avg.pct_of_peak_sustained_elapsed",
        percent(scaled(l2.slice_cycles - l2.fill_cycles), elapsed_));
    add("lts__throughput.max.pct_of_peak_sustained_elapsed",
        percent(scaled(l2.busiest_slice_cycles - l2.fill_cycles), elapsed_));
    add("lrc__lrc2xbar_cycles_active.max.pct_of_peak_sustained_elapsed", percent(scaled(replay_.gpc_cycles), elapsed_));
    add("dram__bytes_read.sum", scaled(l2.dram_bytes_read));
    add("dram__bytes_write.sum", scaled(l2.dram_bytes_written));
    add("dram__bytes.sum", scaled(l2.dram_bytes_read) + scaled(l2.dram_bytes_written));
    add("dram__throughput.avg.pct_of_peak_sustained_elapsed",
        percent(scaled(l2.dram_bytes_read + l2.dram_bytes_written),
                prediction_.nanoseconds * machine_.gpu.dram_bytes_per_ns()));
    add("dram__cycles_active.avg.pct_of_peak_sustained_elapsed", percent(scaled(l2.dram_cycles), elapsed_));
  }

  u64 warps_per_sm() const { return machine_.gpu.threads_per_sm / gpus::kWarpSize; }

  const TimedGpu& machine_;
  const LaunchModel& model_;
  const Prediction& prediction_;
  const ReplayResult& replay_;
  const Totals& totals_;
  double sms_, elapsed_, active_;
  std::vector<records::Metric> metrics_;
};

// The tensor cores' ceiling depends on the types and shapes in use, so it is that of this launch's own mix.
std::vector<records::Arithmetic> arithmetic_of(const TimedGpu& machine, const Totals& totals) {
  const double tensor = totals.operations[static_cast<size_t>(Precision::kTensor)];
  const std::array<std::pair<const char*, double>, kPrecisions> per_cycle{
      {{"FP32", 2 * machine.fp32_lanes_per_sm()},
       {"FP64", 2 * machine.fp64_lanes_per_sm()},
       {"FP16", 4 * (machine.gpu.sm == 80 || machine.gpu.sm == 90 ? 128 : 64)},
       {"tensor", tensor == 0 ? 0 : tensor / totals.tensor_cycles * gpus::kSchedulersPerSm}}};
  std::vector<records::Arithmetic> arithmetic;
  for (size_t i = 0; i < kPrecisions; ++i) {
    if (totals.operations[i] != 0)
      arithmetic.push_back({per_cycle[i].first, totals.operations[i],
                            per_cycle[i].second * machine.gpu.sm_count * machine.cycles_per_ns()});
  }
  return arithmetic;
}

}  // namespace

records::LaunchCost cost_of(const LaunchModel& model, const Prediction& prediction) {
  records::LaunchCost cost{.nanoseconds = std::round(prediction.nanoseconds)};
  const ExecutedCode& program = model.program();
  for (u32 pc = program.first(); pc < program.end(); ++pc) {
    const records::InstructionCounts& counts = program.line(pc).counts;
    cost.instructions += counts.executed;
    cost.sectors += counts.sectors;
    cost.wavefronts += counts.wavefronts;
  }
  return cost;
}

records::LaunchProfile profile_of(const TimedGpu& machine, const LaunchModel& model, const Prediction& prediction) {
  const Totals totals(model.program());
  return {.kernel = std::string(model.launch().kernel),
          .gpu = perf::note_on(machine),
          .grid = model.launch().grid,
          .block = model.launch().block,
          .complete = model.is_complete(),
          .replayed_share = 1 / prediction.scale,
          .running_share = 1 - machine.figures.launch_ns / prediction.nanoseconds,
          .metrics = MetricList(machine, model, prediction, totals).take(),
          .arithmetic = arithmetic_of(machine, totals),
          .caveats = caveats_of(prediction.replay)};
}

void add_instructions(const LaunchModel& model, const Prediction& prediction, records::LaunchProfile& profile) {
  const ExecutedCode& program = model.program();
  std::vector<u32> index_of(program.end() - program.first());
  for (u32 pc = program.first(); pc < program.end(); ++pc) {
    const ExecutedCode::Line& line = program.line(pc);
    if (!line.known) continue;
    if (profile.functions.empty() || profile.functions.back() != line.place.function)
      profile.functions.emplace_back(line.place.function);
    records::Stalls stalls = program.stalls(pc);
    for (u64& cycles : stalls) cycles = whole_cycles(real(cycles) * prediction.scale);
    index_of[pc - program.first()] = static_cast<u32>(profile.instructions.size());
    const hooks::Effects::Access& access = program.uop(pc).access;
    profile.instructions.push_back({.function = static_cast<u32>(profile.functions.size() - 1),
                                    .offset = low_word(line.place.offset),
                                    .text = line.instruction->text,
                                    .is_local = access.space == hooks::Space::kLocal,
                                    .is_atomic = access.kind == hooks::AccessKind::kAtomic,
                                    .has_doubles = program.uop(pc).has_doubles,
                                    .is_special = program.uop(pc).action == Action::kSpecial,
                                    .reads_table = reads_table(program.uop(pc)),
                                    .counts = line.counts,
                                    .stalls = stalls});
  }
  if (model.stage() != nullptr) profile.schedule = model.stage()->schedule;
  for (records::Issue& issue : profile.schedule) issue.instruction = index_of[issue.instruction - program.first()];
}

}  // namespace wg::perf
