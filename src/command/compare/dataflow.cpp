#include "command/compare/dataflow.h"

#include <cmath>
#include <unordered_map>

#include "support/text.h"

namespace wg::compare {
namespace {

using records::Flop;
using enum Flop::Kind;

std::string opcode_of(const std::string& instruction) {
  for (const std::string_view word : split(instruction, ' ')) {
    if (!word.starts_with('@')) return std::string(word);
  }
  return {};
}

}  // namespace

// A value that came by a move, a shuffle or shared memory is recognised by its bits.
Dataflow::Dataflow(const records::Trail& trail, const Magnitudes& settled)
    : trail_(trail), nodes_(trail.operations.size()) {
  for (const records::FlopSite& site : trail.sites) opcodes_.push_back(opcode_of(site.text));
  std::unordered_map<u64, u32> in_block, in_thread;
  const auto thread_key = [](const Flop& each, double value) { return scramble(magnitude_of(value)) + each.thread; };
  const auto parent_of = [&](const Flop& each, size_t input) {
    if (bit(each.literals, low_word(input)) || each.writers[input] == Flop::kLoaded) return kNone;
    const double value = each.in[input];
    if (each.writers[input] != kNone)
      return magnitude_of(operation(each.writers[input]).out) == magnitude_of(value) ? each.writers[input] : kNone;
    if (value == 0) return kNone;
    if (const auto own = in_thread.find(thread_key(each, value)); own != in_thread.end()) return own->second;
    const auto other = in_block.find(magnitude_of(value));
    return other == in_block.end() ? kNone : other->second;
  };
  for (u32 index = 0; index < nodes_.size(); ++index) {
    const Flop& each = operation(index);
    Node& node = nodes_[index];
    std::array<Fingerprint, 3> in;
    for (size_t input = 0; input < each.inputs; ++input) {
      const u32 parent = node.parents[input] = parent_of(each, input);
      const bool is_negated = parent != kNone && std::signbit(operation(parent).out) != std::signbit(each.in[input]);
      in[input] = parent == kNone ? Fingerprint::of(each.in[input]) : is_negated ? -meaning(parent) : meaning(parent);
    }
    node.product = in[0] * in[1];
    node.meaning = evaluate(index, in);
    if (each.kind == kCompare || each.kind == kToInteger) continue;
    if (each.kind != kMultiply && settled.contains(magnitude_of(each.out))) node.meaning = Fingerprint::of(each.out);
    in_block[magnitude_of(each.out)] = in_thread[thread_key(each, each.out)] = index;
  }
}

Fingerprint Dataflow::evaluate(u32 node, const std::array<Fingerprint, 3>& in) const {
  switch (operation(node).kind) {
    case kAdd: return in[0] + in[1];
    case kMultiply: return product(node);
    case kFused: return product(node) + in[2];
    case kReciprocal: return in[0].inverse();
    case kConvert:
    case kToInteger: return in[0];
    case kCompare: return in[0] + -in[1];
    default: {
      const bool multiplies = operation(node).inputs > 1 && opcode(node).find("ADD") == std::string::npos;
      return Fingerprint::opaque(std::hash<std::string>{}(opcode(node)),
                                 multiplies ? product(node) + in[2] : in[0] + in[1]);
    }
  }
}

std::optional<u32> Dataflow::maker_of(double value) const {
  std::optional<u32> any;
  for (u32 node = low_word(nodes_.size()); node-- > 0;) {
    const Flop& each = operation(node);
    if (each.kind == kCompare || each.kind == kToInteger || magnitude_of(each.out) != magnitude_of(value)) continue;
    if (each.thread == trail_.thread) return node;
    if (!any && value != 0) any = node;
  }
  return any;
}

Nodes Dataflow::ancestors(const Nodes& roots, const std::function<bool(u32)>& passes) const {
  Nodes found = roots;
  for (std::vector<u32> open(roots.begin(), roots.end()); !open.empty();) {
    const u32 node = open.back();
    open.pop_back();
    for (const u32 parent : parents(node)) {
      if (parent != kNone && passes(parent) && found.insert(parent).second) open.push_back(parent);
    }
  }
  return found;
}

}  // namespace wg::compare
