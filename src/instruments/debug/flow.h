// The ways that a thread can take through one section of code.
#pragma once

#include <set>

#include "machine/sm/code.h"

namespace wg::debug {

bool is_barrier(const hooks::Effects& effects);

class Flow {
 public:
  // Of the section that holds an instruction. It must have been entered.
  Flow(const sm::Code& code, u32 pc);

  // Whether a thread can come to `goal` and meet none of `stops`: from the section's start, from `goal`, or from a
  // barrier that is not among `own`.
  bool is_missed(u32 goal, const std::set<u32>& stops, const std::vector<u32>& own) const;
  // Whether a branch has a say in an instruction's being run: there is a way from it to its function's end without.
  bool decides(u32 branch, u32 pc) const;

 private:
  const hooks::Effects& effects_at(u32 pc) const { return code_.ops()[pc].detail->effects; }
  // Goes from some instructions until `is_found`, but not past one that `is_closed`.
  template <class IsFound, class IsClosed>
  bool finds(std::vector<u32> pending, bool enters_calls, IsFound is_found, IsClosed is_closed) const;
  void add_successors(u32 pc, bool enters_calls, std::vector<u32>& pending) const;

  const sm::Code& code_;
  u32 first_ = 0, count_ = 0;
  std::vector<u32> starts_;
  bool has_computed_branch_ = false;
};

}  // namespace wg::debug
