#include <algorithm>

#include "command/analysis/profile_run.h"
#include "command/report/compare_report.h"
#include "command/report/compare_verdict.h"
#include "command/report/compare_words.h"
#include "support/names.h"

namespace wg::report {
namespace {

using compare::ComparedBuffer;
using compare::ComparedLaunch;
using compare::Comparison;
using compare::kSideNames;
using compare::kSides;

constexpr size_t kMostRows = 20, kMostLoopRows = 48, kPictureColumns = 48, kPictureRows = 24;
constexpr size_t kLongestCell = 80;

// A character is about twice as high as it is wide.
std::vector<std::string> picture_lines(const compare::Picture& picture) {
  const size_t columns = std::min<size_t>(picture.columns, kPictureColumns),
               rows = std::min<size_t>(picture.rows, kPictureRows);
  std::vector<u64> cells(columns * rows);
  for (size_t at = 0; at < picture.cells.size(); ++at)
    cells[at / picture.columns * rows / picture.rows * columns + at % picture.columns * columns / picture.columns] +=
        picture.cells[at];
  const u64 most = std::ranges::max(cells);
  constexpr std::string_view kShades = " .:+#";
  const std::string rule = "+" + std::string(columns, '-') + "+";
  std::vector<std::string> lines{rule};
  for (size_t row = 0; row < rows; ++row) {
    std::string line = "|";
    for (const u64 count : std::span(cells).subspan(row * columns, columns))
      line += kShades[divide_up(count * (kShades.size() - 1), most)];
    lines.push_back(line + "|");
  }
  lines.push_back(rule);
  return lines;
}

// `row` has the columns that say what was compared.
Document::Row with_figures(Document::Row row, records::Element type, const compare::Difference& difference,
                           bool is_schedule_dependent) {
  std::vector<std::string> notes;
  if (is_schedule_dependent) notes.emplace_back("schedule-dependent");
  if (difference.written_by_one != 0) notes.push_back(counted(difference.written_by_one, "") + " written by one only");
  if (difference.not_finite != 0) notes.push_back(counted(difference.not_finite, "") + " not finite");
  if (records::is_float(type) && difference.largest_ulps != 0)
    notes.push_back("up to " + counted(difference.largest_ulps, "ulp"));
  row.insert(row.end(),
             {std::string(records::name_of(type)), counted(difference.compared, ""), counted(difference.differing, ""),
              number_text(type, difference.largest), number_text(type, difference.net), joined(notes, ", ")});
  return row;
}

struct Entry {
  Document::Row row;
  const compare::Difference* difference;
  std::string place;
};

// The worst come first.
void add_table(Document& document, Document::Row header, std::vector<Entry>& entries, std::string_view noun) {
  if (entries.empty()) return;
  std::ranges::stable_sort(entries, {}, [](const Entry& entry) {
    return std::tuple(entry.difference->beyond_tolerance == 0, entry.difference->differing == 0,
                      entry.row.back().empty());
  });
  header.insert(header.end(), {"type", "elements", "differing", "largest", "net A-B", "notes"});
  std::vector<Document::Row> rows{std::move(header)};
  for (const Entry& entry : std::span(entries).first(std::min(entries.size(), kMostRows))) rows.push_back(entry.row);
  if (std::all_of(rows.begin() + 1, rows.end(), [](const Document::Row& row) { return row.back().empty(); })) {
    for (Document::Row& row : rows) row.pop_back();
  }
  document.table(rows);
  if (entries.size() > kMostRows)
    document.paragraph(text("The JSON report has the other {}.", counted(entries.size() - kMostRows, noun)));
}

void add_buffers(Document& document, const Comparison& comparison) {
  std::vector<Entry> results, buffers;
  for (const compare::ComparedResult& result : comparison.equality.results.compared) {
    results.push_back({with_figures({result.name(), shortened(writers_text(comparison, result), kLongestCell)},
                                    result.element.type, result.difference, false),
                       &result.difference, result.name()});
  }
  for (const ComparedLaunch& launch : comparison.equality.launches) {
    const std::string kernel = shortened(launch.kernel_name(), kLongestCell);
    const std::string numbers = text("{} / {}", launch.launches[0]->number, launch.launches[1]->number);
    for (const ComparedBuffer& buffer : launch.buffers) {
      const bool is_unstable = buffer.is_schedule_dependent[0] || buffer.is_schedule_dependent[1];
      buffers.push_back(
          {with_figures({kernel, numbers, launch.name_of(buffer)}, buffer.element.type, buffer.difference, is_unstable),
           &buffer.difference, text("{} of {}", launch.name_of(buffer), kernel)});
    }
  }
  add_table(document, {"result", "written by"}, results, "result");
  add_table(document, {"kernel", "launch", "buffer"}, buffers, "buffer");

  if (comparison.is_identical()) return;
  const std::vector<Entry>& shown = comparison.result_cause || buffers.empty() ? results : buffers;
  if (shown.empty() || shown.front().difference->picture.cells.empty()) return;
  const compare::Picture& picture = shown.front().difference->picture;
  document.paragraph(text("Where {} differs, in {} of {}:", shown.front().place, counted(picture.height, "row"),
                          counted(picture.width, "")));
  document.code(picture_lines(picture));
}

std::vector<std::string> route_lines(const compare::Explanation::Route& route, size_t side) {
  std::vector<std::string> lines{
      text("{}, block {}, thread {}", kSideNames[side], to_string(route.block), to_string(route.thread))};
  if (route.earlier_steps != 0) lines.push_back(text("  after {}", counted(route.earlier_steps, "earlier operation")));
  const compare::QuotedLine* shown = nullptr;
  for (const compare::Step& step : route.steps) {
    if (step.source.line != 0 &&
        (shown == nullptr || shown->line != step.source.line || shown->file != step.source.file))
      lines.push_back(
          text("  {}:{}  {}", Path(step.source.file).filename().string(), step.source.line, step.source.text));
    shown = &step.source;
    std::vector<std::string> inputs;
    for (const double input : step.inputs) inputs.push_back(number_text(step.type, input));
    lines.push_back(text("    {:04x}  {:<28} {} -> {}", step.offset, step.instruction, joined(inputs, ", "),
                         number_text(step.type, step.result)));
  }
  return lines;
}

void add_explanation(Document& document, const Comparison& comparison, const compare::Explanation& explanation) {
  document.heading("", "Why they differ");
  document.paragraph(element_sentence(comparison, explanation));
  document.paragraph(explanation.summary);
  for (size_t side = 0; side < explanation.routes.size(); ++side)
    document.code(route_lines(explanation.routes[side], side));
  if (const std::string remedy = remedy_sentence(explanation); !remedy.empty()) document.paragraph(remedy);
}

void add_result_cause(Document& document, const Comparison& comparison, const compare::ResultCause& cause) {
  document.heading("", "Why they differ");
  if (cause.result) document.paragraph(element_sentence(comparison.equality.results.compared[*cause.result]));
  document.paragraph(cause.summary);
  if (!cause.remedy.empty()) document.paragraph(cause.remedy);
}

void add_code(Document& document, const Comparison::Code& code) {
  const auto& [a, b] = code.loops;
  document.heading(shortened(code.kernel), a.is_loop || b.is_loop ? "the hot loops" : "the machine code");
  const auto title = [&](size_t side) {
    const compare::HotLoop& loop = code.loops[side];
    return text("{}: {}, {:.0f}% of those run", kSideNames[side], counted(loop.lines.size(), "instruction"),
                100 * loop.share);
  };
  size_t width = title(0).size();
  for (const compare::HotLoop::Line& line : a.lines) width = std::max(width, line.text.size());
  std::vector<std::string> lines{text("{:<{}}   {}", title(0), width, title(1))};
  const auto rows = compare::side_by_side(code.loops);
  for (const auto& [left, right] : std::span(rows).first(std::min(rows.size(), kMostLoopRows))) {
    const char mark = !left ? '>' : !right ? '<' : a.lines[*left].opcode == b.lines[*right].opcode ? ' ' : '|';
    lines.push_back(
        text("{:<{}} {}{}", left ? a.lines[*left].text : "", width, mark, right ? " " + b.lines[*right].text : ""));
  }
  if (rows.size() > kMostLoopRows) lines.push_back(text("and {} more", counted(rows.size() - kMostLoopRows, "")));
  document.code(lines);

  std::map<std::string, compare::Both<u32>> mix;
  for (const size_t side : kSides) {
    for (const auto& [opcode, count] : code.loops[side].mix) mix[opcode][side] = count;
  }
  std::vector<Document::Row> table{{"opcode", "A", "B"}};
  for (const auto& [opcode, counts] : mix) table.push_back({opcode, counted(counts[0], ""), counted(counts[1], "")});
  document.table(table);
}

void add_speed(Document& document, const Comparison& comparison) {
  const compare::Speed& speed = comparison.speed;
  document.heading("", speed.conditions ? "Measured times" : "Predicted times and work");
  std::vector<Document::Row> rows{
      {"kernel", "A", "B", "B's time", speed.conditions ? "interval" : "model's error", "verdict"}};
  for (const compare::KernelSpeed& kernel : std::span(speed.kernels).first(std::min(speed.kernels.size(), kMostRows))) {
    rows.push_back({shortened(kernel.name, kLongestCell), duration_text(kernel.work[0].nanoseconds),
                    duration_text(kernel.work[1].nanoseconds), gap_text(kernel.gap.value),
                    speed.conditions ? text("{} to {}", gap_text(kernel.gap.low), gap_text(kernel.gap.high))
                                     : text("{:.0f}%", 100 * kernel.error),
                    kernel_verdict(comparison, kernel)});
  }
  if (speed.kernels.size() > 1) document.table(rows);
  if (speed.conditions) {
    rows = {{"round", "A", "B", "A again", "winner"}};
    for (const compare::Round& round : speed.total.rounds) {
      const auto micro = [](double nanoseconds) { return text("{:.2f} us", nanoseconds / 1e3); };
      rows.push_back({std::to_string(rows.size()), micro(round.a), micro(round.b), micro(round.control),
                      round.a < round.b   ? "A"
                      : round.b < round.a ? "B"
                                          : "tie"});
    }
    document.table(rows);
    for (const std::string& line : conditions_text(*speed.conditions)) document.point(line);
    return;
  }
  rows = {{"", "time", "warp instructions", "sectors", "shared wavefronts", "registers"}};
  for (const size_t side : kSides) {
    const compare::KernelSpeed::Work& work = speed.total.work[side];
    rows.push_back({std::string(kSideNames[side]), duration_text(work.nanoseconds), counted(work.instructions, ""),
                    counted(work.sectors, ""), counted(work.wavefronts, ""), counted(work.registers, "")});
  }
  document.table(rows);
}

}  // namespace

std::string compare_text(const Comparison& comparison, Format format) {
  Document document(format);
  document.heading("", "warpglass compare");
  for (const size_t side : kSides) {
    const compare::Run& run = *comparison.equality.runs[side];
    document.point(text("{}: {} ({} launch{} on the {})", kSideNames[side], comparison.programs[side],
                        counted(run.count, ""), run.count == 1 ? "" : "es", gpu_name(run)));
  }
  document.paragraph(equality_sentence(comparison));
  document.paragraph(speed_sentence(comparison));
  for (const std::string& caveat : caveats(comparison)) document.point(caveat);
  add_buffers(document, comparison);
  if (comparison.result_cause) add_result_cause(document, comparison, *comparison.result_cause);
  if (comparison.explanation) add_explanation(document, comparison, *comparison.explanation);
  if (comparison.code) add_code(document, *comparison.code);
  if (!comparison.speed.lacks_times) add_speed(document, comparison);
  return document.str();
}

std::string compare_error_markdown(const Diagnostic& diagnostic) {
  Document document(Format::kMarkdown);
  document.heading("", "warpglass compare");
  document.paragraph(text("Error: {}: {}.", diagnostic.what, diagnostic.cause));
  document.paragraph(text("Remedy: {}.", diagnostic.remedy));
  return document.str();
}

}  // namespace wg::report
