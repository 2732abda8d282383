#include "support/runs.h"

#include <algorithm>

namespace wg {

void Runs::append(Run run) {
  if (runs_.empty() || run.start > runs_.back().end) return runs_.push_back(run);
  runs_.back().end = std::max(runs_.back().end, run.end);
}

std::optional<u64> Runs::first_within(Run run) const {
  const auto found = std::ranges::upper_bound(runs_, run.start, {}, &Run::end);
  if (found == runs_.end() || found->start >= run.end) return std::nullopt;
  return std::max(found->start, run.start);
}

Runs::Part Runs::reached_by(const Runs& other) const {
  return {std::ranges::lower_bound(runs_, other.runs_.front().start, {}, &Run::end),
          std::ranges::upper_bound(runs_, other.runs_.back().end, {}, &Run::start)};
}

void Runs::replace(Part part, const std::vector<Run>& runs) {
  runs_.insert(runs_.erase(part.begin(), part.end()), runs.begin(), runs.end());
}

std::optional<u64> Runs::first_shared_with(const Runs& other) const {
  if (!may_meet(other)) return std::nullopt;
  const Part part = reached_by(other);
  for (auto own = part.begin(), theirs = other.runs_.begin(); own != part.end() && theirs != other.runs_.end();) {
    if (own->start < theirs->end && theirs->start < own->end) return std::max(own->start, theirs->start);
    ++(own->end <= theirs->start ? own : theirs);
  }
  return std::nullopt;
}

void Runs::subtract(const Runs& other) {
  if (!may_meet(other)) return;
  const Part part = reached_by(other);
  std::vector<Run> left;
  auto cut = other.runs_.begin();
  for (Run run : part) {
    for (; cut != other.runs_.end() && cut->start < run.end; ++cut) {
      if (cut->start > run.start) left.push_back({run.start, cut->start});
      run.start = std::max(run.start, cut->end);
      if (cut->end > run.end) break;  // It may cut the next run too.
    }
    if (run.start < run.end) left.push_back(run);
  }
  replace(part, left);
}

void Runs::unite(const Runs& other) {
  if (other.empty()) return;
  const Part part = reached_by(other);
  std::vector<Run> both;
  std::ranges::merge(part, other.runs_, std::back_inserter(both), {}, &Run::start, &Run::start);
  Runs joined;
  for (const Run& run : both) joined.append(run);
  replace(part, joined.runs_);
}

}  // namespace wg
