#include "report/check_run.h"

#include <algorithm>

#include "records/activity.h"
#include "records/packing.h"

namespace wg::report {
namespace {

using toolkit::SourceLine;

// Asks each tool once for each binary.
class Placer {
 public:
  Placer(const Path& spool, const std::vector<records::Finding>& findings) {
    std::map<std::string, std::set<toolkit::DevicePlace>> in_cubins;
    std::map<std::string, std::set<u64>> in_binaries;
    for (const records::Finding& finding : findings) {
      for (const auto* parties : {&finding.parties, &finding.memory}) {
        for (const records::Party& party : *parties) {
          if (!party.cubin.empty()) in_cubins[party.cubin].emplace(party.function, party.offset);
          for (const records::HostFrame& frame : party.stack) {
            if (!frame.is_python()) in_binaries[frame.file].insert(frame.offset);
          }
        }
      }
    }
    for (const auto& [name, places] : in_cubins)
      device_[name] = toolkit::device_lines(records::read_blob(spool, name), places);
    for (const auto& [file, offsets] : in_binaries) {
      if (!is_plumbing(file)) host_[file] = toolkit::host_lines(file, offsets);
    }
  }

  std::vector<PlacedParty> place(const std::vector<records::Party>& parties) {
    std::vector<PlacedParty> placed;
    for (const records::Party& party : parties)
      placed.push_back({party, device_[party.cubin][{party.function, party.offset}], stack_of(party)});
    return placed;
  }

 private:
  std::vector<StackFrame> stack_of(const records::Party& party) {
    std::vector<StackFrame> stack;
    for (const records::HostFrame& frame : party.stack) {
      const toolkit::InlineChain& chain = host_[frame.file][frame.offset];
      if (chain.empty()) stack.push_back({{frame.is_python() ? frame.file : "", frame.line, frame.function}, frame});
      for (const SourceLine& line : chain) stack.push_back({line, frame});
    }
    drop_plumbing(stack);
    return stack;
  }

  std::map<std::string, std::map<toolkit::DevicePlace, toolkit::InlineChain>> device_;
  std::map<std::string, std::map<u64, toolkit::InlineChain>> host_;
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

}  // namespace

const SourceLine* PlacedParty::own_device_line() const {
  const auto found = std::ranges::find_if(device, is_own);
  return found != device.end() ? &*found : device.empty() ? nullptr : &device.back();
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
  for (const PlacedParty& placed : parties) add(placed.own_device_line());
  for (const PlacedParty& placed : parties) add(placed.own_host_line());
  for (const PlacedParty& placed : memory) add(placed.own_host_line());
  return lines;
}

CheckRun read_check(const Path& spool) {
  CheckRun run;
  std::vector<records::Finding> found;
  const bool is_whole =
      records::read_frames(spool, [&](u32 /*process*/, records::Topic topic, records::Unpacker& frame) {
        run.saw_device = run.saw_device || topic == records::Topic::kCheckStarted;
        if (topic != records::Topic::kFinding) return;
        auto finding = frame.next<records::Finding>();
        // Python need not destroy its objects as it ends, so a framework's memory may stay behind with no bug.
        if (finding.kind == records::FindingKind::kLeak && !finding.parties.empty() &&
            is_made_by_framework(finding.parties.front().stack))
          return;
        if (finding.kind != records::FindingKind::kIncomplete) return found.push_back(std::move(finding));
        add_once(run.limits, {"the check is incomplete", finding.summary, finding.remedy});
      });
  if (!is_whole)
    run.limits.push_back({"the check is incomplete", "a process was killed while it reported", "check again"});
  // A process that exits says so itself.
  for (const records::Activity& activity :
       run.limits.empty() ? records::read_activities(spool) : std::vector<records::Activity>{}) {
    add_once(run.limits, {"the check is incomplete",
                          text("{} was still running when its process, or the program, ended", activity.kernel),
                          "wait for every process, synchronise before each ends, and see that none is killed"});
  }

  Placer placer(spool, found);
  std::map<std::string, size_t> known;
  for (const records::Finding& finding : found) {
    PlacedFinding placed{finding.kind, finding.summary, finding.remedy, placer.place(finding.parties),
                         placer.place(finding.memory)};
    const auto [entry, is_new] = known.try_emplace(identity(placed), run.findings.size());
    if (is_new) run.findings.push_back(std::move(placed));
    add_once(run.findings[entry->second].commands, finding.command);
  }
  return run;
}

}  // namespace wg::report
