#include "records/measured.h"

#include <map>

#include "records/frames.h"

namespace wg::records {

std::vector<MeasuredSpan> read_measured(const Path& spool) {
  std::vector<MeasuredSpan> spans;
  read_frames(spool, [&](const Frame& frame) {
    if (!frame.holds<MeasuredSpans>()) return;
    for (MeasuredSpan& span : frame.as<MeasuredSpans>().spans)
      spans.emplace_back(std::move(span)).process = frame.process;
  });
  std::ranges::stable_sort(
      spans, {}, [](const MeasuredSpan& span) { return std::tuple(span.process, span.correlation, span.start); });
  std::map<u32, u64> launches;
  for (MeasuredSpan& span : spans) {
    if (span.kind == MeasuredSpan::Kind::kKernel) span.number = launches[span.process]++;
  }
  return spans;
}

}  // namespace wg::records
