#include "command/compare/parting.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "command/compare/dataflow.h"

namespace wg::compare {
namespace {

using records::Flop;
using Flows = Both<Dataflow>;
using Kind = Parting::Kind;
using enum Flop::Kind;

bool is_decision(const Flop& operation) { return operation.kind == kCompare || operation.kind == kToInteger; }

// What two results depend on. A difference that a later rounding undid, or that feeds nothing, is no cause, so the
// search goes back from the results only through values that the other side lacks.
class Slices {
 public:
  Slices(const Flows& flows, const Both<Nodes>& roots) : flows_(flows) {
    for (const size_t side : kSides) {
      whole_[side] = flows[side].ancestors(roots[side], [](u32) { return true; });
      for (const u32 node : whole_[side]) {
        if (!is_decision(at(side, node))) values_[side].insert(magnitude_of(at(side, node).out));
      }
    }
    for (const size_t side : kSides) {
      differing_[side] = region(side, roots[side]);
      std::erase_if(differing_[side], [&](u32 node) { return is_decision(at(side, node)) || is_shared(side, node); });
      // Later entries win: those that differ over those that do not, and a refined value over its first estimate.
      for (const Nodes* nodes : {&whole_[side], &differing_[side]}) {
        for (const u32 node : *nodes) {
          if (!is_decision(at(side, node))) by_meaning_[side][flows[side].meaning(node).unsigned_key()] = node;
        }
      }
    }
  }

  Magnitudes shared_values() const {
    Magnitudes shared = values_[0];
    std::erase_if(shared, [&](u64 value) { return !values_[1].contains(value); });
    return shared;
  }

  // The first two operations that mean the same and give different bits.
  std::optional<Parting> rounded_differently() const {
    for (const size_t side : kSides) {
      for (const u32 node : differing_[side]) {
        const u64 meaning = flows_[side].meaning(node).unsigned_key();
        const auto partner = by_meaning_[1 - side].find(meaning);
        if (meaning == 0 || partner == by_meaning_[1 - side].end()) continue;
        return classify(side == 0 ? Both<u32>{node, partner->second} : Both<u32>{partner->second, node});
      }
    }
    return std::nullopt;
  }

  // One side takes a function straight from the special function unit, and the other works harder for it.
  std::optional<Parting> approximated() const {
    const size_t side = whole_[0].size() < whole_[1].size() ? 0 : 1, other = 1 - side;
    if (whole_[0].size() == whole_[1].size() || differing_[other].empty()) return std::nullopt;
    const auto function = std::ranges::find_if(differing_[side], [&](u32 node) {
      return at(side, node).kind == kFunction || at(side, node).kind == kReciprocal;
    });
    if (function == differing_[side].end()) return std::nullopt;
    const auto distance = [&](u32 node) {
      return std::abs(std::abs(at(other, node).out) - std::abs(at(side, *function).out));
    };
    Both<u32> nodes{*function, *function};
    nodes[other] = *std::ranges::min_element(differing_[other].rbegin(), differing_[other].rend(), {}, distance);
    constexpr double kClose = 1e-3;
    if (!(distance(nodes[other]) <= kClose * std::max(1.0, std::abs(at(side, *function).out)))) return std::nullopt;
    return Parting{Kind::kFunction, steps_to(nodes), side, *function};
  }

  std::optional<Parting> first_difference() const {
    Parting parting;
    for (const size_t side : kSides) {
      if (!differing_[side].empty()) parting.steps[side] = {*differing_[side].begin()};
    }
    return differing_[0].empty() && differing_[1].empty() ? std::nullopt : std::optional(parting);
  }

  Parting classify(const Both<u32>& nodes) const {
    const Both<std::vector<u32>> steps = steps_to(nodes);
    for (const Kind kind : {Kind::kFlush, Kind::kDivision, Kind::kPrecision, Kind::kRounding, Kind::kFusion}) {
      for (const size_t side : kSides) {
        for (const u32 node : steps[side]) {
          if (is_culprit(kind, side, node, steps)) return {kind, steps, side, node};
        }
      }
    }
    const auto only_adds_and_multiplies = [&](size_t side) {
      return std::ranges::all_of(steps[side], [&](u32 node) { return at(side, node).kind <= kFused; });
    };
    return {only_adds_and_multiplies(0) && only_adds_and_multiplies(1) ? Kind::kOrder : Kind::kUnexplained, steps, 0,
            nodes[0]};
  }

 private:
  const Flop& at(size_t side, u32 node) const { return flows_[side].operation(node); }
  bool is_shared(size_t side, u32 node) const { return values_[1 - side].contains(magnitude_of(at(side, node).out)); }
  Nodes region(size_t side, const Nodes& roots) const {
    return flows_[side].ancestors(roots, [&](u32 node) { return !is_shared(side, node); });
  }
  Both<std::vector<u32>> steps_to(const Both<u32>& nodes) const {
    Both<std::vector<u32>> steps;
    for (const size_t side : kSides) std::ranges::copy(region(side, {nodes[side]}), std::back_inserter(steps[side]));
    return steps;
  }
  bool has_modifier(size_t side, u32 node, std::string_view name) const {
    return flows_[side].opcode(node).find(name) != std::string::npos;
  }

  // Among some steps and their direct inputs.
  bool involves(size_t side, const std::vector<u32>& steps, const std::function<bool(u32)>& test) const {
    return std::ranges::any_of(steps, [&](u32 node) {
      return test(node) || std::ranges::any_of(flows_[side].parents(node),
                                               [&](u32 parent) { return parent != Dataflow::kNone && test(parent); });
    });
  }

  bool flushes(size_t side, u32 node) const {
    if (!has_modifier(side, node, ".FTZ")) return false;
    const Flop& step = at(side, node);
    const auto is_tiny = [&](long double value) {
      return value != 0 && std::abs(value) < records::smallest_normal(step.type);
    };
    const long double product = static_cast<long double>(step.in[0]) * step.in[1];
    const long double exact =
        step.kind == kAdd ? static_cast<long double>(step.in[0]) + step.in[1] : product + step.in[2];
    return std::ranges::any_of(step.in, is_tiny) || (step.out == 0 && is_tiny(exact));
  }

  // Whether the other side rounds the product that this operation keeps whole.
  bool fuses_alone(size_t side, u32 node, const std::vector<u32>& others) const {
    if (at(side, node).kind != kFused) return false;
    const auto makes_it = [&](Flop::Kind kind) {
      return [=, this](u32 other) {
        return at(1 - side, other).kind == kind &&
               flows_[1 - side].product(other).unsigned_key() == flows_[side].product(node).unsigned_key();
      };
    };
    return std::ranges::none_of(others, makes_it(kFused)) && involves(1 - side, others, makes_it(kMultiply));
  }

  bool is_culprit(Kind kind, size_t side, u32 node, const Both<std::vector<u32>>& steps) const {
    const size_t other = 1 - side;
    // Newton's method corrects a quotient by a residual, which would be zero without rounding.
    const auto refines = [&](size_t which) {
      return involves(which, steps[which], [&](u32 each) {
        return at(which, each).kind == kFused && flows_[which].meaning(each) == Fingerprint();
      });
    };
    const auto is_directed = [&](size_t which, u32 each) {
      return has_modifier(which, each, ".RZ") || has_modifier(which, each, ".RM") || has_modifier(which, each, ".RP");
    };
    constexpr size_t kLongestFusion = 4;
    switch (kind) {
      case Kind::kFlush: return flushes(side, node);
      case Kind::kDivision:
        return involves(side, {node}, [&](u32 each) { return at(side, each).kind == kReciprocal; }) && refines(other) &&
               !refines(side);
      case Kind::kPrecision:
        return at(side, node).kind != kConvert && std::ranges::any_of(steps[other], [&](u32 each) {
                 return records::size_of(at(other, each).type) > records::size_of(at(side, node).type);
               });
      case Kind::kRounding:
        return is_directed(side, node) &&
               std::ranges::none_of(steps[other], [&](u32 each) { return is_directed(other, each); });
      default: return steps[0].size() + steps[1].size() <= kLongestFusion && fuses_alone(side, node, steps[other]);
    }
  }

  const Flows& flows_;
  Both<Nodes> whole_, differing_;
  Both<Magnitudes> values_;
  Both<std::unordered_map<u64, u32>> by_meaning_;
};

Nodes of_writer(const Dataflow& flow) {
  Nodes nodes;
  for (u32 node = 0; node < flow.trail().operations.size(); ++node) {
    if (flow.operation(node).thread == flow.trail().thread) nodes.insert(nodes.end(), node);
  }
  return nodes;
}

// The first comparison, or conversion to an integer, that both writers make of one formula with different outcomes.
std::optional<Both<Nodes>> first_disagreement(const Flows& flows) {
  const auto key = [&](size_t side, u32 node) {
    return std::pair(flows[side].operation(node).kind, flows[side].meaning(node).unsigned_key());
  };
  const auto outcome = [&](size_t side, u32 node) {
    const Flop& decision = flows[side].operation(node);
    const int order = decision.in[0] < decision.in[1] ? -1 : decision.in[0] > decision.in[1] ? 1 : 0;
    const double value = decision.kind == kCompare ? order : decision.out;
    return flows[side].meaning(node).is_flipped() ? -value : value;
  };
  std::map<std::pair<Flop::Kind, u64>, u32> of_b;
  for (const u32 node : of_writer(flows[1])) {
    if (is_decision(flows[1].operation(node))) of_b.emplace(key(1, node), node);
  }
  for (const u32 node : of_writer(flows[0])) {
    const auto partner = of_b.find(key(0, node));
    if (partner != of_b.end() && outcome(0, node) != outcome(1, partner->second))
      return Both<Nodes>{{{node}, {partner->second}}};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Parting> find_parting(const Both<records::Trail>& trails, const std::optional<Both<double>>& stored) {
  const Flows flows{Dataflow(trails[0]), Dataflow(trails[1])};
  const auto maker_in = [&](size_t side) {
    return stored ? flows[side].maker_of((*stored)[side]).value_or(Dataflow::kNone) : Dataflow::kNone;
  };
  const u32 a = maker_in(0), b = maker_in(1);
  std::optional<Slices> data;
  if (a != Dataflow::kNone && b != Dataflow::kNone) {
    data.emplace(flows, Both<Nodes>{{{a}, {b}}});
    if (std::optional<Parting> parting = data->rounded_differently()) return parting;
    // Different formulas may have given equal values on the way. Then the search starts afresh from those.
    const Magnitudes shared = data->shared_values();
    const Flows afresh{Dataflow(trails[0], shared), Dataflow(trails[1], shared)};
    if (std::optional<Parting> parting = Slices(afresh, {{{a}, {b}}}).rounded_differently()) return parting;
  }
  if (const std::optional<Both<Nodes>> decisions = first_disagreement(flows)) {
    if (std::optional<Parting> parting = Slices(flows, *decisions).rounded_differently()) return parting;
  }
  // Without a path to the element, a difference is only a suspect.
  if (!data) return Slices(flows, {of_writer(flows[0]), of_writer(flows[1])}).first_difference();
  const std::optional<Parting> approximated = data->approximated();
  if (approximated) return approximated;
  // Zero is the meaning of too many formulas to pair by, but here the two results themselves should have cancelled.
  if (flows[0].meaning(a) == Fingerprint() && flows[1].meaning(b) == Fingerprint()) return data->classify({a, b});
  return data->first_difference();
}

}  // namespace wg::compare
