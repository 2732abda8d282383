#include "instruments/perf/recording.h"

namespace wg::perf {

void Program::add(u32 pc, const Operation& operation, const Line& line) {
  if (lines_.empty()) first_ = pc;
  const size_t before = pc < first_ ? first_ - pc : 0;
  first_ -= static_cast<u32>(before);
  const auto place = [&]<class T>(std::vector<T>& table, const T& value) {
    table.insert(table.begin(), before, T{});
    table.resize(std::max<size_t>(table.size(), pc - first_ + 1));
    table[pc - first_] = value;
  };
  place(operations_, operation);
  place(lines_, line);
  place(stalls_, {});
  ++size_;
  if (operation.action == Action::kDependencyBarrier && operation.allowed != 0)
    counted_scoreboards |= static_cast<u8>(1U << operation.scoreboard);
  uses_tensor_cores = uses_tensor_cores || operation.precision == Precision::kTensor;
}

}  // namespace wg::perf
