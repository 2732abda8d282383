#include <cmath>
#include <set>

#include "code/debug_info/source_files.h"
#include "command/analysis/bottleneck.h"
#include "command/analysis/remedies.h"
#include "command/report/run_json.h"
#include "command/report/run_report.h"

namespace wg::report {
namespace {

constexpr std::string_view kBaselineFormat = "warpglass baseline";

// A count is written without a fraction, and anything else to six figures.
Json number(double value) {
  if (value == std::floor(value) && std::abs(value) < 0x1p63) return static_cast<i64>(value);
  const double unit = std::pow(10.0, 5 - std::floor(std::log10(std::abs(value))));
  return std::round(value * unit) / unit;
}

Json stalls_json(const records::Stalls& stalls) {
  Json reasons = Json::object();
  for (size_t i = 0; i < stalls.size(); ++i) {
    if (stalls[i] != 0) reasons[std::string(records::kStallNames[i])] = stalls[i];
  }
  return reasons;
}

Json totals_json(const analysis::KernelTotals& totals) {
  return {{"launches", totals.launches},
          {"duration_ns", number(totals.nanoseconds)},
          {"instructions", totals.instructions},
          {"sectors", totals.sectors},
          {"shared_wavefronts", totals.wavefronts}};
}

Json profiled_instruction_json(const analysis::ProfiledLaunch& launch, size_t index) {
  const records::InstructionProfile& instruction = launch.instructions[index];
  const records::InstructionCounts& counts = instruction.counts;
  Json row{{"offset", instruction.offset},
           {"text", instruction.text},
           {"executed", counts.executed},
           {"threads", counts.threads},
           {"stalls", stalls_json(instruction.stalls)}};
  if (launch.functions[instruction.function] != launch.kernel)
    row["function"] = demangled(launch.functions[instruction.function]);
  if (const debug_info::SourceLine& place = launch.places[index]; place.line != 0)
    row.update({{"file", place.file}, {"line", place.line}});
  if (counts.sectors != 0) row.update({{"sectors", counts.sectors}, {"ideal_sectors", counts.ideal_sectors}});
  if (counts.wavefronts != 0)
    row.update({{"wavefronts", counts.wavefronts}, {"ideal_wavefronts", counts.ideal_wavefronts}});
  return row;
}

void add_code_json(const analysis::ProfiledLaunch& launch, Json& result) {
  Json instructions = Json::array(), lines = Json::array(), schedule = Json::array();
  for (size_t i = 0; i < launch.instructions.size(); ++i) instructions.push_back(profiled_instruction_json(launch, i));
  for (const SourceLineProfile& line : by_source_line(launch))
    lines.push_back({{"file", line.place.file},
                     {"line", line.place.line},
                     {"executed", line.executed},
                     {"stalls", stalls_json(line.stalls)}});
  for (const records::Issue& issue : launch.schedule) {
    schedule.push_back({{"cycle", issue.cycle},
                        {"block", issue.block},
                        {"warp", issue.warp},
                        {"instruction", issue.instruction},
                        {"waited_for", records::kStallNames[static_cast<size_t>(issue.reason)]}});
  }
  result["instructions"] = std::move(instructions);
  result["lines"] = std::move(lines);
  result["schedule"] = std::move(schedule);
}

Json remedies_json(const analysis::ProfiledLaunch& launch) {
  Json remedies = Json::array();
  for (const analysis::Remedy& remedy : analysis::find_remedies(launch)) {
    remedies.push_back({{"kind", remedy.kind},
                        {"advice", remedy.advice},
                        {"saved_ns", std::llround(remedy.saved_ns)},
                        {"saved_percent", number(100 * remedy.saved_ns / launch.metric(records::kDurationMetric))}});
    if (remedy.instruction) remedies.back()["instruction"] = *remedy.instruction;
  }
  return remedies;
}

Json sweep_json(const analysis::Sweep& sweep) {
  Json candidates = Json::array();
  for (const records::Candidate& candidate : sweep.candidates) {
    const analysis::Bottleneck bottleneck = analysis::find_bottleneck(candidate);
    candidates.push_back({{"candidate", candidate.label},
                          {"duration_ns", number(candidate.nanoseconds)},
                          {"sampled", candidate.longest.sampled},
                          {"caveats", candidate.longest.caveats},
                          {"bottleneck", {{"kind", bottleneck.kind}, {"summary", bottleneck.summary}}}});
  }
  return {{"sweep", sweep.name}, {"process", sweep.process}, {"candidates", candidates}};
}

Json gate_json(const analysis::Gate& gate) {
  Json kernels = Json::array();
  for (const analysis::KernelChange& change : gate.changes) {
    kernels.push_back({{"kernel", change.kernel.empty() ? Json() : Json(analysis::kernel_name(change.kernel))},
                       {"verdict", change.verdict_name()},
                       {"before", totals_json(change.before)},
                       {"after", totals_json(change.after)}});
  }
  return {{"passed", gate.passed},
          {"tolerance_percent", gate.tolerance_percent},
          {"conclusion", gate.conclusion},
          {"kernels", kernels}};
}

}  // namespace

Json outcome_json(std::string_view command, const analysis::RunOutcome& outcome,
                  const std::vector<records::GpuNote>& gpus) {
  Json result{{"schema", kSchema}, {"report", command}, {"program", outcome.command}, {"times", "predicted"}};
  result.update(Json::parse(run_json(outcome)));
  if (!gpus.empty() && gpus.front().id == "native") result["times"] = "measured";
  result["gpus"] = Json::array();
  for (const records::GpuNote& gpu : gpus)
    result["gpus"].push_back({{"id", gpu.id},
                              {"name", gpu.name},
                              {"calibrated", gpu.calibrated},
                              {"timing_source", gpu.timing_source},
                              {"provenance", analysis::provenance(gpu)}});
  return result;
}

Json launch_json(const analysis::ProfiledLaunch& launch) {
  const analysis::Bottleneck bottleneck = analysis::find_bottleneck(launch);
  Json metrics = Json::object(), loads = Json::object(), ceilings = Json::array();
  for (const records::Metric& metric : launch.metrics) metrics[metric.name] = number(metric.value);
  for (const analysis::UnitLoad& load : analysis::unit_loads(launch))
    loads[std::string(load.kind)] = number(load.percent);
  for (const records::Arithmetic& work : launch.arithmetic)
    ceilings.push_back(
        {{"kind", work.kind}, {"operations", number(work.operations)}, {"peak_gflops", number(work.peak_per_ns)}});
  Json result{
      {"kernel", analysis::kernel_name(launch.kernel)},
      {"symbol", launch.kernel},
      {"process", launch.process},
      {"device", launch.device},
      {"gpu", launch.gpu.id},
      {"number", launch.number},
      {"grid", {launch.grid.x, launch.grid.y, launch.grid.z}},
      {"block", {launch.block.x, launch.block.y, launch.block.z}},
      {"complete", launch.complete},
      {"sampled", launch.sampled},
      {"caveats", launch.caveats},
      {"timed_share", number(launch.replayed_share)},
      {"bottleneck", {{"kind", bottleneck.kind}, {"summary", bottleneck.summary}, {"advice", bottleneck.advice}}},
      {"remedies", remedies_json(launch)},
      {"busy_percent", loads},
      {"roofline", {{"peak_dram_gbps", number(launch.gpu.dram_bytes_per_ns)}, {"arithmetic", ceilings}}},
      {"metrics", metrics}};
  if (bottleneck.instruction) result["bottleneck"]["instruction"] = *bottleneck.instruction;
  if (!launch.instructions.empty()) add_code_json(launch, result);
  return result;
}

// A page may be passed on, so it holds only the lines around those that ran.
Json sources_json(const std::vector<analysis::ProfiledLaunch>& launches) {
  constexpr u32 kContext = 3;
  constexpr u64 kLongestLine = 400;
  std::map<std::string, std::set<u32>> wanted;
  for (const analysis::ProfiledLaunch& launch : launches) {
    for (const auto& [file, line, function] : launch.places) {
      for (u32 near = std::max(line, kContext + 1) - kContext; line != 0 && near <= line + kContext; ++near)
        wanted[file].insert(near);
    }
  }
  Json sources = Json::object();
  debug_info::SourceFiles files;
  for (const auto& [file, numbers] : wanted) {
    for (const u32 number : numbers) {
      if (number <= files.lines_of(file).size())
        sources[file][std::to_string(number)] = files.line(file, number).substr(0, kLongestLine);
    }
  }
  return sources;
}

std::string profile_json(const analysis::RunOutcome& outcome, const analysis::ProfileRun& run,
                         const std::optional<analysis::Gate>& gate, bool sources) {
  Json result = outcome_json("profile", outcome, run.gpus), kernels = Json::array(), launches = Json::array();
  for (const std::string& name : run.by_time()) {
    kernels.push_back({{"kernel", analysis::kernel_name(name)}, {"symbol", name}});
    kernels.back().update(totals_json(run.kernels.at(name)));
    if (const analysis::ProfiledLaunch* typical = run.typical_launch(name))
      kernels.back()["typical_launch"] = typical - run.launches.data();
  }
  for (const analysis::ProfiledLaunch& launch : run.launches) launches.push_back(launch_json(launch));
  result["caches"] = run.cold ? "cold" : "warm";
  if (gate) result["baseline"] = gate_json(*gate);
  result["kernels"] = std::move(kernels);
  result["stand_ins"] = Json::array();
  for (const auto& [name, totals] : run.stand_ins)
    result["stand_ins"].push_back(
        {{"routine", name}, {"calls", totals.launches}, {"roofline_ns", number(totals.nanoseconds)}});
  result["sweeps"] = Json::array();
  for (const analysis::Sweep& sweep : run.sweeps) result["sweeps"].push_back(sweep_json(sweep));
  result["launches_sampled"] = run.sampled_launches;
  result["launches_left_out"] = run.total().launches - std::min<u64>(run.total().launches, run.launches.size());
  result["launches"] = std::move(launches);
  if (sources) result["sources"] = sources_json(run.launches);
  return json_text(result);
}

std::string baseline_json(const analysis::Baseline& baseline) {
  Json kernels = Json::object();
  // An ordered object would search all its keys for each new one.
  for (const auto& [name, totals] : baseline.kernels)
    kernels.get_ref<Json::object_t&>().push_back({name, totals_json(totals)});
  return json_text({{"format", kBaselineFormat},
                    {"version", analysis::Baseline::kVersion},
                    {"warpglass", baseline.release},
                    {"model", baseline.model},
                    {"gpus", baseline.gpus},
                    {"caches", baseline.cold ? "cold" : "warm"},
                    {"kernels", kernels}});
}

analysis::Baseline parse_baseline(std::string_view content, const std::string& path) {
  const auto bad = [&](const std::string& cause,
                       const std::string& remedy = "write one with warpglass profile --save-baseline") {
    return BadInput({text("bad baseline {}", path), cause, remedy});
  };
  // Unlike an ordered object, this kind is filled without searching or copying, so no size or depth can hurt.
  const nlohmann::json file = nlohmann::json::parse(content, nullptr, false);
  if (!file.is_object()) throw bad("it is not a JSON object in UTF-8");
  try {
    if (file.value("format", "") != kBaselineFormat)
      throw bad(file.contains("launches") ? "it is a report from --json" : "it is no warpglass baseline");
    if (file.at("version").is_structured()) throw bad("its version is not a number");
    if (file.at("version") != analysis::Baseline::kVersion)
      throw bad(
          text("it has version {}, and this release reads {}", file.at("version").dump(), analysis::Baseline::kVersion),
          "use a newer warpglass, or save it again");
    analysis::Baseline baseline{file.at("warpglass"), file.at("caches") == "cold", file.at("gpus")};
    baseline.model = file.value("model", 1);
    for (const auto& [name, totals] : file.at("kernels").items()) {
      const analysis::KernelTotals& read =
          baseline.kernels[name] = {totals.at("launches"), totals.at("duration_ns"), totals.at("instructions"),
                                    totals.at("sectors"), totals.at("shared_wavefronts")};
      if (read.launches == 0 || read.nanoseconds <= 0)
        throw bad(text("its launches and duration of {} are not above zero", name));
    }
    if (baseline.kernels.empty()) throw bad("it has no kernels");
    return baseline;
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw bad(std::string(trim(cause.substr(cause.find(']') + 1))));
  }
}

}  // namespace wg::report
