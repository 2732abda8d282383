#include "in_program/collectives/trouble.h"

#include <set>

namespace wg::collectives {
namespace {

using records::Record;

Record stop_for(Diagnostic diagnostic) { return {.kind = Record::Kind::kStop, .diagnostic = std::move(diagnostic)}; }

std::string_view difference_of(const Call& one, const Call& other) {
  if (one.is_between_two()) return "size";
  if (one.kind != other.kind) return "kind";
  if (one.element != other.element) return "type";
  if (one.count != other.count) return "size";
  return one.has_root() && one.peer != other.peer ? "root" : "reduction";
}

std::string ranks_in(const std::set<u32>& ranks) {
  std::vector<std::string> numbers;
  numbers.reserve(ranks.size());
  for (const u32 rank : ranks) numbers.push_back(std::to_string(rank));
  return text("{} {}", ranks.size() == 1 ? "rank" : "ranks", joined(numbers, ", "));
}

}  // namespace

Record mismatch_report(const Need& need, const std::map<u32, Caller>& callers) {
  const Call& first = callers.begin()->second.call;
  const auto odd = std::ranges::find_if(callers, [&](const auto& entry) { return !first.matches(entry.second.call); });
  const std::string_view difference = difference_of(first, odd->second.call);
  const u64 number = need.keys.front().number + 1;
  Record report = stop_for(
      {text("ranks disagree on the {} of an NCCL collective", difference),
       text("it is collective {} of a communicator of {} ranks; a real cluster would hang or mix up the data", number,
            need.team->size()),
       "have every rank call the same collectives in the same order, with the same count, type, reduction and root"});
  if (first.is_between_two()) {
    report.diagnostic = {
        "an NCCL send and its receive disagree on their size",
        "sends and receives between two ranks meet in their order; a real cluster would hang or mix up the data",
        "give both the same count and type"};
  }
  for (u32 rank = 0; rank < need.team->size(); ++rank) {
    if (const auto caller = callers.find(rank); caller != callers.end()) {
      report.places.push_back({text("rank {} calls {}", rank, caller->second.call.describe()), caller->second.stack});
    } else if (!first.is_between_two()) {
      report.places.push_back({text("rank {} has not got there yet", rank)});
    }
  }
  return report;
}

Record loss_report(const Need& need, u32 lost_rank, std::string_view how) {
  Record report = stop_for({text("rank {} of {} {}, and another waits for it", lost_rank, need.team->size(), how),
                            "it had not run its part of this call; a real cluster would hang",
                            "see why that rank stopped early, or have every rank make the same calls"});
  report.places = {{text("rank {} waits in {}", need.team->rank, need.caller->call.describe()), need.caller->stack}};
  return report;
}

Record deadlock_report(const std::map<Process, Standing>& ring) {
  struct Waiter {
    const Caller* caller = nullptr;
    std::set<u32> awaited;
  };
  std::map<std::tuple<u32, u64, std::string>, Waiter> waiters;  // By rank, team and call.
  for (const auto& [process, standing] : ring) {
    for (const std::vector<Standing::Missing>& wait : standing.waits) {
      for (const Standing::Missing& missing : wait) {
        Waiter& waiter = waiters[{missing.key.route.to, missing.key.route.team, missing.caller.call.describe()}];
        waiter.caller = &missing.caller;
        waiter.awaited.insert(missing.key.route.from);
      }
    }
  }
  Record report = stop_for({"ranks wait for each other in NCCL",
                            "none can get to the call that another waits for; a real cluster would hang",
                            "make the calls in one order on every rank, across communicators too, and put sends and "
                            "receives that depend on each other between ncclGroupStart and ncclGroupEnd"});
  std::map<u64, size_t> letters;
  for (const auto& [key, waiter] : waiters) {
    const auto& [rank, team, call] = key;
    const size_t letter = letters.try_emplace(team, letters.size()).first->second;
    report.places.push_back({text("rank {} of communicator {:c} waits for {} in {}", rank,
                                  static_cast<char>('A' + letter % 26), ranks_in(waiter.awaited), call),
                             waiter.caller->stack});
  }
  return report;
}

}  // namespace wg::collectives
