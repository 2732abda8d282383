#include "command/compare/result_check.h"

#include <algorithm>
#include <ranges>

#include "code/listing/names.h"
#include "command/compare/arrangement.h"
#include "support/text.h"

namespace wg::compare {
namespace {

using records::BufferUse;
using records::Origin;
using Pair = Both<std::shared_ptr<const Result>>;

constexpr u64 kMostResultPictures = 16;

// Memory that the host never touched is scratch, unless the other program writes its counterpart.
u64 drop_scratch(Results& own, const Results& other, const Both<const Run*>& runs) {
  std::set<std::pair<u64, u32>> written;
  for (const std::shared_ptr<const Result>& result : other) {
    if (result->is_in_place) written.emplace(result->place.size, result->place.rank);
  }
  return std::erase_if(own, [&](const auto& result) {
    const records::Extent& place = result->place;
    return !result->is_read && !(written.contains({place.size, place.rank}) && ranks_correspond(runs, place.size));
  });
}

bool has_kernels_work(const Run& run, const Results& results) {
  std::set<u64> written;
  for (const Launch& launch : run.launches) {
    for (const BufferUse* use : launch.outputs()) written.insert(use->allocation);
  }
  return std::ranges::any_of(results, [&](const auto& result) {
    const auto is_computed = [](const records::OriginRange& range) { return range.value.is_computed(); };
    return written.contains(result->source) || std::ranges::any_of(result->origins, is_computed);
  });
}

// Lists of unequal length differ anyway. Leaving the extra results where the lists stop agreeing shows best how.
std::vector<Pair> pairs_of(const Both<Results>& results) {
  const auto& [a, b] = results;
  const size_t shorter = std::min(a.size(), b.size()), longer = std::max(a.size(), b.size());
  size_t tail = 0;
  while (tail < shorter && a.rbegin()[static_cast<i64>(tail)]->span() == b.rbegin()[static_cast<i64>(tail)]->span())
    ++tail;
  size_t head = 0;
  while (head < shorter && a[head]->content.written_digest == b[head]->content.written_digest) ++head;
  head = std::max(head, shorter - tail);
  std::vector<Pair> pairs(longer);
  for (const size_t side : kSides) {
    const Results& own = results[side];
    for (size_t index = 0; index < own.size(); ++index)
      pairs[index < head ? index : index + longer - own.size()][side] = own[index];
  }
  return pairs;
}

std::multiset<std::string> digests_of(const Results& results) {
  std::multiset<std::string> digests;
  for (const std::shared_ptr<const Result>& result : results) digests.insert(result->content.written_digest);
  return digests;
}

class Checker {
 public:
  Checker(const Both<const Run*>& runs, const Request& request, std::set<const TypeChoice*>& used)
      : runs_(runs), request_(request), used_(used) {}

  ResultCheck check(const Arrangement& arrangement) {
    ResultCheck check{.repeats = arrangement.repeats};
    const auto stream = [&](size_t side) { return concatenated(arrangement.results[side], request_.store); };
    u64 pictures = 0;
    for (const Pair& pair :
         arrangement.is_one_stream ? std::vector<Pair>{{stream(0), stream(1)}} : pairs_of(arrangement.results)) {
      auto known = compared_.find(pair);
      if (known == compared_.end()) known = compared_.emplace(pair, compare(pair)).first;
      for (const ComparedResult& each : known->second) {
        Difference& difference = check.compared.emplace_back(each).difference;
        if (difference.differing != 0 && ++pictures > kMostResultPictures) difference.picture = {};
      }
    }
    if (check.totals().beyond_tolerance == 0) check.disorder = misplacement(arrangement, runs_);
    return check;
  }

 private:
  std::optional<ElementType> type_of(size_t side, const Origin& origin) {
    std::optional<ElementType> element;
    if (origin.type != records::Element::kUnknown) {
      const bool is_stand_in = origin.kind == Origin::Kind::kStandIn;
      element = {origin.type, is_stand_in ? "signature" : "instructions", origin.may_be_mixed};
    }
    const auto [launch, use] = writer_of(*runs_[side], origin);
    if (use != nullptr) {
      const ElementType own = infer_type({launch, launch}, {use, use});
      if (own.source == "signature" && !(own.is_unknown() && element)) element = own;
    }
    for (const TypeChoice& choice : request_.types) {
      const bool is_for_all = choice.kernel.empty() && choice.buffer.empty();
      if (!is_for_all && (side != 0 || use == nullptr || !choice.applies_to(*launch, *use))) continue;
      element = {choice.type, "given"};
      used_.insert(&choice);
    }
    return element;
  }

  // A's word counts for more than B's, and any word for more than a guess.
  RangeMap<ElementType> types_of(const Pair& pair, u64 begin, u64 end) {
    RangeMap<ElementType> types;
    const ElementType plain{end % 4 == 0 ? records::Element::kU32 : records::Element::kU8, "default"};
    types.assign(begin, end, type_of(0, Origin{}).value_or(plain));
    for (const bool takes_guesses : {true, false}) {
      for (const size_t side : {size_t{1}, size_t{0}}) {
        if (pair[side] == nullptr) continue;
        for (const auto& [first, last, origin] : pair[side]->origins) {
          const std::optional<ElementType> element = type_of(side, origin);
          if (!element || (element->source == "instructions") != takes_guesses) continue;
          // Elements are counted from the start of the result.
          const u32 size = records::size_of(element->type);
          if (first % size == 0 && last % size == 0) types.assign(first, last, *element);
        }
      }
    }
    return types;
  }

  u64 width_for(const ComparedResult& compared, u64 elements) const {
    if (request_.width) return *request_.width;
    const Origin* origin = compared.origin(0);
    const Launch* launch = origin == nullptr ? nullptr : writer_of(*runs_[0], *origin).first;
    return guess_width(launch == nullptr ? Launch{} : *launch, elements);
  }

  std::vector<ComparedResult> compare(const Pair& pair) {
    Both<const BufferUse*> contents{};
    u64 begin = ~u64{0}, end = 0;
    for (const size_t side : kSides) {
      if (pair[side] == nullptr) continue;
      contents[side] = &pair[side]->content;
      begin = std::min(begin, contents[side]->written_begin);
      end = std::max(end, contents[side]->written_end);
    }
    std::map<ElementType, std::vector<records::AddressRange>> ranges;
    for (const auto& [first, last, element] : types_of(pair, begin, end).within(begin, end))
      ranges[element].push_back({first, last});

    std::vector<ComparedResult> rows;
    for (const auto& [element, own] : ranges) {
      ComparedResult row{pair, element, {}, own.front().begin};
      const u32 size = records::size_of(element.type);
      row.difference = compare_buffers(request_.store, contents, element.type, element.narrowed(request_.tolerance),
                                       width_for(row, divide_up(end, size)), own);
      if (row.difference.first) row.shown = std::max(row.shown, row.difference.first->index * size);
      if (row.difference.compared != 0) rows.push_back(std::move(row));
    }
    std::ranges::sort(rows, {}, &ComparedResult::shown);
    return rows;
  }

  Both<const Run*> runs_;
  const Request& request_;
  std::set<const TypeChoice*>& used_;
  std::map<Pair, std::vector<ComparedResult>> compared_;
};

}  // namespace

std::string ComparedResult::name() const {
  Both<std::string> names;
  for (const size_t side : kSides) names[side] = results[side] == nullptr ? "none" : results[side]->name();
  return names[0] == names[1] ? names[0] : text("{} / {}", names[0], names[1]);
}

const Origin* ComparedResult::origin(size_t side) const {
  return results[side] == nullptr ? nullptr : results[side]->origin_at(shown);
}

Totals ResultCheck::totals() const {
  Totals sum;
  const Pair* previous = nullptr;
  for (const ComparedResult& each : compared) {
    if (previous == nullptr || *previous != each.results) ++sum.buffers;
    previous = &each.results;
    sum.add(each.element.type, each.difference);
  }
  return sum;
}

ResultCheck check_results(const Both<const Run*>& runs, const Request& request, std::set<const TypeChoice*>& used) {
  const Both<Results> all{results_of(*runs[0], request.store), results_of(*runs[1], request.store)};
  Both<Results> results = all;
  const Both<u64> unread{drop_scratch(results[0], all[1], runs), drop_scratch(results[1], all[0], runs)};

  Checker checker(runs, request, used);
  std::optional<ResultCheck> best;
  const auto cost = [](const ResultCheck& check) {
    const Totals totals = check.totals();
    return std::tuple(totals.beyond_tolerance, !check.disorder.empty(), totals.differing);
  };
  bool is_permutation = false;
  for_arrangements(results, request.store, [&](const Arrangement& arrangement) {
    ResultCheck check = checker.check(arrangement);
    if (!best || cost(check) < cost(*best)) best = std::move(check);
    is_permutation = is_permutation || digests_of(arrangement.results[0]) == digests_of(arrangement.results[1]);
    return best->totals().beyond_tolerance == 0 && best->disorder.empty();
  });

  ResultCheck check = std::move(best).value_or(ResultCheck{});
  if (is_permutation && check.totals().beyond_tolerance != 0) check.disorder = "their results come in another order";
  check.is_concurrent = std::max(count_threads(results[0]), count_threads(results[1])) > 1;
  check.unread = unread;
  check.printed = check_printouts(runs);
  check.has_kernels_work =
      check.printed.lines != 0 || has_kernels_work(*runs[0], results[0]) || has_kernels_work(*runs[1], results[1]);
  return check;
}

std::pair<const Launch*, const BufferUse*> writer_of(const Run& run, const Origin& origin) {
  const Launch* launch = origin.kind == Origin::Kind::kLaunch ? run.find(origin.process, origin.launch) : nullptr;
  if (launch == nullptr) return {};
  const auto found = std::ranges::find_if(launch->buffers, [&](const BufferUse& use) {
    return use.pointer == origin.pointer && (use.pointer != BufferUse::kNoParameter || use.address == origin.buffer);
  });
  return {launch, found == launch->buffers.end() ? nullptr : &*found};
}

std::string writer_name(const Run& run, const Origin* origin) {
  if (origin == nullptr) return {};
  if (origin->kind == Origin::Kind::kFill) return "a fill";
  if (origin->kind == Origin::Kind::kUpload) return "a copy";
  const Launch* launch = writer_of(run, *origin).first;
  return launch == nullptr ? origin->routine : listing::name_of(launch->kernel);
}

// Threads of the host may ask in another order.
bool end_alike(const Run& first, const Run& again) {
  const auto digests = [](const Run& run) {
    std::multiset<std::string> all;
    for (const Delivery& delivery : run.deliveries) {
      if (run.unread.contains({delivery.process, delivery.request.number, delivery.place.id})) continue;
      all.insert(delivery.content.written_digest);
    }
    for (const Printout& printout : run.printouts) all.insert(std::to_string(printout.digest_by_thread));
    return all;
  };
  return digests(first) == digests(again);
}

}  // namespace wg::compare
