// Writes each finding to the sink once, as it is made, so that a crash loses none. Also keeps the host's stacks.
#pragma once

#include <map>
#include <set>
#include <utility>

#include "records/finding.h"
#include "records/sink.h"

namespace wg::check {

using records::Exemption;
using records::FindingKind;
using records::Party;
using StackId = u32;

class Findings {
 public:
  explicit Findings(records::Sink& sink) : sink_(sink) {}

  // The calling thread's, without our own frames. In a signal's handler, it starts at the instruction `from`.
  StackId capture_stack(u64 from = 0);
  Party host_party(std::string action, StackId stack) const;

  // Whether no finding of this kind has involved the two places yet, in either order. A place is the address of a
  // site, or the number of a stack.
  bool is_new(FindingKind kind, u64 place, u64 other = 0);
  bool is_known(FindingKind kind, u64 place, u64 other) const {
    return known_.contains({kind, std::min(place, other), std::max(place, other)});
  }
  void report(records::Finding finding);
  // Counts each pair of places once.
  void forgive(Exemption rule, const void* place, const void* other = nullptr);
  void note_incomplete(std::string why, std::string remedy);
  // Every finding is new again.
  void forget();

 private:
  records::Sink& sink_;
  std::map<records::RawStack, StackId> stack_ids_;
  std::vector<std::vector<records::HostFrame>> stacks_;
  std::set<std::tuple<FindingKind, u64, u64>> known_;
  std::set<std::tuple<Exemption, const void*, const void*>> forgiven_;
  std::set<std::string> limits_;
  u32 reported_ = 0;
};

}  // namespace wg::check
