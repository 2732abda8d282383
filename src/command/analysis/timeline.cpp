#include "command/analysis/timeline.h"

#include <algorithm>
#include <set>

#include "command/analysis/profile_run.h"
#include "command/analysis/spool_lines.h"
#include "records/frames.h"
#include "support/text.h"

namespace wg::analysis {
namespace {

using records::Span;
using Kind = Span::Kind;

void add_sources(const Path& spool, std::vector<Span>& spans) {
  debug_info::LineTables lines = lines_in(spool);
  for (Span& span : spans) {
    if (span.cubin.empty()) continue;
    const debug_info::InlineChain chain = lines.of(span.cubin).at(span.name, 0);
    if (!chain.empty()) span.source = text("{}:{}", chain.back().file, chain.back().line);
  }
}

}  // namespace

Timeline read_timeline(const Path& spool, std::optional<u32> only) {
  Timeline timeline;
  std::map<u32, u64> overflows;
  records::read_frames(spool, [&](const records::Frame& frame) {
    const u32 process = frame.process;
    if (frame.holds<records::GpuNote>()) {
      const auto gpu = frame.as<records::GpuNote>();
      if (std::ranges::count(timeline.gpus, gpu) == 0) timeline.gpus.push_back(gpu);
    }
    if (!frame.holds<records::Span>() || process != only.value_or(process)) return;
    Span span = frame.as<Span>();
    span.process = process;
    if (span.kind == Kind::kOverflow) {
      overflows[process] = std::max(overflows[process], span.amount);
    } else if (timeline.spans.size() < records::kMostSpans) {
      timeline.spans.push_back(std::move(span));
    } else {
      ++timeline.left_out;
    }
  });
  for (const auto& [process, count] : overflows) timeline.left_out += count;
  add_sources(spool, timeline.spans);
  for (Span& span : timeline.spans) {
    if (span.kind == Kind::kKernel || span.kind == Kind::kLoad) span.name = kernel_name(span.name);
  }
  // What encloses comes first.
  std::ranges::stable_sort(timeline.spans, {},
                           [](const Span& span) { return std::tuple(span.process, span.start, ~span.end, span.kind); });
  return timeline;
}

}  // namespace wg::analysis
