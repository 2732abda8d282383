#include "instruments/perf/recording.h"

namespace wg::perf {
namespace {

// Constants come through the GPC's cache, but for those of bank 0, which a launch has prefetched.
bool needs_no_other_sm(const MicroOp& uop) {
  if (uop.constant_line >= constant_line(1, 0)) return false;
  switch (uop.action) {
    case Action::kFixed:
    case Action::kSpecial:
    case Action::kSharedFp64:
    case Action::kFixedConstant:
    case Action::kShuffle:
    case Action::kWarpReduce:
    case Action::kMatch:
    case Action::kBarrier: return true;
    case Action::kIndexedConstant: return uop.bank == 0;
    case Action::kMemory: return uop.access.space == hooks::Space::kShared ? !uop.is_retried : !uop.is_strong;
    default: return false;
  }
}

}  // namespace

records::Stalls ExecutedCode::stalls(u32 pc) const {
  records::Stalls sum{};
  for (const std::vector<records::Stalls>& table : stalls_) sum.add(table[pc - first_]);
  return sum;
}

void ExecutedCode::add(u32 pc, const MicroOp& uop, const Line& line) {
  if (lines_.empty()) first_ = pc;
  const size_t before = pc < first_ ? first_ - pc : 0;
  first_ -= static_cast<u32>(before);
  const auto place = [&]<class T>(std::vector<T>& table, const T& value) {
    table.insert(table.begin(), before, T{});
    table.resize(std::max<size_t>(table.size(), pc - first_ + 1));
    table[pc - first_] = value;
  };
  place(uops_, uop);
  place(lines_, line);
  for (std::vector<records::Stalls>& table : stalls_) place(table, {});
  keeps_to_itself = keeps_to_itself && needs_no_other_sm(uop);
  if (uop.action == Action::kDependencyBarrier && uop.allowed != 0)
    counted_scoreboards |= static_cast<u8>(1U << uop.scoreboard);
  polls = polls || uop.is_retried || (uop.may_poll && uop.action == Action::kMbarrier);
  polls_memory = polls_memory || (uop.is_retried && uop.access.space != hooks::Space::kShared);
  uses_tensor_cores = uses_tensor_cores || uop.precision == Precision::kTensor;
}

}  // namespace wg::perf
