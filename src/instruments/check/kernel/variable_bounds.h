// Finds overruns from one variable into the next.
//
// Machine code does not say which variable an address was made from. But an instruction that has one pointer belongs to
// one variable, so if it uses both the end of one and the start of its neighbour, it has crossed a bound.
#pragma once

#include "instruments/check/kernel/step.h"
#include "instruments/check/process/variable_layout.h"

namespace wg::check {

class VariableBounds {
 public:
  explicit VariableBounds(LaunchState& launch) : launch_(launch) {}

  // `variables` is one list of the launch's layout. `mask` turns an address into a place there.
  void add(const Access& access, const std::vector<Variable>& variables, u64 mask);
  // Takes in what other clusters of the launch have used. Only `has_overrun` may be asked afterwards.
  void join(const VariableBounds& other);
  // When the launch has ended.
  bool has_overrun() const;
  void report() const;

 private:
  struct Witness {
    Dim3 block;
    u32 thread = 0;
    bool writes = false;
    u64 place = 0;
  };
  struct Ends {
    std::optional<Witness> start, end;
    const Variable* next = nullptr;
  };
  using Key = std::tuple<u32, const Site*, const Variable*>;

  // The ends of the next variable, if the instruction has crossed into it or out of it.
  const Ends* crossing(const Key& key, const Ends& lower) const;

  LaunchState& launch_;
  std::map<Key, Ends> used_;  // In the order of the code.
};

}  // namespace wg::check
