#include "command/report/coverage_report.h"

#include "code/debug_info/source_files.h"
#include "command/analysis/profile_run.h"
#include "command/report/document.h"
#include "command/report/run_json.h"
#include "support/names.h"

namespace wg::report {
namespace {

using analysis::FileCoverage;
using analysis::Tally;

// It says 100% only of all, and 0% only of none.
std::string percent_text(const Tally& tally) {
  if (tally.all == 0) return "-";
  return text("{}%", std::max<u64>(tally.covered * 100 / tally.all, tally.covered != 0 ? 1 : 0));
}

// "9-10, 17". A range passes over lines that have no code.
std::string missed_lines(const FileCoverage& file) {
  constexpr size_t kMostRanges = 8;
  std::vector<std::pair<u32, u32>> ranges;
  bool follows_miss = false;
  for (const auto& [number, line] : file.lines) {
    if (line.count == 0 && !follows_miss) ranges.emplace_back(number, number);
    if (line.count == 0) ranges.back().second = number;
    follows_miss = line.count == 0;
  }
  std::vector<std::string> words;
  for (const auto& [first, last] : std::span(ranges).first(std::min(ranges.size(), kMostRanges)))
    words.push_back(first == last ? text("{}", first) : text("{}-{}", first, last));
  if (ranges.size() > kMostRanges) words.emplace_back("...");
  return joined(words, ", ");
}

Document::Row row_of(std::string name, const Tally& lines, const Tally& branches, std::string missed) {
  return {std::move(name),           counted(lines.all, ""), percent_text(lines),
          counted(branches.all, ""), percent_text(branches), std::move(missed)};
}

void list_kernels(Document& document, const std::string& words, const std::set<std::string>& symbols) {
  constexpr size_t kMostNames = 5;
  std::vector<std::string> names;
  for (const std::string& symbol : symbols) {
    if (names.size() < kMostNames) names.push_back(shortened(analysis::kernel_name(symbol)));
  }
  if (!names.empty()) document.point(words, names, symbols.size() - names.size());
}

Json tally_json(const Tally& tally) { return {{"covered", tally.covered}, {"total", tally.all}}; }

Json file_json(const std::string& path, const FileCoverage& file) {
  Json lines = Json::array(), functions = Json::array();
  for (const auto& [number, line] : file.lines) {
    Json branches = Json::array();
    for (const auto& [taken, not_taken] : line.branches)
      branches.push_back({{"taken", taken}, {"not_taken", not_taken}});
    lines.push_back({{"line", number}, {"count", line.count}, {"branches", branches}});
  }
  for (const auto& [symbol, function] : file.functions)
    functions.push_back({{"name", analysis::kernel_name(symbol)},
                         {"symbol", symbol},
                         {"line", function.line},
                         {"count", function.count}});
  const Json totals{{"lines", tally_json(file.line_tally())},
                    {"branches", tally_json(file.branch_tally())},
                    {"functions", tally_json(file.function_tally())}};
  return {{"file", path}, {"totals", totals}, {"functions", functions}, {"lines", lines}};
}

// The format has no escapes, so a name must not end its line.
std::string on_one_line(std::string name) {
  std::ranges::replace_if(
      name, [](char letter) { return letter == '\n' || letter == '\r'; }, '?');
  return name;
}

std::string lcov_record(const std::string& path, const FileCoverage& file) {
  std::string record = text("SF:{}\n", on_one_line(path));
  const auto add_tally = [&](std::string_view of, const Tally& tally) {
    record += text("{0}F:{1}\n{0}H:{2}\n", of, tally.all, tally.covered);
  };
  for (const auto& [symbol, function] : file.functions)
    record += text("FN:{},{}\n", function.line, on_one_line(symbol));
  for (const auto& [symbol, function] : file.functions)
    record += text("FNDA:{},{}\n", function.count, on_one_line(symbol));
  add_tally("FN", file.function_tally());
  for (const auto& [number, line] : file.lines) {
    size_t way = 0;
    for (const auto& [taken, not_taken] : line.branches) {
      const bool was_reached = taken + not_taken != 0;
      for (const u64 count : {taken, not_taken})
        record += text("BRDA:{},0,{},{}\n", number, way++, was_reached ? text("{}", count) : "-");
    }
  }
  add_tally("BR", file.branch_tally());
  for (const auto& [number, line] : file.lines) record += text("DA:{},{}\n", number, line.count);
  add_tally("L", file.line_tally());
  return record + "end_of_record\n";
}

}  // namespace

std::string coverage_text(const analysis::Coverage& coverage, const Path& root) {
  std::vector<Document::Row> rows{{"File", "Lines", "Ran", "Branches", "Taken", "Lines that never ran"}};
  std::set<std::string> idle;
  for (const auto& [path, file] : coverage.files) {
    const Path relative = Path(path).lexically_relative(root);
    const bool is_inside = !relative.empty() && *relative.begin() != "..";
    rows.push_back(
        row_of(is_inside ? relative.string() : path, file.line_tally(), file.branch_tally(), missed_lines(file)));
    for (const auto& [symbol, function] : file.functions) {
      if (function.count == 0) idle.insert(symbol);
    }
  }
  if (coverage.files.size() > 1)
    rows.push_back(
        row_of("Total", coverage.total(&FileCoverage::line_tally), coverage.total(&FileCoverage::branch_tally), ""));
  Document document;
  document.heading("", "warpglass: coverage of device code");
  document.table(rows);
  list_kernels(document, "Never ran:", idle);
  list_kernels(document, "Ran without line information, and so are not counted (build yours with -lineinfo):",
               coverage.uncounted);
  return document.str();
}

std::string coverage_json(const analysis::Coverage& coverage, const analysis::RunOutcome& outcome, bool sources) {
  Json document = outcome_json("coverage", outcome, {}), files = Json::array();
  debug_info::SourceFiles texts;
  for (const auto& [path, file] : coverage.files) {
    files.push_back(file_json(path, file));
    if (sources) files.back()["source"] = texts.lines_of(path);
  }
  document["totals"] = {{"lines", tally_json(coverage.total(&FileCoverage::line_tally))},
                        {"branches", tally_json(coverage.total(&FileCoverage::branch_tally))},
                        {"functions", tally_json(coverage.total(&FileCoverage::function_tally))}};
  document["files"] = std::move(files);
  document["uncounted_kernels"] = Json::array();
  for (const std::string& symbol : coverage.uncounted)
    document["uncounted_kernels"].push_back(analysis::kernel_name(symbol));
  return json_text(document);
}

std::string coverage_lcov(const analysis::Coverage& coverage) {
  std::string tracefile = "TN:warpglass\n";
  for (const auto& [path, file] : coverage.files) tracefile += lcov_record(path, file);
  return tracefile;
}

}  // namespace wg::report
