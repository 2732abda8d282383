#include "instruments/check/origins.h"

#include "support/text.h"

namespace wg::check {

Taint Origins::add(const Site& site, records::Finding finding) {
  if (origins_.size() > 0x7fff) {
    findings_.note_incomplete("undefined values come from more than 32,767 instructions",
                              "check fewer kernels in one process");
    return numbers_[&site] = kDefined;
  }
  origins_.push_back(std::move(finding));
  return numbers_[&site] = static_cast<Taint>((origins_.size() - 1) << 1);
}

void Origins::report(Taint taint, std::string_view what, Party sink) {
  if (is_reported(taint)) return;
  records::Finding finding = std::exchange(origins_[taint >> 1], {});
  finding.summary += text(", and the value reaches {}", what);
  finding.parties.push_back(std::move(sink));
  findings_.report(std::move(finding));
}

void Origins::forget_reported() {
  std::erase_if(numbers_, [&](const auto& entry) { return is_reported(entry.second); });
}

}  // namespace wg::check
