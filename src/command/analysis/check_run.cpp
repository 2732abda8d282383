#include "command/analysis/check_run.h"

#include <algorithm>

#include "code/debug_info/host_lines.h"
#include "command/analysis/frameworks_findings.h"
#include "command/analysis/spool_lines.h"
#include "records/frames.h"
#include "support/quantities.h"
#include "support/text.h"

namespace wg::analysis {
namespace {

using debug_info::is_own;
using debug_info::SourceLine;

// Reads each binary once.
class Placer {
 public:
  Placer(const Path& spool, const std::vector<records::Finding>& findings) : device_(lines_in(spool)) {
    std::map<std::string, std::set<u64>> in_binaries;
    for (const records::Finding& finding : findings) {
      for (const auto* parties : {&finding.parties, &finding.memory}) {
        for (const records::Party& party : *parties) {
          for (const records::HostFrame& frame : party.stack) {
            if (!frame.is_python()) in_binaries[frame.file].insert(frame.offset);
          }
        }
      }
    }

    for (const auto& [file, offsets] : in_binaries) {
      if (!is_plumbing(file)) host_[file] = debug_info::host_lines(file, offsets);
    }
  }

  std::vector<PlacedParty> place(const std::vector<records::Party>& parties) {
    std::vector<PlacedParty> placed;
    for (const records::Party& party : parties) {
      const auto& lines = device_.of(party.cubin);
      PlacedParty& one = placed.emplace_back(
          PlacedParty{party, lines.at(party.function, party.offset), {}, placed_stack(party.stack, host_)});
      for (const auto& [function, offset] : party.calls) {
        if (debug_info::InlineChain chain = lines.at(function, offset); !chain.empty())
          one.calls.push_back(std::move(chain));
      }
    }
    return placed;
  }

 private:
  debug_info::LineTables device_;
  HostLines host_;
};

// Findings of one kind at the same places are one. Unrolling and templates make many instructions of a line.
std::string identity(const PlacedFinding& finding) {
  std::vector<std::string> places;
  for (const PlacedParty& placed : finding.parties.empty() ? finding.memory : finding.parties) {
    std::string& place = places.emplace_back();
    const bool is_on_device = !placed.party.cubin.empty();
    if (const SourceLine* line = is_on_device ? placed.own_device_line() : placed.own_host_line()) {
      place = text("{}:{}", line->file, line->line);
    } else if (is_on_device) {
      // A framework's kernel has no lines, and the user's own is the one that launched it.
      const bool is_frameworks = is_made_by_framework(placed.party.stack) && placed.own_host_line() != nullptr;
      place = is_frameworks
                  ? text("{} {}:{}", placed.party.function, placed.own_host_line()->file, placed.own_host_line()->line)
                  : text("{}+{}", placed.party.function, placed.party.offset);
    } else {
      for (const StackFrame& frame : placed.stack) place += text("{}+{} ", frame.raw.file, frame.raw.offset);
    }
  }
  std::ranges::sort(places);
  return text("{}\n{}", finding.kind_name(), joined(places, "\n"));
}

template <class T>
void add_once(std::vector<T>& list, const T& value) {
  if (std::ranges::count(list, value) == 0) list.push_back(value);
}

records::Finding api_error(const records::Record& refusal) {
  const auto& [what, cause, remedy] = refusal.diagnostic;
  const std::string action =
      refusal.call.empty() ? "the call fails" : text("{} returns {}", refusal.call, refusal.error);
  return {.kind = records::FindingKind::kApiError,
          .summary = text("{}: {}", what, cause),
          .remedy = remedy,
          .parties = {{.action = action, .stack = refusal.stack}},
          .command = refusal.command};
}

// A copy that is refused for its bounds, or for memory that was freed, has a finding that says more.
void add_api_errors(std::vector<records::Finding>& found, const std::vector<records::Record>& records) {
  std::vector<records::Finding> errors;
  for (const records::Record& record : records) {
    const auto is_about_this_call = [&](const records::Finding& finding) {
      const bool is_for_memory =
          finding.kind == records::FindingKind::kOutOfBounds || finding.kind == records::FindingKind::kUseAfterFree;
      return is_for_memory && finding.parties.size() == 1 && finding.parties.front().kernel.empty() &&
             finding.parties.front().stack == record.stack;
    };
    if (record.kind == records::Record::Kind::kRefusal && std::ranges::none_of(found, is_about_this_call))
      errors.push_back(api_error(record));
  }
  found.insert(found.begin(), errors.begin(), errors.end());
}

// The session has told of some flaws in full.
std::string remedy_for_flaw(const Flaw& flaw) {
  switch (flaw.kind) {
    case Flaw::Kind::kCutShort:
    case Flaw::Kind::kNoLaunch: return flaw.diagnostic.remedy;
    case Flaw::Kind::kNoGpu: return "see why above, or add --allow no-gpu if that is meant";
    default: return "see why above, and check again";
  }
}

// Refusals are findings. A fault, which the checker has its own words for, and the lack of a launch add nothing to
// another limit.
void add_flaws(CheckRun& run, const RunOutcome& outcome) {
  for (const Flaw& flaw : outcome.flaws) {
    const bool is_implied = flaw.kind == Flaw::Kind::kFault || flaw.kind == Flaw::Kind::kNoLaunch;
    if (flaw.kind == Flaw::Kind::kRefusal || (is_implied && !run.limits.empty())) continue;
    add_once(run.limits, {"the check is incomplete", flaw.diagnostic.what, remedy_for_flaw(flaw)});
  }
}

}  // namespace

const SourceLine* PlacedParty::own_device_line() const {
  const auto found = std::ranges::find_if(device, is_own);
  if (found != device.end()) return &*found;
  for (const debug_info::InlineChain& call : calls) {
    if (const auto caller = std::ranges::find_if(call, is_own); caller != call.end()) return &*caller;
  }
  return device.empty() ? nullptr : &device.back();
}

const SourceLine* PlacedParty::own_host_line() const {
  const auto found = std::ranges::find_if(stack, is_own, &StackFrame::source);
  return found != stack.end() ? &found->source : nullptr;
}

std::vector<SourceLine> PlacedFinding::locations() const {
  std::vector<SourceLine> lines;
  const auto add = [&](const SourceLine* line) {
    if (line != nullptr) add_once(lines, {line->file, line->line});
  };
  const auto add_own = [&](const debug_info::InlineChain& chain) {
    for (const SourceLine& line : chain) add(is_own(line) ? &line : nullptr);
  };
  // A NaN's origin comes first, even where it is a stand-in or a kernel with no lines.
  if (kind == records::FindingKind::kNan && parties.front().own_device_line() == nullptr)
    add(parties.front().own_host_line());
  for (const PlacedParty& placed : parties) add(placed.own_device_line());
  for (const PlacedParty& placed : parties) {
    add_own(placed.device);
    std::ranges::for_each(placed.calls, add_own);
  }
  for (const PlacedParty& placed : parties) add(placed.own_host_line());
  for (const PlacedParty& placed : memory) add(placed.own_host_line());
  return lines;
}

std::string CheckRun::omissions() const {
  std::vector<std::string> parts;
  if (of_other_tools != 0) parts.push_back(text("--tool leaves out {}", counted(of_other_tools, "finding")));
  for (const Diagnostic& blind_spot : blind_spots) parts.push_back(printable(blind_spot.what));
  return joined(parts, "; ");
}

CheckRun read_check(const Path& spool, records::Bookmark& bookmark, const RunOutcome& outcome) {
  CheckRun run;
  std::vector<records::Finding> found;
  std::map<std::pair<u32, u64>, records::Finding> numbered;
  records::read_frames(spool, bookmark, [&](const records::Frame& frame) {
    run.saw_device = run.saw_device || frame.holds<records::CheckStarted>();
    if (frame.holds<records::Forgiven>())
      ++run.forgiven[std::string(records::kExemptionNames.at(static_cast<size_t>(frame.as<records::Forgiven>().rule)))];
    if (!frame.holds<records::Finding>()) return;
    auto finding = frame.as<records::Finding>();
    if (finding.number != 0) {
      numbered[{frame.process, finding.number}] = finding;
      return;
    }
    // Python need not destroy its objects as it ends, so a framework's memory may stay behind with no bug.
    if (finding.kind == records::FindingKind::kLeak && !finding.parties.empty() &&
        is_made_by_framework(finding.parties.front().stack))
      return;
    if (const std::optional<LibraryDefect> defect = as_library_defect(finding)) {
      ++run.forgiven[std::string(defect->name)];
      if (!defect->warning.empty()) add_once(run.warnings, defect->warning);
      return;
    }
    if (finding.kind != records::FindingKind::kIncomplete) return found.push_back(std::move(finding));
    add_once(run.limits, {"the check is incomplete", finding.summary, finding.remedy});
  });
  for (auto& [key, finding] : numbered) {
    if (!finding.parties.empty()) found.push_back(std::move(finding));
  }
  add_flaws(run, outcome);
  for (const records::Record& record : outcome.records) {
    if (record.diagnostic.what.starts_with("check cannot see ")) add_once(run.blind_spots, record.diagnostic);
  }
  if (outcome.has(Flaw::Kind::kRefusal)) add_api_errors(found, outcome.records);

  Placer placer(spool, found);
  std::map<std::string, size_t> known;
  for (const records::Finding& finding : found) {
    PlacedFinding placed{finding.kind, finding.summary, remedy_in_users_words(finding), placer.place(finding.parties),
                         placer.place(finding.memory)};
    const auto [entry, is_new] = known.try_emplace(identity(placed), run.findings.size());
    if (is_new) run.findings.push_back(std::move(placed));
    add_once(run.findings[entry->second].commands, finding.command);
  }
  return run;
}

}  // namespace wg::analysis
