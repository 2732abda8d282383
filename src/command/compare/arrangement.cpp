#include "command/compare/arrangement.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "support/text.h"

namespace wg::compare {
namespace {

// A repeat puts into the host's memory what the GPU last put there.
Results without_repeats(const Results& results) {
  std::map<u32, RangeMap<const Result*>> latest;
  Results kept;
  for (const std::shared_ptr<const Result>& result : results) {
    RangeMap<const Result*>& memory = latest[result->process];
    const auto is_repeated = [&](const records::AddressRange& line) {
      const auto found = memory.within(line.begin, line.end);
      return found.size() == 1 && found[0].begin == line.begin && found[0].end == line.end &&
             found[0].value->start() == result->start() &&
             found[0].value->content.written_digest == result->content.written_digest;
    };
    if (std::ranges::all_of(result->lines, is_repeated)) continue;
    for (const auto& [begin, end] : result->lines) memory.assign(begin, end, result.get());
    kept.push_back(result);
  }
  return kept;
}

// Scalars lie side by side wherever the compiler chooses, so that says nothing of them.
bool may_be_one_array(const Result& a, const Result& b) {
  const bool has_scalar = std::min(a.span(), b.span()) <= sizeof(u64);
  return a.process == b.process && a.is_in_place == b.is_in_place && a.place.id == b.place.id &&
         (!has_scalar || a.source == b.source);
}

// Joins results that touch in the host's memory. An array is complete once any part of it is overwritten.
class Joiner {
 public:
  explicit Joiner(const Results& results) : results_(results), groups_(results.size()), group_of_(results.size()) {
    for (size_t index = 0; index < results.size(); ++index) add(index);
  }

  Results joined(const Path& store) const {
    Results arrays;
    std::set<size_t> done;
    for (const size_t group : group_of_) {
      if (!done.insert(group).second) continue;
      Results parts;
      for (const size_t index : groups_[group]) parts.push_back(results_[index]);
      arrays.push_back(overlaid(parts, store));
    }
    return arrays;
  }

 private:
  void add(size_t index) {
    const Result& result = *results_[index];
    RangeMap<size_t>& open = open_[result.process];
    groups_[index] = {index};
    group_of_[index] = index;
    for (const auto& [begin, end] : result.lines) {
      for (const auto& overwritten : open.within(begin, end)) close(open, group_of_[overwritten.value]);
    }
    for (const auto& [begin, end] : result.lines) {
      for (const size_t* neighbour : {open.at(begin - 1), open.at(end)}) {
        if (neighbour != nullptr && may_be_one_array(*results_[*neighbour], result))
          unite(group_of_[*neighbour], group_of_[index]);
      }
    }
    for (const auto& [begin, end] : result.lines) open.assign(begin, end, index);
  }

  void close(RangeMap<size_t>& open, size_t group) {
    if (!closed_.insert(group).second) return;
    for (const size_t index : groups_[group]) {
      for (const auto& [begin, end] : results_[index]->lines) open.erase(begin, end);
    }
  }

  void unite(size_t kept, size_t emptied) {
    if (kept == emptied) return;
    if (groups_[kept].size() < groups_[emptied].size()) std::swap(kept, emptied);
    for (const size_t index : std::exchange(groups_[emptied], {})) {
      groups_[kept].push_back(index);
      group_of_[index] = kept;
    }
  }

  const Results& results_;
  std::vector<std::vector<size_t>> groups_;
  std::vector<size_t> group_of_;
  std::set<size_t> closed_;
  std::map<u32, RangeMap<size_t>> open_;  // For each process, the result that each byte belongs to.
};

std::vector<size_t> order_of_destinations(const Results& results) {
  std::vector<size_t> order(results.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) {
    const Result& result = *results[index];
    return std::tuple(result.thread()[0], result.place.id, result.start(), result.request.number);
  });
  return order;
}

// Results may come in another order, if they come from the same places and go to the same places.
std::optional<Both<Results>> by_place(Both<Results> results) {
  for (Results& own : results) {
    std::ranges::stable_sort(own, {}, [](const auto& result) {
      return std::tuple(result->thread()[0], result->source, result->source_offset);
    });
  }
  if (order_of_destinations(results[0]) != order_of_destinations(results[1])) return std::nullopt;
  return results;
}

u64 total_span(const Results& results) {
  u64 total = 0;
  for (const std::shared_ptr<const Result>& result : results) total += result->span();
  return total;
}

// A stretch of bytes that lies within one result on each side.
struct Stretch {
  Both<const Result*> results;
  Both<u64> starts;
  u64 bytes;
};

std::vector<Stretch> stretches_of(const Arrangement& arrangement) {
  const auto& [a, b] = arrangement.results;
  std::vector<Stretch> stretches;
  Both<size_t> next{};
  Both<u64> used{};
  while (next[0] < a.size() && next[1] < b.size()) {
    const Result &one = *a[next[0]], &other = *b[next[1]];
    if (!arrangement.is_one_stream) {
      const u64 bytes = std::min(one.content.size, other.content.size);
      stretches.push_back({{&one, &other}, {one.content.address, other.content.address}, bytes});
      next = {next[0] + 1, next[1] + 1};
      continue;
    }
    const u64 bytes = std::min(one.span() - used[0], other.span() - used[1]);
    stretches.push_back({{&one, &other}, {one.start() + used[0], other.start() + used[1]}, bytes});
    for (const size_t side : kSides) {
      used[side] += bytes;
      if (used[side] != stretches.back().results[side]->span()) continue;
      used[side] = 0;
      ++next[side];
    }
  }
  return stretches;
}

// Ordinary memory has no names, but pinned and managed memory does.
std::string other_allocation(const Stretch& stretch, const Both<const Run*>& runs) {
  const records::Extent &a = stretch.results[0]->place, &b = stretch.results[1]->place;
  if (a.id == 0 || b.id == 0 || a.size != b.size || !ranks_correspond(runs, a.size)) return {};
  const Both<u64> offsets{stretch.starts[0] - a.address, stretch.starts[1] - b.address};
  if (a.rank == b.rank && offsets[0] == offsets[1]) return {};
  return text("A has at byte {} of allocation {} what B has at byte {} of allocation {}", offsets[0], a.id, offsets[1],
              b.id);
}

// On one side, `high` directly follows `low`. Whether the other side has them in a way that no such array would.
bool breaks_array(const Stretch& low, const Stretch& high, size_t other) {
  const Result &first = *low.results[other], &second = *high.results[other];
  const u64 begin = low.starts[other], next = high.starts[other];
  if (!may_be_one_array(first, second) || next == begin + low.bytes) return false;
  const bool are_near = next < begin + low.bytes && begin <= next + high.bytes;
  const auto continues_source = [&](size_t side) {
    const Result &earlier = *low.results[side], &later = *high.results[side];
    return &earlier != &later && earlier.source == later.source &&
           later.source_offset == earlier.source_offset + earlier.span();
  };
  return are_near || (continues_source(0) && continues_source(1));
}

std::string broken_array(const std::vector<Stretch>& stretches, size_t side) {
  std::map<u64, const Stretch*> by_start, by_end;
  for (const Stretch& stretch : stretches) {
    const u64 begin = stretch.starts[side], end = begin + stretch.bytes;
    for (const auto& [low, high] : {std::pair(by_end[begin], &stretch), std::pair(&stretch, by_start[end])}) {
      if (low == nullptr || high == nullptr || !may_be_one_array(*low->results[side], *high->results[side])) continue;
      if (!breaks_array(*low, *high, 1 - side)) continue;
      return text("{} puts {} and {} side by side, and {} does not", kSideNames[side], low->results[side]->name(),
                  high->results[side]->name(), kSideNames[1 - side]);
    }
    by_start[begin] = &stretch;
    by_end[end] = &stretch;
  }
  return {};
}

}  // namespace

size_t count_threads(const Results& results) {
  std::set<std::array<u32, 3>> threads;
  for (const std::shared_ptr<const Result>& result : results) threads.insert(result->thread());
  return threads.size();
}

bool ranks_correspond(const Both<const Run*>& runs, u64 size) {
  const std::map<u64, u64>&a = runs[0]->host_allocations, &b = runs[1]->host_allocations;
  return a.contains(size) && b.contains(size) && a.at(size) == b.at(size);
}

void for_arrangements(const Both<Results>& results, const Path& store,
                      const std::function<bool(const Arrangement&)>& visit) {
  Arrangement plain{results};
  // Threads race, so each is compared with its counterpart, if it has one.
  if (count_threads(results[0]) == count_threads(results[1])) {
    for (Results& own : plain.results) std::ranges::stable_sort(own, {}, &Result::thread);
  }
  std::vector<Arrangement> starts{plain};
  // With equally many results, a repeat on one side is a result that the other side has changed.
  if (results[0].size() != results[1].size()) {
    Arrangement shorter;
    for (const size_t side : kSides) {
      shorter.results[side] = without_repeats(plain.results[side]);
      shorter.repeats[side] = results[side].size() - shorter.results[side].size();
    }
    if (shorter.results != plain.results) starts.push_back(shorter);
  }

  for (const Arrangement& start : starts) {
    if (visit(start)) return;
    const Both<Results> arrays{Joiner(start.results[0]).joined(store), Joiner(start.results[1]).joined(store)};
    if (arrays != start.results && visit({arrays, start.repeats})) return;
    const std::optional<Both<Results>> placed = by_place(arrays);
    if (placed && placed != arrays && visit({*placed, start.repeats})) return;
    const auto spans = [&](size_t side) { return start.results[side] | std::views::transform(&Result::span); };
    const bool is_cut_alike = std::ranges::equal(spans(0), spans(1));
    if (!is_cut_alike && total_span(start.results[0]) == total_span(start.results[1]) &&
        visit({start.results, start.repeats, true}))
      return;
  }
}

std::string misplacement(const Arrangement& arrangement, const Both<const Run*>& runs) {
  const std::vector<Stretch> stretches = stretches_of(arrangement);
  for (const Stretch& stretch : stretches) {
    if (std::string words = other_allocation(stretch, runs); !words.empty()) return words;
  }
  const std::string words = broken_array(stretches, 0);
  return words.empty() ? broken_array(stretches, 1) : words;
}

}  // namespace wg::compare
