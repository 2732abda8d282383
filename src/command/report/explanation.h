// The life of one launch, told in stages from what the simulator recorded.
#pragma once

#include "command/report/profile_report.h"
#include "records/span.h"
#include "records/story.h"

namespace wg::report {

struct Stage {
  using Table = std::vector<std::vector<std::string>>;  // The first row is the header.

  std::string id, title;
  std::vector<std::string> paragraphs;
  std::vector<Table> tables;
  std::string difference;  // What a real driver or card does otherwise.
};

struct Explanation {
  std::optional<analysis::ProfiledLaunch> launch;  // Empty if there was none.
  std::vector<records::GpuNote> gpus;
  std::vector<Stage> stages;
  std::vector<records::BlockPlacement> placements;
  std::vector<records::Span> spans;  // Those around the launch.
};

// Of the first process that made a launch that was asked for.
Explanation explain(const Path& spool);

std::string explanation_text(const Explanation& explanation, bool filtered);
// In trace_json.cpp. With `sources`, it is the form for the page.
std::string explanation_json(const analysis::RunOutcome& outcome, const Explanation& explanation, bool sources);

}  // namespace wg::report
