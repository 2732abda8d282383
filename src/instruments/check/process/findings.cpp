#include "instruments/check/process/findings.h"

#include "records/spool.h"

namespace wg::check {
namespace {

constexpr u32 kMostFindings = 1000;

}  // namespace

StackId Findings::capture_stack(u64 from) {
  const auto [entry, is_first] = stack_ids_.try_emplace(records::this_stack(from), low_word(stacks_.size()));
  if (is_first) stacks_.push_back(records::frames_of(entry->first));
  return entry->second;
}

Party Findings::host_party(std::string action, StackId stack) const {
  return {.action = std::move(action), .stack = stacks_[stack]};
}

bool Findings::is_new(FindingKind kind, u64 place, u64 other) {
  return known_.emplace(kind, std::min(place, other), std::max(place, other)).second;
}

void Findings::report(records::Finding finding) {
  if (finding.kind != FindingKind::kIncomplete && ++reported_ > kMostFindings)
    return note_incomplete(text("a process has more than {} findings", kMostFindings),
                           "correct these, and check again");
  finding.command = records::this_command();
  sink_.put(finding);
}

void Findings::forgive(Exemption rule, const void* place, const void* other) {
  if (forgiven_.insert({rule, std::min(place, other), std::max(place, other)}).second)
    sink_.put(records::Forgiven{rule});
}

void Findings::note_incomplete(std::string why, std::string remedy) {
  if (limits_.insert(why).second) report({FindingKind::kIncomplete, std::move(why), std::move(remedy)});
}

void Findings::forget() {
  known_.clear();
  forgiven_.clear();
  limits_.clear();
  reported_ = 0;
}

}  // namespace wg::check
