// The findings of `check` and of `check --nan`, which a process halts at.
#include "command/debugger/session/debugger.h"
#include "command/report/check_report.h"

namespace wg::debugger {

// Returns the thread and the instruction of the first one that is about this launch's kernel.
std::optional<std::pair<wire::Thread, u32>> Debugger::read_findings(const wire::Launch& launch) {
  const analysis::CheckRun run = analysis::read_check(inferior_->current().spool, findings_read_, {});
  std::optional<std::pair<wire::Thread, u32>> culprit;
  for (const analysis::PlacedFinding& finding : run.findings) {
    has_seen_bug_ = true;
    findings_ += report::finding_text(finding, finding.commands.empty() ? "" : finding.commands.front());
    for (const analysis::PlacedParty& placed : finding.parties) {
      const records::Party& party = placed.party;
      if (culprit || launch.number == 0 || !party.has_thread) continue;
      const std::vector<Module::Function>& functions = program_.module_of(*inferior_, launch).functions();
      const auto function = std::ranges::find(functions, party.function, &Module::Function::symbol);
      const Dim3 size = launch.block;
      const u32 index = (party.thread.z * size.y + party.thread.y) * size.x + party.thread.x;
      if (function != functions.end())
        culprit = {{party.block, index}, function->range.first + low_word(party.offset / sizeof(u128))};
    }
  }
  return culprit;
}

}  // namespace wg::debugger
