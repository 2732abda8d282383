#include "instruments/nan/process.h"

#include "records/settings.h"
#include "support/text.h"

namespace wg::nan {

Process::Process(const memory::AddressSpace& memory, records::Sink& sink)
    : memory(memory), ledger(memory, sink), sink_(sink) {
  // Shared memory starts the same whatever the seed.
  for (const u64 seed : {u64{0}, parse_unsigned(environment(records::kSeedVariable).value_or("0")).value_or(0)}) {
    std::array<u8, sizeof(double)> fresh{};
    memory::fill_fresh(fresh, seed);
    garbage_.insert(garbage_.end(), {std::abs(load<double>(fresh.data())), std::abs(load<float>(fresh.data())),
                                     std::abs(load<float>(&fresh[sizeof(float)]))});
  }
}

const Work& Process::work_queued_here(std::string_view name) {
  const auto [entry, is_new] = works_.try_emplace({std::string(name), records::this_stack()});
  if (is_new) entry->second = {std::string(name), records::frames_of(entry->first.second)};
  return entry->second;
}

const Work& Process::child_work(std::string_view name, const Work& parent) {
  const std::scoped_lock lock(children_mutex_);
  return children_.try_emplace({std::string(name), &parent}, Work{std::string(name), parent.stack}).first->second;
}

Sites& Process::sites_of(const hooks::ModuleFacts& module) {
  return modules_.try_emplace(module.id, module, sink_).first->second;
}

Mark Process::make_mark(const Spot& spot, const Formula& formula, double result, Format format, const Input& worst) {
  const auto is_garbage = [&](double operand) { return std::ranges::count(garbage_, std::abs(operand)) != 0; };
  const bool is_from_garbage =
      std::ranges::any_of(formula.operands, is_garbage) || (worst.mark != nullptr && worst.mark->is_from_garbage);
  return std::make_shared<const Origin>(Origin{spot, formula, result, format, worst.mark, ++marks_, is_from_garbage});
}

}  // namespace wg::nan
