#include "code/sass/flow.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "code/sass/queries.h"
#include "support/text.h"

namespace wg::sass {
namespace {

using Graph = std::vector<std::vector<u32>>;
constexpr u32 kUnreached = ~0U;

// A branch may take a second predicate, and BRA.DIV and BRA.CONV test the warp.
bool is_conditional(const Instruction& instruction) {
  const auto may_be_false = [](const Operand& operand) {
    return is_predicate(operand) && (operand.index != kTruePredicate || operand.inverted);
  };
  const auto tests_warp = [](const std::string& modifier) { return modifier == "DIV" || modifier == "CONV"; };
  return may_be_false(instruction.guard) || std::ranges::any_of(instruction.operands, may_be_false) ||
         std::ranges::any_of(instruction.modifiers, tests_warp);
}

// The compiler also uses CALL as a plain jump, to a place where no function starts.
bool calls_here(const std::vector<FlowNode>& nodes, u32 at) {
  const FlowNode& node = nodes[at];
  return node.instruction.opcode == "CALL" && !node.targets.empty() && nodes[node.targets.front()].starts_function;
}

// Within a function, a call leads to the next instruction.
Graph successors_of(const std::vector<FlowNode>& nodes) {
  Graph graph(nodes.size());
  for (u32 at = 0; at < nodes.size(); ++at) {
    const FlowNode& node = nodes[at];
    const std::string& opcode = node.instruction.opcode;
    const bool jumps = opcode.starts_with("BRA") || opcode.starts_with("BRX") || opcode.starts_with("JM") ||
                       (opcode == "CALL" && !node.targets.empty() && !calls_here(nodes, at));
    const bool ends = opcode == "EXIT" || opcode == "RET" || opcode == "BPT" || opcode == "KILL";
    if (jumps) graph[at] = node.targets;
    const bool goes_on = !(jumps || ends) || is_conditional(node.instruction);
    if (goes_on && at + 1 < nodes.size() && !nodes[at + 1].starts_function) graph[at].push_back(at + 1);
  }
  return graph;
}

// Cooper, Harvey and Kennedy's algorithm. The last node is a root that leads to the start of each function.
class Dominators {
 public:
  Dominators(const Graph& successors, const Graph& predecessors)
      : rank_(successors.size(), kUnreached), parent_(successors.size(), kUnreached) {
    const auto root = low_word(successors.size() - 1);
    const std::vector<u32> order = rank_in_postorder(successors, root);
    parent_[root] = root;
    for (bool changed = true; changed;) {
      changed = false;
      for (auto node = order.rbegin() + 1; node != order.rend(); ++node) {
        u32 parent = kUnreached;
        for (const u32 from : predecessors[*node]) {
          if (is_reached(from)) parent = parent == kUnreached ? from : meet(parent, from);
        }
        changed = changed || parent != parent_[*node];
        parent_[*node] = parent;
      }
    }
  }

  bool is_reached(u32 node) const { return parent_[node] != kUnreached; }
  bool dominates(u32 upper, u32 lower) const { return rank_[upper] >= rank_[lower] && meet(upper, lower) == upper; }

 private:
  std::vector<u32> rank_in_postorder(const Graph& successors, u32 root) {
    std::vector<u32> order, next_edge(successors.size()), path{root};
    std::vector<bool> seen(successors.size());
    while (!path.empty()) {
      const u32 node = path.back();
      if (next_edge[node] == successors[node].size()) {
        rank_[node] = low_word(order.size());
        order.push_back(node);
        path.pop_back();
      } else if (const u32 next = successors[node][next_edge[node]++]; !seen[next]) {
        seen[next] = true;
        path.push_back(next);
      }
    }
    return order;
  }

  u32 meet(u32 a, u32 b) const {
    while (a != b) {
      u32& lower = rank_[a] < rank_[b] ? a : b;
      lower = parent_[lower];
    }
    return a;
  }

  std::vector<u32> rank_, parent_;
};

// A branch backwards is a loop only if every path to it passes its target: cold code often jumps back, once.
std::vector<Loop> find_loops(const std::vector<FlowNode>& nodes, Graph successors) {
  std::vector<u32>& starts = successors.emplace_back();
  for (u32 at = 0; at < nodes.size(); ++at) {
    if (at == 0 || nodes[at].starts_function) starts.push_back(at);
  }
  Graph predecessors(successors.size());
  for (u32 from = 0; from < successors.size(); ++from) {
    for (const u32 to : successors[from]) predecessors[to].push_back(from);
  }
  const Dominators dominators(successors, predecessors);

  std::vector<Loop> loops;
  std::vector<u32> depths(nodes.size());
  for (u32 header = 0; header < nodes.size(); ++header) {
    std::vector<u32> pending;
    for (const u32 from : predecessors[header]) {
      if (dominators.is_reached(from) && dominators.dominates(header, from)) pending.push_back(from);
    }
    if (pending.empty()) continue;
    std::set<u32> body{header};
    while (!pending.empty()) {
      const u32 node = pending.back();
      pending.pop_back();
      if (dominators.is_reached(node) && body.insert(node).second)
        pending.insert(pending.end(), predecessors[node].begin(), predecessors[node].end());
    }
    for (const u32 node : body) ++depths[node];
    loops.push_back({.header = header, .body = {body.begin(), body.end()}});
  }
  for (Loop& loop : loops) loop.depth = depths[loop.header];
  return loops;
}

// Scoreboards stay raised across a call and its return.
Graph with_calls(const std::vector<FlowNode>& nodes, Graph successors) {
  std::map<u32, std::vector<u32>> returns_of;
  for (u32 at = 0; at < nodes.size(); ++at) {
    if (!calls_here(nodes, at)) continue;
    const u32 callee = nodes[at].targets.front();
    returns_of[callee].insert(returns_of[callee].end(), successors[at].begin(), successors[at].end());
    if (!is_conditional(nodes[at].instruction)) successors[at].clear();
    successors[at].push_back(callee);
  }
  for (u32 at = 0, function = 0; at < nodes.size(); ++at) {
    if (nodes[at].starts_function) function = at;
    if (nodes[at].instruction.opcode == "RET")
      successors[at].insert(successors[at].end(), returns_of[function].begin(), returns_of[function].end());
  }
  return successors;
}

// Besides its mask, `DEPBAR.LE SB0, 0x1, {3,2}` waits for scoreboard 0 to fall to 1, and for 3 and 2 to clear.
std::vector<Wait> waits_of(const Instruction& instruction) {
  u32 mask = instruction.encoding.control().wait_mask;
  std::vector<Wait> waits;
  const std::vector<Operand>& operands = instruction.operands;
  if (instruction.opcode == "DEPBAR") {
    const std::string& words = instruction.text;
    for (size_t at = words.find('{'); at < words.size(); ++at) {
      if (words[at] >= '0' && words[at] <= '5') mask |= 1U << (words[at] - '0');
    }
    const bool has_bound = operands.size() >= 2 && operands[0].name.starts_with("SB");
    const u64 bounded = has_bound ? parse_unsigned(operands[0].name.substr(2)).value_or(kScoreboards) : kScoreboards;
    if (bounded < kScoreboards && !bit(mask, low_word(bounded)))
      waits.push_back({low_word(bounded), static_cast<u32>(operands[1].value)});
  }
  for (const unsigned scoreboard : SetBits(mask)) waits.push_back({scoreboard});
  return waits;
}

// Follows each raise along every path, until a wait for zero ends it.
void find_raisers(const std::vector<FlowNode>& nodes, const Graph& successors, std::vector<std::vector<Wait>>& waits) {
  std::vector<u64> visited_by(nodes.size());
  u64 search = 0;
  for (u32 raiser = 0; raiser < nodes.size(); ++raiser) {
    const Control control = nodes[raiser].instruction.encoding.control();
    const u32 raised = (1U << control.write_scoreboard | 1U << control.read_scoreboard) & low_mask(kScoreboards);
    for (const unsigned scoreboard : SetBits(raised)) {
      ++search;
      for (std::vector<u32> pending = successors[raiser]; !pending.empty();) {
        const u32 at = pending.back();
        pending.pop_back();
        if (visited_by[at] == search) continue;
        visited_by[at] = search;
        const auto wait = std::ranges::find(waits[at], scoreboard, &Wait::scoreboard);
        if (wait != waits[at].end()) wait->raisers.push_back(raiser);
        if (wait == waits[at].end() || wait->may_remain != 0)
          pending.insert(pending.end(), successors[at].begin(), successors[at].end());
      }
    }
  }
}

}  // namespace

Flow analyse_flow(const std::vector<FlowNode>& nodes) {
  const Graph successors = successors_of(nodes);
  Flow flow{.loops = find_loops(nodes, successors)};
  for (const FlowNode& node : nodes) flow.waits.push_back(waits_of(node.instruction));
  find_raisers(nodes, with_calls(nodes, successors), flow.waits);
  return flow;
}

}  // namespace wg::sass
