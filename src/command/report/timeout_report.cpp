#include "command/report/timeout_report.h"

#include "code/debug_info/line_table.h"
#include "command/analysis/check_run.h"
#include "command/report/document.h"
#include "records/activity.h"
#include "records/frames.h"
#include "support/names.h"

namespace wg::report {
namespace {

using records::Standing;
using records::WarpPlace;

constexpr size_t kMostStandingLaunches = 4, kMostPlacesShown = 8;

void add_source_lines(const Path& spool, Standing& launch) {
  const debug_info::LineTable lines(as_bytes(records::read_blob(spool, launch.cubin)));
  for (WarpPlace& place : launch.places) {
    const analysis::PlacedParty placed{.device = lines.at(place.function, place.offset)};
    if (const debug_info::SourceLine* line = placed.own_device_line()) {
      place.file = line->file;
      place.line = line->line;
    }
  }
}

// "warp 3", "warps 0-2, 5".
std::string warps_text(u32 mask) {
  std::vector<std::string> runs;
  for (u64 rest = mask; rest != 0;) {
    const int first = std::countr_zero(rest), count = std::countr_one(rest >> first);
    runs.push_back(count == 1 ? text("{}", first) : text("{}-{}", first, first + count - 1));
    rest &= ~low_mask(static_cast<unsigned>(first + count));
  }
  return text("warp{} {}", count_bits(mask) > 1 ? "s" : "", joined(runs, ", "));
}

std::string standing_place_text(const WarpPlace& place, const Standing& launch) {
  std::string who = text("{}{} of block {}", warps_text(place.warps_of_block),
                         place.is_whole_warp ? "" : text(" (lanes {:#010x})", place.lanes), to_string(place.block));
  if (place.blocks > 1) {
    who += text(" and {} of {}", counted(place.warps - count_bits(place.warps_of_block), "warp"),
                counted(place.blocks - 1, "other block"));
  }
  return text("  {}: {}\n    at `{}`, {:#06x}{}{}", who, place.wait.empty() ? "running" : "waiting " + place.wait,
              place.instruction, place.offset,
              place.function == launch.kernel ? "" : " of " + name_in_message(place.function),
              place.line == 0 ? "" : text(" ({}:{})", place.file, place.line));
}

std::string launch_text(const Standing& launch, std::string_view program) {
  const bool is_elsewhere = launch.command.substr(0, launch.command.find(' ')) != program;
  std::vector<std::string> lines{text("kernel {}{} had {} of {} done, and {} resident", name_in_message(launch.kernel),
                                      is_elsewhere ? text(", in `{}`,", launch.command) : "", launch.blocks_done,
                                      counted(launch.blocks, "block"), launch.blocks_resident)};
  for (size_t i = 0; i < std::min(launch.places.size(), kMostPlacesShown); ++i)
    lines.push_back(standing_place_text(launch.places[i], launch));
  if (launch.places.size() > kMostPlacesShown)
    lines.push_back(
        text("  and {}, which --json lists", counted(launch.places.size() - kMostPlacesShown, "more place")));
  return joined(lines, "\n");
}

}  // namespace

records::Record timeout_record(const Path& spool, double seconds, std::string_view program) {
  records::Timeout timeout{seconds};
  records::read_frames(spool, [&](const records::Frame& frame) {
    if (frame.holds<records::Standing>()) add_source_lines(spool, timeout.launches.emplace_back(frame.as<Standing>()));
  });
  std::vector<std::string> causes;
  for (size_t i = 0; i < std::min(timeout.launches.size(), kMostStandingLaunches); ++i)
    causes.push_back(launch_text(timeout.launches[i], program));
  if (timeout.launches.size() > kMostStandingLaunches)
    causes.push_back(
        text("and {}, which --json lists", counted(timeout.launches.size() - kMostStandingLaunches, "more kernel")));
  // A device that was in the middle of a long turn, or stopped in a debugger, has only left its last word.
  for (const records::Activity& activity : records::read_activities(spool)) {
    causes.push_back(text("kernel {} had {} of {} done, and was last seen in block {}\n    at `{}`, {:#06x}",
                          shortened(activity.kernel), activity.blocks_done, counted(activity.blocks, "block"),
                          to_string(activity.block), activity.instruction, activity.offset));
  }
  const bool is_on_host = causes.empty();
  return {.kind = records::Record::Kind::kStop,
          .diagnostic = {text("timed out after {} s", seconds),
                         is_on_host ? "no simulated kernel was running" : joined(causes, "\n"),
                         is_on_host ? "look for what the host computes or waits for, or raise --timeout"
                                    : "if the kernel is only slow, raise --timeout; if not, find what keeps it there"},
          .command = std::string(program),
          .timeout = std::make_shared<records::Timeout>(std::move(timeout))};
}

Json timeout_json(const records::Timeout& timeout) {
  Json launches = Json::array();
  for (const Standing& launch : timeout.launches) {
    Json places = Json::array();
    for (const WarpPlace& place : launch.places) {
      Json warps = Json::array();
      for (const unsigned warp : SetBits(place.warps_of_block)) warps.push_back(warp);
      places.push_back(
          {{"function", demangled(place.function)},
           {"offset", place.offset},
           {"instruction", place.instruction},
           {"file", place.line == 0 ? Json() : Json(place.file)},
           {"line", place.line == 0 ? Json() : Json(place.line)},
           {"waiting", place.wait.empty() ? Json() : Json(place.wait)},
           {"warps", place.warps},
           {"blocks", place.blocks},
           {"first",
            {{"block", {place.block.x, place.block.y, place.block.z}}, {"warps", warps}, {"lanes", place.lanes}}}});
    }
    launches.push_back({{"kernel", demangled(launch.kernel)},
                        {"command", launch.command},
                        {"blocks", launch.blocks},
                        {"blocks_done", launch.blocks_done},
                        {"blocks_resident", launch.blocks_resident},
                        {"places", places}});
  }
  return {{"seconds", timeout.seconds}, {"launches", launches}};
}

}  // namespace wg::report
