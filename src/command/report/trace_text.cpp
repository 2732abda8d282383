#include <algorithm>
#include <map>
#include <set>

#include "command/report/document.h"
#include "command/report/trace_report.h"
#include "support/names.h"

namespace wg::report {
namespace {

using Kind = records::Span::Kind;

constexpr size_t kTracedKernelsListed = 8, kWindowsListed = 15, kWarningsListed = 10;

std::string span_time_text(u64 nanoseconds) { return duration_text(static_cast<double>(nanoseconds)); }

std::string share(u64 part, const analysis::Overlap& whole) {
  return text("{:.0f}%",
              100 * static_cast<double>(part) / static_cast<double>(std::max<u64>(whole.end - whole.start, 1)));
}

void add_totals(Document& document, const analysis::Timeline& timeline) {
  constexpr std::array<std::pair<Kind, std::string_view>, 9> kRows{{{Kind::kKernel, "kernels"},
                                                                    {Kind::kStandIn, "stand-ins (not the card's time)"},
                                                                    {Kind::kCopyIn, "copies to the GPU"},
                                                                    {Kind::kCopyOut, "copies to the host"},
                                                                    {Kind::kCopyWithin, "copies and fills on the GPU"},
                                                                    {Kind::kStaging, "staging of pageable memory"},
                                                                    {Kind::kJit, "JIT compilation"},
                                                                    {Kind::kLoad, "first loads"},
                                                                    {Kind::kComputation, "host code (measured here)"}}};
  std::vector<Document::Row> rows{{"", "count", "total ms", "moved"}};
  for (const auto& [kind, name] : kRows) {
    u64 count = 0, time = 0, bytes = 0;
    for (const records::Span& span : timeline.spans) {
      if (span.kind != kind) continue;
      ++count;
      time += span.end - span.start;
      bytes += kind == Kind::kKernel ? 0 : span.amount;
    }
    if (count != 0)
      rows.push_back({std::string(name), counted(count, ""), text("{:.3f}", static_cast<double>(time) / 1e6),
                      bytes == 0 ? "" : size_text(bytes)});
  }
  if (rows.size() > 1) document.table(rows);
}

void add_traced_kernels(Document& document, const analysis::Timeline& timeline) {
  struct Total {
    u64 launches = 0, time = 0;
  };
  std::map<std::pair<std::string_view, std::string_view>, Total> totals;
  for (const records::Span& span : timeline.spans) {
    if (span.kind != Kind::kKernel) continue;
    Total& total = totals[{span.name, span.source}];
    ++total.launches;
    total.time += span.end - span.start;
  }
  std::vector<std::pair<std::pair<std::string_view, std::string_view>, Total>> ranked(totals.begin(), totals.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second.time; });
  std::vector<Document::Row> rows{{"kernel", "launches", "total ms", "source"}};
  for (const auto& [kernel, total] : std::span(ranked).first(std::min(ranked.size(), kTracedKernelsListed))) {
    rows.push_back({shortened(kernel.first, 60), counted(total.launches, ""),
                    text("{:.3f}", static_cast<double>(total.time) / 1e6), Path(kernel.second).filename()});
  }
  if (rows.size() > 1) document.table(rows);
  if (ranked.size() > kTracedKernelsListed)
    document.paragraph(text("{} more: see --json or --html.", counted(ranked.size() - kTracedKernelsListed, "kernel")));
}

}  // namespace

std::string trace_text(const analysis::Timeline& timeline, const analysis::TimelineAnalysis& analysis) {
  Document document;
  const bool has_work = std::ranges::any_of(timeline.spans, &records::Span::is_work);
  document.heading("warpglass", has_work ? "where the time goes." : "no kernel or copy ran to its end.");
  for (const records::GpuNote& gpu : timeline.gpus) document.point(analysis::provenance(gpu));
  if (timeline.left_out != 0)
    document.point(text("It covers the first {}. At least {} more are left out.",
                        counted(timeline.spans.size(), "event"), counted(timeline.left_out, "")));
  add_totals(document, timeline);
  add_traced_kernels(document, timeline);

  const bool has_processes = !timeline.spans.empty() && timeline.spans.front().process != timeline.spans.back().process;
  const auto name_of = [&](const analysis::Window& window) {
    return has_processes ? text("process {}, {}", window.process, window.name) : window.name;
  };
  std::vector<Document::Row> rows{
      {"window", "ms", "kernels", "copies", "streams", "busy", "overlapped", "what prevented more overlap"}};
  std::set<analysis::Obstacle> named;
  for (const analysis::Window& window : analysis.windows) {
    if (rows.size() > kWindowsListed) break;
    const analysis::Overlap& overlap = window.overlap;
    std::string cause;
    if (!overlap.obstacles.empty()) {
      const auto [obstacle, time] = overlap.obstacles.front();
      cause = text("{}, for {}", describe(obstacle).cause, span_time_text(time));
      named.insert(obstacle);
    }
    rows.push_back({name_of(window).substr(0, 60),
                    text("{:.3f}", static_cast<double>(overlap.end - overlap.start) / 1e6),
                    counted(overlap.kernels, ""), counted(overlap.copies, ""), counted(overlap.streams, ""),
                    share(overlap.busy, overlap), share(overlap.overlapped, overlap), cause});
  }
  if (rows.size() > 1) document.table(rows);
  if (const u64 more = analysis.windows.size() + analysis.windows_left_out + 1 - rows.size(); more != 0)
    document.paragraph(text("{} more: see --json or --html.", counted(more, "window")));
  for (const analysis::Obstacle obstacle : named)
    document.point(text("For {}: {}", describe(obstacle).cause, describe(obstacle).remedy));

  size_t warnings = 0;
  for (const analysis::Window& window : analysis.windows) {
    for (const analysis::TimingWarning& warning : window.warnings) {
      if (++warnings <= kWarningsListed) document.heading("warning", text("{}: {}", name_of(window), warning.message));
    }
  }
  if (warnings > kWarningsListed)
    document.paragraph(text("{} more: see --json or --html.", counted(warnings - kWarningsListed, "warning")));
  return document.str();
}

}  // namespace wg::report
