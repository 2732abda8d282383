// The operations of a trail, linked from results to their uses, with what each means before rounding.
#pragma once

#include <set>
#include <unordered_set>

#include "command/compare/fingerprint.h"
#include "records/capture.h"

namespace wg::compare {

using Nodes = std::set<u32>;
using Magnitudes = std::unordered_set<u64>;

// A value's bits without its sign, which instructions apply for free.
inline u64 magnitude_of(double value) { return std::bit_cast<u64>(value) << 1; }

class Dataflow {
 public:
  static constexpr u32 kNone = records::Flop::kNone;

  // A result among `settled` means just its value, whatever formula gave it. A product keeps its formula, as the
  // other side may fuse it.
  explicit Dataflow(const records::Trail& trail, const Magnitudes& settled = {});

  const records::Trail& trail() const { return trail_; }
  const records::Flop& operation(u32 node) const { return trail_.operations[node]; }
  // "FFMA.FTZ".
  const std::string& opcode(u32 node) const { return opcodes_[operation(node).site]; }
  // kNone for an input that no operation made.
  const std::array<u32, 3>& parents(u32 node) const { return nodes_[node].parents; }
  // Of a comparison, that of the difference between its inputs.
  Fingerprint meaning(u32 node) const { return nodes_[node].meaning; }
  Fingerprint product(u32 node) const { return nodes_[node].product; }

  // The operation that made this value last; the writer's own, if it has one.
  std::optional<u32> maker_of(double value) const;
  // The roots, and what they depend on through nodes that pass the test.
  Nodes ancestors(const Nodes& roots, const std::function<bool(u32)>& passes) const;

 private:
  struct Node {
    std::array<u32, 3> parents{kNone, kNone, kNone};
    Fingerprint meaning, product;
  };

  Fingerprint evaluate(u32 node, const std::array<Fingerprint, 3>& in) const;

  const records::Trail& trail_;
  std::vector<std::string> opcodes_;
  std::vector<Node> nodes_;
};

}  // namespace wg::compare
