#include "command/report/ncu_report.h"

#include <iomanip>
#include <regex>
#include <sstream>

#include "command/report/document.h"
#include "records/metric_names.h"
#include "records/selection.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace wg::report {
namespace {

constexpr std::string_view kSection = "Command line profiler metrics";

std::vector<NcuFormat::Metric> metrics_named(const std::string& asked) {
  // A launch has one duration, so its statistics are all the same.
  for (const char* statistic : {"avg", "min", "max"}) {
    if (asked == text("gpu__time_duration.{}", statistic)) return {{asked, std::string(records::kDurationMetric)}};
  }
  constexpr std::string_view kPattern = "regex:";
  std::vector<NcuFormat::Metric> found;
  for (const auto& [name, unit] : records::metric_units()) {
    const bool matches = asked.starts_with(kPattern) ? std::regex_match(name, std::regex(asked.substr(kPattern.size())))
                                                     : name == asked || name.starts_with(asked + ".");
    if (matches) found.push_back({name, name});
  }
  return found;
}

std::string with_commas(double value, int decimals) {
  std::string digits = text("{:.{}f}", value, decimals);
  for (size_t at = std::min(digits.find('.'), digits.size()); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

struct Reading {
  std::string unit, value;
};

Reading reading_of(const records::LaunchProfile& launch, const NcuFormat::Metric& metric, bool has_base_units) {
  std::string unit(records::metric_units().at(metric.source));
  double value = launch.metric(metric.source);
  const bool is_time = unit == "ns";
  size_t thousands = 0;
  for (; !has_base_units && (is_time || unit.starts_with("byte")) && value >= 1000 && thousands < 3; ++thousands)
    value /= 1000;
  if (thousands != 0) unit = is_time ? std::array{"us", "ms", "s"}[thousands - 1] : "KMG"[thousands - 1] + unit;
  return {unit, with_commas(value, value == std::floor(value) ? 0 : 2)};
}

std::string shape(Dim3 size) { return text("({}, {}, {})", size.x, size.y, size.z); }
std::string capability(const records::LaunchProfile& launch) {
  return text("{}.{}", launch.gpu.sm / 10, launch.gpu.sm % 10);
}

std::string ncu_name_of(const records::LaunchProfile& launch) {
  return inert(records::name_of(launch.kernel, records::Selection::Name::kDemangled));
}

std::string csv_line(const std::vector<std::string>& cells) {
  std::vector<std::string> quoted;
  for (const std::string& cell : cells) quoted.push_back((std::ostringstream() << std::quoted(cell, '"', '"')).str());
  return joined(quoted, ",") + "\n";
}

std::string csv(const std::vector<records::LaunchProfile>& launches, const NcuFormat& format) {
  std::vector<std::string> header{"ID",     "Process ID", "Process Name", "Host Name", "Kernel Name", "Context",
                                  "Stream", "Block Size", "Grid Size",    "Device",    "CC"};
  std::vector<std::string> units(header.size());
  for (const NcuFormat::Metric& metric : format.is_raw ? format.metrics : std::vector<NcuFormat::Metric>()) {
    header.push_back(metric.name);
    units.emplace_back(records::metric_units().at(metric.source));
  }
  if (!format.is_raw) header.insert(header.end(), {"Section Name", "Metric Name", "Metric Unit", "Metric Value"});
  std::string lines = csv_line(header) + (format.is_raw ? csv_line(units) : "");

  for (size_t id = 0; id < launches.size(); ++id) {
    const records::LaunchProfile& launch = launches[id];
    std::vector<std::string> row{std::to_string(id),
                                 std::to_string(launch.process),
                                 inert(format.program),
                                 "127.0.0.1",
                                 ncu_name_of(launch),
                                 "1",
                                 "0",
                                 shape(launch.block),
                                 shape(launch.grid),
                                 std::to_string(launch.device),
                                 capability(launch)};
    for (const NcuFormat::Metric& metric : format.metrics) {
      const auto [unit, value] = reading_of(launch, metric, format.is_raw || format.has_base_units);
      if (format.is_raw) {
        row.push_back(value);
        continue;
      }
      std::vector<std::string> own = row;
      own.insert(own.end(), {std::string(kSection), metric.name, unit, value});
      lines += csv_line(own);
    }
    if (format.is_raw) lines += csv_line(row);
  }
  return lines;
}

std::string table(const records::LaunchProfile& launch, const NcuFormat& format) {
  using Row = std::array<std::string, 3>;
  std::vector<Row> rows{{"Metric Name", "Metric Unit", "Metric Value"}};
  for (const NcuFormat::Metric& metric : format.metrics) {
    const auto [unit, value] = reading_of(launch, metric, format.has_base_units);
    rows.push_back({metric.name, unit, value});
  }
  Row rule;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) rule[i].resize(std::max(rule[i].size(), row[i].size()), '-');
  }
  rows.insert(rows.begin() + 1, rule);
  rows.insert(rows.begin(), rule);
  rows.push_back(rule);

  std::string lines = text("  {} {}x{}, Context 1, Stream 0, Device {}, CC {}\n", ncu_name_of(launch),
                           shape(launch.grid), shape(launch.block), launch.device, capability(launch));
  for (const std::string& caveat : launch.caveats) lines += text("    Warning: The time is rough: {}.\n", caveat);
  lines += text("    Section: {}\n", kSection);
  for (const auto& [name, unit, value] : rows)
    lines += text("    {:<{}} {:>{}} {:>{}}\n", name, rule[0].size(), unit, rule[1].size(), value, rule[2].size());
  return lines + "\n";
}

}  // namespace

std::vector<NcuFormat::Metric> choose_metrics(const std::vector<std::string>& lists) {
  std::map<std::string, std::string> chosen;
  std::vector<std::string> lacking;
  for (const std::string& list : lists.empty() ? std::vector<std::string>{"regex:.*"} : lists) {
    for (const std::string_view word : split(list, ',')) {
      const std::string asked(trim(word));
      const std::vector<NcuFormat::Metric> found = metrics_named(asked);
      if (found.empty() && !asked.empty()) lacking.push_back(asked);
      for (const NcuFormat::Metric& metric : found) chosen[metric.name] = metric.source;
    }
  }
  if (!lacking.empty() || chosen.empty())
    throw BadInput(
        {"bad usage",
         lacking.empty() ? "--metrics names none" : text("the model has no metric {}", joined(lacking, ", ")),
         "choose among those that ncu --query-metrics lists"});
  std::vector<NcuFormat::Metric> metrics;
  for (const auto& [name, source] : chosen) metrics.push_back({name, source});
  return metrics;
}

std::string ncu_text(const std::vector<records::LaunchProfile>& launches, const NcuFormat& format) {
  if (launches.empty()) return "==WARNING== No kernels were profiled.\n";
  if (format.is_csv) return csv(launches, format);
  std::string lines;
  for (size_t i = 0; i < launches.size(); ++i) {
    if (i == 0 || launches[i].process != launches[i - 1].process)
      lines += text("[{}] {}@127.0.0.1\n", launches[i].process, inert(format.program));
    lines += table(launches[i], format);
  }
  return lines;
}

}  // namespace wg::report
