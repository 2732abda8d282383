#include "command/analysis/overlap.h"

#include <algorithm>
#include <set>

#include "command/analysis/profile_run.h"
#include "support/names.h"
#include "support/quantities.h"
#include "support/text.h"

namespace wg::analysis {
namespace {

using records::Span;
using Kind = Span::Kind;
using Spans = std::vector<const Span*>;

constexpr size_t kMostWindows = 1000;
constexpr double kNoticeablySlower = 1.15;

// A set of times, which says how much of an interval it holds.
class Times {
 public:
  void add(u64 from, u64 to) {
    if (from < to) pieces_.push_back({from, to});
  }
  // Call once, after the last `add`.
  void seal() {
    std::ranges::sort(pieces_, {}, &Piece::from);
    std::vector<Piece> merged;
    for (const Piece& piece : pieces_) {
      if (merged.empty() || piece.from > merged.back().to) {
        merged.push_back(
            {piece.from, piece.to, merged.empty() ? 0 : merged.back().before + merged.back().to - merged.back().from});
      } else {
        merged.back().to = std::max(merged.back().to, piece.to);
      }
    }
    pieces_ = std::move(merged);
  }
  u64 within(u64 from, u64 to) const { return until(to) - until(from); }

 private:
  struct Piece {
    u64 from, to, before = 0;
  };

  u64 until(u64 time) const {
    const auto after = std::ranges::upper_bound(pieces_, time, {}, &Piece::from);
    if (after == pieces_.begin()) return 0;
    const Piece& piece = *std::prev(after);
    return piece.before + std::min(time, piece.to) - piece.from;
  }

  std::vector<Piece> pieces_;
};

bool blocks_host(std::string_view call) {
  const auto has = [&](std::string_view part) { return call.find(part) != std::string_view::npos; };
  return has("Synchronize") || ((has("Memcpy") || has("Free")) && !has("Async"));
}

// The spans of one process.
class Process {
 public:
  explicit Process(std::span<const Span> spans) : spans_(spans) {
    for (const Span& span : spans) {
      if (span.is_work()) work_.push_back(&span);
      if (span.kind == Kind::kJit || span.kind == Kind::kLoad) loads_.push_back(&span);
      if (span.kind == Kind::kWait) waits_[{span.context, span.lane, span.end}] = &span;
      early_readings_ += span.kind == Kind::kEarlyReading ? 1 : 0;
      if (span.kind == Kind::kCall && span.name.find("WaitEvent") != std::string::npos)
        explicit_waits_.insert(span.end);
    }
    std::ranges::stable_sort(work_, {}, &Span::submitted);
    find_host_times();
  }

  void add_windows(TimelineAnalysis& analysis) const {
    std::map<u32, Spans> by_device;
    for (const Span* piece : work_) by_device[piece->device].push_back(piece);
    for (const auto& [device, work] : by_device) {
      const u64 end = (*std::ranges::max_element(work, {}, &Span::end))->end;
      analysis.windows.push_back({Window::Kind::kWhole, text("all work on device {}", device), spans_.front().process,
                                  overlap_of(work, work.front()->submitted, end)});
    }
    // Such a reading may fail, and then leaves no window of its own.
    if (early_readings_ != 0 && !by_device.empty()) {
      analysis.windows.back().warnings.push_back(
          {"no-synchronisation", text("The time between two events is read {} before the second has happened. Call "
                                      "cudaEventSynchronize first.",
                                      counted(early_readings_, "time"))});
    }
    std::set<std::pair<u64, u64>> seen;
    for (const Span& span : spans_) {
      const bool is_events = span.kind == Kind::kWindow && seen.emplace(span.start, span.end).second;
      if (!is_events && span.kind != Kind::kRange) continue;
      if (analysis.windows.size() >= kMostWindows) {
        ++analysis.windows_left_out;
      } else if (Window window = is_events ? between_events(span, seen.size()) : in_range(span);
                 is_events || window.overlap.streams != 0) {
        analysis.windows.push_back(std::move(window));
      }
    }
  }

 private:
  Times& times_of(Obstacle obstacle) { return host_times_[static_cast<size_t>(obstacle)]; }

  // A call that stages is slow because of that, whatever else it waits for.
  void find_host_times() {
    std::set<std::pair<u32, u64>> staged;
    for (const Span& span : spans_) {
      if (span.kind == Kind::kStaging) staged.emplace(span.lane, span.end);
    }
    for (const Span& span : spans_) {
      if (span.kind == Kind::kJit || span.kind == Kind::kLoad) times_of(Obstacle::kLoading).add(span.start, span.end);
      if (span.kind == Kind::kComputation) times_of(Obstacle::kHost).add(span.start, span.end);
      if (span.kind != Kind::kCall) continue;
      const auto staging = staged.upper_bound({span.lane, span.start});
      if (staging != staged.end() && *staging <= std::pair(span.lane, span.end)) {
        times_of(Obstacle::kPageable).add(span.start, span.end);
      } else if (blocks_host(span.name)) {
        times_of(Obstacle::kSynchronisation).add(span.start, span.end);
      }
    }
    for (Times& times : host_times_) times.seal();
  }

  Spans submitted_between(u64 after, u64 until) const {
    return {std::ranges::upper_bound(work_, after, {}, &Span::submitted),
            std::ranges::upper_bound(work_, until, {}, &Span::submitted)};
  }

  // What its stream was doing until it came to this piece.
  Obstacle in_stream(const Span& piece) const {
    const auto found = waits_.find({piece.context, piece.lane, piece.ready});
    if (found == waits_.end())
      return piece.lane == records::kDefaultStream ? Obstacle::kDefaultStream : Obstacle::kOneStream;
    const Span& wait = *found->second;
    const bool involves_default =
        wait.amount == records::kDefaultStream || (wait.lane == records::kDefaultStream && wait.amount != 0);
    return involves_default && !explicit_waits_.contains(wait.submitted) ? Obstacle::kDefaultStream
                                                                         : Obstacle::kDependency;
  }

  // The starts of the pieces cut the window into intervals. In each, the link or the GPU is to blame for as long as
  // any piece was held up by it. The rest goes to whatever kept the next piece back.
  std::vector<std::pair<Obstacle, u64>> obstacles_of(const Spans& work, u64 start) const {
    Times link, engines;
    for (const Span* piece : work) {
      const bool is_slowed =
          static_cast<double>(piece->end - piece->start) > kNoticeablySlower * static_cast<double>(piece->alone);
      const u64 held_until = is_slowed ? piece->end : piece->start;
      engines.add(piece->ready, held_until);
      if (piece->kind == Kind::kCopyIn || piece->kind == Kind::kCopyOut) link.add(piece->ready, held_until);
    }
    link.seal();
    engines.seal();
    std::array<u64, kObstacles> blame{};
    const auto charge = [&](Obstacle obstacle, u64 time) { blame[static_cast<size_t>(obstacle)] += time; };
    u64 from = start;
    for (const Span* piece : work) {
      const u64 to = std::max(piece->start, from), submitted = std::clamp(piece->submitted, from, to);
      charge(Obstacle::kBusyLink, link.within(from, to));
      charge(Obstacle::kFullGpu, engines.within(from, to) - link.within(from, to));
      charge(in_stream(*piece), to - submitted - engines.within(submitted, to));
      u64 unexplained = submitted - from - engines.within(from, submitted);
      for (size_t obstacle = 0; obstacle < kObstacles; ++obstacle) {
        const u64 time = std::min(unexplained, host_times_[obstacle].within(from, submitted));
        blame[obstacle] += time;
        unexplained -= time;
      }
      charge(Obstacle::kSubmission, unexplained);
      from = to;
    }
    std::vector<std::pair<Obstacle, u64>> obstacles;
    for (size_t obstacle = 0; obstacle < kObstacles; ++obstacle) {
      if (blame[obstacle] != 0) obstacles.emplace_back(static_cast<Obstacle>(obstacle), blame[obstacle]);
    }
    std::ranges::stable_sort(obstacles, std::greater<>(), &std::pair<Obstacle, u64>::second);
    return obstacles;
  }

  Overlap overlap_of(Spans work, u64 start, u64 end) const {
    Overlap overlap{start, end};
    std::ranges::stable_sort(work, {}, &Span::start);
    std::set<std::pair<u32, u32>> streams;
    Times busy, overlapped;
    u64 latest_end = 0;
    for (const Span* piece : work) {
      ++(piece->kind == Kind::kKernel || piece->kind == Kind::kStandIn ? overlap.kernels : overlap.copies);
      streams.emplace(piece->context, piece->lane);
      busy.add(piece->start, piece->end);
      overlapped.add(piece->start, std::min(piece->end, latest_end));
      latest_end = std::max(latest_end, piece->end);
    }
    busy.seal();
    overlapped.seal();
    overlap.streams = streams.size();
    overlap.busy = busy.within(start, end);
    overlap.overlapped = overlapped.within(start, end);
    if (work.size() > 1) overlap.obstacles = obstacles_of(work, start);
    return overlap;
  }

  void warn_of_loads(Window& window, u64 from, u64 to) const {
    for (const Kind kind : {Kind::kJit, Kind::kLoad}) {
      u64 time = 0;
      std::vector<std::string> names;
      for (auto load = std::ranges::lower_bound(loads_, from, {}, &Span::start);
           load != loads_.end() && (*load)->start < to; ++load) {
        if ((*load)->kind != kind) continue;
        time += (*load)->end - (*load)->start;
        if (names.size() < 3) names.push_back(shortened((*load)->name));
      }
      const std::string cost = duration_text(static_cast<double>(time)), subject = joined(names, ", ");
      if (time != 0 && kind == Kind::kJit) {
        window.warnings.push_back(
            {"jit",
             text("It holds {} of JIT compilation ({}). Build native code for this GPU, or launch once before timing.",
                  cost, subject)});
      } else if (time != 0) {
        window.warnings.push_back(
            {"first-load",
             text("It holds {} for the first load of {}. Launch once before timing, or set CUDA_MODULE_LOADING=EAGER.",
                  cost, subject)});
      }
    }
  }

  static void warn_of_unfinished(Window& window, const Spans& work, std::string_view remedy) {
    const auto late = static_cast<u64>(
        std::ranges::count_if(work, [&](const Span* piece) { return piece->end > window.overlap.end; }));
    if (late != 0)
      window.warnings.push_back({"no-synchronisation", text("It ends before {} of work that it started. {}",
                                                            counted(late, "piece"), remedy)});
  }

  Window between_events(const Span& span, size_t number) const {
    Spans work = submitted_between(span.submitted, span.ready);
    std::erase_if(work, [&](const Span* piece) { return piece->context != span.context; });
    Window window{Window::Kind::kEvents, text("event pair {}", number), span.process,
                  overlap_of(work, span.start, span.end)};
    warn_of_loads(window, span.submitted, span.ready);
    // A pair that has work of its own stream between its events is taken to time that stream alone.
    if (std::ranges::all_of(work, [&](const Span* piece) { return piece->lane != span.lane; }))
      warn_of_unfinished(window, work, "Record the events in the stream of the work, or make theirs wait for it.");
    return window;
  }

  Window in_range(const Span& span) const {
    const Spans work = submitted_between(span.start, span.end);
    Window window{Window::Kind::kRange, span.name, span.process, overlap_of(work, span.start, span.end)};
    warn_of_loads(window, span.start, span.end);
    warn_of_unfinished(window, work, "To time that work, synchronise before the range ends.");
    return window;
  }

  std::span<const Span> spans_;
  Spans work_, loads_;  // By submission, and by start.
  std::map<std::tuple<u32, u32, u64>, const Span*> waits_;
  std::set<u64> explicit_waits_;  // When the program asked for them.
  u64 early_readings_ = 0;
  std::array<Times, kObstacles> host_times_;
};

}  // namespace

ObstacleText describe(Obstacle obstacle) {
  static constexpr std::array<ObstacleText, kObstacles> kTexts{{
      {"pageable-memory", "pageable memory",
       "The driver stages such copies and holds the host meanwhile. Use cudaMallocHost or cudaHostRegister."},
      {"default-stream", "the default stream",
       "It runs one thing at a time, and blocking streams wait for it. Give independent work streams of its own."},
      {"synchronising-call", "a synchronising call",
       "The host queues nothing while it waits. Queue all of the work first, and use the Async copies."},
      {"busy-link", "a busy PCIe link", "Copies were waiting for each other. Only fewer bytes will help."},
      {"full-gpu", "a full GPU", "One kernel left no room for the next, so more streams will not help."},
      {"one-stream", "the order within one stream", "Split the work into pieces, and deal them to several streams."},
      {"dependency", "a wait for an event or a host function",
       "Check that each wait is needed, and that it comes as late as it can."},
      {"loading", "JIT compilation and first loads",
       "These happen once. Build native code, and set CUDA_MODULE_LOADING=EAGER."},
      {"host-computation", "the host's own computation",
       "Queue work for the GPU before it, or move it to another thread."},
      {"submission", "the cost of the calls", "Make each piece of work larger, or launch them as one graph."},
  }};
  return kTexts[static_cast<size_t>(obstacle)];
}

TimelineAnalysis analyse(const Timeline& timeline) {
  TimelineAnalysis analysis;
  for (auto first = timeline.spans.begin(); first != timeline.spans.end();) {
    const auto end = std::ranges::upper_bound(timeline.spans, first->process, {}, &Span::process);
    Process({first, end}).add_windows(analysis);
    first = end;
  }
  return analysis;
}

}  // namespace wg::analysis
