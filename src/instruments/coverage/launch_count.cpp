#include "instruments/coverage/launch_count.h"

#include <unordered_map>

#include "code/toolkit/disassembler.h"
#include "machine/hooks/parent_watcher.h"
#include "records/coverage.h"

namespace wg::coverage {
namespace {

struct Count {
  hooks::CodePlace place;
  bool has_condition = false;  // Predicate 0 says in which lanes it acts.
  u64 arrived = 0, acted = 0;
};
using Counts = std::unordered_map<u32, Count>;  // By program counter.

bool has_condition(const hooks::Dispatch& dispatch) {
  const hooks::Effects& effects = dispatch.effects();
  if (effects.dataflow == hooks::Dataflow::kSelects) return dispatch.instruction().guard.index == sass::kTruePredicate;
  return effects.control != hooks::Control::kNone && effects.control != hooks::Control::kTrap;
}

class ClusterCount final : public hooks::ClusterWatcher {
 public:
  explicit ClusterCount(Counts& of_launch) : of_launch_(of_launch) {}

  void before(const hooks::Dispatch& dispatch) override {
    const auto [entry, is_new] = own_.try_emplace(dispatch.pc());
    Count& count = entry->second;
    if (is_new) count = {dispatch.place(), has_condition(dispatch)};
    dispatch.lanes(active_, executing_);
    for (const unsigned warp : SetBits(dispatch.warps())) {
      count.arrived += count_bits(active_[warp]);
      count.acted += count_bits(executing_[warp] & (count.has_condition ? dispatch.source_predicate(0, warp) : ~0U));
    }
  }

  void finish(bool /*is_complete*/) override {
    for (const auto& [pc, count] : own_) {
      Count& total = of_launch_.try_emplace(pc, Count{count.place}).first->second;
      total.arrived += count.arrived;
      total.acted += count.acted;
    }
  }

 private:
  Counts& of_launch_;
  Counts own_;
  std::array<u32, 32> active_{}, executing_{};
};

void add_to(std::vector<records::Execution::Stretch>& stretches, const Count& count) {
  const u32 index = low_word(count.place.offset / toolkit::kInstructionBytes);
  if (!stretches.empty()) {
    records::Execution::Stretch& last = stretches.back();
    if (last.first + last.length == index && last.arrived == count.arrived && last.acted == count.acted) {
      ++last.length;
      return;
    }
  }
  stretches.push_back({index, 1, count.arrived, count.acted});
}

class LaunchCount final : public hooks::LaunchWatcher, hooks::ParentWatcher {
 public:
  LaunchCount(const MappedCubin& cubin, records::Sink& sink) : cubin_(cubin), sink_(sink) {}

  hooks::Sight sight() const override { return hooks::Sight::kParallel; }

  void watch(u64 /*cluster*/, Dim3 /*first_block*/, hooks::ClusterWatchers& watchers) override {
    watchers.push_back(std::make_shared<ClusterCount>(counts_));
  }

  // Each launch is written as it ends, since many processes leave by `_exit` or a signal.
  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& /*ending*/) override {
    std::map<std::string_view, std::vector<records::Execution::Stretch>> by_function;
    for (const auto& [pc, count] : std::map(counts_.begin(), counts_.end()))
      add_to(by_function[count.place.function], count);
    for (auto& [name, stretches] : by_function) {
      const auto function = cubin_.functions.find(name);
      if (function != cubin_.functions.end())
        sink_.put(records::Execution{cubin_.blob, function->second, std::move(stretches)});
    }
    return std::nullopt;
  }

  hooks::ParentWatcher* as_parent() override { return this; }
  std::unique_ptr<hooks::LaunchWatcher> watch_child(const hooks::Child& /*child*/,
                                                    const hooks::LaunchFacts& /*facts*/) override {
    return std::make_unique<LaunchCount>(cubin_, sink_);
  }

 private:
  const MappedCubin& cubin_;
  records::Sink& sink_;
  Counts counts_;
};

}  // namespace

std::unique_ptr<hooks::LaunchWatcher> count_launch(const MappedCubin& cubin, records::Sink& sink) {
  return std::make_unique<LaunchCount>(cubin, sink);
}

}  // namespace wg::coverage
