#include <algorithm>

#include "command/report/check_report.h"
#include "support/names.h"

namespace wg::report {
namespace {

constexpr size_t kMostFrames = 8, kMostCommands = 5;

std::string one_line(std::string_view words) {
  std::string line = printable(words);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

std::string frame_text(const analysis::StackFrame& frame) {
  const std::string place = frame.source.file.empty() ? text("{}+{:#x}", frame.raw.file, frame.raw.offset)
                                                      : text("{}:{}", frame.source.file, frame.source.line);
  return frame.source.function.empty() ? place : text("{} in {}", place, shortened(frame.source.function));
}

std::string party_text(const analysis::PlacedParty& placed) {
  const records::Party& party = placed.party;
  std::string result = text("  {}\n", one_line(describe(party)));
  const auto add = [&](std::string_view label, const std::string& words) {
    result += text("    {:<10} {}\n", label, one_line(words));
  };
  for (const debug_info::SourceLine& line : placed.device)
    add(&line == placed.device.data() ? "at" : "inlined at", text("{}:{}", line.file, line.line));
  for (const debug_info::InlineChain& call : placed.calls) {
    for (const debug_info::SourceLine& line : call)
      add(&line == call.data() ? "called at" : "inlined at", text("{}:{}", line.file, line.line));
  }
  if (!party.cubin.empty() && placed.device.empty())
    add("at", text("`{}`, {:#06x} in {}", party.instruction, party.offset, name_in_message(party.function)));
  for (size_t depth = 0; depth < std::min(placed.stack.size(), kMostFrames); ++depth)
    add(depth != 0 ? "" : party.kernel.empty() ? "at" : "launched", frame_text(placed.stack[depth]));
  return result;
}

std::string hint_on_lines(const analysis::CheckRun& run) {
  bool device_lacks = false, host_lacks = false;
  for (const analysis::PlacedFinding& finding : run.findings) {
    for (const analysis::PlacedParty& placed : finding.parties.empty() ? finding.memory : finding.parties) {
      device_lacks = device_lacks || (!placed.party.cubin.empty() && placed.own_device_line() == nullptr &&
                                      !analysis::is_made_by_framework(placed.party.stack));
      host_lacks = host_lacks || (!placed.stack.empty() && placed.own_host_line() == nullptr);
    }
  }
  return std::string(device_lacks ? "warpglass: for the lines of kernels, build with -lineinfo\n" : "") +
         (host_lacks ? "warpglass: for the lines of host code, build with -g\n" : "");
}

std::string verdict(const analysis::CheckRun& run) {
  std::vector<std::string> counts;
  for (const std::string_view kind : records::kFindingNames) {
    if (const auto count = std::ranges::count(run.findings, kind, &analysis::PlacedFinding::kind_name); count != 0)
      counts.push_back(text("{} {}", count, kind));
  }
  std::string words = !counts.empty()       ? text("{} finding{} ({})", run.findings.size(),
                                             run.findings.size() == 1 ? "" : "s", joined(counts, ", "))
                      : !run.saw_device     ? "nothing to check, as no process used the GPU"
                      : !run.limits.empty() ? "no findings so far"
                                            : "no findings";
  if (run.suppressed != 0) words += text("; {} suppressed", run.suppressed);
  return text("warpglass: {}{}\n", words, run.limits.empty() ? "" : "; the check is incomplete");
}

}  // namespace

std::string describe(const records::Party& party) {
  std::string words = party.action;
  if (!party.kernel.empty()) words = text("kernel {} {}", shortened(party.kernel), words);
  if (party.has_thread)
    words = text("thread {} of block {} of {}", to_string(party.thread), to_string(party.block), words);
  return party.stream.empty() ? words : text("{}, on {}", words, party.stream);
}

std::string finding_text(const analysis::PlacedFinding& finding, std::string_view program) {
  std::string result = text("warpglass: {}: {}\n", finding.kind_name(), one_line(finding.summary));
  for (const analysis::PlacedParty& placed : finding.parties) result += party_text(placed);
  for (const analysis::PlacedParty& placed : finding.memory) result += party_text(placed);
  result += text("  remedy: {}\n", one_line(finding.remedy));
  for (size_t index = 0; index < std::min(finding.commands.size(), kMostCommands); ++index) {
    const std::string& command = finding.commands[index];
    if (command.substr(0, command.find(' ')) != program) result += text("  in:     {}\n", one_line(command));
  }
  if (finding.commands.size() > kMostCommands)
    result += text("          and {} more commands\n", finding.commands.size() - kMostCommands);
  return result + "\n";
}

std::string check_text(const analysis::CheckRun& run, std::string_view program, u64 limit) {
  const size_t shown = limit == 0 ? run.findings.size() : std::min<size_t>(limit, run.findings.size());
  std::string result;
  for (size_t index = 0; index < shown; ++index) result += finding_text(run.findings[index], program);
  if (shown < run.findings.size())
    result +=
        text("warpglass: {} more findings are left out; --print-limit 0 shows all\n", run.findings.size() - shown);
  for (const Diagnostic& limit_met : run.limits) result += render(limit_met);
  for (const std::string& warning : run.warnings) result += text("warpglass: {}\n", one_line(warning));
  return result + hint_on_lines(run) + verdict(run);
}

}  // namespace wg::report
