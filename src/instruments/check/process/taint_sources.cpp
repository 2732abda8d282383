#include "instruments/check/process/taint_sources.h"

#include "support/text.h"

namespace wg::check {

Taint TaintSources::add(const Site& site, records::Finding finding) {
  if (sources_.size() > 0x7fff) {
    findings_.note_incomplete("undefined values come from more than 32,767 instructions",
                              "check fewer kernels in one process");
    return numbers_[&site] = kDefined;
  }
  sources_.push_back(std::move(finding));
  return numbers_[&site] = static_cast<Taint>((sources_.size() - 1) << 1);
}

void TaintSources::report(Taint taint, std::string_view what, Party sink) {
  if (is_reported(taint)) return;
  records::Finding finding = std::exchange(sources_[taint >> 1], {});
  finding.summary += text(", and the value reaches {}", what);
  finding.parties.push_back(std::move(sink));
  findings_.report(std::move(finding));
}

void TaintSources::forget_reported() {
  std::erase_if(numbers_, [&](const auto& entry) { return is_reported(entry.second); });
}

}  // namespace wg::check
