#include "command/report/explanation.h"
#include "command/report/run_json.h"
#include "command/report/trace_report.h"

namespace wg::report {
namespace {

using records::Span;
using Kind = records::Span::Kind;

constexpr std::array<std::string_view, 13> kCategories{"call",     "host",   "jit",     "load",     "staging",
                                                       "nvtx",     "kernel", "copy-in", "copy-out", "copy-within",
                                                       "stand-in", "wait",   "window"};

// The events of Chrome's Trace Event Format. Its "threads" are our tracks, and those of one track must nest.
class Events {
 public:
  void add(const Span& span) {
    if (span.kind > Kind::kWindow) return;
    const std::string gpu =
        text("GPU {}{}", span.device, span.context == span.device ? "" : text(", context {}", span.context));
    if (span.kind == Kind::kRange) return put(span, {0, 0, 2 * span.lane}, text("thread {}: NVTX", span.lane));
    if (span.kind < Kind::kRange) return put(span, {0, 0, 2 * span.lane + 1}, text("thread {}", span.lane));
    if (span.kind == Kind::kWindow) return put(span, {span.context + 1, 0, 0}, text("{}: event pairs", gpu));
    put(span, {span.context + 1, 1, span.lane}, text("{}: {}", gpu, stream_name(span.lane)));
    if (span.kind == Kind::kWait) return;
    const u32 engine = span.kind == Kind::kCopyIn ? 0 : span.kind == Kind::kCopyOut ? 2 : 1;
    put(span, {span.context + 1, 2, engine},
        text("{}: {}", gpu, std::array{"copy engine, in", "SMs", "copy engine, out"}[engine]));
  }

  Json take() {
    u32 rank = 0, process = 0;
    for (const auto& [key, track] : tracks_) {
      for (const Row& row : track.rows) {
        const auto describe = [&, pid = key.first + 1](const char* name, Json arguments) {
          events_.push_back(
              {{"ph", "M"}, {"name", name}, {"pid", pid}, {"tid", row.id}, {"args", std::move(arguments)}});
        };
        if (rank == 0 || process != key.first) describe("process_name", {{"name", text("process {}", key.first)}});
        process = key.first;
        describe("thread_name", {{"name", track.name}});
        describe("thread_sort_index", {{"sort_index", ++rank}});
      }
    }
    return std::move(events_);
  }

 private:
  struct Row {
    u32 id;
    std::vector<u64> open;  // The ends of the spans that enclose the latest.
  };
  struct Track {
    std::string name;
    std::vector<Row> rows;
  };

  static std::string stream_name(u64 lane) {
    return lane == records::kDefaultStream ? "default stream" : text("stream {}", lane - records::kDefaultStream);
  }

  // A span that overlaps another, and is not a part of it, takes a further row.
  u32 row_for(Track& track, const Span& span) {
    for (Row& row : track.rows) {
      while (!row.open.empty() && row.open.back() <= span.start) row.open.pop_back();
      if (!row.open.empty() && (row.open.back() < span.end || span.kind > Kind::kRange)) continue;
      row.open.push_back(span.end);
      return row.id;
    }
    return track.rows.emplace_back(Row{++rows_, {span.end}}).id;
  }

  void put(const Span& span, std::array<u32, 3> place, const std::string& name) {
    Track& track = tracks_.try_emplace({span.process, place}, Track{name}).first->second;
    const auto microseconds = [](u64 nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; };
    const std::string label =
        span.kind == Kind::kWait
            ? text("wait for {}", span.amount == 0 ? "the host or another GPU" : stream_name(span.amount))
        : span.kind == Kind::kWindow  ? "timed"
        : span.kind == Kind::kStandIn ? text("{} (stand-in)", span.name)
        : span.kind == Kind::kJit     ? text("JIT {}", span.name)
        : span.kind == Kind::kLoad    ? text("load {}", span.name)
                                      : span.name;
    Json event{{"ph", "X"},
               {"name", label},
               {"cat", kCategories[static_cast<size_t>(span.kind)]},
               {"pid", span.process + 1},
               {"tid", row_for(track, span)},
               {"ts", microseconds(span.start)},
               {"dur", microseconds(span.end - span.start)}};
    if (span.is_work()) {
      event["args"] = {{span.kind == Kind::kKernel ? "blocks" : "bytes", span.amount},
                       {"stream", stream_name(span.lane)},
                       {"queued_ns", span.start - span.submitted},
                       {"alone_ns", span.alone}};
      if (!span.source.empty()) event["args"]["source"] = span.source;
    }
    if (span.kind == Kind::kStandIn) {
      event["args"].erase("bytes");
      event["args"]["time"] = "a roofline estimate, not the card's";
    }
    events_.push_back(std::move(event));
  }

  std::map<std::pair<u32, std::array<u32, 3>>, Track> tracks_;
  u32 rows_ = 0;
  Json events_ = Json::array();
};

Json window_json(const analysis::Window& window) {
  const analysis::Overlap& overlap = window.overlap;
  Json obstacles = Json::array(), warnings = Json::array();
  for (const auto& [obstacle, time] : overlap.obstacles) {
    const analysis::ObstacleText words = describe(obstacle);
    obstacles.push_back({{"kind", words.kind}, {"ns", time}, {"cause", words.cause}, {"remedy", words.remedy}});
  }
  for (const analysis::TimingWarning& warning : window.warnings)
    warnings.push_back({{"kind", warning.kind}, {"message", warning.message}});
  return {{"kind", std::array{"whole", "events", "range"}[static_cast<size_t>(window.kind)]},
          {"name", window.name},
          {"process", window.process},
          {"start_ns", overlap.start},
          {"duration_ns", overlap.end - overlap.start},
          {"kernels", overlap.kernels},
          {"copies", overlap.copies},
          {"streams", overlap.streams},
          {"busy_ns", overlap.busy},
          {"overlapped_ns", overlap.overlapped},
          {"obstacles", obstacles},
          {"warnings", warnings}};
}

Json events_json(const std::vector<Span>& spans) {
  Events events;
  for (const Span& span : spans) events.add(span);
  return events.take();
}

}  // namespace

// Perfetto looks for its events near the start of a file, and each takes one line here.
std::string trace_json(const analysis::RunOutcome& outcome, const analysis::Timeline& timeline,
                       const analysis::TimelineAnalysis& analysis) {
  Json rest = outcome_json("trace", outcome, timeline.gpus);
  rest.update({{"displayTimeUnit", "ns"},
               {"events_left_out", timeline.left_out},
               {"windows_left_out", analysis.windows_left_out},
               {"windows", Json::array()}});
  for (const analysis::Window& window : analysis.windows) rest["windows"].push_back(window_json(window));
  std::vector<std::string> lines;
  for (const Json& event : events_json(timeline.spans))
    lines.push_back(event.dump(-1, ' ', false, Json::error_handler_t::replace));
  return text("{{\"traceEvents\": [\n{}\n  ],{}", joined(lines, ",\n"), json_text(rest).substr(1));
}

std::string explanation_json(const analysis::RunOutcome& outcome, const Explanation& explanation, bool sources) {
  Json result = outcome_json("explain", outcome, explanation.gpus), stages = Json::array();
  for (const Stage& stage : explanation.stages) {
    stages.push_back({{"id", stage.id},
                      {"title", stage.title},
                      {"paragraphs", stage.paragraphs},
                      {"tables", stage.tables},
                      {"on_a_real_card", stage.difference}});
  }
  result["stages"] = std::move(stages);
  result["launch"] = explanation.launch ? launch_json(*explanation.launch) : Json();
  result["blocks"] = Json::array();
  for (const auto& [block, sm, start, end] : explanation.placements)
    result["blocks"].push_back({{"block", block}, {"sm", sm}, {"start_cycle", start}, {"end_cycle", end}});
  result["traceEvents"] = events_json(explanation.spans);
  if (sources) result["sources"] = explanation.launch ? sources_json({*explanation.launch}) : Json::object();
  return json_text(result);
}

}  // namespace wg::report
