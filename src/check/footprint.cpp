#include "check/footprint.h"

#include <algorithm>

#include "support/text.h"

namespace wg::check {

std::string Task::stream_name() const {
  const std::string name = stream == 0 ? "the default stream" : text("stream {}", stream);
  return is_in_graph ? text("a graph's branch on {}", name) : name;
}

Party Task::party(const Findings& findings, std::string action, const Site* site) const {
  Party made = site != nullptr ? site->place : Party{};
  made.action = std::move(action);
  made.kernel = demangled(kernel_name);
  made.stream = stream_name();
  made.stack = findings.host_party({}, stack).stack;
  return made;
}

void Runs::append(Run run) {
  if (runs_.empty() || run.start > runs_.back().end) return runs_.push_back(run);
  runs_.back().end = std::max(runs_.back().end, run.end);
}

bool Runs::contains(u64 address) const {
  const auto found = std::ranges::upper_bound(runs_, address, {}, &Run::end);
  return found != runs_.end() && found->start <= address;
}

std::optional<u64> Runs::first_shared_with(const Runs& other) const {
  if (!may_meet(other)) return std::nullopt;
  for (auto own = runs_.begin(), theirs = other.runs_.begin(); own != runs_.end() && theirs != other.runs_.end();) {
    if (own->start < theirs->end && theirs->start < own->end) return std::max(own->start, theirs->start);
    ++(own->end <= theirs->start ? own : theirs);
  }
  return std::nullopt;
}

void Runs::subtract(const Runs& other) {
  if (!may_meet(other)) return;
  std::vector<Run> left;
  auto cut = other.runs_.begin();
  for (Run run : runs_) {
    for (; cut != other.runs_.end() && cut->start < run.end; ++cut) {
      if (cut->start > run.start) left.push_back({run.start, cut->start});
      run.start = std::max(run.start, cut->end);
      if (cut->end > run.end) break;  // It may cut the next run too.
    }
    if (run.start < run.end) left.push_back(run);
  }
  runs_ = std::move(left);
}

void Runs::unite(const Runs& other) {
  std::vector<Run> both;
  std::ranges::merge(runs_, other.runs_, std::back_inserter(both), {}, &Run::start, &Run::start);
  runs_.clear();
  for (const Run& run : both) append(run);
}

}  // namespace wg::check
